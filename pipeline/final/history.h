/* OP_HISTORY: the stored log, read backward in bounded scans until a page is full. */
#pragma once

#include "pipeline/model/request.h"

struct pipeline;

struct histories {
    struct pipeline *pipeline;
    GHashTable *under_way;
};

void histories_init(struct histories *histories, struct pipeline *pipeline);
void histories_clear(struct histories *histories);

/* Takes the request over. */
void histories_add(struct histories *histories, struct request *request);

/* Fails all as unavailable. */
void histories_end(struct histories *histories, const char *reason);
