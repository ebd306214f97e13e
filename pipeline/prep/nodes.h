/* Writes to nodes. Each makes its checks in ZooKeeper's order. */
#pragma once

#include "pipeline/prep/draft.h"

op_preparer prepare_create, prepare_set, prepare_put, prepare_set_acl, prepare_check, prepare_get;
op_preparer prepare_delete, prepare_reap;

/* Fails the request if the op's conditions do not hold. `version` is the one that they are about.
 */
enum status check_conditions(struct request *request, const struct op *op,
                             const struct node_stat *stat, int64_t version);
