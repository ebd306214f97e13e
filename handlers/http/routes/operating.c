/* The gateway's account of itself. But for a snapshot, none of it needs PostgreSQL. */
#include "handlers/http/output/reply.h"
#include "handlers/http/route.h"

static const char *role_name(bool leader)
{
    return leader ? "leader" : "follower";
}

static void serve_health(struct exchange *exchange)
{
    const char *fault = exchange->listener->options.health->fault;
    if (fault) {
        problem_set(&exchange->problem, STATUS_UNAVAILABLE, "%s", fault);
        return;
    }
    json_bool(reply_begin_json(exchange), "alive", true);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_readiness(struct exchange *exchange)
{
    const struct pipeline *pipeline = exchange->listener->pipeline;
    const char *reason = pipeline_unready_reason(pipeline);
    if (reason && option_on(&exchange->options, OPTION_STALE) && pipeline_overview(pipeline).loaded)
        reason = NULL;
    if (exchange->listener->options.health->draining)
        reason = "the gateway is shutting down";
    if (reason) {
        problem_set(&exchange->problem, STATUS_UNAVAILABLE, "%s", reason);
        return;
    }
    json_bool(reply_begin_json(exchange), "ready", true);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void render_latency(GString *out, const struct latency *latency)
{
    json_begin_object(out, "latency_ms");
    json_milliseconds(out, "min", (double)latency->min_us / US_PER_MS);
    json_milliseconds(out, "avg", latency_average_ms(latency));
    json_milliseconds(out, "max", (double)latency->max_us / US_PER_MS);
    json_int(out, "count", latency->count);
    json_end_object(out);
}

static void render_storage(GString *out, const struct overview *overview)
{
    const struct stats *stats = overview->stats;
    json_begin_object(out, "log");
    json_int(out, "commits", stats->commits);
    json_int(out, "transactions", stats->transactions);
    json_int(out, "largest_batch", stats->largest_batch);
    json_int(out, "oldest_zxid", overview->oldest_zxid);
    json_int(out, "bytes", overview->log_bytes);
    json_end_object(out);

    json_begin_object(out, "snapshot");
    json_int(out, "zxid", overview->snapshot_zxid);
    json_int(out, "taken", stats->snapshots_taken);
    json_int(out, "skipped", stats->snapshots_skipped);
    json_int(out, "failed", stats->snapshots_failed);
    json_bool(out, "running", overview->snapshot_running);
    json_end_object(out);
}

static void render_recovery(GString *out, const struct recovery *recovery, bool holds_locks)
{
    if (!recovery->zxid) {
        json_text(out, "recovery", NULL);
        return;
    }
    g_autofree char *detail = recovery_describe(recovery);
    json_begin_object(out, "recovery");
    json_int(out, "time", recovery->time_ms);
    json_text(out, "cause", loss_cause_name(recovery->cause));
    json_text(out, "detail", detail);
    json_int(out, "zxid", recovery->zxid);
    json_int(out, "kept_zxid", recovery->kept_zxid);
    json_int(out, "lost_zxid", recovery->lost_zxid);
    json_int(out, "hold_ms", recovery->hold_ms);
    json_bool(out, "holds_locks", holds_locks);
    json_end_object(out);
}

static void render_durability(GString *out, const struct overview *overview)
{
    const struct durability *durability = &overview->durability;
    json_begin_object(out, "durability");
    json_bool(out, "synchronous", durability->standbys != STANDBYS_NONE);
    json_bool(out, "every_standby_confirms", durability->standbys == STANDBYS_EVERY);
    json_bool(out, "requires_standby", durability->requires_standby);
    render_recovery(out, &durability->recovery, overview->holds_locks);
    json_end_object(out);
}

/* Sums that only rise, for working out rates. */
static void render_totals(GString *out, const struct stats *stats)
{
    int64_t requests = 0, errors = 0;
    for (size_t row = 0; row < STATS_ROW_COUNT; row++) {
        for (enum status status = 0; status < STATUS_COUNT; status++) {
            requests += stats->requests[row][status];
            errors += status == STATUS_OK ? 0 : stats->requests[row][status];
        }
    }
    json_begin_object(out, "totals");
    json_int(out, "requests", requests);
    json_int(out, "errors", errors);
    json_int(out, "latency_us", stats->latency_us.sum);
    json_int(out, "latency_count", stats->latency_us.count);
    json_int(out, "commit_us", stats->commit_us.sum);
    json_end_object(out);
}

static void render_clients(GString *out, struct exchange *exchange)
{
    const struct budget *budget = exchange->listener->options.budget;
    json_begin_object(out, "memory");
    json_int(out, "held", (int64_t)budget->held);
    json_int(out, "budget", (int64_t)budget->limit);
    json_int(out, "dropped", budget->drops);
    json_end_object(out);

    g_autoptr(GArray) loads = exchange_visible_loads(exchange);
    json_begin_array(out, "users");
    for (guint i = 0; i < loads->len; i++) {
        const struct load *load = &g_array_index(loads, struct load, i);
        json_begin_object(out, NULL);
        json_text(out, "user", load->user);
        json_int(out, "requests", load->requests);
        json_int(out, "writes", load->writes);
        json_int(out, "bytes_written", load->bytes_written);
        json_int(out, "throttled", load->throttled);
        json_int(out, "connections", load->connections);
        json_int(out, "sessions", load->sessions);
        json_end_object(out);
    }
    json_end_array(out);
}

static void serve_stats(struct exchange *exchange)
{
    const struct pipeline *pipeline = exchange->listener->pipeline;
    const struct health *health = exchange->listener->options.health;
    struct overview overview = pipeline_overview(pipeline);
    GString *out = reply_begin_json(exchange);
    json_text(out, "role", role_name(overview.leader));
    json_bool(out, "ready", !pipeline_unready_reason(pipeline) && !health->draining);
    json_text(out, "version", PGKEEPER_VERSION);
    json_int(out, "started", overview.started_ms);
    json_id(out, "gateway_id", overview.gateway_id);
    json_id(out, "tree_id", overview.tree_id);
    json_int(out, "zxid", overview.zxid);
    json_int(out, "lag", overview.lag);
    json_int(out, "nodes", overview.nodes);
    json_int(out, "ephemerals", overview.ephemerals);
    json_int(out, "data_bytes", overview.data_bytes);
    json_int(out, "tree_bytes", overview.tree_bytes);
    json_int(out, "tree_limit_bytes", overview.tree_bytes_max);
    json_int(out, "sessions", overview.sessions);
    json_int(out, "connections", overview.clients->length);
    json_int(out, "watches", overview.watches);
    json_int(out, "lock_waiters", overview.lock_waiters);
    json_int(out, "outstanding", overview.outstanding);
    render_latency(out, &overview.stats->latency);
    render_storage(out, &overview);
    render_durability(out, &overview);
    json_begin_object(out, "postgres_login");
    json_bool(out, "ok", !health->login_failure);
    json_text(out, "error", health->login_failure);
    json_end_object(out);
    render_totals(out, overview.stats);
    render_clients(out, exchange);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void render_client(GString *out, const struct client *client)
{
    json_begin_object(out, NULL);
    json_text(out, "peer", client->peer);
    json_text(out, "protocol", client->protocol);
    json_text(out, "user", client->user);
    json_int(out, "held_bytes", (int64_t)client->held_bytes);
    json_int(out, "connected", client->connected_ms);
    json_id(out, "session", client->session_id);
    json_int(out, "received", client->received);
    json_int(out, "sent", client->sent);
    json_text(out, "last_op", client->last_op);
    json_int(out, "last_cxid", client->last_cxid);
    json_int(out, "last_zxid", client->last_zxid);
    json_milliseconds(out, "last_latency_ms", (double)client->last_latency_us / US_PER_MS);
    render_latency(out, &client->latency);
    json_end_object(out);
}

static void serve_connections(struct exchange *exchange)
{
    const GQueue *clients = pipeline_overview(exchange->listener->pipeline).clients;
    GString *out = reply_begin_json(exchange);
    json_begin_array(out, "connections");
    for (const GList *link = clients->head; link; link = link->next)
        render_client(out, link->data);
    json_end_array(out);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void begin_gateway(GString *out, const struct gateway *gateway, int64_t own_id)
{
    json_begin_object(out, NULL);
    json_id(out, "id", gateway->id);
    json_text(out, "name", gateway->name);
    json_text(out, "url", gateway->url);
    json_text(out, "zk_address", gateway->zk_address);
    json_bool(out, "self", gateway->id == own_id);
}

static void serve_gateways(struct exchange *exchange)
{
    struct overview overview = pipeline_overview(exchange->listener->pipeline);
    const struct gateway *gateways = (const void *)overview.gateways->data;
    GString *out = reply_begin_json(exchange);
    json_begin_array(out, "gateways");
    for (guint i = 0; i < overview.gateways->len; i++) {
        const struct gateway *gateway = &gateways[i];
        begin_gateway(out, gateway, overview.gateway_id);
        json_text(out, "role", role_name(gateway->leader));
        json_int(out, "zxid", gateway->zxid);
        json_int(out, "lag", MAX(gateways[0].zxid - gateway->zxid, 0));
        json_end_object(out);
    }
    json_end_array(out);

    json_begin_array(out, "absent");
    for (guint i = 0; i < overview.roster->len; i++) {
        const struct gateway *gateway = &g_array_index(overview.roster, struct gateway, i);
        if (gateways_contain(overview.gateways, gateway->id))
            continue;
        begin_gateway(out, gateway, overview.gateway_id);
        json_int(out, "seen_time", gateway->seen_ms);
        /* Only a leader can tell. Without one, the others may well be running. */
        json_bool(out, "lost", overview.gateways->len > 0);
        json_end_object(out);
    }
    json_end_array(out);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void render_snapshot(struct exchange *exchange, struct request *request)
{
    json_int(reply_begin_json(exchange), "zxid", request->results[0].snapshot_zxid);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_snapshot(struct exchange *exchange)
{
    exchange_submit(exchange, request_new(OP_SNAPSHOT), render_snapshot);
}

const struct route operating_routes[] = {
    {"GET", "/healthz", serve_health, OP_PING, 0, ROUTE_OPEN | ROUTE_VITAL | ROUTE_AFTER_SESSION},
    {"GET", "/readyz", serve_readiness, OP_PING, 0, ROUTE_OPEN | ROUTE_VITAL | ROUTE_AFTER_SESSION},
    {"GET", "/v1/stats", serve_stats, OP_PING, 0, ROUTE_MONITORING | ROUTE_AFTER_SESSION},
    {"GET", "/v1/connections", serve_connections, OP_PING, 0,
     ROUTE_ADMIN | ROUTE_AFTER_SESSION | ROUTE_LONG},
    {"GET", "/v1/gateways", serve_gateways, OP_PING, 0, ROUTE_AFTER_SESSION},
    {"POST", "/v1/snapshots", serve_snapshot, OP_SNAPSHOT, 0, ROUTE_ADMIN},
    {0},
};
