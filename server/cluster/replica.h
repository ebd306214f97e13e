/* Keeps the pipeline's tree in step with the stored log while this gateway does not lead: loads
 * it, and reads on. One job at a time, on a worker of its own. */
#pragma once

#include "persistence/log_row.h"
#include "persistence/worker.h"
#include "pipeline/control.h"

struct replica {
    struct pipeline *pipeline;
    struct worker *worker;

    unsigned loads; /* How many have succeeded. */
    int64_t tree_id;
    struct log_position applied;
    struct log_position known; /* The furthest commit heard of. The log must pass through it. */

    bool busy, loading;
    bool overtaken; /* The log no longer has what follows `applied`. */
    GError *error;  /* Of the last job, until its owner takes it. */

    /* Set by its owner, who holds the lease: read to the log's end, and then set `at_end`. */
    bool to_end, at_end;
    int64_t lease_until_ms; /* What is read later may be a successor's, so it is not applied. */
};

void replica_init(struct replica *replica, struct pipeline *pipeline,
                  const struct db_options *options, struct mailbox *mailbox);

/* Then empty the mailbox. */
void replica_stop(struct replica *replica);

/* Replaces the pipeline's tree. It must be idle, and the pipeline without a role until it ends. */
void replica_load(struct replica *replica);

/* Notes that a leader has committed up to here. False if the tree has another history. */
bool replica_learn(struct replica *replica, struct log_position committed);

/* Starts the next read, if it is idle and behind. Never past `known` without the lease: a commit
 * can be visible in PostgreSQL before a synchronous standby has it. */
void replica_read_on(struct replica *replica);
