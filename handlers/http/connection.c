#include "handlers/http/connection.h"

#include <arpa/inet.h>

enum {
    SURPLUS_TIMEOUT_S = 2,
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

void connection_init(struct connection *connection, struct listener *listener,
                     struct MHD_Connection *handle)
{
    struct ip_address address;
    g_autofree char *peer = read_peer(handle, &address);
    connection->waiter.connection = handle;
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
}

static void empty_buffer(GString **buffer)
{
    if ((*buffer)->allocated_len > KEPT_BUFFER_BYTES_MAX) {
        g_string_free(*buffer, TRUE);
        *buffer = g_string_new(NULL);
    }
    g_string_truncate(*buffer, 0);
}

void connection_drop_body(struct connection *connection)
{
    connection->listener->buffered_bytes -= connection->body->len;
    empty_buffer(&connection->body);
}

void connection_drop_reply(struct connection *connection)
{
    empty_buffer(&connection->reply);
}

void connection_clear(struct connection *connection)
{
    struct listener *listener = connection->listener;
    parking_leave(&listener->parking, &connection->waiter);
    pipeline_disconnect(listener->pipeline, connection->client);
    listener->connections -= !connection->surplus;
    caller_clear(&connection->caller);
    g_string_free(connection->target, TRUE);
    g_string_free(connection->body, TRUE);
    g_string_free(connection->reply, TRUE);
}
