/* On the leader: for each place in a lock's queue, the newest request that has waited with it. Only
 * that one may give the place up, so the timeout of a request that was cut off costs its retry
 * nothing. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct lock_attempts {
    GHashTable *by_place;
};

void lock_attempts_init(struct lock_attempts *attempts);
void lock_attempts_clear(struct lock_attempts *attempts);

void lock_attempts_note(struct lock_attempts *attempts, const char *place, int64_t attempt);
bool lock_attempts_superseded(const struct lock_attempts *attempts, const char *place,
                              int64_t attempt);

void lock_attempts_forget(struct lock_attempts *attempts, const char *place);
void lock_attempts_forget_all(struct lock_attempts *attempts);
