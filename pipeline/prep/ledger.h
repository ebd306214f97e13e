/* What the leader checks a request against, and where it notes what it has decided. */
#pragma once

#include "pipeline/model/attachments.h"
#include "pipeline/model/backlog.h"
#include "pipeline/model/durability.h"
#include "pipeline/model/service.h"
#include "pipeline/state/outstanding.h"

struct ledger {
    struct state *state; /* Prep only renews its sessions. */
    struct outstanding *outstanding;
    struct attachments *attachments;
    struct backlog *backlog;
    const struct service *service;
    struct stats *stats;
    const struct durability *durability;
    int64_t numbered_zxid;       /* The last that was given out. */
    int64_t full_warning_due_ms; /* The log is not told again of a full tree before then. */
};
