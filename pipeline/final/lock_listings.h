/* Pages of a lock's queue, and of all locks. Each fills a result as op.h describes. */
#pragma once

#include "pipeline/model/request.h"
#include "pipeline/state/state.h"

/* The first in the queue is on every page. The caller has checked that the lock may be read. */
void locks_list_queue(const struct state *state, struct request *request, const struct op *op,
                      struct result *result);

void locks_list(const struct state *state, const struct identity *identity, const struct op *op,
                struct result *result);
