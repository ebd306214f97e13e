/* Reading quotas. Their usage is never stored: the tree counts it. */
#pragma once

#include "pipeline/model/request.h"
#include "pipeline/state/tree.h"

/* A reference to the value that a read of this node shows, which for a quota's zookeeper_stats is
 * the usage. Gives `stat` that value's length. */
struct value *quotas_shown_value(const struct tree *tree, const char *path,
                                 const struct node_content *node, struct node_stat *stat);

/* OP_QUOTAS. */
void quotas_list(const struct tree *tree, struct request *request, const struct op *op,
                 struct result *result);
