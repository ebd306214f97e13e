/* Questions about the past take turns at the store's desks. Users go in rotation, and each has one
 * desk at a time.
 *
 * Nobody knows beforehand how long a question will take. So when a user waits and every desk is
 * busy, the youngest question gives way once it has had a slice of time, and is asked again later.
 * The oldest is never stopped, so the store always gets on. */
#pragma once

#include "pipeline/base/fair.h"
#include "pipeline/model/request.h"
#include "pipeline/model/store.h"
#include "pipeline/state/past.h"

enum { PAST_SLICE_MS = 20 };

struct past_desk {
    struct past_read *under_way; /* The store has its query. */
    unsigned user;               /* Who is there, or was last. */
    int64_t began_ms;
    int64_t forget_ms; /* When the store is to free what it keeps, or 0. */
};

struct past_queue {
    /* Handed to it. */
    struct store *store;
    clock_reader *clock;

    GHashTable *lines;    /* By user, for those who wait or have a desk. */
    GQueue rotation;      /* The lines that wait for a desk. */
    struct shares places; /* Of the questions that have not begun. */
    struct past_desk desks[PAST_DESKS];
    int64_t begun; /* Questions, each counted once. */
};

void past_queue_init(struct past_queue *queue);
void past_queue_clear(struct past_queue *queue);

/* Takes the request back. It has failed unless the store has answered. The query is freed after the
 * call, but for what has been stolen from it. */
typedef void past_answer(void *context, struct request *request, struct past_query *query);

/* Holds the request until the store has answered a copy of the query, whose strings it takes over.
 * A refusal may come before this returns. */
void past_queue_ask(struct past_queue *queue, struct request *request,
                    const struct past_query *query, past_answer *answer, void *context);

/* Call it in each turn, and by the steady time that past_queue_due_ms() gives. */
void past_queue_run(struct past_queue *queue);
int64_t past_queue_due_ms(struct past_queue *queue);

/* Fails all as unavailable. */
void past_queue_end(struct past_queue *queue, const char *reason);
