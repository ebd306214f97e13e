/* The way in for requests and connections, and what the ports may ask. */
#include "pipeline/internal.h"

/* A commit that takes this long makes the gateway unready. */
enum { COMMIT_STALL_MS = 1500 };

struct stage *pipeline_first_stage(struct pipeline *pipeline)
{
    return pipeline->role == ROLE_LEADER ? &pipeline->prep : &pipeline->forward.stage;
}

static const char *service_problem(const struct pipeline *pipeline, int64_t now_ms)
{
    if (pipeline->role == ROLE_NONE)
        return pipeline->idle_reason;
    if (pipeline->role == ROLE_LEADER && now_ms >= pipeline->lease_until_ms)
        return "the lease has run out, and PostgreSQL has not yet renewed it";
    return NULL;
}

const char *pipeline_refusal(const struct pipeline *pipeline, int64_t now_ms)
{
    return pipeline->stopping ? "the gateway is shutting down" : service_problem(pipeline, now_ms);
}

bool pipeline_serving(const struct pipeline *pipeline)
{
    return !pipeline->stopped && !service_problem(pipeline, pipeline_now_ms(pipeline));
}

const char *pipeline_unready_reason(const struct pipeline *pipeline)
{
    int64_t now_ms = pipeline_now_ms(pipeline);
    const char *refusal = pipeline_refusal(pipeline, now_ms);
    if (refusal)
        return refusal;
    if (sync_commit_age_ms(&pipeline->sync, now_ms) > COMMIT_STALL_MS)
        return "a commit has stalled in PostgreSQL";
    return pipeline->leader_stalled ? "the leader's commit has stalled in PostgreSQL" : NULL;
}

static size_t request_bytes(const struct request *request)
{
    size_t bytes = sizeof *request;
    for (const struct op *op = request->ops; op < request->ops + request->op_count; op++) {
        bytes += sizeof *op + sizeof(struct result) + value_size(op->value) +
                 (op->path ? strlen(op->path) : 0) + (op->acl ? op->acl->text_size : 0);
    }
    return bytes;
}

void pipeline_charge(struct pipeline *pipeline, struct request *request, size_t bytes)
{
    pipeline->waiting_writes += request->bytes == 0;
    if (bytes > request->bytes) {
        pipeline->waiting_bytes += bytes - request->bytes;
        request->bytes = bytes;
    }
}

void pipeline_discharge(struct pipeline *pipeline, struct request *request)
{
    pipeline->waiting_writes -= request->bytes > 0;
    pipeline->waiting_bytes -= request->bytes;
    request->bytes = 0;
}

bool pipeline_saturated(const struct pipeline *pipeline)
{
    return pipeline->waiting_writes >= pipeline->options.max_pending_writes ||
           pipeline->waiting_bytes >= pipeline->options.max_pending_bytes;
}

enum status pipeline_admit_write(struct pipeline *pipeline, struct request *request)
{
    if (!request->internal && !request->session.attachment && pipeline_saturated(pipeline)) {
        return request_fail(request, STATUS_THROTTLED, NULL,
                            "too many writes are waiting for a commit: the limit is %zu writes or "
                            "%zu bytes",
                            pipeline->options.max_pending_writes,
                            pipeline->options.max_pending_bytes);
    }
    pipeline_charge(pipeline, request, request_bytes(request));
    return STATUS_OK;
}

/* A session that this gateway does not know may be dead or just opened: only the leader knows. */
static bool may_be_stale(const struct pipeline *pipeline, const struct request *request)
{
    const struct session_proof *proof = &request->session;
    return !request_is_write(request) && pipeline->loaded &&
           (!proof->id || sessions_prove(&pipeline->state->sessions, proof->id, &proof->secret) ||
            !pipeline_serving(pipeline));
}

void pipeline_submit(struct pipeline *pipeline, struct request *request)
{
    request->arrived = pipeline_now(pipeline);
    pipeline->stats.received += !request->internal && !request->forwarded;
    if (request->client) {
        request->client->received++;
        request->client->pending++;
    }
    if (request_is(request, OP_LOCK) && !request->forwarded)
        request->ops[0].attempt = secret_random_id();
    if (request_is(request, OP_SESSION_CLOSE) && request->client && !request->ops[0].session_id)
        attachments_unbind(&pipeline->attachments, request->client); /* It gets a reply first. */

    if (request->consistency == CONSISTENCY_STALE && !may_be_stale(pipeline, request))
        request->consistency = CONSISTENCY_LINEARIZABLE;
    const char *refusal = pipeline_refusal(pipeline, instant_ms(request->arrived));
    if (refusal && (request->consistency != CONSISTENCY_STALE || pipeline->stopping))
        request_fail(request, STATUS_UNAVAILABLE, NULL, "%s", refusal);

    struct stage *first = pipeline_first_stage(pipeline);
    first->process(first, request);
}

struct request *pipeline_request_new(enum op_type type, void (*done)(struct request *request))
{
    struct request *request = request_new(type);
    request->internal = true;
    request->done = done ? done : request_free;
    return request;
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
                              .connected_ms = pipeline_now(pipeline).wall_ms,
                              .references = 1,
                              .link.data = client};
    g_queue_push_tail_link(&pipeline->clients, &client->link);
    return client;
}

void pipeline_disconnect(struct pipeline *pipeline, struct client *client)
{
    client->disconnected = true;
    notices_forget(&pipeline->final.notices, client);
    attachments_unbind(&pipeline->attachments, client);
    g_queue_unlink(&pipeline->clients, &client->link);
    client_unref(client);
}

size_t pipeline_client_count(const struct pipeline *pipeline)
{
    return pipeline->clients.length;
}

int64_t pipeline_zxid(const struct pipeline *pipeline)
{
    return pipeline->state->zxid;
}

struct overview pipeline_overview(const struct pipeline *pipeline)
{
    const struct state *state = pipeline->state;
    const struct final *final = &pipeline->final;
    return (struct overview){
        .loaded = pipeline->loaded,
        .leader = pipeline->role == ROLE_LEADER,
        .gateway_id = pipeline->options.gateway_id,
        .tree_id = pipeline->tree_id,
        .started_ms = pipeline->started_ms,
        .zxid = state->zxid,
        .lag = MAX(pipeline->leader_zxid - state->zxid, 0),
        .nodes = 1 + node_descendants(state->tree.root),
        .data_bytes = state->tree.data_bytes,
        .ephemerals = state->ephemerals,
        .sessions = g_hash_table_size(state->sessions.by_id),
        .receipts = state->receipts.by_age.length,
        .watches = (int64_t) final->notices.count + final->cursors.all.length,
        .watched_paths = notices_path_count(&final->notices) + cursors_path_count(&final->cursors),
        .lock_waiters = (int64_t) final->lock_waiters.count,
        .outstanding = (int64_t)pipeline->waiting_writes,
        .outstanding_bytes = (int64_t)pipeline->waiting_bytes,
        .oldest_zxid = pipeline->store_figures.oldest_zxid,
        .log_bytes = pipeline->store_figures.log_bytes,
        .snapshot_zxid = pipeline->store_figures.snapshot_zxid,
        .snapshot_running = pipeline->sync.snapshots.running,
        .stats = &pipeline->stats,
        .clients = &pipeline->clients,
        .gateways = pipeline->gateways,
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
