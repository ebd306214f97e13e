/* What a pipeline is made of. Only pipeline.c and control.c see this: each part is handed just the
 * others that it uses. */
#pragma once

#include "pipeline/dispatch.h"
#include "pipeline/final/final.h"
#include "pipeline/forward/forward.h"
#include "pipeline/prep/prep.h"
#include "pipeline/scheduler.h"
#include "pipeline/sync/sync.h"
#include "pipeline/upkeep.h"

struct pipeline {
    struct scheduler scheduler;
    struct dispatch dispatch;
    struct prep prep;
    struct sync sync;
    struct forward forward;
    struct final final;
    struct upkeep upkeep;

    struct state *state;
    struct outstanding outstanding;
    struct attachments attachments;
    struct backlog backlog;
    struct service service;
    bool in_service; /* What pipeline_serving() was when the parts were last told. */
    int64_t hold_until_ms, review_ms;
    int64_t max_tree_bytes; /* As it was set. The service has what holds now. */
    int64_t give_back_ms;   /* Memory is not given back again before then. */
    int64_t abreast_ms;     /* When it last applied some log, or lacked none. */
    clock_reader *clock;

    struct stats stats;
    const struct store *store;
    GQueue clients;
    int64_t gateway_id, tree_id, started_ms;
};

static inline int64_t pipeline_now_ms(const struct pipeline *pipeline)
{
    return instant_ms(pipeline->clock());
}

/* The scheduler's `begin`. */
void pipeline_begin_late(struct scheduler *scheduler, struct request *request);
