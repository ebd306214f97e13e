/* Writes a fold to the snapshot's tables. */
#pragma once

#include "persistence/db.h"
#include "persistence/fold.h"

/* Blocks, inside the caller's transaction. */
bool fold_write(struct db *db, const struct fold *fold, GError **error);
