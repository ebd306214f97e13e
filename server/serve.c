#include "server/serve.h"

#include "persistence/lease/timelines.h"
#include "pipeline/base/memory.h"
#include "server/arguments.h"
#include "server/loop.h"
#include "server/ports.h"

#include <stdlib.h>
#include <unistd.h>

/* Requests wait this much longer than the lease for a takeover, within a limit. */
enum { HOLD_MS_PAST_LEASE = 1000, HOLD_MS_MAX = 5000 };
enum { MEMORY_BYTES_MIN = 16 * MIB };

static const char *http_scheme(const struct config *config)
{
    return config->tls_cert ? "https" : "http";
}

/* A tree that grew any larger could not be loaded again. */
static int64_t tree_limit(const struct config *config)
{
    int64_t limit = MIN(config->max_tree_bytes, (int64_t)(memory_limit() / 2));
    if (limit < config->max_tree_bytes)
        g_warning("--max-tree-bytes is lowered to half of the memory");
    g_message("there are %zu MiB of memory, and the tree may take %" G_GINT64_FORMAT " MiB",
              memory_limit() / MIB, limit / MIB);
    return limit;
}

static void start_core(struct parts *parts, const struct config *config,
                       struct listeners *listeners)
{
    struct db_options db = {.conninfo = config->db ? config->db
                                                   : private_postgres_conninfo(parts->postgres),
                            .schema = config->schema,
                            .gateway_id = secret_random_id(),
                            .admit = timelines_admit};
    parts->mailbox = mailbox_new();
    parts->store = pg_store_new(
        &db, (struct retention){.bytes = config->retain_bytes, .days = config->retain_days},
        parts->mailbox);
    parts->login_check = login_check_start(&db, parts->mailbox);
    parts->pipeline = pipeline_new(
        &(struct pipeline_options){.gateway_id = db.gateway_id,
                                   .max_batch = (size_t)config->max_batch,
                                   .snap_count = config->snap_count,
                                   .max_pending_writes = (size_t)config->max_pending_writes,
                                   .max_pending_bytes = (size_t)config->max_pending_bytes,
                                   .max_tree_bytes = tree_limit(config),
                                   .hold_ms =
                                       MIN(config->lease_ms + HOLD_MS_PAST_LEASE, HOLD_MS_MAX),
                                   .clock = clock_now,
                                   .seed = g_random_int()},
        pg_store_interface(parts->store));
    parts->cluster = cluster_new(
        &(struct cluster_options){
            .db = db,
            .lease_ms = config->lease_ms,
            .standby_policy = {config->require_standby, config->synchronous_failover},
            .owns_database = !config->db,
            .peer_listener = g_steal_fd(&listeners->peer),
            .addresses = {http_scheme(config), config->listen, config->zk_listen,
                          listeners->advertised_peer,
                          config->name ? config->name : g_get_host_name(),
                          config->peer_advertise.host}},
        parts->pipeline, parts->store, parts->mailbox);
}

/* Every request is answered before its port goes, and every job before its owner. */
static void stop_core(struct parts *parts, struct ports *ports)
{
    cluster_stop(parts->cluster);
    pg_store_stop(parts->store);
    login_check_stop(parts->login_check);
    mailbox_deliver(parts->mailbox);
    ports_stop(ports);
    cluster_free(parts->cluster);
    pipeline_free(parts->pipeline);
    pg_store_free(parts->store);
    login_check_free(parts->login_check);
    mailbox_free(parts->mailbox);
}

static bool run(struct parts *parts, struct ports *ports, const struct secrets *secrets,
                struct listeners *listeners, GError **error)
{
    const struct config *config = secrets->config;
    if (!config->db) {
        parts->postgres = private_postgres_start(config->data_dir, error);
        if (!parts->postgres)
            return false;
    }
    start_core(parts, config, listeners);
    parts->health = &ports->health;
    if (!ports_start(ports, parts->pipeline, secrets, listeners, error))
        return false;
    for (; parts->port_count < ports->count; parts->port_count++)
        parts->ports[parts->port_count] = ports->all[parts->port_count];
    if (!loop_run(parts, error))
        return false;
    stop_core(parts, ports);
    return true;
}

int serve(struct config *config, struct users *users)
{
    if (memory_limit() < MEMORY_BYTES_MIN) {
        g_critical("the limits on this process leave it %zu MiB of memory: raise ulimit -v, "
                   "ulimit -d or its cgroup's limit",
                   memory_limit() / MIB);
        return EXIT_FAILURE;
    }
    struct secrets secrets;
    g_autoptr(GError) error = NULL;
    if (!secrets_load(&secrets, config, users, &error)) {
        g_critical("%s", error->message);
        secrets_clear(&secrets);
        return EXIT_USAGE;
    }
    struct parts parts = {
        .signals = loop_catch_signals(), .drain_ms = config->drain_ms, .secrets = &secrets};
    struct ports ports = {0};
    struct listeners listeners;
    bool served = listeners_open(&listeners, config, &error) &&
                  run(&parts, &ports, &secrets, &listeners, &error);
    if (!served)
        g_critical("%s", error->message);
    g_clear_pointer(&parts.postgres, private_postgres_stop);
    /* After a fault nothing is drained, so requests and jobs are still under way. */
    if (!served && parts.pipeline)
        _exit(EXIT_FAILURE);
    listeners_close(&listeners);
    close(parts.signals);
    secrets_clear(&secrets);
    if (served)
        g_message("stopped");
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
