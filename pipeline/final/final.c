#include "pipeline/final/final.h"

#include "pipeline/final/reads.h"
#include "pipeline/state/access.h"

static void observe(void *context, struct txn *txn, const struct change *change,
                    const struct node *parent)
{
    struct final *final = context;
    if (change->type == CHANGE_SESSION_MOVE) /* The connection that moved it is bound later. */
        attachments_evict(final->attachments, change->session.id, 0);
    if (change->type == CHANGE_SESSION_CLOSE)
        attachments_end(final->attachments, change->session.id);
    if (!change_is_to_node(change))
        return;
    const char *path = change->node.path;
    notices_fire(&final->notices, txn, change, parent);
    cursors_wake(&final->cursors, txn->zxid, path);
    if (change->type == CHANGE_DELETE && contender_sequence(path) >= 0)
        lock_waiters_note_departure(&final->lock_waiters, path);
}

void final_apply(struct final *final, struct txn *txn)
{
    if (!state_apply(final->state, txn, observe, final))
        g_error("the transaction at zxid %" G_GINT64_FORMAT " does not fit the tree", txn->zxid);
    notices_deliver(&final->notices);
    lock_waiters_wake_holders(&final->lock_waiters);
    outstanding_retire(final->outstanding, txn->zxid);
}

static void bind_session(struct final *final, const struct request *request)
{
    const struct session_proof *proof = &request->session;
    if (request->txn && request_is(request, OP_SESSION_OPEN))
        attachments_grant(final->attachments, proof);
    if (request->client && !request->client->disconnected)
        attachments_bind(final->attachments, request->client, proof);
}

/* For a request that has not failed so far. Returns whether something has taken it over. */
static bool serve(struct final *final, struct request *request)
{
    if (request_is(request, OP_WATCH)) {
        waits_enter(&request->waits, WAIT_ASKED_FOR);
        cursors_add(&final->cursors, request);
        return true;
    }
    if (request_is(request, OP_HISTORY)) {
        waits_enter(&request->waits, WAIT_READ);
        histories_add(&final->histories, request);
        return true;
    }
    if (past_reads_wanted(final->state, request)) {
        waits_enter(&request->waits, WAIT_READ);
        past_reads_add(&final->past_reads, request);
        return true;
    }
    if (request_is(request, OP_LOCK) && request->results[0].lock.queued && !request->forwarded) {
        waits_enter(&request->waits, WAIT_ASKED_FOR);
        lock_waiters_add(&final->lock_waiters, request);
        return true;
    }
    if (!request_needs_leader(request))
        reads_answer(final->state, &final->notices, request);
    else if (request->session.attachment &&
             (request_is(request, OP_SESSION_OPEN) || request_is(request, OP_SESSION_ATTACH)))
        bind_session(final, request);
    return false;
}

static void process(struct stage *stage, struct request *request)
{
    struct final *final = CONTAINER_OF(stage, struct final, stage);
    backlog_discharge(final->backlog, request);
    if (request->client)
        request->client->pending--;
    if (request->txn) {
        final_apply(final, request->txn);
        request->zxid = request->txn->zxid;
    }
    /* Prep has admitted what the leader decides. A read meets the users of the state that it reads.
     */
    if (request->status == STATUS_OK && !request_needs_leader(request))
        access_admit(final->state, request);
    if (request->status != STATUS_OK || !serve(final, request))
        reply_at_once(&final->replies, request);
}

/* Pages that came faster than their replies are written would keep every other long read waiting.
 */
static bool may_read_past(const struct final *final)
{
    return final->backlog->half_written == 0;
}

static void flush(struct stage *stage)
{
    struct final *final = CONTAINER_OF(stage, struct final, stage);
    cursors_run(&final->cursors);
    if (may_read_past(final))
        past_queue_run(&final->past_reads.queue);
    notices_run(&final->notices);
}

static void shutdown(struct stage *stage)
{
    struct final *final = CONTAINER_OF(stage, struct final, stage);
    const char *reason = "the gateway is shutting down";
    cursors_run(&final->cursors);
    cursors_end(&final->cursors, true, reason);
    histories_end(&final->histories, reason);
    past_queue_end(&final->past_reads.queue, reason);
    lock_waiters_end(&final->lock_waiters, reason);
    final->service->stopped = true;
}

void final_abandon(struct request *request)
{
    if (request->parked && request_is(request, OP_WATCH))
        cursors_abandon(request);
    else if (request->parked && request_is(request, OP_HISTORY))
        histories_abandon(request);
    else if (request->parked && request_is(request, OP_LOCK))
        lock_waiters_abandon(request);
}

int64_t final_next_due_ms(struct final *final)
{
    if (final->notices.leavers.length)
        return 0;
    int64_t past_ms =
        may_read_past(final) ? past_queue_due_ms(&final->past_reads.queue) : INT64_MAX;
    int64_t cursors_ms = cursors_next_due_ms(&final->cursors);
    int64_t locks_ms = deadlines_next_ms(final->lock_waiters.deadlines);
    return MIN(past_ms, MIN(cursors_ms, locks_ms));
}

void final_init(struct final *final)
{
    final->stage = (struct stage){process, flush, shutdown, NULL};
    final->replies = (struct replies){.stats = final->stats, .clock = final->clock};
    final->cursors = (struct cursors){.replies = &final->replies,
                                      .service = final->service,
                                      .store = final->store,
                                      .stored = final->stored,
                                      .clock = final->clock};
    final->histories = (struct histories){
        .replies = &final->replies, .store = final->store, .clock = final->clock};
    final->past_reads = (struct past_reads){
        .replies = &final->replies, .queue = {.store = final->store, .clock = final->clock}};
    final->lock_waiters = (struct lock_waiters){
        .replies = &final->replies, .service = final->service, .clock = final->clock};
    notices_init(&final->notices);
    cursors_init(&final->cursors);
    histories_init(&final->histories);
    past_queue_init(&final->past_reads.queue);
    lock_waiters_init(&final->lock_waiters);
}

void final_set_state(struct final *final, struct state *state)
{
    final->state = state;
    final->replies.state = final->cursors.state = state;
    final->histories.state = final->lock_waiters.state = state;
}

void final_clear(struct final *final)
{
    lock_waiters_clear(&final->lock_waiters);
    past_queue_clear(&final->past_reads.queue);
    histories_clear(&final->histories);
    cursors_clear(&final->cursors);
    notices_clear(&final->notices);
}
