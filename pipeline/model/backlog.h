/* The account of the writes that wait for a commit, and of the long requests under way. */
#pragma once

#include "pipeline/model/request.h"

enum lane { LANE_SHORT, LANE_READS, LANE_WRITES, LANE_COUNT };

struct backlog {
    size_t writes, bytes;
    size_t writes_max, bytes_max;
    size_t work[LANE_COUNT]; /* As state/work.h counts it. Short requests are not counted. */
};

/* What a write holds before it is prepared. */
size_t backlog_weigh(const struct request *request);

bool backlog_is_full(const struct backlog *backlog);

/* Charges a write, or fails it if too many are waiting already. */
enum status backlog_admit(struct backlog *backlog, struct request *request);

/* Counts a write as waiting, with at least this many bytes, until backlog_discharge(). */
void backlog_charge(struct backlog *backlog, struct request *request, size_t bytes);

/* Counts a long request as under way, likewise. */
void backlog_add_work(struct backlog *backlog, struct request *request, size_t work);

void backlog_discharge(struct backlog *backlog, struct request *request);
