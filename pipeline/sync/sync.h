/* The sync stage: group commit. One batch is with the store while the next gathers, and nothing
 * that rests on a write is passed on before that write has committed. */
#pragma once

#include "pipeline/model/backlog.h"
#include "pipeline/model/stage.h"
#include "pipeline/sync/snapshots.h"

struct sync {
    struct stage stage;

    /* Handed to it. */
    struct store *store;
    struct backlog *backlog;
    struct stats *stats;
    clock_reader *clock;
    size_t max_batch;

    struct request_queue batch;     /* With the store. */
    struct request_queue gathering; /* Behind it. */
    size_t gathered_txns;
    GPtrArray *batch_txns; /* Borrowed from the batch's requests. */
    int64_t batch_sent_us;
    bool batch_refused;
    struct request *sentinel; /* Marks the shutdown's place in the queue. */
    struct snapshots snapshots;
};

void sync_init(struct sync *sync, struct stage *next, uint32_t seed);
void sync_clear(struct sync *sync);

void sync_committed(struct sync *sync);

/* Fails everything that waits, and passes it on. */
void sync_fail(struct sync *sync, const char *reason);

/* When the oldest write in the batch arrived, in steady time; INT64_MAX if there is none. */
int64_t sync_oldest_write_ms(const struct sync *sync);

/* How long the store has had the batch; 0 if it has none. */
int64_t sync_commit_age_ms(const struct sync *sync, int64_t now_ms);
