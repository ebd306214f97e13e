#include "handlers/zookeeper/connection.h"

#include "handlers/zookeeper/decode.h"
#include "handlers/zookeeper/login.h"
#include "handlers/zookeeper/session.h"
#include "handlers/zookeeper/words.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LENGTH_BYTES = sizeof(int32_t),
    /* Before a client is admitted, it cannot make the port hold much. */
    STRANGER_FRAME_BYTES_MAX = 64 * KIB,
    /* Past either of these, no further frame is taken. */
    PENDING_WEIGHT_MAX = 16 * MIB,
    UNSENT_BYTES_MAX = MIB,
    /* Notices cannot be held back like that, so a client this far behind is dropped. */
    BACKLOG_BYTES_MAX = 128 * MIB,

    HANDSHAKE_MS_MAX = 10 * MS_PER_S,
    /* A client may be silent, or read nothing, for its session's timeout and this. */
    PATIENCE_MS = 5 * MS_PER_S,
    REST_MS = 50,
    TIMERS_A_TIMEOUT = 4,
    TLS_HANDSHAKE = 0x1603,
};

static void join(GQueue *queue, struct zk_membership *membership)
{
    if (!membership->queued)
        g_queue_push_tail_link(queue, &membership->link);
    membership->queued = true;
}

static void leave(GQueue *queue, struct zk_membership *membership)
{
    if (membership->queued)
        g_queue_unlink(queue, &membership->link);
    membership->queued = false;
}

void zk_connection_wake(struct zk_connection *connection)
{
    join(&connection->server->ready, &connection->ready);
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

void zk_connection_rest(struct zk_connection *connection)
{
    struct zk_server *server = connection->server;
    connection->resting = true;
    deadline_set(server->timers, &connection->timer, server->now_ms + REST_MS);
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
    deadline_set(server->timers, &connection->timer, server->now_ms + HANDSHAKE_MS_MAX);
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
    leave(&server->ready, &connection->ready);
    leave(&server->stalled, &connection->stalled);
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

static void give_up(struct zk_connection *connection, const char *complaint, int64_t since_ms)
{
    zk_connection_fail(connection, "it has %s for %" G_GINT64_FORMAT " ms", complaint,
                       connection->server->now_ms - since_ms);
    zk_connection_enter(connection, PHASE_DROPPED);
}

void zk_connection_on_timer(struct zk_connection *connection)
{
    int64_t now_ms = connection->server->now_ms;
    int64_t patience_ms = connection->grant.timeout_ms + PATIENCE_MS;
    bool has_output = outbox_size(&connection->outbox) > 0;
    if (!has_output)
        connection->taken_ms = now_ms;
    if (connection->holding || connection->phase > PHASE_OPEN)
        connection->heard_ms = now_ms;

    if (connection->phase == PHASE_GREETING)
        give_up(connection, "sent no whole handshake", now_ms - HANDSHAKE_MS_MAX);
    else if (now_ms - connection->taken_ms > patience_ms)
        give_up(connection, "read none of its replies", connection->taken_ms);
    else if (now_ms - connection->heard_ms > patience_ms && !connection->readable)
        give_up(connection, "sent nothing", connection->heard_ms);
    else if (connection->holding)
        zk_session_renew(connection);

    if (connection->resting)
        zk_connection_wake(connection);
    connection->resting = false;
    zk_connection_set_timer(connection);
}

static void refuse_length(struct zk_connection *connection, int32_t length, int32_t length_max)
{
    const char *start = connection->input->str;
    bool first = connection->phase == PHASE_GREETING;
    if (first && zk_words_answer(connection, start))
        zk_connection_enter(connection, PHASE_FINISHING);
    else if (first && length >> 16 == TLS_HANDSHAKE)
        zk_connection_fail(connection, "it began TLS, which this port does not speak");
    else if (first && g_ascii_isupper(start[0]) && g_ascii_isupper(start[1]))
        zk_connection_fail(connection, "it sent what looks like HTTP, which has another port");
    else if (length < 0)
        zk_connection_fail(connection, "a frame is malformed: its length is %d", length);
    else
        zk_connection_fail(connection, "a frame of %d bytes is too large: the limit is %d%s",
                           length, length_max,
                           length_max < ZK_FRAME_BYTES_MAX ? " before a client is let in" : "");
}

/* The whole frame at `offset` of the input, or no data. */
static struct span next_frame(struct zk_connection *connection, size_t offset)
{
    const GString *input = connection->input;
    struct wire_reader in = wire_reader_of(input->str + offset, input->len - offset);
    int32_t length = wire_get_i32(&in);
    bool known = connection->admitted && connection->phase >= PHASE_OPEN;
    int32_t length_max = known ? ZK_FRAME_BYTES_MAX : STRANGER_FRAME_BYTES_MAX;
    if (length < 0 || length > length_max) {
        refuse_length(connection, length, length_max);
        return (struct span){0};
    }
    return (struct span){wire_get_raw(&in, (size_t)length), (size_t)length};
}

static bool has_room(const struct zk_connection *connection)
{
    return connection->phase <= PHASE_OPEN && !connection->resting &&
           connection->pending_weight < PENDING_WEIGHT_MAX &&
           outbox_size(&connection->outbox) < UNSENT_BYTES_MAX;
}

static void take_frames(struct zk_connection *connection)
{
    struct zk_server *server = connection->server;
    size_t offset = 0;
    connection->holding = false;
    while (connection->phase < PHASE_FINISHING && !connection->holding) {
        struct span frame = next_frame(connection, offset);
        if (!frame.data)
            break;
        if (!has_room(connection)) {
            connection->holding = true;
        } else if (connection->phase == PHASE_OPEN && zk_opcode_is_write(zk_peek_opcode(frame)) &&
                   pipeline_saturated(server->pipeline)) {
            connection->holding = true;
            join(&server->stalled, &connection->stalled);
        } else if (zk_session_take(connection, frame)) {
            offset += LENGTH_BYTES + frame.size;
        }
    }
    g_string_erase(connection->input, 0, (gssize)offset);
    buffer_shrink(&connection->input);
}

/* One read a turn, so that a flood does not keep the others waiting. */
static void receive(struct zk_connection *connection)
{
    struct zk_server *server = connection->server;
    ssize_t size = recv(connection->fd, server->scratch, sizeof server->scratch, 0);
    if (size > 0) {
        wire_put_raw(connection->input, server->scratch, (size_t)size);
        connection->heard_ms = server->now_ms;
    } else if (size == 0) {
        connection->input_ended = true;
    } else if (errno != EAGAIN) {
        zk_connection_enter(connection, PHASE_DROPPED);
    }
    connection->readable = size == sizeof server->scratch || (size > 0 && connection->hung_up);
}

static bool wants_input(const struct zk_connection *connection)
{
    return connection->readable && !connection->holding && connection->phase < PHASE_FINISHING;
}

static void take_input(struct zk_connection *connection)
{
    if (connection->holding)
        take_frames(connection);
    if (wants_input(connection)) {
        receive(connection);
        take_frames(connection);
    }
    if (!connection->input_ended || connection->phase >= PHASE_FINISHING)
        return;
    if (connection->input->len > 0)
        zk_connection_fail(connection, "a frame was cut short after %zu bytes",
                           connection->input->len);
    zk_connection_enter(connection, PHASE_FINISHING);
}

static void send_output(struct zk_connection *connection)
{
    if (!connection->writable || outbox_size(&connection->outbox) == 0)
        return;
    ssize_t sent = outbox_send(&connection->outbox, connection->fd);
    if (sent < 0)
        zk_connection_enter(connection, PHASE_DROPPED);
    if (sent > 0)
        connection->taken_ms = connection->server->now_ms;
    connection->writable = outbox_size(&connection->outbox) == 0;
}

static bool is_over(const struct zk_connection *connection)
{
    bool answered = connection->pending_weight == 0 && outbox_size(&connection->outbox) == 0;
    return connection->phase == PHASE_DROPPED || (connection->phase == PHASE_FINISHING && answered);
}

void zk_connection_serve(struct zk_connection *connection)
{
    struct zk_server *server = connection->server;
    if (!pipeline_saturated(server->pipeline))
        leave(&server->stalled, &connection->stalled);
    if (connection->users_generation != server->users_generation && !connection->resting)
        zk_login_judge_again(connection);
    take_input(connection);
    send_output(connection);
    if (is_over(connection)) {
        zk_connection_close(connection);
        return;
    }
    leave(&server->ready, &connection->ready);
    bool freed = connection->holding && !connection->stalled.queued && has_room(connection);
    if (freed || wants_input(connection))
        zk_connection_wake(connection);
}
