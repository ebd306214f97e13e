/* The reads that are answered at once, from the committed state. */
#pragma once

#include "pipeline/final/notices.h"
#include "pipeline/state/state.h"

/* Fills the request's results, or fails it. */
void reads_answer(const struct state *state, struct notices *notices, struct request *request);
