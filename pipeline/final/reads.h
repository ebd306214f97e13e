/* The reads that are answered at once, from the committed state. */
#pragma once

#include "pipeline/model/request.h"

struct pipeline;

/* Fills the request's results, or fails it. */
void reads_answer(struct pipeline *pipeline, struct request *request);
