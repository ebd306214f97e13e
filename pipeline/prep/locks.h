/* Joining and leaving a lock's queue. The waiting in between is final/lock_waiters.h's job. */
#pragma once

#include "pipeline/prep/draft.h"

/* For each place in a queue, the newest request that has waited with it. Only that one may give
 * the place up, so the timeout of a request that was cut off costs its retry nothing. */
struct lock_attempts {
    GHashTable *by_place;
};

void lock_attempts_init(struct lock_attempts *attempts);
void lock_attempts_clear(struct lock_attempts *attempts);
void lock_attempts_forget(struct lock_attempts *attempts, const char *place);
void lock_attempts_forget_all(struct lock_attempts *attempts);

op_preparer prepare_lock, prepare_unlock, prepare_lock_settle;
