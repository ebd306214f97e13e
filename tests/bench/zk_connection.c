#include "tests/bench/zk_connection.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "pipeline/base/wire.h"

enum { SESSION_TIMEOUT_MS = 40000, PASSWORD_BYTES = 16, ALL_PERMISSIONS = 31, ANY_VERSION = -1 };

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_printerr("zkload: %s\n", g_strdup_vprintf(format, arguments));
    va_end(arguments);
    exit(EXIT_FAILURE);
}

static size_t begin_frame(GString *out)
{
    wire_put_i32(out, 0);
    return out->len;
}

static void end_frame(GString *out, size_t start)
{
    wire_patch_i32(out, start - sizeof(int32_t), (int32_t)(out->len - start));
}

static void read_more(struct zk_connection *connection)
{
    static char chunk[256 * 1024];
    ssize_t size = read(connection->fd, chunk, sizeof chunk);
    if (size <= 0)
        die("%s", size ? g_strerror(errno) : "the server closed the connection");
    wire_put_raw(connection->in, chunk, (size_t)size);
}

static void shake_hands(struct zk_connection *connection)
{
    GString *out = connection->out, *in = connection->in;
    size_t start = begin_frame(out);
    wire_put_i32(out, 0); /* The protocol's version. */
    wire_put_i64(out, 0); /* The last zxid seen. */
    wire_put_i32(out, SESSION_TIMEOUT_MS);
    wire_put_i64(out, 0); /* A new session. */
    wire_put_bytes(out, (char[PASSWORD_BYTES]){0}, PASSWORD_BYTES);
    wire_put_u8(out, 0); /* Not read-only. */
    end_frame(out, start);
    zk_send(connection);

    struct wire_reader reply;
    do {
        read_more(connection);
        reply = wire_reader_of(in->str, in->len);
    } while (!wire_get_bytes(&reply).data);
    g_string_truncate(in, 0);
}

void zk_open(struct zk_connection *connection, int port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address))
        die("cannot connect to port %d: %s", port, g_strerror(errno));

    struct timeval patience = {.tv_sec = SESSION_TIMEOUT_MS / 1000};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    *connection = (struct zk_connection){.fd = fd, .in = g_string_new(""), .out = g_string_new("")};
    shake_hands(connection);
}

void zk_close(struct zk_connection *connection)
{
    zk_queue(connection, ZK_CLOSE, NULL, NULL);
    zk_finish(connection);
    close(connection->fd);
    g_string_free(connection->in, true);
    g_string_free(connection->out, true);
}

void zk_queue(struct zk_connection *connection, enum zk_opcode opcode, const char *path,
              const GString *value)
{
    GString *out = connection->out;
    size_t start = begin_frame(out);
    wire_put_i32(out, ++connection->sent);
    wire_put_i32(out, opcode);
    if (path)
        wire_put_text(out, path);
    switch (opcode) {
    case ZK_CREATE:
        wire_put_bytes(out, value->str, value->len);
        wire_put_i32(out, 1); /* The entries of its ACL. */
        wire_put_i32(out, ALL_PERMISSIONS);
        wire_put_text(out, "world");
        wire_put_text(out, "anyone");
        wire_put_i32(out, 0); /* Persistent. */
        break;
    case ZK_SET:
        wire_put_bytes(out, value->str, value->len);
        wire_put_i32(out, ANY_VERSION);
        break;
    case ZK_DELETE:
        wire_put_i32(out, ANY_VERSION);
        break;
    case ZK_GET:
        wire_put_u8(out, 0); /* No watch. */
        break;
    case ZK_CLOSE:
        break;
    }
    end_frame(out, start);
}

bool zk_send(struct zk_connection *connection)
{
    GString *out = connection->out;
    if (out->len == 0)
        return true;
    ssize_t size = send(connection->fd, out->str, out->len, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN)
        die("cannot send: %s", g_strerror(errno));
    g_string_erase(out, 0, MAX(size, 0));
    return out->len == 0;
}

static void check_reply(struct zk_connection *connection, struct span frame)
{
    struct wire_reader reply = wire_reader_of(frame.data, frame.size);
    int32_t xid = wire_get_i32(&reply);
    wire_get_i64(&reply); /* The zxid. */
    int32_t error = wire_get_i32(&reply);
    if (reply.failed || xid != ++connection->received)
        die("a reply is cut short or out of order");
    if (error)
        die("a request failed with error %d", error);
}

void zk_receive(struct zk_connection *connection)
{
    read_more(connection);
    struct wire_reader frames = wire_reader_of(connection->in->str, connection->in->len);
    size_t left = frames.left;
    for (struct span frame; (frame = wire_get_bytes(&frames)).data; left = frames.left)
        check_reply(connection, frame);
    g_string_erase(connection->in, 0, (gssize)(connection->in->len - left));
}

void zk_finish(struct zk_connection *connection)
{
    if (!zk_send(connection))
        die("the server has stopped reading");
    while (connection->received < connection->sent)
        zk_receive(connection);
}
