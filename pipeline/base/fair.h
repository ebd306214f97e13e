/* Two ways to divide something evenly among users: a queue for time, and shares for room.
 *
 * A user is any number that the caller chooses, usually from identity_user(). */
#pragma once

#include "pipeline/base/deadlines.h"

#include <stdbool.h>

/* A place in a fair queue. It lives inside the thing that waits, and is all zero at first. */
struct fair_item {
    struct deadline end;    /* When it would end, in its user's own count of work. */
    struct fair_user *user; /* NULL while it is in no queue. */
    size_t work;
};

/* Items leave in the order in which they would end if all users were served at once and equally,
 * and each user's part were divided likewise among its items. So a user's crowd delays another user
 * no more than one item would, and equal items of one user keep their order. */
struct fair_queue {
    GHashTable *users; /* Those who have an item waiting. */
    GSequence *order;  /* The same users, by when their first items would end. */
    int64_t now;       /* The work that a user who always waited would have had. */
    size_t length;
};

void fair_queue_init(struct fair_queue *queue);

/* The queue must be empty. */
void fair_queue_clear(struct fair_queue *queue);

/* `work` estimates the item's cost, in any unit that all items of the queue share. */
void fair_queue_push(struct fair_queue *queue, struct fair_item *item, unsigned user, size_t work);

/* Takes out the item whose turn it is. Returns NULL if the queue is empty. */
struct fair_item *fair_queue_pop(struct fair_queue *queue);

/* Takes the item out at no cost to its user. It need not be waiting. */
void fair_queue_remove(struct fair_queue *queue, struct fair_item *item);

/* How many items the user has waiting. */
size_t fair_queue_length_of(const struct fair_queue *queue, unsigned user);

/* How much of a limited room each user holds. One user alone may fill the room. A quarter more is
 * kept for users who hold less than a sixteenth of it, so that nobody can shut the others out. */
struct shares {
    size_t limit, total;
    size_t reserved; /* Of that quarter. What others take beyond the limit does not count. */
    GHashTable *by_user;
    /* The share that changed last is kept here instead, since it is likely to change next. */
    unsigned last_user;
    size_t last_share;
};

void shares_init(struct shares *shares, size_t limit);
void shares_clear(struct shares *shares);
void shares_take(struct shares *shares, unsigned user, size_t amount);
void shares_give_back(struct shares *shares, unsigned user, size_t amount);

size_t shares_held(const struct shares *shares, unsigned user);

/* Whether the user may take no more. */
bool shares_are_spent(const struct shares *shares, unsigned user);

/* Whether the user holds less than that sixteenth. */
bool shares_are_modest(const struct shares *shares, unsigned user);
