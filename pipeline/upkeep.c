#include "pipeline/upkeep.h"

#include "pipeline/internal.h"

enum {
    /* Each kind of work does this much in a turn, so that clients get theirs in between. */
    TURN_ITEMS_MAX = 500,
    /* ZooKeeper's pings wait behind their connection's writes, so a stall stops renewals. */
    COMMIT_STALL_MS = 500,
    REAP_RETRY_MS = 1000,
};

static void advance_session_time(struct pipeline *pipeline, int64_t now_ms)
{
    int64_t elapsed_ms = now_ms - pipeline->last_tick_ms;
    pipeline->last_tick_ms = now_ms;
    if (sync_commit_age_ms(&pipeline->sync, now_ms) < COMMIT_STALL_MS)
        pipeline->state->sessions.time_ms += MIN(elapsed_ms, SESSION_STEP_MS_MAX);
}

/* These three return whether they have left work for the next turn. */

static bool expire_sessions(struct pipeline *pipeline)
{
    for (size_t work = 0; work < TURN_ITEMS_MAX; work++) {
        const struct session *session = sessions_take_expired(&pipeline->state->sessions);
        if (!session)
            return false;
        if (outstanding_session(&pipeline->outstanding, session->id)->closing)
            continue;
        g_message("session %016" G_GINT64_MODIFIER "x expired after %d ms", session->id,
                  session->timeout_ms);
        pipeline->stats.sessions_expired++;
        work += g_hash_table_size(session->ephemerals);
        struct request *close = pipeline_request_new(OP_SESSION_CLOSE, NULL);
        close->ops[0].session_id = session->id;
        pipeline_submit(pipeline, close);
    }
    return true;
}

static bool reap_nodes(struct pipeline *pipeline, int64_t wall_ms)
{
    struct state *state = pipeline->state;
    for (size_t work = 0; work < TURN_ITEMS_MAX; work++) {
        g_autofree char *path = reapables_take_due(&state->reapables, wall_ms);
        if (!path)
            return false;
        int64_t due_ms = node_stat_reap_time_ms(&tree_find(&state->tree, path)->content.stat);
        /* Its delete forgets it again; if that fails, it comes round once more. */
        reapables_schedule(&state->reapables, path,
                           due_ms > wall_ms ? due_ms : wall_ms + REAP_RETRY_MS);
        if (due_ms <= wall_ms) {
            struct request *reap = pipeline_request_new(OP_REAP, NULL);
            reap->ops[0].path = g_steal_pointer(&path);
            pipeline_submit(pipeline, reap);
        }
    }
    return true;
}

static bool drop_receipts(struct receipts *receipts, int64_t wall_ms)
{
    for (size_t work = 0; work < TURN_ITEMS_MAX; work++) {
        const struct receipt *oldest = receipts_oldest(receipts);
        if (!oldest || wall_ms - oldest->time_ms < RECEIPT_LIFE_MS)
            return false;
        receipts_drop_oldest(receipts);
    }
    return true;
}

void upkeep_run(struct pipeline *pipeline)
{
    struct instant now = pipeline_now(pipeline);
    pipeline->upkeep_behind = drop_receipts(&pipeline->state->receipts, now.wall_ms);
    if (pipeline->role != ROLE_LEADER || pipeline_refusal(pipeline, instant_ms(now)))
        return;
    advance_session_time(pipeline, instant_ms(now));
    pipeline->upkeep_behind |= expire_sessions(pipeline);
    if (!pipeline_saturated(pipeline))
        pipeline->upkeep_behind |= reap_nodes(pipeline, now.wall_ms);
}
