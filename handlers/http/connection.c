#include "handlers/http/connection.h"

#include "handlers/http/admission.h"

#include <arpa/inet.h>

enum {
    SURPLUS_TIMEOUT_S = 2,
    /* A refused body up to this size is read to its end, since a client that is still sending
     * would otherwise meet a reset before it reads why. */
    DRAINED_BYTES_MAX = 64 * MIB,
    KEPT_BUFFER_BYTES_MAX = 4 * KIB,
};

/* Returns "HOST:PORT" for the caller to free. */
static char *read_peer(struct MHD_Connection *handle, struct ip_address *ip)
{
    const void *address =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    char host[INET6_ADDRSTRLEN];
    if (((const struct sockaddr *)address)->sa_family == AF_INET6) {
        const struct sockaddr_in6 *v6 = address;
        memcpy(ip->bytes, &v6->sin6_addr, sizeof ip->bytes);
        inet_ntop(AF_INET6, &v6->sin6_addr, host, sizeof host);
        return g_strdup_printf("[%s]:%u", host, ntohs(v6->sin6_port));
    }
    const struct sockaddr_in *v4 = address;
    *ip = (struct ip_address){{[10] = 0xff, [11] = 0xff}};
    memcpy(&ip->bytes[12], &v4->sin_addr, sizeof v4->sin_addr);
    inet_ntop(AF_INET, &v4->sin_addr, host, sizeof host);
    return g_strdup_printf("%s:%u", host, ntohs(v4->sin_port));
}

static struct connection *connection_new(struct listener *listener, struct MHD_Connection *handle)
{
    struct ip_address address;
    g_autofree char *peer = read_peer(handle, &address);
    struct connection *connection = g_new0(struct connection, 1);
    connection->spot.connection = handle;
    connection->listener = listener;
    connection->client = pipeline_connect(listener->pipeline, "http", peer);
    connection->target = g_string_new(NULL);
    connection->body = g_string_new(NULL);
    connection->reply = g_string_new(NULL);
    caller_init(&connection->caller, address);
    const struct connection_limits *limits = &listener->options.limits;
    connection->surplus = listener->connections >= limits->on_port ||
                          pipeline_client_count(listener->pipeline) > limits->in_all;
    if (connection->surplus)
        MHD_set_connection_option(handle, MHD_CONNECTION_OPTION_TIMEOUT, SURPLUS_TIMEOUT_S);
    else
        listener->connections++;
    return connection;
}

static void empty_buffer(GString **buffer)
{
    if ((*buffer)->allocated_len > KEPT_BUFFER_BYTES_MAX) {
        g_string_free(*buffer, TRUE);
        *buffer = g_string_new(NULL);
    }
    g_string_truncate(*buffer, 0);
}

static void drop_body(struct connection *connection)
{
    connection->listener->buffered_bytes -= connection->body->len;
    empty_buffer(&connection->body);
}

static void end_exchange(struct connection *connection)
{
    if (connection->exchange.phase == PHASE_NONE)
        return;
    connection->listener->unfinished -= connection->exchange.phase == PHASE_ANSWERING;
    exchange_clear(&connection->exchange);
    drop_body(connection);
    empty_buffer(&connection->reply);
}

static void connection_free(struct connection *connection)
{
    struct listener *listener = connection->listener;
    end_exchange(connection);
    parking_leave(&listener->parking, &connection->spot);
    pipeline_disconnect(listener->pipeline, connection->client);
    listener->connections -= !connection->surplus;
    caller_clear(&connection->caller);
    g_string_free(connection->target, TRUE);
    g_string_free(connection->body, TRUE);
    g_string_free(connection->reply, TRUE);
    g_free(connection);
}

void connection_on_change(void *listener, struct MHD_Connection *handle, void **socket_context,
                          enum MHD_ConnectionNotificationCode change)
{
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        *socket_context = connection_new(listener, handle);
    else
        connection_free(*socket_context);
}

void *connection_on_target(void *unused G_GNUC_UNUSED, const char *target,
                           struct MHD_Connection *handle)
{
    struct connection *connection =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    g_string_assign(connection->target, target ? target : "");
    return connection;
}

/* A reply at this point closes the connection. */
static bool refuses_unread(const struct exchange *exchange)
{
    const struct headers *headers = &exchange->headers;
    return exchange->problem.status != STATUS_OK &&
           (headers->values[HEADER_EXPECT].data || headers->content_length > DRAINED_BYTES_MAX);
}

static bool receive(struct connection *connection, const char *bytes, size_t size)
{
    struct exchange *exchange = &connection->exchange;
    listener_owe_runs(connection->listener, 1);
    exchange->received_bytes += size;
    if (exchange->problem.status == STATUS_OK && admit_body(exchange, exchange->received_bytes)) {
        wire_put_raw(connection->body, bytes, size);
        connection->listener->buffered_bytes += size;
        return true;
    }
    drop_body(connection);
    return exchange->received_bytes <= DRAINED_BYTES_MAX;
}

static enum MHD_Result answer(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    struct listener *listener = connection->listener;
    if (exchange->phase != PHASE_ANSWERING) {
        exchange->phase = PHASE_ANSWERING;
        listener->unfinished++;
    }
    exchange_advance(exchange);
    if (exchange->request) {
        if (exchange->waits_long)
            parking_suspend(&listener->parking, &connection->spot);
        else
            parking_wait_briefly(&listener->parking, &connection->spot);
        return MHD_YES;
    }
    /* One run sends the reply. After a suspension, only the next listens to the socket again. */
    listener_owe_runs(listener, connection->spot.watched ? 2 : 1);
    /* A client that leaves ends its wait with a 503 or 504, which must raise no alarm. */
    listener->replies[exchange->http_status] += !connection->hung_up;
    return MHD_queue_response(connection->spot.connection, exchange->http_status,
                              exchange->response);
}

enum MHD_Result connection_on_request(void *unused G_GNUC_UNUSED, struct MHD_Connection *handle,
                                      const char *url G_GNUC_UNUSED, const char *method,
                                      const char *version G_GNUC_UNUSED, const char *upload,
                                      size_t *upload_size, void **request_context)
{
    struct connection *connection = *request_context;
    struct exchange *exchange = &connection->exchange;
    if (exchange->phase == PHASE_NONE) {
        exchange_init(exchange, method);
        if (!headers_read(&exchange->headers, handle, &exchange->problem))
            return answer(connection);
        admit_request(exchange);
        if (!refuses_unread(exchange))
            return MHD_YES;
        /* There will be no second call in which to wait for the session's check. */
        exchange->session_checked = true;
        return answer(connection);
    }
    if (!*upload_size)
        return answer(connection);
    bool goes_on = receive(connection, upload, *upload_size);
    *upload_size = 0;
    return goes_on ? MHD_YES : MHD_NO;
}

void connection_on_completed(void *unused G_GNUC_UNUSED,
                             struct MHD_Connection *handle G_GNUC_UNUSED, void **request_context,
                             enum MHD_RequestTerminationCode reason G_GNUC_UNUSED)
{
    if (*request_context)
        end_exchange(*request_context);
}

void connection_hung_up(struct spot *spot)
{
    struct connection *connection = CONTAINER_OF(spot, struct connection, spot);
    connection->hung_up = true;
    if (connection->exchange.request)
        pipeline_abandon(connection->listener->pipeline, connection->exchange.request);
}
