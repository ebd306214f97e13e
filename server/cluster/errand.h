/* What a gateway asks PostgreSQL about the lease, as one job that is used again and again. */
#pragma once

#include "persistence/lease.h"
#include "persistence/worker.h"

enum errand_kind { ERRAND_SURVEY, ERRAND_TAKE, ERRAND_RENEW, ERRAND_HAND_BACK, ERRAND_HALT };

/* The worker's from errand_submit() until its `job.done`. */
struct errand {
    struct job job;
    enum errand_kind kind;
    int patience_ms;
    int64_t asked_ms;

    /* A survey, which the others go by. The first one creates the tree, if there is none. */
    struct log_position known;
    struct survey survey;
    bool has_schema;
    char *local_host; /* Owned. How this machine reaches PostgreSQL; NULL by a Unix socket. */

    /* Taking and renewing. */
    struct lease ours;
    size_t trial_bytes; /* See writer_prepare(). */
    bool granted;
    struct db *commits; /* Once taken: a connection for the receiver to take over. */
};

void errand_submit(struct errand *errand, enum errand_kind kind, struct worker *worker);
