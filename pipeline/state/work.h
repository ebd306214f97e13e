/* What a request will cost, told without doing it. The unit is about one node listed. */
#pragma once

#include "pipeline/model/request.h"
#include "pipeline/state/state.h"

enum { BYTES_A_UNIT = 1024 };

size_t work_estimate(const struct state *state, const struct request *request);
