#include "pipeline/sync/sync.h"

/* A batch ends with the transaction that passes this. */
enum { BATCH_BYTES_MAX = 4 * MIB };

static void pass_on(struct sync *sync, struct request *request)
{
    struct stage *next = sync->stage.next;
    if (request == sync->sentinel) {
        backlog_discharge(sync->backlog, request);
        g_clear_pointer(&sync->sentinel, request_free);
        snapshots_fail_waiters(&sync->snapshots, "the gateway is shutting down");
        next->shutdown(next);
    } else if (request_is(request, OP_SNAPSHOT) && request->status == STATUS_OK) {
        backlog_discharge(sync->backlog, request);
        snapshots_request(&sync->snapshots, request);
    } else {
        next->process(next, request);
    }
}

/* The queue must begin with a transaction. What rests on the batch alone goes with it. */
static void send_batch(struct sync *sync)
{
    GPtrArray *txns = sync->batch_txns;
    g_ptr_array_set_size(txns, 0);
    size_t bytes = 0;
    for (const struct request *request; (request = sync->gathering.head);) {
        if (request->txn) {
            if (txns->len == sync->max_batch || bytes >= BATCH_BYTES_MAX)
                break;
            g_ptr_array_add(txns, request->txn);
            bytes += request->txn->bytes;
        }
        request_queue_push(&sync->batch, request_queue_pop(&sync->gathering));
    }
    sync->gathered_txns -= txns->len;
    sync->batch_sent_us = sync->clock().steady_us;
    sync->batch_refused = false;
    sync->store->append(sync->store, (struct txn *const *)txns->pdata, txns->len);
}

static void process(struct stage *stage, struct request *request)
{
    struct sync *sync = CONTAINER_OF(stage, struct sync, stage);
    bool idle = !sync->batch.head && !sync->gathering.head;
    bool behind_own = request->client && request->client->pending > 1;
    if (!request->txn && (idle || !(request->held || behind_own))) {
        pass_on(sync, request);
        return;
    }
    if (request->held)
        backlog_charge(sync->backlog, request, sizeof *request);
    request_queue_push(&sync->gathering, request);
    sync->gathered_txns += request->txn != NULL;
    if (!sync->batch.head && sync->gathered_txns >= sync->max_batch)
        send_batch(sync);
}

static void flush(struct stage *stage)
{
    struct sync *sync = CONTAINER_OF(stage, struct sync, stage);
    if (!sync->batch.head && sync->gathering.head)
        send_batch(sync);
    stage->next->flush(stage->next);
}

static void count_commit(struct sync *sync)
{
    struct stats *stats = sync->stats;
    int64_t txns = sync->batch_txns->len;
    stats->commits++;
    stats->transactions += txns;
    stats->largest_batch = MAX(stats->largest_batch, txns);
    histogram_record(&stats->batch_txns, txns);
    histogram_record(&stats->commit_us, sync->clock().steady_us - sync->batch_sent_us);
}

void sync_committed(struct sync *sync)
{
    count_commit(sync);
    struct request_queue committed = sync->batch;
    sync->batch = (struct request_queue){0};
    while (sync->gathering.head && !sync->gathering.head->txn)
        request_queue_push(&committed, request_queue_pop(&sync->gathering));

    /* PostgreSQL works on the next batch while this one is applied and answered. */
    if (sync->gathering.head)
        send_batch(sync);

    for (struct request *request; (request = request_queue_pop(&committed));) {
        if (request->txn)
            snapshots_count(&sync->snapshots, request->txn);
        pass_on(sync, request);
    }
    snapshots_check(&sync->snapshots);
    sync->stage.next->flush(sync->stage.next);
}

static void fail_all(struct sync *sync, struct request_queue *queue, bool sent, const char *reason)
{
    for (struct request *request; (request = request_queue_pop(queue));) {
        enum status status = sent && request->txn ? STATUS_OUTCOME_UNKNOWN : STATUS_UNAVAILABLE;
        g_clear_pointer(&request->txn, txn_unref);
        request->failed_index = -1;
        request->replayed = request->closes_connection = false;
        request_fail(request, status, NULL, "%s", reason);
        pass_on(sync, request);
    }
}

void sync_fail(struct sync *sync, const char *reason)
{
    fail_all(sync, &sync->batch, !sync->batch_refused, reason);
    fail_all(sync, &sync->gathering, false, reason);
    sync->gathered_txns = 0;
    snapshots_fail_waiters(&sync->snapshots, reason);
}

int64_t sync_oldest_write_ms(const struct sync *sync)
{
    return sync->batch.head ? instant_ms(sync->batch.head->arrived) : INT64_MAX;
}

int64_t sync_commit_age_ms(const struct sync *sync, int64_t now_ms)
{
    return sync->batch.head ? now_ms - sync->batch_sent_us / US_PER_MS : 0;
}

static void shutdown(struct stage *stage)
{
    struct sync *sync = CONTAINER_OF(stage, struct sync, stage);
    sync->sentinel = request_new_internal(OP_PING, NULL);
    sync->sentinel->held = true;
    process(stage, sync->sentinel);
}

void sync_init(struct sync *sync, struct stage *next, uint32_t seed)
{
    sync->stage = (struct stage){process, flush, shutdown, next};
    sync->batch_txns = g_ptr_array_new();
    sync->snapshots.next = next;
    snapshots_init(&sync->snapshots, seed);
}

void sync_clear(struct sync *sync)
{
    snapshots_clear(&sync->snapshots);
    g_ptr_array_unref(sync->batch_txns);
}
