/* The pipeline's life: its roles, its turns and its end. */
#include "pipeline/internal.h"
#include "pipeline/upkeep.h"

/* Well inside a step of session time, so that an idle loop loses none of it. */
enum { TICK_MS = SESSION_STEP_MS_MAX / 2 };

static void gateway_clear(void *item)
{
    g_free(((struct gateway *)item)->url);
    g_free(((struct gateway *)item)->zk_address);
}

GArray *gateways_new(void)
{
    GArray *gateways = g_array_new(false, false, sizeof(struct gateway));
    g_array_set_clear_func(gateways, gateway_clear);
    return gateways;
}

struct pipeline *pipeline_new(const struct pipeline_options *options, struct store *store)
{
    struct pipeline *pipeline = g_new(struct pipeline, 1);
    *pipeline = (struct pipeline){
        .options = *options,
        .store = store,
        .state = state_new(),
        .idle_reason = g_strdup("the tree is not loaded yet"),
        .gateways = gateways_new(),
        .started_ms = options->clock().wall_ms,
    };
    stats_init(&pipeline->stats);
    outstanding_init(&pipeline->outstanding);
    lock_attempts_init(&pipeline->lock_attempts);
    attachments_init(&pipeline->attachments);

    final_init(&pipeline->final, pipeline);
    sync_init(&pipeline->sync, pipeline, &pipeline->final.stage);
    prep_init(&pipeline->prep, pipeline, &pipeline->sync.stage);
    forward_init(&pipeline->forward, pipeline, &pipeline->final.stage);
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
    forward_clear(&pipeline->forward);
    sync_clear(&pipeline->sync);
    final_clear(&pipeline->final);
    attachments_clear(&pipeline->attachments);
    lock_attempts_clear(&pipeline->lock_attempts);
    outstanding_clear(&pipeline->outstanding);
    state_free(pipeline->state);
    g_array_unref(pipeline->gateways);
    g_free(pipeline->idle_reason);
    g_free(pipeline);
}

/* Tells the parts when service has begun or ended. */
static void update_service(struct pipeline *pipeline)
{
    if (pipeline->in_service == pipeline_serving(pipeline))
        return;
    pipeline->in_service = !pipeline->in_service;
    if (!pipeline->in_service) {
        attachments_evict_all(&pipeline->attachments);
        cursors_end(&pipeline->final.cursors, false,
                    "this gateway can no longer vouch for the log: resume from the last zxid");
    } else if (pipeline->role == ROLE_LEADER) {
        sessions_restart(&pipeline->state->sessions);
        pipeline->last_tick_ms = pipeline_now_ms(pipeline);
    }
}

void pipeline_tick(struct pipeline *pipeline)
{
    update_service(pipeline);
    upkeep_run(pipeline);
    final_tick(&pipeline->final);
    if (pipeline->role == ROLE_LEADER)
        snapshots_tick(&pipeline->sync.snapshots);
    struct stage *first = pipeline_first_stage(pipeline);
    first->flush(first);
}

int pipeline_wait_ms(struct pipeline *pipeline)
{
    if (pipeline->upkeep_behind)
        return 0;
    int64_t now_ms = pipeline_now_ms(pipeline);
    int64_t due_ms = MIN(final_next_due_ms(&pipeline->final), now_ms + TICK_MS);
    return (int)MAX(due_ms - now_ms, 0);
}

void pipeline_shutdown(struct pipeline *pipeline)
{
    pipeline->stopping = true;
    struct stage *first = pipeline_first_stage(pipeline);
    first->shutdown(first);
}

bool pipeline_stopped(const struct pipeline *pipeline)
{
    return pipeline->stopped;
}

void pipeline_load(struct pipeline *pipeline, struct state *state, int64_t tree_id)
{
    g_assert(pipeline->role == ROLE_NONE);
    forward_fail_answered(&pipeline->forward, INT64_MAX);
    cursors_end(&pipeline->final.cursors, true, "this gateway has reloaded its tree");
    lock_waiters_wake_all(&pipeline->final.lock_waiters);
    state_free(pipeline->state);
    pipeline->state = state;
    pipeline->tree_id = tree_id;
    pipeline->loaded = true;
}

void pipeline_replay(struct pipeline *pipeline, struct txn *txn)
{
    g_assert(pipeline->role != ROLE_LEADER);
    final_apply(&pipeline->final, txn);
    forward_release(&pipeline->forward);
}

void pipeline_stand_down(struct pipeline *pipeline, const char *reason)
{
    char *copy = g_strdup(reason);
    g_free(pipeline->idle_reason);
    pipeline->idle_reason = copy;
    pipeline->role = ROLE_NONE;
    pipeline->lease_until_ms = pipeline->leader_zxid = 0;
    pipeline->leader_stalled = false;

    sync_fail(&pipeline->sync, copy);
    outstanding_retire(&pipeline->outstanding, INT64_MAX);
    lock_attempts_forget_all(&pipeline->lock_attempts);
    forward_unlink(&pipeline->forward, copy);
    update_service(pipeline);
}

void pipeline_set_store_figures(struct pipeline *pipeline, const struct store_figures *figures)
{
    struct store_figures *known = &pipeline->store_figures;
    if (figures->snapshot_zxid >= known->snapshot_zxid &&
        figures->oldest_zxid >= known->oldest_zxid)
        *known = *figures;
}

void pipeline_set_gateways(struct pipeline *pipeline, GArray *gateways)
{
    g_array_unref(pipeline->gateways);
    pipeline->gateways = gateways;
}

void pipeline_lead(struct pipeline *pipeline, struct followers *followers)
{
    g_assert(pipeline->role == ROLE_NONE && pipeline->loaded && !pipeline->stopping);
    forward_fail_answered(&pipeline->forward, INT64_MAX);
    pipeline->role = ROLE_LEADER;
    pipeline->followers = followers;
    pipeline->numbered_zxid = pipeline->state->zxid;
    snapshots_resume(&pipeline->sync.snapshots);
}

void pipeline_extend_lease(struct pipeline *pipeline, int64_t until_steady_ms)
{
    update_service(pipeline); /* The lease may have lapsed since the last tick. */
    pipeline->lease_until_ms = until_steady_ms;
    update_service(pipeline);
}

void pipeline_committed(struct pipeline *pipeline)
{
    sync_committed(&pipeline->sync);
}

void pipeline_commit_refused(struct pipeline *pipeline)
{
    pipeline->sync.batch_refused = true;
}

bool pipeline_commit_overdue(const struct pipeline *pipeline)
{
    const struct request *oldest = pipeline->sync.batch.head;
    return oldest && pipeline_now_ms(pipeline) - instant_ms(oldest->arrived) >= WRITE_WAIT_MS_MAX;
}

void pipeline_snapshot_ended(struct pipeline *pipeline, bool stored)
{
    snapshots_ended(&pipeline->sync.snapshots, stored);
}

void pipeline_follow(struct pipeline *pipeline, struct leader_link *link)
{
    g_assert(pipeline->role == ROLE_NONE && pipeline->loaded && !pipeline->stopping);
    pipeline->role = ROLE_FOLLOWER;
    pipeline->forward.link = link;
    update_service(pipeline);
}

void pipeline_answered(struct pipeline *pipeline, struct request *request)
{
    forward_answered(&pipeline->forward, request);
}

void pipeline_set_leader_progress(struct pipeline *pipeline, int64_t zxid, bool stalled)
{
    pipeline->leader_zxid = zxid;
    pipeline->leader_stalled = stalled;
}

void pipeline_session_moved(struct pipeline *pipeline, int64_t session_id, int64_t attachment)
{
    attachments_evict(&pipeline->attachments, session_id, attachment);
}
