/* The check that every way to a node begins with. */
#pragma once

#include "pipeline/model/request.h"
#include "pipeline/state/tree.h"

/* Fails the request unless `node`, which is at `path` or NULL, exists and gives the caller one of
 * the permissions. With none asked for, it need only exist. */
enum status access_check(struct request *request, const char *path, const struct node_content *node,
                         unsigned permissions);
