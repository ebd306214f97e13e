#include "handlers/zookeeper/connection.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* Notices cannot be held back as replies can, so a client this far behind is dropped. */
    BACKLOG_BYTES_MAX = 128 * MIB,
    PAUSE_MS = 50,
    TIMERS_A_TIMEOUT = 4,
};

void zk_queue_join(GQueue *queue, struct zk_membership *membership)
{
    if (!membership->queued)
        g_queue_push_tail_link(queue, &membership->link);
    membership->queued = true;
}

void zk_queue_leave(GQueue *queue, struct zk_membership *membership)
{
    if (membership->queued)
        g_queue_unlink(queue, &membership->link);
    membership->queued = false;
}

void zk_connection_wake(struct zk_connection *connection)
{
    zk_queue_join(&connection->server->ready, &connection->ready);
}

void zk_connection_enter(struct zk_connection *connection, enum zk_phase phase)
{
    if (connection->phase < PHASE_FINISHING || phase > connection->phase)
        connection->phase = phase;
    zk_connection_wake(connection);
}

void zk_connection_fail(struct zk_connection *connection, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_warning("closing the ZooKeeper connection from %s: %s", connection->client->peer, cause);
    zk_connection_enter(connection, PHASE_FINISHING);
}

void zk_connection_pause(struct zk_connection *connection)
{
    struct zk_server *server = connection->server;
    connection->paused = true;
    deadline_set(server->timers, &connection->timer, server->now_ms + PAUSE_MS);
}

static void on_notice(struct client *client, enum notice_type type, const char *path, int64_t zxid)
{
    struct zk_connection *connection = client->context;
    if (connection->phase == PHASE_DROPPED)
        return;
    if (connection->outbox.bytes->len - connection->outbox.sent > BACKLOG_BYTES_MAX) {
        zk_connection_fail(connection, "it has left over %d MiB of watch events unread",
                           BACKLOG_BYTES_MAX / MIB);
        zk_connection_enter(connection, PHASE_DROPPED);
        return;
    }
    zk_put_notice(&connection->outbox, type, path, zxid);
    zk_connection_wake(connection);
}

static void on_evict(struct client *client)
{
    zk_connection_enter(client->context, PHASE_FINISHING);
}

struct zk_connection *zk_connection_open(struct zk_server *server, int fd, const char *peer,
                                         struct ip_address address)
{
    struct zk_connection *connection = g_new(struct zk_connection, 1);
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = connection}};
    if (epoll_ctl(server->port.fd, EPOLL_CTL_ADD, fd, &event) < 0) {
        g_free(connection);
        close(fd);
        return NULL;
    }
    *connection = (struct zk_connection){
        .server = server,
        .client = pipeline_connect(server->pipeline, "zookeeper", peer),
        .link.data = connection,
        .ready.link.data = connection,
        .stalled.link.data = connection,
        .fd = fd,
        .writable = true,
        .input = g_string_new(NULL),
        .heard_ms = server->now_ms,
        .taken_ms = server->now_ms,
        .admitted = !server->options.users,
        .users_generation = server->users_generation,
    };
    outbox_init(&connection->outbox);
    connection->client->context = connection;
    connection->client->notify = on_notice;
    connection->client->evict = on_evict;
    connection->client->identity = identity_new(address);
    g_queue_push_tail_link(&server->connections, &connection->link);
    deadline_set(server->timers, &connection->timer, server->now_ms + ZK_HANDSHAKE_MS_MAX);
    return connection;
}

void zk_connection_close(struct zk_connection *connection)
{
    struct zk_server *server = connection->server;
    /* A forked child may hold the socket for a moment, and with it a place in the epoll set. */
    epoll_ctl(server->port.fd, EPOLL_CTL_DEL, connection->fd, NULL);
    /* Closing over unread input would reset the connection, and lose the last replies. */
    recv(connection->fd, server->scratch, sizeof server->scratch, 0);
    close(connection->fd);

    connection->client->context = NULL;
    pipeline_disconnect(server->pipeline, connection->client);
    g_queue_unlink(&server->connections, &connection->link);
    zk_queue_leave(&server->ready, &connection->ready);
    zk_queue_leave(&server->stalled, &connection->stalled);
    deadline_clear(&connection->timer);
    g_clear_pointer(&connection->logins, g_array_unref);
    outbox_clear(&connection->outbox);
    g_string_free(connection->input, true);
    g_free(connection);
}

void zk_connection_signal(struct zk_connection *connection, uint32_t events)
{
    connection->readable |= (events & (EPOLLIN | EPOLLRDHUP)) != 0;
    connection->writable |= (events & EPOLLOUT) != 0;
    connection->hung_up |= (events & EPOLLRDHUP) != 0;
    if (events & (EPOLLERR | EPOLLHUP))
        zk_connection_enter(connection, PHASE_DROPPED);
    zk_connection_wake(connection);
}

void zk_connection_set_timer(struct zk_connection *connection)
{
    struct zk_server *server = connection->server;
    int64_t period_ms =
        MAX(connection->grant.timeout_ms, SESSION_TIMEOUT_MS_MIN) / TIMERS_A_TIMEOUT;
    deadline_set(server->timers, &connection->timer, server->now_ms + period_ms);
}
