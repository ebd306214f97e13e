#include "handlers/zookeeper/zk_port.h"

#include "handlers/zookeeper/turn.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { EVENTS_MAX = 256, ACCEPTS_A_TURN_MAX = 1024, WARNING_PERIOD_MS = 10 * MS_PER_S };

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static struct zk_server *server_of(struct port *port)
{
    return CONTAINER_OF(port, struct zk_server, port);
}

static void warn_of_refusal(struct zk_server *server, const char *cause)
{
    if (server->now_ms < server->quiet_until_ms)
        return;
    server->quiet_until_ms = server->now_ms + WARNING_PERIOD_MS;
    g_warning("refusing ZooKeeper connections: %s", cause);
}

static void open_connection(struct zk_server *server, int fd, const union socket_address *from)
{
    struct in6_addr full = {.s6_addr32 = {0, 0, htonl(0xffff), from->v4.sin_addr.s_addr}};
    bool v6 = from->any.sa_family == AF_INET6;
    if (v6)
        full = from->v6.sin6_addr;
    struct ip_address address;
    memcpy(address.bytes, &full, sizeof address.bytes);

    char host[INET6_ADDRSTRLEN];
    inet_ntop(from->any.sa_family, v6 ? (const void *)&full : &from->v4.sin_addr, host,
              sizeof host);
    g_autofree char *peer = v6 ? g_strdup_printf("[%s]:%u", host, ntohs(from->v6.sin6_port))
                               : g_strdup_printf("%s:%u", host, ntohs(from->v4.sin_port));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (!zk_connection_open(server, fd, peer, address))
        warn_of_refusal(server, g_strerror(errno));
}

/* After an error, such as a lack of descriptors, the next turn tries again. */
static void accept_connections(struct zk_server *server)
{
    for (int i = 0; i < ACCEPTS_A_TURN_MAX && server->accepting; i++) {
        union socket_address from = {0};
        socklen_t size = sizeof from;
        int fd = accept4(server->listener, &from.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 && errno == EAGAIN) {
            server->accepting = false;
        } else if (fd < 0) {
            warn_of_refusal(server, g_strerror(errno));
            return;
        } else if (server->connections.length >= server->options.limits.on_port) {
            warn_of_refusal(server, "--max-connections is reached");
            close(fd);
        } else if (pipeline_client_count(server->pipeline) >= server->options.limits.in_all) {
            warn_of_refusal(server, "the limit on open files is reached");
            close(fd);
        } else {
            open_connection(server, fd, &from);
        }
    }
}

static void poll_events(struct zk_server *server)
{
    struct epoll_event events[EVENTS_MAX];
    int count = EVENTS_MAX;
    /* Each edge comes once, so this ends; sessions must not expire over input that was not read. */
    for (unsigned seen = 0; count == EVENTS_MAX && seen <= server->connections.length;
         seen += EVENTS_MAX) {
        count = epoll_wait(server->port.fd, events, EVENTS_MAX, 0);
        for (int i = 0; i < count; i++) {
            if (events[i].data.ptr)
                zk_connection_signal(events[i].data.ptr, events[i].events);
            else
                server->accepting = true;
        }
    }
}

/* Without a lease, clients must suspend before another gateway can expire their sessions. */
static void follow_lease(struct zk_server *server)
{
    bool was_serving = server->serving;
    server->serving = pipeline_serving(server->pipeline);
    if (!was_serving || server->serving || server->listener < 0)
        return;
    for (GList *link = server->connections.head; link; link = link->next) {
        struct zk_connection *connection = link->data;
        if (connection->phase != PHASE_GREETING)
            zk_connection_enter(connection, PHASE_DROPPED);
    }
}

static void follow_users(struct zk_server *server)
{
    const struct users *users = server->options.users;
    if (!users || users_generation(users) == server->users_generation)
        return;
    server->users_generation = users_generation(users);
    for (GList *link = server->connections.head; link; link = link->next)
        zk_connection_wake(link->data);
}

static bool can_unstall(const struct zk_server *server)
{
    return server->stalled.length > 0 && !pipeline_saturated(server->pipeline);
}

static void run(struct port *port, bool readable)
{
    struct zk_server *server = server_of(port);
    server->now_ms = clock_steady_ms();
    follow_lease(server);
    follow_users(server);
    if (readable)
        poll_events(server);
    accept_connections(server);

    while (can_unstall(server))
        zk_turn_take(server->stalled.head->data);
    /* Those that ask for another turn meanwhile get it after the rest of the loop has run. */
    for (unsigned turns = server->ready.length; turns > 0 && server->ready.head; turns--)
        zk_turn_take(server->ready.head->data);

    struct deadline *due;
    while ((due = deadlines_take_due(server->timers, server->now_ms)))
        zk_turn_on_timer(CONTAINER_OF(due, struct zk_connection, timer));
}

static int wait_ms(struct port *port)
{
    const struct zk_server *server = server_of(port);
    bool lease_lost = server->serving && !pipeline_serving(server->pipeline);
    return server->ready.length > 0 || can_unstall(server) || lease_lost ? 0 : -1;
}

static void quiesce(struct port *port)
{
    struct zk_server *server = server_of(port);
    epoll_ctl(port->fd, EPOLL_CTL_DEL, server->listener, NULL);
    close(server->listener);
    server->listener = -1;
    server->accepting = false;
    for (GList *link = server->connections.head; link; link = link->next)
        zk_connection_enter(link->data, PHASE_FINISHING);
}

static bool drained(struct port *port)
{
    return server_of(port)->connections.length == 0;
}

static void stop(struct port *port)
{
    struct zk_server *server = server_of(port);
    if (server->listener >= 0)
        quiesce(port);
    while (server->connections.head)
        zk_connection_close(server->connections.head->data);
    g_sequence_free(server->timers);
    close(port->fd);
    g_free(server);
}

struct port *zk_port_start(const struct port_options *options, int listener)
{
    struct zk_server *server = g_new0(struct zk_server, 1);
    server->port =
        (struct port){epoll_create1(EPOLL_CLOEXEC), run, wait_ms, quiesce, drained, stop};
    server->pipeline = options->pipeline;
    server->listener = listener;
    server->options = *options;
    server->timers = g_sequence_new(NULL);

    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    if (epoll_ctl(server->port.fd, EPOLL_CTL_ADD, listener, &event) < 0)
        g_error("cannot poll the ZooKeeper port: %s", g_strerror(errno));
    return &server->port;
}
