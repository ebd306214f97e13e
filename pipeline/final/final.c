#include "pipeline/final/final.h"

#include "pipeline/final/reads.h"
#include "pipeline/internal.h"

static void observe(void *context, const struct txn *txn, const struct change *change,
                    const struct node *parent)
{
    struct final *final = context;
    struct pipeline *pipeline = final->stage.pipeline;
    if (change->type == CHANGE_SESSION_CLOSE)
        attachments_evict(&pipeline->attachments, change->session.id, 0);
    if (!change_is_to_node(change))
        return;
    const char *path = change->node.path;
    notices_fire(&final->notices, txn->zxid, change, parent);
    cursors_wake(&final->cursors, txn->zxid, path);
    if (change->type == CHANGE_DELETE && contender_sequence(path) >= 0) {
        lock_attempts_forget(&pipeline->lock_attempts, path);
        lock_waiters_note_departure(&final->lock_waiters, path);
    }
}

void final_apply(struct final *final, struct txn *txn)
{
    struct pipeline *pipeline = final->stage.pipeline;
    if (!state_apply(pipeline->state, txn, observe, final))
        g_error("the transaction at zxid %" G_GINT64_FORMAT " does not fit the tree", txn->zxid);
    outstanding_retire(&pipeline->outstanding, txn->zxid);
}

static void count_for_client(struct client *client, const struct request *request, int64_t wall_ms)
{
    client->sent++;
    client->last_op = request_name(request);
    client->last_cxid = request->cxid;
    client->last_zxid = request->zxid;
    client->last_reply_ms = wall_ms;
    if (request->session.id && request->status != STATUS_SESSION_EXPIRED)
        client->session_id = request->session.id;
}

static void record_latency(struct stats *stats, struct client *client, int64_t elapsed_us)
{
    latency_record(&stats->latency, elapsed_us);
    histogram_record(&stats->latency_us, elapsed_us);
    if (client) {
        latency_record(&client->latency, elapsed_us);
        client->last_latency_us = elapsed_us;
    }
}

static void reply(struct pipeline *pipeline, struct request *request, bool waited)
{
    /* A replayed key, or the leader, may have given a write its zxid already. */
    if (request->status != STATUS_OK || !request->zxid)
        request->zxid = pipeline->state->zxid;
    if (!request->internal && !request->forwarded) {
        struct instant now = pipeline_now(pipeline);
        struct stats *stats = &pipeline->stats;
        stats->sent++;
        stats->requests[request_stats_row(request)][request->status]++;
        if (!waited)
            record_latency(stats, request->client, now.steady_us - request->arrived.steady_us);
        if (request->client)
            count_for_client(request->client, request, now.wall_ms);
    }
    request->done(request);
}

void final_reply_after_wait(struct pipeline *pipeline, struct request *request)
{
    request->parked = NULL;
    reply(pipeline, request, true);
}

static void bind_session(struct pipeline *pipeline, const struct request *request)
{
    const struct session_proof *proof = &request->session;
    if (request->txn && request_is(request, OP_SESSION_OPEN))
        sessions_find(&pipeline->state->sessions, proof->id)->attachment = proof->attachment;
    if (request->client && !request->client->disconnected)
        attachments_bind(&pipeline->attachments, request->client, proof);
}

/* For a request that has not failed so far. Returns whether something has taken it over. */
static bool serve(struct final *final, struct request *request)
{
    struct pipeline *pipeline = final->stage.pipeline;
    if (request_is(request, OP_WATCH)) {
        cursors_add(&final->cursors, request);
        return true;
    }
    if (request_is(request, OP_HISTORY)) {
        histories_add(&final->histories, request);
        return true;
    }
    if (request_is(request, OP_LOCK) && request->results[0].queued && !request->forwarded) {
        lock_waiters_add(&final->lock_waiters, request);
        return true;
    }
    if (!request_is_write(request))
        reads_answer(pipeline, request);
    else if (request->session.attachment &&
             (request_is(request, OP_SESSION_OPEN) || request_is(request, OP_SESSION_ATTACH)))
        bind_session(pipeline, request);
    return false;
}

static void process(struct stage *stage, struct request *request)
{
    struct final *final = CONTAINER_OF(stage, struct final, stage);
    pipeline_discharge(stage->pipeline, request);
    if (request->client)
        request->client->pending--;
    if (request->txn) {
        final_apply(final, request->txn);
        request->zxid = request->txn->zxid;
    }
    if (request->status != STATUS_OK || !serve(final, request))
        reply(stage->pipeline, request, false);
}

static void flush(struct stage *stage)
{
    cursors_run(&CONTAINER_OF(stage, struct final, stage)->cursors);
}

static void shutdown(struct stage *stage)
{
    struct final *final = CONTAINER_OF(stage, struct final, stage);
    const char *reason = "the gateway is shutting down";
    cursors_run(&final->cursors);
    cursors_end(&final->cursors, true, reason);
    histories_end(&final->histories, reason);
    lock_waiters_end(&final->lock_waiters, reason);
    stage->pipeline->stopped = true;
}

void final_abandon(struct request *request)
{
    if (request->parked && request_is(request, OP_WATCH))
        cursors_abandon(request);
    else if (request->parked && request_is(request, OP_LOCK))
        lock_waiters_abandon(request);
}

void final_tick(struct final *final)
{
    lock_waiters_run(&final->lock_waiters);
}

int64_t final_next_due_ms(struct final *final)
{
    return MIN(cursors_next_due_ms(&final->cursors),
               deadlines_next_ms(final->lock_waiters.deadlines));
}

void final_init(struct final *final, struct pipeline *pipeline)
{
    final->stage = (struct stage){process, flush, shutdown, NULL, pipeline};
    notices_init(&final->notices);
    cursors_init(&final->cursors, pipeline);
    histories_init(&final->histories, pipeline);
    lock_waiters_init(&final->lock_waiters, pipeline);
}

void final_clear(struct final *final)
{
    lock_waiters_clear(&final->lock_waiters);
    histories_clear(&final->histories);
    cursors_clear(&final->cursors);
    notices_clear(&final->notices);
}
