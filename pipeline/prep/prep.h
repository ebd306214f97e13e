/* The prep stage: checks a request's session, and turns a write into a numbered transaction. */
#pragma once

#include "pipeline/model/stage.h"
#include "pipeline/prep/locks.h"

void prep_init(struct stage *prep, struct pipeline *pipeline, struct stage *next);
