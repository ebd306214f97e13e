/* The final stage: applies what has committed, tells the watchers, answers reads, and replies. */
#pragma once

#include "pipeline/final/cursors.h"
#include "pipeline/final/history.h"
#include "pipeline/final/lock_waiters.h"
#include "pipeline/final/notices.h"
#include "pipeline/model/stage.h"

struct final {
    struct stage stage;
    struct notices notices;
    struct cursors cursors;
    struct histories histories;
    struct lock_waiters lock_waiters;
};

void final_init(struct final *final, struct pipeline *pipeline);
void final_clear(struct final *final);

/* Stops the process if the transaction does not continue the state. */
void final_apply(struct final *final, struct txn *txn);

/* Counts a request that has waited in a watch, a scan or a lock's queue, and calls its `done`. */
void final_reply_after_wait(struct pipeline *pipeline, struct request *request);

/* Ends the request's wait, if it is in one. */
void final_abandon(struct request *request);

/* Runs what is due. It may submit requests. */
void final_tick(struct final *final);

/* In steady time; INT64_MAX if nothing waits. */
int64_t final_next_due_ms(struct final *final);
