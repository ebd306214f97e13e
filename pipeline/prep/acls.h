/* Setting the ACL of a node, or of a whole subtree. */
#pragma once

#include "pipeline/prep/draft.h"

op_preparer prepare_set_acl;
