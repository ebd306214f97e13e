#include "handlers/zookeeper/turn.h"

#include "handlers/zookeeper/decode.h"
#include "handlers/zookeeper/login.h"
#include "handlers/zookeeper/session.h"
#include "handlers/zookeeper/words.h"

#include <errno.h>
#include <sys/socket.h>

enum {
    LENGTH_BYTES = sizeof(int32_t),
    /* Before a client is admitted, it cannot make the port hold much. */
    UNADMITTED_FRAME_BYTES_MAX = 64 * KIB,
    /* Past either of these, no further frame is taken. */
    PENDING_WEIGHT_MAX = 16 * MIB,
    UNSENT_BYTES_MAX = MIB,
    /* A client may be silent, or read nothing, for its session's timeout and this. */
    PATIENCE_MS = 5 * MS_PER_S,
    TLS_HANDSHAKE = 0x1603,
};

static void give_up(struct zk_connection *connection, const char *complaint, int64_t since_ms)
{
    zk_connection_fail(connection, "it has %s for %" G_GINT64_FORMAT " ms", complaint,
                       connection->server->now_ms - since_ms);
    zk_connection_enter(connection, PHASE_DROPPED);
}

void zk_turn_on_timer(struct zk_connection *connection)
{
    int64_t now_ms = connection->server->now_ms;
    int64_t patience_ms = connection->grant.timeout_ms + PATIENCE_MS;
    bool has_output = outbox_size(&connection->outbox) > 0;
    if (!has_output)
        connection->taken_ms = now_ms;
    if (connection->holding || connection->phase > PHASE_OPEN)
        connection->heard_ms = now_ms;

    if (connection->phase == PHASE_GREETING)
        give_up(connection, "sent no whole handshake", now_ms - ZK_HANDSHAKE_MS_MAX);
    else if (now_ms - connection->taken_ms > patience_ms)
        give_up(connection, "read none of its replies", connection->taken_ms);
    else if (now_ms - connection->heard_ms > patience_ms && !connection->readable)
        give_up(connection, "sent nothing", connection->heard_ms);
    else if (connection->holding)
        zk_session_renew(connection);

    if (connection->paused)
        zk_connection_wake(connection);
    connection->paused = false;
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
    int32_t length_max = known ? ZK_FRAME_BYTES_MAX : UNADMITTED_FRAME_BYTES_MAX;
    if (length < 0 || length > length_max) {
        refuse_length(connection, length, length_max);
        return (struct span){0};
    }
    return (struct span){wire_get_raw(&in, (size_t)length), (size_t)length};
}

static bool has_room(const struct zk_connection *connection)
{
    return connection->phase <= PHASE_OPEN && !connection->paused &&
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
            zk_queue_join(&server->stalled, &connection->stalled);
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

void zk_turn_take(struct zk_connection *connection)
{
    struct zk_server *server = connection->server;
    if (!pipeline_saturated(server->pipeline))
        zk_queue_leave(&server->stalled, &connection->stalled);
    if (connection->users_generation != server->users_generation && !connection->paused)
        zk_login_verify_again(connection);
    take_input(connection);
    send_output(connection);
    if (is_over(connection)) {
        zk_connection_close(connection);
        return;
    }
    zk_queue_leave(&server->ready, &connection->ready);
    bool freed = connection->holding && !connection->stalled.queued && has_room(connection);
    if (freed || wants_input(connection))
        zk_connection_wake(connection);
}
