/* Visits every node of a tree, each parent before its children. */
#pragma once

#include "pipeline/state/tree.h"

/* `path` is valid only during the call. */
typedef void node_visitor(void *context, const char *path, const struct node *node);

void walk_tree(const struct tree *tree, node_visitor *visit, void *context);
