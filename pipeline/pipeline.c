/* The way in for requests and connections, and what the ports may ask. */
#include "pipeline/pipeline.h"

#include "pipeline/parts.h"
#include "pipeline/state/listings.h"

/* A commit that takes this long makes the gateway unready. */
enum { COMMIT_STALL_MS = 1500 };

bool pipeline_serving(const struct pipeline *pipeline)
{
    return service_is_on(&pipeline->service);
}

const char *pipeline_unready_reason(const struct pipeline *pipeline)
{
    const char *refusal = service_refusal(&pipeline->service);
    if (refusal && !pipeline->service.holding)
        return refusal;
    if ((refusal = durability_refusal(&pipeline->service.cluster.durability)))
        return refusal;
    if (sync_stall_ms(&pipeline->sync, pipeline_now_ms(pipeline)) > COMMIT_STALL_MS)
        return "a commit has stalled in PostgreSQL";
    return pipeline->service.cluster.leader_stalled
               ? "the leader's commit has stalled in PostgreSQL"
               : NULL;
}

bool pipeline_gets_turn(struct pipeline *pipeline, struct task *task, const struct identity *caller,
                        size_t bytes)
{
    return scheduler_gets_turn(&pipeline->scheduler, task, identity_user(caller), bytes);
}

void pipeline_count_bytes(struct pipeline *pipeline, size_t bytes)
{
    scheduler_count_bytes(&pipeline->scheduler, bytes);
}

bool pipeline_gets_room(struct pipeline *pipeline, struct task *task, const struct identity *caller)
{
    return scheduler_gets_room(&pipeline->scheduler, task, identity_user(caller));
}

void pipeline_run_tasks(struct pipeline *pipeline)
{
    scheduler_run_tasks(&pipeline->scheduler);
}

/* Requests that do not wait for one another could keep the long reads waiting for ever. */
static bool is_prolonged(const struct request *request)
{
    return request->was_long && !request_is_write(request);
}

void pipeline_prolong(struct pipeline *pipeline, struct request *request)
{
    if (!is_prolonged(request))
        return;
    backlog_add_work(&pipeline->backlog, request, WORK_TURN_MAX);
    pipeline->backlog.half_written++;
}

void pipeline_release(struct pipeline *pipeline, struct request *request)
{
    if (!is_prolonged(request))
        return;
    backlog_discharge(&pipeline->backlog, request);
    pipeline->backlog.half_written--;
}

bool pipeline_line_is_full(const struct pipeline *pipeline, const struct identity *caller)
{
    return shares_are_spent(&pipeline->scheduler.write_bytes, identity_user(caller));
}

/* A session that this gateway does not know may be dead or just opened: only the leader knows. */
static bool may_be_stale(const struct pipeline *pipeline, const struct request *request)
{
    const struct session_proof *proof = &request->session;
    return !request_needs_leader(request) && pipeline->service.loaded &&
           (!proof->id || sessions_prove(&pipeline->state->sessions, proof->id, &proof->secret) ||
            !pipeline_serving(pipeline));
}

static void name_gateway(const struct pipeline *pipeline, struct op *open)
{
    if (!open->session.info)
        open->session.info = session_info_new(NULL);
    const GArray *gateways = pipeline->service.cluster.gateways;
    for (guint i = 0; i < gateways->len && !open->session.info->gateway; i++) {
        const struct gateway *gateway = &g_array_index(gateways, struct gateway, i);
        if (gateway->id == pipeline->gateway_id)
            open->session.info->gateway = g_strdup(gateway->url);
    }
}

/* Counts and stamps a request whose turn has come. */
static void receive(struct pipeline *pipeline, struct request *request)
{
    request->arrived = pipeline->clock();
    pipeline->stats.received += request_is_counted(request);
    if (request->client) {
        request->client->received++;
        request->client->pending++;
    }
    if (request_is(request, OP_SESSION_OPEN) && !request->forwarded)
        name_gateway(pipeline, &request->ops[0]);
    if (request_is(request, OP_SESSION_CLOSE) && request->client && !request->ops[0].session.id)
        attachments_unbind(&pipeline->attachments, request->client); /* It gets a reply first. */

    if (request->consistency == CONSISTENCY_STALE && !may_be_stale(pipeline, request))
        request->consistency = CONSISTENCY_LINEARIZABLE;
}

static void begin(struct pipeline *pipeline, struct request *request)
{
    receive(pipeline, request);
    dispatch_request(&pipeline->dispatch, request, instant_ms(request->arrived));
}

void pipeline_begin_late(struct scheduler *scheduler, struct request *request)
{
    struct pipeline *pipeline = CONTAINER_OF(scheduler, struct pipeline, scheduler);
    receive(pipeline, request);
    dispatch_late(&pipeline->dispatch, request, instant_ms(request->arrived));
}

void pipeline_submit(struct pipeline *pipeline, struct request *request)
{
    waits_enter(&request->waits, WAIT_TURN);
    if (request->account)
        account_admit(request);
    bool begins = pipeline->service.stopping || scheduler_pass(&pipeline->scheduler, request);
    /* A refusal, or a turn that comes late, must not cost the client its session. */
    if ((!begins || request->status != STATUS_OK) && request_renews_session(request))
        begin(pipeline, request_new_renewal(request, request_free));
    if (begins)
        begin(pipeline, request);
}

void pipeline_abandon(struct pipeline *pipeline G_GNUC_UNUSED, struct request *request)
{
    request->abandoned = true;
    final_abandon(request);
}

void pipeline_count_refusal(struct pipeline *pipeline, enum op_type type, enum status status)
{
    pipeline->stats.received++;
    pipeline->stats.sent++;
    pipeline->stats.requests[type][status]++;
}

struct client *pipeline_connect(struct pipeline *pipeline, const char *protocol, const char *peer)
{
    struct client *client = g_new(struct client, 1);
    *client = (struct client){.protocol = protocol,
                              .peer = g_strdup(peer),
                              .connected_ms = pipeline->clock().wall_ms,
                              .references = 1,
                              .link.data = client};
    g_queue_push_tail_link(&pipeline->clients, &client->link);
    return client;
}

void pipeline_disconnect(struct pipeline *pipeline, struct client *client)
{
    client->disconnected = true;
    scheduler_forget(&pipeline->scheduler, client);
    notices_forget(&pipeline->final.notices, client);
    attachments_unbind(&pipeline->attachments, client);
    g_queue_unlink(&pipeline->clients, &client->link);
    client_unref(client);
}

size_t pipeline_client_count(const struct pipeline *pipeline)
{
    return pipeline->clients.length;
}

void pipeline_each_watch(const struct client *client,
                         void (*visit)(const char *path, void *context), void *context)
{
    notices_each_path(client, visit, context);
}

bool pipeline_shows_path(const struct pipeline *pipeline, const struct identity *identity,
                         const char *path)
{
    const struct node *nearest = tree_find_nearest(&pipeline->state->tree, path);
    return permission_given(identity, path, nearest->acl, PERMISSION_READ);
}

const struct user_table *pipeline_users(const struct pipeline *pipeline)
{
    user_table_tick(&pipeline->state->users,
                    pipeline->state->users.present ? pipeline->clock().wall_ms : 0);
    return &pipeline->state->users;
}

bool pipeline_judge(const struct pipeline *pipeline, struct identity *identity)
{
    struct user_table *users = &pipeline->state->users;
    return user_table_judge(users, identity, users->present ? pipeline->clock().wall_ms : 0);
}

const struct sessions *pipeline_sessions(const struct pipeline *pipeline)
{
    return &pipeline->state->sessions;
}

GArray *pipeline_quotas(const struct pipeline *pipeline, struct identity *identity, int32_t limit)
{
    const struct tree *tree = &pipeline->state->tree;
    struct result result = {0};
    /* Anything can be stored among the quotas, and this walk does not wait for a turn. */
    if (node_usage(tree_find(tree, QUOTA_ROOT)).nodes > PAGE_ITEMS_MAX)
        return quotas_new();
    quotas_list(tree, &(struct request){.identity = identity},
                &(struct op){OP_QUOTAS, .limit = limit}, &result);
    g_free(result.next);
    return result.read.quotas;
}

const struct value *pipeline_peek(const struct pipeline *pipeline, const char *path,
                                  struct node_stat *stat)
{
    struct node_content node = node_content(tree_find(&pipeline->state->tree, path));
    if (node_exists(&node))
        *stat = node.stat;
    return node.value;
}

int64_t pipeline_zxid(const struct pipeline *pipeline)
{
    return pipeline->state->zxid;
}

struct overview pipeline_overview(const struct pipeline *pipeline)
{
    const struct state *state = pipeline->state;
    const struct final *final = &pipeline->final;
    const struct durability *durability = &pipeline->service.cluster.durability;
    return (struct overview){
        .loaded = pipeline->service.loaded,
        .leader = pipeline->service.role == ROLE_LEADER,
        .gateway_id = pipeline->gateway_id,
        .tree_id = pipeline->tree_id,
        .started_ms = pipeline->started_ms,
        .zxid = state->zxid,
        .lag = MAX(pipeline->service.cluster.leader_zxid - state->zxid, 0),
        .nodes = 1 + node_descendants(state->tree.root),
        .data_bytes = state->tree.data_bytes,
        .tree_bytes = (int64_t)state_bytes(state),
        .tree_bytes_max = (int64_t)service_tree_bytes_max(&pipeline->service),
        .ephemerals = state->ephemerals,
        .sessions = g_hash_table_size(state->sessions.by_id),
        .idempotency_records = state->idempotency_records.by_age.length,
        .watches = (int64_t) final->notices.count + final->cursors.all.length,
        .watched_paths = notices_path_count(&final->notices) + cursors_path_count(&final->cursors),
        .lock_waiters = (int64_t) final->lock_waiters.count,
        .outstanding = (int64_t)pipeline->backlog.writes.total,
        .outstanding_bytes = (int64_t)pipeline->backlog.bytes.total,
        .oldest_zxid = pipeline->store->figures.oldest_zxid,
        .log_bytes = pipeline->store->figures.log_bytes,
        .snapshot_zxid = pipeline->store->figures.snapshot_zxid,
        .snapshot_running = pipeline->sync.snapshots.running,
        .durability = *durability,
        .holds_locks = sessions_find(&state->sessions, durability->recovery.zxid) != NULL,
        .stats = &pipeline->stats,
        .clients = &pipeline->clients,
        .gateways = pipeline->service.cluster.gateways,
        .roster = pipeline->service.cluster.roster,
        .sessions_by_id = state->sessions.by_id,
    };
}

void pipeline_reset_server_figures(struct pipeline *pipeline)
{
    pipeline->stats.received = pipeline->stats.sent = 0;
    pipeline->stats.latency = (struct latency){0};
}

void pipeline_reset_client_figures(struct pipeline *pipeline)
{
    for (GList *link = pipeline->clients.head; link; link = link->next) {
        struct client *client = link->data;
        client->received = client->sent = 0;
        client->last_op = NULL;
        client->latency = (struct latency){0};
    }
}
