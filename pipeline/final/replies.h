/* The end of every request: it is counted, and its `done` is called. */
#pragma once

#include "pipeline/model/client.h"
#include "pipeline/model/request.h"
#include "pipeline/state/state.h"

struct replies {
    const struct state *state;
    struct stats *stats;
    clock_reader *clock;
};

void reply_at_once(const struct replies *replies, struct request *request);

/* For one that has waited in a watch, a scan or a lock's queue, which is not latency. */
void reply_after_wait(const struct replies *replies, struct request *request);
