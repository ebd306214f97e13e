/* The account of the writes that wait for a commit. */
#pragma once

#include "pipeline/model/request.h"

struct backlog {
    size_t writes, bytes;
    size_t writes_max, bytes_max;
};

bool backlog_is_full(const struct backlog *backlog);

/* Charges a write, or fails it if too many are waiting already. */
enum status backlog_admit(struct backlog *backlog, struct request *request);

/* Counts a write as waiting, with at least this many bytes, until backlog_discharge(). */
void backlog_charge(struct backlog *backlog, struct request *request, size_t bytes);
void backlog_discharge(struct backlog *backlog, struct request *request);
