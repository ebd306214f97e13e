/* Closed-loop load over ZooKeeper's protocol, against a server on 127.0.0.1. See --help.
 *
 * Prints "started" once connected, and a line of JSON at the end, which SIGTERM brings forward. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>

#include "tests/bench/zk_connection.h"

enum { LATENCY_US_MAX = 60 * G_USEC_PER_SEC, EVENTS_MAX = 256, PATH_BYTES = 256 };

struct options {
    int port, connections, depth, nodes, per_parent, value_bytes, pause_ms;
    double seconds;
    char *root;
    enum zk_opcode opcode;
};

struct caller {
    struct zk_connection zk;
    int64_t *sent_us; /* By xid, modulo the depth. */
    bool blocked;     /* It waits for room to send. */
};

struct load {
    struct options options;
    GString *value;
    int poller;
    int64_t issued, done;
    int64_t deadline_us;
    uint32_t *replies_by_latency_us;
};

static volatile sig_atomic_t stopping;

static void stop(G_GNUC_UNUSED int number)
{
    stopping = true;
}

static enum zk_opcode opcode_named(const char *name)
{
    static const char *const names[] = {
        [ZK_CREATE] = "create", [ZK_DELETE] = "delete", [ZK_GET] = "get", [ZK_SET] = "set"};
    for (size_t opcode = 0; opcode < G_N_ELEMENTS(names); opcode++)
        if (g_strcmp0(name, names[opcode]) == 0)
            return (enum zk_opcode)opcode;
    die("there is no workload '%s'", name);
}

static struct options parse_options(int argc, char **argv)
{
    struct options o = {.connections = 1,
                        .depth = 1,
                        .nodes = 1000,
                        .per_parent = 1000,
                        .value_bytes = 100,
                        .seconds = 3,
                        .root = "/load"};
    const GOptionEntry entries[] = {
        {"port", 0, 0, G_OPTION_ARG_INT, &o.port, "The server's port", "N"},
        {"connections", 0, 0, G_OPTION_ARG_INT, &o.connections, "Sessions to open", "N"},
        {"depth", 0, 0, G_OPTION_ARG_INT, &o.depth, "Requests in flight on each", "N"},
        {"root", 0, 0, G_OPTION_ARG_STRING, &o.root, "Where the nodes are", "PATH"},
        {"nodes", 0, 0, G_OPTION_ARG_INT, &o.nodes, "How many there are", "N"},
        {"per-parent", 0, 0, G_OPTION_ARG_INT, &o.per_parent, "How many share a parent", "N"},
        {"value-bytes", 0, 0, G_OPTION_ARG_INT, &o.value_bytes, "The size of a value", "N"},
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &o.seconds, "How long to get or set", "N"},
        {"pause-ms", 0, 0, G_OPTION_ARG_INT, &o.pause_ms, "A rest after each reply", "N"},
        {0}};
    g_autoptr(GOptionContext) context = g_option_context_new("create|delete|get|set");
    g_option_context_set_summary(context, "Creates or deletes each node once, or gets or sets "
                                          "nodes at random. Any error reply fails the run.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        die("%s", error->message);
    if (argc != 2 || o.port < 1)
        die("name a --port and one workload; see --help");
    if (o.connections < 1 || o.depth < 1 || o.nodes < 1 || o.per_parent < 1 || o.seconds <= 0)
        die("--connections, --depth, --nodes, --per-parent and --seconds must be above 0");
    if (o.value_bytes < 0 || o.pause_ms < 0)
        die("--value-bytes and --pause-ms cannot be negative");
    o.opcode = opcode_named(argv[1]);
    return o;
}

static GString *random_value(int size)
{
    GString *value = g_string_new("");
    for (int i = 0; i < size; i++)
        g_string_append_c(value, (char)g_random_int_range('a', 'z' + 1));
    return value;
}

static void create_parents(const struct load *load)
{
    const struct options *options = &load->options;
    struct zk_connection zk;
    zk_open(&zk, options->port);
    zk_queue(&zk, ZK_CREATE, options->root, load->value);
    for (int parent = 0; parent <= (options->nodes - 1) / options->per_parent; parent++) {
        g_autofree char *path = g_strdup_printf("%s/d%06d", options->root, parent);
        zk_queue(&zk, ZK_CREATE, path, load->value);
        if (parent % 64 == 0)
            zk_finish(&zk);
    }
    zk_close(&zk);
}

/* The node for the next request, or -1 when the run is over. */
static int next_node(const struct load *load, int64_t now_us)
{
    const struct options *options = &load->options;
    if (stopping)
        return -1;
    if (options->opcode == ZK_CREATE || options->opcode == ZK_DELETE)
        return load->issued < options->nodes ? (int)load->issued : -1;
    return now_us < load->deadline_us ? (int)(random() % options->nodes) : -1;
}

static void top_up(struct load *load, struct caller *caller)
{
    const struct options *options = &load->options;
    struct zk_connection *zk = &caller->zk;
    int64_t now_us = g_get_monotonic_time();
    int node;
    while (zk->sent - zk->received < options->depth && (node = next_node(load, now_us)) >= 0) {
        char path[PATH_BYTES];
        snprintf(path, sizeof path, "%s/d%06d/node-%010d", options->root,
                 node / options->per_parent, node);
        caller->sent_us[zk->sent % options->depth] = now_us;
        zk_queue(zk, options->opcode, path, load->value);
        load->issued++;
    }

    bool blocked = !zk_send(zk);
    if (blocked != caller->blocked) {
        struct epoll_event interest = {EPOLLIN | (blocked ? EPOLLOUT : 0), {.ptr = caller}};
        epoll_ctl(load->poller, EPOLL_CTL_MOD, zk->fd, &interest);
        caller->blocked = blocked;
    }
}

static void take_replies(struct load *load, struct caller *caller)
{
    int32_t first = caller->zk.received;
    zk_receive(&caller->zk);
    int64_t now_us = g_get_monotonic_time();
    for (int32_t xid = first; xid < caller->zk.received; xid++) {
        int64_t latency_us = now_us - caller->sent_us[xid % load->options.depth];
        load->replies_by_latency_us[MIN(latency_us, LATENCY_US_MAX)]++;
        load->done++;
    }
    if (load->options.pause_ms)
        g_usleep(load->options.pause_ms * 1000UL);
}

static void run(struct load *load, struct caller *callers)
{
    for (int i = 0; i < load->options.connections; i++)
        top_up(load, &callers[i]);
    while (load->done < load->issued) {
        struct epoll_event events[EVENTS_MAX];
        int ready = epoll_wait(load->poller, events, EVENTS_MAX, LATENCY_US_MAX / 1000);
        if (ready == 0 || (ready < 0 && errno != EINTR))
            die("no reply has come for a minute");
        for (int i = 0; i < ready; i++) {
            if (events[i].events & ~EPOLLOUT)
                take_replies(load, events[i].data.ptr);
            top_up(load, events[i].data.ptr);
        }
    }
}

static double percentile_ms(const struct load *load, double share)
{
    int64_t seen = 0;
    int latency_us = 0;
    while ((double)(seen += load->replies_by_latency_us[latency_us]) < share * (double)load->done)
        latency_us++;
    return latency_us / 1e3;
}

int main(int argc, char **argv)
{
    struct load load = {.options = parse_options(argc, argv),
                        .poller = epoll_create1(0),
                        .replies_by_latency_us = g_new0(uint32_t, LATENCY_US_MAX + 1)};
    load.value = random_value(load.options.value_bytes);
    if (load.options.opcode == ZK_CREATE)
        create_parents(&load);

    struct caller *callers = g_new0(struct caller, load.options.connections);
    for (struct caller *caller = callers; caller < callers + load.options.connections; caller++) {
        zk_open(&caller->zk, load.options.port);
        caller->sent_us = g_new(int64_t, load.options.depth);
        epoll_ctl(load.poller, EPOLL_CTL_ADD, caller->zk.fd,
                  &(struct epoll_event){EPOLLIN, {.ptr = caller}});
    }
    signal(SIGTERM, stop);
    g_print("started\n");

    int64_t start_us = g_get_monotonic_time();
    srandom((unsigned)start_us);
    load.deadline_us = start_us + (int64_t)(load.options.seconds * G_USEC_PER_SEC);
    run(&load, callers);
    double seconds = (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;

    signal(SIGTERM, SIG_IGN);
    for (int i = 0; i < load.options.connections; i++)
        zk_close(&callers[i].zk);
    printf("{\"rate\":%.1f,\"p50_ms\":%.3f,\"p99_ms\":%.3f,\"p999_ms\":%.3f,\"max_ms\":%.3f}\n",
           (double)load.done / seconds, percentile_ms(&load, 0.5), percentile_ms(&load, 0.99),
           percentile_ms(&load, 0.999), percentile_ms(&load, 1));
    return 0;
}
