/* The pipeline's life: its roles, its turns and its end. */
#include "pipeline/control.h"

#include "pipeline/base/memory.h"
#include "pipeline/parts.h"

/* Well inside a step of session time, so that an idle loop loses none of it. */
enum { TICK_MS = SESSION_STEP_MS_MAX / 2 };

enum {
    TURN_SETTLES_MAX = 500,
    /* A follower that is behind, and has applied nothing for so long, sends its clients away. */
    LAG_MS_MAX = 3000,
    GIVE_BACK_INTERVAL_MS = 5000,
};

/* Hands each stage what it uses. The state keeps its address when a load replaces its contents. */
static void wire_stages(struct pipeline *pipeline, const struct pipeline_options *options,
                        struct store *store)
{
    struct state *state = pipeline->state;
    pipeline->final = (struct final){
        .outstanding = &pipeline->outstanding,
        .attachments = &pipeline->attachments,
        .backlog = &pipeline->backlog,
        .service = &pipeline->service,
        .store = store,
        .stored = &store->figures,
        .stats = &pipeline->stats,
        .clock = options->clock,
    };
    final_init(&pipeline->final);
    final_set_state(&pipeline->final, state);

    pipeline->sync = (struct sync){
        .backlog = &pipeline->backlog,
        .stats = &pipeline->stats,
        .clock = options->clock,
        .max_batch = options->max_batch,
    };
    pipeline->sync.snapshots = (struct snapshots){
        .state = state,
        .service = &pipeline->service,
        .store = store,
        .stats = &pipeline->stats,
        .clock = options->clock,
        .snap_count = options->snap_count,
    };
    sync_init(&pipeline->sync, &pipeline->final.stage, options->seed);

    struct ledger ledger = {
        .service = &pipeline->service,
        .durability = &pipeline->service.cluster.durability,
        .state = state,
        .outstanding = &pipeline->outstanding,
        .attachments = &pipeline->attachments,
        .backlog = &pipeline->backlog,
        .stats = &pipeline->stats,
    };
    prep_init(&pipeline->prep, &ledger, &pipeline->sync.stage);

    pipeline->forward =
        (struct forward){.state = state, .backlog = &pipeline->backlog, .clock = options->clock};
    forward_init(&pipeline->forward, &pipeline->final.stage);

    pipeline->scheduler = (struct scheduler){.state = state,
                                             .backlog = &pipeline->backlog,
                                             .clock = options->clock,
                                             .begin = pipeline_begin_late};
    scheduler_init(&pipeline->scheduler);

    pipeline->dispatch = (struct dispatch){.prep = &pipeline->prep.stage,
                                           .final = &pipeline->final.stage,
                                           .forward = &pipeline->forward,
                                           .service = &pipeline->service,
                                           .state = state,
                                           .hold_ms = options->hold_ms,
                                           .attachments = &pipeline->attachments,
                                           .backlog = &pipeline->backlog};

    pipeline->upkeep = (struct upkeep){
        .state = state, .outstanding = &pipeline->outstanding, .stats = &pipeline->stats};
}

struct pipeline *pipeline_new(const struct pipeline_options *options, struct store *store)
{
    struct pipeline *pipeline = g_new(struct pipeline, 1);
    *pipeline = (struct pipeline){
        .clock = options->clock,
        .state = state_new(),
        .store = store,
        .gateway_id = options->gateway_id,
        .max_tree_bytes = options->max_tree_bytes,
        .started_ms = options->clock().wall_ms,
    };
    service_init(&pipeline->service);
    pipeline->service.tree_bytes_max = options->max_tree_bytes;
    stats_init(&pipeline->stats);
    outstanding_init(&pipeline->outstanding);
    backlog_init(&pipeline->backlog, options->max_pending_writes, options->max_pending_bytes,
                 &store->figures);
    attachments_init(&pipeline->attachments);
    wire_stages(pipeline, options, store);
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
    forward_clear(&pipeline->forward);
    sync_clear(&pipeline->sync);
    final_clear(&pipeline->final);
    scheduler_clear(&pipeline->scheduler);
    backlog_clear(&pipeline->backlog);
    attachments_clear(&pipeline->attachments);
    outstanding_clear(&pipeline->outstanding);
    state_free(pipeline->state);
    service_clear(&pipeline->service);
    g_free(pipeline);
}

/* Tells the parts when service has ended. */
static void update_service(struct pipeline *pipeline)
{
    bool was_in_service = pipeline->in_service;
    pipeline->in_service = pipeline_serving(pipeline);
    if (was_in_service && !pipeline->in_service) {
        attachments_evict_all(&pipeline->attachments);
        cursors_end(&pipeline->final.cursors, false,
                    "this gateway has lost touch with the log: resume from the last zxid");
    }
}

/* The holes that deleted nodes leave may fit no new one, so the tree can be small and the process
 * large. Its limit then comes down until ordinary writes can add only what there is room for. */
static void fit_tree_limit(struct pipeline *pipeline, int64_t now_ms)
{
    size_t headroom = memory_headroom();
    double fits = (double)state_bytes(pipeline->state) + (double)headroom;
    double with_reserves = fits * TREE_RESERVE_DIVISOR / (TREE_RESERVE_DIVISOR - 2);
    /* What is put in the reserves must not raise it. */
    int64_t most = headroom ? pipeline->max_tree_bytes : pipeline->service.tree_bytes_max;
    int64_t limit = with_reserves < (double)most ? (int64_t)with_reserves : most;
    pipeline->service.tree_bytes_max = limit;
    if (limit < pipeline->max_tree_bytes && now_ms >= pipeline->give_back_ms) {
        pipeline->give_back_ms = now_ms + GIVE_BACK_INTERVAL_MS;
        memory_keep_nothing_spare();
        memory_give_back();
    }
}

/* Ends the waits for a leader, a read lease or the log that have lasted too long. */
static void review_waits(struct pipeline *pipeline)
{
    struct service *service = &pipeline->service;
    int64_t now_ms = pipeline_now_ms(pipeline);
    if (pipeline->state->zxid >= service->cluster.leader_zxid)
        pipeline->abreast_ms = now_ms;
    service->lagging = now_ms - pipeline->abreast_ms >= LAG_MS_MAX;
    if (now_ms >= pipeline->review_ms) {
        pipeline->review_ms = now_ms + TICK_MS;
        fit_tree_limit(pipeline, now_ms);
        service->holding &= now_ms < pipeline->hold_until_ms;
        dispatch_held(&pipeline->dispatch, now_ms);
        dispatch_refuse_overdue(&pipeline->dispatch, &pipeline->sync.read_lease.waiting, now_ms,
                                "PostgreSQL has not confirmed that this gateway still leads");
    }
    update_service(pipeline);
}

static void submit_all(struct pipeline *pipeline, struct request_queue requests)
{
    for (struct request *request; (request = request_queue_pop(&requests));)
        pipeline_submit(pipeline, request);
}

static void run_upkeep(struct pipeline *pipeline)
{
    struct upkeep *upkeep = &pipeline->upkeep;
    int64_t now_ms = pipeline_now_ms(pipeline);
    /* Every gateway holds the records, so the smallest one decides how many there may be. */
    idempotency_records_fit(&pipeline->state->idempotency_records,
                            MEMORY_PARTS_FOR_A_TREE * service_tree_bytes_max(&pipeline->service));
    upkeep_drop_idempotency_records(upkeep, now_ms);
    const struct service *service = &pipeline->service;
    if (service->stopping || durability_refusal(&service->cluster.durability))
        return;
    /* A follower may lead next, so its nodes must have aged as the leader's did. */
    if (service->role == ROLE_FOLLOWER)
        reapables_note_writable(&pipeline->state->reapables, service->cluster.leader_writable_ms);
    if (service->role != ROLE_LEADER)
        return;
    int64_t stall_ms = sync_stall_ms(&pipeline->sync, now_ms);
    submit_all(pipeline, upkeep_expire_sessions(upkeep, now_ms, stall_ms));
    /* An idle leader has only its beat to tell it that no write could be made. */
    if (service->cluster.beat_sent_ms)
        stall_ms = MAX(stall_ms, now_ms - service->cluster.beat_sent_ms);
    if (!backlog_is_full(&pipeline->backlog))
        submit_all(pipeline, upkeep_reap_nodes(upkeep, now_ms, stall_ms));
}

static void settle_locks(struct pipeline *pipeline)
{
    struct lock_waiters *waiters = &pipeline->final.lock_waiters;
    int64_t now_ms = pipeline_now_ms(pipeline);
    struct request *settle;
    for (int i = 0; i < TURN_SETTLES_MAX && lock_waiters_take_due(waiters, now_ms, &settle); i++) {
        if (settle)
            pipeline_submit(pipeline, settle);
    }
}

void pipeline_wake(struct pipeline *pipeline)
{
    scheduler_begin_turn(&pipeline->scheduler);
}

void pipeline_tick(struct pipeline *pipeline)
{
    review_waits(pipeline);
    run_upkeep(pipeline);
    settle_locks(pipeline);
    scheduler_run(&pipeline->scheduler);
    if (pipeline->service.role == ROLE_LEADER)
        snapshots_tick(&pipeline->sync.snapshots);
    struct stage *first = dispatch_stage(&pipeline->dispatch);
    first->flush(first);
}

int pipeline_wait_ms(struct pipeline *pipeline)
{
    if (pipeline->upkeep.behind)
        return 0;
    int64_t now_ms = pipeline_now_ms(pipeline);
    int64_t due_ms = MIN(final_next_due_ms(&pipeline->final), now_ms + TICK_MS);
    due_ms = MIN(due_ms, scheduler_due_ms(&pipeline->scheduler));
    return (int)MAX(due_ms - now_ms, 0);
}

static void stop_holding(struct pipeline *pipeline)
{
    pipeline->service.holding = false;
    dispatch_held(&pipeline->dispatch, pipeline_now_ms(pipeline));
    update_service(pipeline);
}

void pipeline_shutdown(struct pipeline *pipeline)
{
    pipeline->service.stopping = true;
    stop_holding(pipeline);
    scheduler_begin_all(&pipeline->scheduler);
    struct stage *first = dispatch_stage(&pipeline->dispatch);
    first->shutdown(first);
}

const struct service *pipeline_service(const struct pipeline *pipeline)
{
    return &pipeline->service;
}

struct cluster_view *pipeline_cluster_view(struct pipeline *pipeline)
{
    return &pipeline->service.cluster;
}

bool pipeline_wants_read_lease(const struct pipeline *pipeline, int64_t margin_ms)
{
    return read_lease_spare_ms(&pipeline->sync.read_lease) < margin_ms;
}

void pipeline_load(struct pipeline *pipeline, struct state *state, int64_t tree_id)
{
    g_assert(pipeline->service.role == ROLE_NONE);
    bool loaded = state != NULL;
    if (!loaded) {
        state = state_new();
        state->zxid = pipeline->state->zxid;
    }
    forward_fail_answered(&pipeline->forward, INT64_MAX);
    /* The new tree may have another history, so nothing that was read from the old one stays. */
    const char *reason = "this gateway has reloaded its tree";
    cursors_end(&pipeline->final.cursors, true, reason);
    histories_end(&pipeline->final.histories, reason);
    past_queue_end(&pipeline->final.past_reads.queue, reason);
    lock_waiters_wake_all(&pipeline->final.lock_waiters);
    struct state replaced = *pipeline->state;
    *pipeline->state = *state;
    *state = replaced;
    state_free(state);
    pipeline->tree_id = tree_id;
    pipeline->service.loaded = loaded;
}

static void date_changes(struct pipeline *pipeline)
{
    pipeline->state->clock = (struct instant){.steady_us = pipeline->clock().steady_us};
}

void pipeline_replay(struct pipeline *pipeline, struct txn *txn)
{
    g_assert(pipeline->service.role != ROLE_LEADER);
    date_changes(pipeline);
    final_apply(&pipeline->final, txn);
    forward_release(&pipeline->forward);
    pipeline->abreast_ms = instant_ms(pipeline->state->clock);
}

static void begin_leading(struct pipeline *pipeline, const struct role_change *change)
{
    if (change->renews_all) {
        sessions_renew_all(&pipeline->state->sessions);
        attachments_revoke_all(&pipeline->attachments);
    }
    forward_fail_answered(&pipeline->forward, INT64_MAX);
    pipeline->service.role = ROLE_LEADER;
    pipeline->sync.appender = change->appender;
    pipeline->attachments.followers = change->followers;
    prep_resume(&pipeline->prep);
    snapshots_resume(&pipeline->sync.snapshots);
    upkeep_resume(&pipeline->upkeep, pipeline_now_ms(pipeline));
}

void pipeline_take_role(struct pipeline *pipeline, const struct role_change *change)
{
    struct service *service = &pipeline->service;
    g_assert(service->role == ROLE_NONE && service->loaded && !service->stopping);
    if (change->evicts)
        attachments_evict_all(&pipeline->attachments);
    if (change->leader) {
        service->role = ROLE_FOLLOWER;
        pipeline->forward.link = change->leader;
        pipeline->abreast_ms = pipeline_now_ms(pipeline);
    } else {
        begin_leading(pipeline, change);
    }
    stop_holding(pipeline);
}

void pipeline_stand_down(struct pipeline *pipeline, const char *reason, bool hold)
{
    struct service *service = &pipeline->service;
    int64_t now_ms = pipeline_now_ms(pipeline);
    if (service->role != ROLE_NONE) {
        service->holding = pipeline->dispatch.hold_ms > 0 && !service_refusal(service);
        pipeline->hold_until_ms = now_ms + pipeline->dispatch.hold_ms;
    }
    service_stand_down(service, reason);
    reason = service->idle_reason;
    outstanding_retire(&pipeline->outstanding, INT64_MAX);
    dispatch_again(&pipeline->dispatch, forward_recall(&pipeline->forward, reason), now_ms);
    dispatch_again(&pipeline->dispatch, sync_recall(&pipeline->sync, reason), now_ms);
    scheduler_begin_all(
        &pipeline->scheduler); /* What a follower has sent must not outlive this role. */
    if (service->stopping && !service->stopped)
        pipeline->forward.stage.shutdown(&pipeline->forward.stage);
    if (hold)
        update_service(pipeline);
    else
        stop_holding(pipeline);
}

void pipeline_confirmed(struct pipeline *pipeline, int64_t reads_until_ms, int64_t commits_until_ms)
{
    pipeline->sync.commits_until_ms = commits_until_ms;
    sync_read_lease(&pipeline->sync, reads_until_ms * US_PER_MS);
}

void pipeline_pause_commits(struct pipeline *pipeline)
{
    pipeline->sync.paused = true;
}

void pipeline_commit_ended(struct pipeline *pipeline, const char *refusal)
{
    upkeep_note_commit(&pipeline->upkeep, pipeline_now_ms(pipeline), refusal != NULL);
    if (!refusal) {
        date_changes(pipeline);
        sync_committed(&pipeline->sync);
        return;
    }
    struct request_queue hopeless = sync_refused(&pipeline->sync);
    for (struct request *request = hopeless.head; request; request = request->next)
        request_fail(request, STATUS_UNAVAILABLE, NULL, "cannot commit: %s", refusal);
    dispatch_again(&pipeline->dispatch, hopeless, pipeline_now_ms(pipeline));
}

void pipeline_forwarded(struct pipeline *pipeline, struct request *request, enum forwarding outcome)
{
    if (outcome != FORWARDING_ANSWERED) {
        forward_take_back(&pipeline->forward, request, outcome == FORWARDING_UNKNOWN);
        return;
    }
    dispatch_note_answer(&pipeline->dispatch, request);
    forward_answered(&pipeline->forward, request);
}

void pipeline_session_moved(struct pipeline *pipeline, int64_t session_id, int64_t attachment)
{
    attachments_evict(&pipeline->attachments, session_id, attachment);
}
