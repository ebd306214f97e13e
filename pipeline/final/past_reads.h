/* Reads of the past, and of sessions that have ended. The store builds a tree that holds just one
 * page, and the ordinary readers answer from that. */
#pragma once

#include "pipeline/final/past_queue.h"
#include "pipeline/final/replies.h"

struct past_reads {
    const struct replies *replies;
    struct past_queue queue;
};

/* Whether it is a request for past_reads_add(), which takes it over. */
bool past_reads_wanted(const struct state *state, const struct request *request);
void past_reads_add(struct past_reads *reads, struct request *request);
