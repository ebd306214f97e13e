/* Reads of the past, and of sessions that have ended. They take turns at the store.
 *
 * The store builds the part of the tree that a read needs, and the ordinary readers answer from
 * that. It is kept for a while, so that the following pages cost no more than those of the present.
 */
#pragma once

#include "pipeline/final/replies.h"
#include "pipeline/model/store.h"
#include "pipeline/state/recall.h"

struct recalls {
    /* Handed to it. */
    const struct replies *replies;
    struct store *store;
    clock_reader *clock;

    GQueue waiting;           /* Requests. */
    struct recall *under_way; /* For the first of them, unless it only frees. */
    GPtrArray *kept;          /* struct past_tree, the one that was used last at the end. */
    int64_t used_ms;
};

/* Whether it is a request for recalls_add(). */
bool recalls_wanted(const struct state *state, const struct request *request);

void recalls_init(struct recalls *recalls);
void recalls_clear(struct recalls *recalls);

/* Takes the request over. */
void recalls_add(struct recalls *recalls, struct request *request);

/* Answers one request, or asks the store. Call it in each turn, and at once while it is due. */
void recalls_run(struct recalls *recalls);
bool recalls_due(const struct recalls *recalls);

/* Fails all as unavailable. */
void recalls_end(struct recalls *recalls, const char *reason);
