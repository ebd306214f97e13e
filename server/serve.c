#include "server/serve.h"

#include "handlers/http/http_port.h"
#include "handlers/zookeeper/zk_port.h"
#include "server/listeners.h"
#include "server/loop.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* For PostgreSQL, the links and the loop, so that clients can never use them up. */
enum { FILES_RESERVED = 64 };

static const char *http_scheme(const struct config *config)
{
    return config->tls_cert ? "https" : "http";
}

static struct connection_limits raise_file_limit(const struct config *config)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    int64_t files = (int64_t)MIN(limit.rlim_max, INT_MAX) - FILES_RESERVED;
    files = MAX(files - HTTP_SURPLUS_CONNECTIONS_MAX, 1);
    /* A flood on one port leaves a quarter to the other. */
    int64_t on_port = config->zk_listen.host ? files - files / 4 : files;
    if (on_port < config->max_connections)
        g_message("the limit on open files allows only %" G_GINT64_FORMAT
                  " connections a port: raise it with ulimit -n or LimitNOFILE",
                  on_port);
    return (struct connection_limits){(unsigned)MIN(on_port, config->max_connections),
                                      (unsigned)files};
}

static void start_core(struct parts *parts, const struct config *config,
                       struct listeners *listeners)
{
    struct db_options db = {.conninfo = config->db ? config->db
                                                   : private_postgres_conninfo(parts->postgres),
                            .schema = config->schema,
                            .gateway_id = cluster_draw_gateway_id()};
    parts->mailbox = mailbox_new();
    parts->store = pg_store_new(
        &db, (struct retention){.bytes = config->retain_bytes, .days = config->retain_days},
        parts->mailbox);
    parts->pipeline = pipeline_new(
        &(struct pipeline_options){.gateway_id = db.gateway_id,
                                   .max_batch = (size_t)config->max_batch,
                                   .snap_count = config->snap_count,
                                   .max_pending_writes = (size_t)config->max_pending_writes,
                                   .max_pending_bytes = (size_t)config->max_pending_bytes,
                                   .clock = clock_now,
                                   .seed = g_random_int()},
        pg_store_interface(parts->store));
    parts->cluster = cluster_new(
        &(struct cluster_options){.db = db,
                                  .lease_ms = config->lease_ms,
                                  .owns_database = !config->db,
                                  .peer_listener = g_steal_fd(&listeners->peer),
                                  .addresses = {http_scheme(config), config->listen,
                                                config->zk_listen, listeners->advertised_peer}},
        parts->pipeline, parts->store, parts->mailbox);
}

static bool start_ports(struct parts *parts, const struct config *config,
                        struct listeners *listeners, GError **error)
{
    struct port_options options = {.pipeline = parts->pipeline,
                                   .limits = raise_file_limit(config),
                                   .users = parts->reload_context,
                                   .tls_cert = config->tls_cert,
                                   .tls_key = config->tls_key};
    struct port *http = http_port_start(&options, g_steal_fd(&listeners->http),
                                        address_is_loopback(&config->listen), error);
    if (!http)
        return false;
    parts->ports[parts->port_count++] = http;
    g_autofree char *http_address = address_format(&config->listen);
    g_message("listening on %s://%s", http_scheme(config), http_address);

    if (config->zk_listen.host) {
        parts->ports[parts->port_count++] = zk_port_start(&options, g_steal_fd(&listeners->zk));
        g_autofree char *zk_address = address_format(&config->zk_listen);
        g_message("ZooKeeper clients: %s", zk_address);
    }
    return true;
}

/* Every request is answered before its port goes, and every job before its owner. */
static void stop_core(struct parts *parts)
{
    cluster_stop(parts->cluster);
    pg_store_stop(parts->store);
    mailbox_deliver(parts->mailbox);
    for (size_t i = 0; i < parts->port_count; i++)
        parts->ports[i]->stop(parts->ports[i]);
    cluster_free(parts->cluster);
    pipeline_free(parts->pipeline);
    pg_store_free(parts->store);
    mailbox_free(parts->mailbox);
}

static bool run(struct parts *parts, const struct config *config, struct listeners *listeners,
                GError **error)
{
    if (!config->db) {
        parts->postgres = private_postgres_start(config->data_dir, error);
        if (!parts->postgres)
            return false;
    }
    start_core(parts, config, listeners);
    if (!start_ports(parts, config, listeners, error) || !loop_run(parts, error))
        return false;
    stop_core(parts);
    return true;
}

static void reload_users(void *users)
{
    g_autoptr(GError) error = NULL;
    if (!users)
        g_message("ignoring SIGHUP: there is no users file to read again");
    else if (users_reload(users, &error))
        g_message("read the users file again");
    else
        g_warning("the users stay as they were: %s", error->message);
}

int serve(struct config *config, struct users *users)
{
    struct parts parts = {
        .signals = loop_catch_signals(), .reload = reload_users, .reload_context = users};
    struct listeners listeners;
    g_autoptr(GError) error = NULL;
    bool served =
        listeners_open(&listeners, config, &error) && run(&parts, config, &listeners, &error);
    if (!served)
        g_critical("%s", error->message);
    g_clear_pointer(&parts.postgres, private_postgres_stop);
    if (!served && parts.pipeline)
        _exit(
            EXIT_FAILURE); /* After a fault nothing is drained: requests and jobs are under way. */
    listeners_close(&listeners);
    close(parts.signals);
    if (served)
        g_message("stopped");
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
