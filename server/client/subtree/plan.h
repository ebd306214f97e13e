/* What it takes to make a subtree like a dump. It decides without I/O. */
#pragma once

#include "server/client/subtree/record.h"

struct plan_input {
    const GPtrArray *wanted, *present; /* Records, parents first. */
    int64_t present_zxid;
    bool prune;
    bool hidden; /* An ACL has kept nodes out of `present`. */
    /* A grant for the caller, added to an ACL while nodes are written under it. NULL for an admin.
     */
    const char *scaffold;
};

typedef struct plan {
    GPtrArray *ops;   /* As batch.h has them. */
    GString *summary; /* A line for each change. */
} Plan;

bool plan_make(struct plan *plan, const struct plan_input *input, GError **error);

void plan_clear(struct plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)
