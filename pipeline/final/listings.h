/* Pages of names and nodes. Each fills a result as op.h describes; the caller has checked that the
 * op's own node may be read. */
#pragma once

#include "pipeline/model/op.h"
#include "pipeline/state/state.h"

void list_children(const struct node *node, const struct identity *identity, const struct op *op,
                   struct result *result);

/* Leaves out a node that may not be read, and all below it: their names are its secret. */
void list_descendants(const struct node *node, const struct identity *identity, const struct op *op,
                      struct result *result);

void list_ephemerals(const struct session *session, const struct op *op, struct result *result);
