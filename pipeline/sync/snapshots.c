#include "pipeline/sync/snapshots.h"

#include "pipeline/internal.h"

enum { SNAPSHOT_BYTES = 256 * MIB, QUIET_MS = 60 * MS_PER_S };

/* As in ZooKeeper, so that snapshots do not fall into step with a periodic load. */
static int64_t draw_threshold(struct snapshots *snapshots, int64_t limit)
{
    int64_t half = limit / 2;
    return half + (int64_t)(g_rand_double(snapshots->random) * (double)half);
}

static void roll(struct snapshots *snapshots)
{
    snapshots->txns = snapshots->bytes = 0;
    snapshots->txns_due = draw_threshold(snapshots, snapshots->pipeline->options.snap_count);
    snapshots->bytes_due = draw_threshold(snapshots, SNAPSHOT_BYTES);
    snapshots->last_activity_ms = pipeline_now_ms(snapshots->pipeline);
}

static void start(struct snapshots *snapshots)
{
    struct pipeline *pipeline = snapshots->pipeline;
    roll(snapshots);
    snapshots->running = true;
    snapshots->folds = pipeline->state->zxid > pipeline->store_figures.snapshot_zxid;
    snapshots->started_us = pipeline_now(pipeline).steady_us;
    pipeline->store->snapshot(pipeline->store, pipeline->state->zxid);
}

void snapshots_init(struct snapshots *snapshots, struct pipeline *pipeline, struct stage *next)
{
    *snapshots = (struct snapshots){
        .pipeline = pipeline, .next = next, .random = g_rand_new_with_seed(pipeline->options.seed)};
}

void snapshots_clear(struct snapshots *snapshots)
{
    g_rand_free(snapshots->random);
}

void snapshots_resume(struct snapshots *snapshots)
{
    const struct pipeline *pipeline = snapshots->pipeline;
    roll(snapshots);
    snapshots->txns = pipeline->state->zxid - pipeline->store_figures.snapshot_zxid;
}

void snapshots_count(struct snapshots *snapshots, const struct txn *txn)
{
    snapshots->txns++;
    snapshots->bytes += (int64_t)txn->bytes;
}

void snapshots_check(struct snapshots *snapshots)
{
    struct pipeline *pipeline = snapshots->pipeline;
    snapshots->last_activity_ms = pipeline_now_ms(pipeline);
    if (snapshots->txns <= snapshots->txns_due && snapshots->bytes <= snapshots->bytes_due)
        return;
    if (snapshots->running) {
        g_warning("skipping the snapshot at zxid %" G_GINT64_FORMAT
                  ": the last one is still running",
                  pipeline->state->zxid);
        pipeline->stats.snapshots_skipped++;
        roll(snapshots);
    } else if (!pipeline->stopping) {
        start(snapshots);
    }
}

void snapshots_tick(struct snapshots *snapshots)
{
    /* With nothing new to fold, a quiet one still trims what has grown too old. */
    bool quiet = pipeline_now_ms(snapshots->pipeline) - snapshots->last_activity_ms >= QUIET_MS;
    if (!snapshots->running && !snapshots->pipeline->stopping && (snapshots->waiters.head || quiet))
        start(snapshots);
}

static void answer_waiters(struct snapshots *snapshots)
{
    int64_t stored_zxid = snapshots->pipeline->store_figures.snapshot_zxid;
    while (snapshots->waiters.head && snapshots->waiters.head->results[0].zxid <= stored_zxid) {
        struct request *request = request_queue_pop(&snapshots->waiters);
        request->results[0].zxid = stored_zxid;
        snapshots->next->process(snapshots->next, request);
    }
}

void snapshots_request(struct snapshots *snapshots, struct request *request)
{
    pipeline_discharge(snapshots->pipeline, request);
    request->results[0].zxid = snapshots->pipeline->state->zxid;
    request_queue_push(&snapshots->waiters, request);
}

void snapshots_ended(struct snapshots *snapshots, bool stored)
{
    struct stats *stats = &snapshots->pipeline->stats;
    snapshots->running = false;
    if (!stored) {
        stats->snapshots_failed++;
        snapshots_fail_waiters(snapshots, "the snapshot failed: the gateway's log says why");
        return;
    }
    stats->snapshots_taken += snapshots->folds;
    if (snapshots->folds)
        histogram_record(&stats->snapshot_us,
                         pipeline_now(snapshots->pipeline).steady_us - snapshots->started_us);
    answer_waiters(snapshots);
}

void snapshots_fail_waiters(struct snapshots *snapshots, const char *reason)
{
    for (struct request *request; (request = request_queue_pop(&snapshots->waiters));) {
        request_fail(request, STATUS_UNAVAILABLE, NULL, "%s", reason);
        snapshots->next->process(snapshots->next, request);
    }
}
