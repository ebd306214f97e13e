/* Reads sessions' stories back. Each call blocks, inside the caller's REPEATABLE READ. */
#pragma once

#include "persistence/db.h"
#include "pipeline/state/sessions.h"

/* Gives the sessions of the snapshot theirs. */
bool stories_load(struct db *db, struct sessions *sessions, GError **error);

/* Leaves `story` alone unless the session's end is on record. `kept` is past_is_kept()'s answer. */
bool stories_find_ended(struct db *db, int64_t id, bool kept, struct story **story, GError **error);
