#include "handlers/http/connection.h"

#include "handlers/acceptor.h"
#include "pipeline/base/hash.h"

enum {
    KEPT_BUFFER_BYTES_MAX = 4 * KIB,
    /* The rest of the surplus is for those that are cut, and not yet closed. */
    UNSEATED_KEPT = HTTP_SURPLUS_CONNECTIONS_MAX - 2 * ACCEPTS_A_TURN_MAX,
};

static const int64_t allowed_ms[EXPECTATION_COUNT] = {[EXPECT_UNSEATED_REQUEST] = 10000,
                                                      [EXPECT_UNSEATED_NEXT] = 120000,
                                                      [EXPECT_HEADERS] = 10000,
                                                      [EXPECT_MORE] = 120000};

static void leave_queue(struct connection *connection)
{
    if (connection->expected)
        g_queue_unlink(g_steal_pointer(&connection->expected), &connection->in_expected);
}

static void expect(struct connection *connection, enum expectation expectation)
{
    struct listener *listener = connection->listener;
    if (connection->cut)
        return;
    leave_queue(connection);
    connection->deadline_ms = listener->parking.now_ms + allowed_ms[expectation];
    connection->expected = &listener->expected[expectation];
    g_queue_push_tail_link(connection->expected, &connection->in_expected);
}

void connection_expect_headers(struct connection *connection)
{
    if (connection->account)
        expect(connection, EXPECT_HEADERS);
    else if (connection->expected != &connection->listener->expected[EXPECT_UNSEATED_REQUEST])
        expect(connection, EXPECT_UNSEATED_REQUEST);
}

void connection_expect_body(struct connection *connection)
{
    if (connection->account)
        expect(connection, EXPECT_MORE);
}

void connection_expect_request(struct connection *connection)
{
    expect(connection, connection->account ? EXPECT_MORE : EXPECT_UNSEATED_NEXT);
}

void connection_expect_nothing(struct connection *connection)
{
    if (connection->account)
        leave_queue(connection);
}

void connection_init(struct connection *connection, struct listener *listener,
                     struct MHD_Connection *handle, void (*give_up)(struct holding *holding))
{
    struct ip_address address;
    g_autofree char *peer = peer_describe(
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr, &address);
    connection->waiter.connection = handle;
    connection->listener = listener;
    /* Newcomers do not use the share of those at their address who have been let in. */
    connection->waiter.user = ~hash_bytes(&address, sizeof address);
    connection->client = pipeline_connect(listener->pipeline, "http", peer);
    connection->in_expected.data = connection->in_listener.data = connection;
    g_queue_push_tail_link(&listener->connections, &connection->in_listener);
    g_hash_table_insert(listener->by_handle, handle, connection);
    connection->target = g_string_new(NULL);
    connection->body = g_string_new(NULL);
    connection->reply = g_string_new(NULL);
    connection->holding = (struct holding){
        .budget = listener->options.budget, .client = connection->client, .give_up = give_up};
    gnutls_session_t session = NULL;
    if (listener->options.tls) {
        session = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
        connection->credentials = tls_begin(listener->options.tls, session);
    }
    caller_init(&connection->caller, address, session);
    /* The port's own clock stands still until its first turn. */
    listener->parking.now_ms = clock_steady_ms();
    connection_expect_headers(connection);
}

static size_t count_unseated(const struct listener *listener)
{
    return listener->expected[EXPECT_UNSEATED_REQUEST].length +
           listener->expected[EXPECT_UNSEATED_NEXT].length;
}

bool connection_has_seat(const struct connection *connection)
{
    const struct listener *listener = connection->listener;
    size_t unseated = count_unseated(listener);
    return connection->account ||
           (listener->seated < listener->options.limits.on_port &&
            pipeline_client_count(listener->pipeline) - unseated < listener->options.limits.in_all);
}

void connection_seat(struct connection *connection, struct account *account)
{
    connection->listener->seated += !connection->account;
    account_move_connection(&connection->account, account);
    connection->client->user = account_name(account);
}

void connection_cut(struct connection *connection)
{
    int fd = waiter_socket(&connection->waiter);
    /* Or the kernel would go on holding what the client has not read. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    shutdown(fd, SHUT_RDWR);
    connection->cut = true;
    leave_queue(connection);
    connection_weigh(connection);
}

bool connections_make_way(struct listener *listener)
{
    const struct connection_limits *limits = &listener->options.limits;
    const GList *idle = listener->expected[EXPECT_UNSEATED_NEXT].head;
    size_t unseated = count_unseated(listener);
    size_t in_all = pipeline_client_count(listener->pipeline);
    if (unseated >= UNSEATED_KEPT &&
        (listener->seated + unseated >= limits->on_port + UNSEATED_KEPT ||
         in_all >= (size_t)limits->in_all + UNSEATED_KEPT))
        connection_cut((idle ? idle : listener->expected[EXPECT_UNSEATED_REQUEST].head)->data);
    return in_all < (size_t)limits->in_all + HTTP_SURPLUS_CONNECTIONS_MAX;
}

void connections_cut_overdue(struct listener *listener)
{
    for (size_t i = 0; i < EXPECTATION_COUNT; i++) {
        struct connection *first;
        while ((first = g_queue_peek_head(&listener->expected[i])) &&
               first->deadline_ms < listener->parking.now_ms)
            connection_cut(first);
    }
}

void connection_weigh(struct connection *connection)
{
    size_t bytes = connection->cut
                       ? 0
                       : connection->body->len + connection->reply->len + connection->kept_bytes;
    connection->listener->buffered_bytes -= connection->holding.own;
    connection->listener->buffered_bytes += bytes;
    holding_set(&connection->holding, bytes, true);
}

static void empty_buffer(struct connection *connection, GString **buffer)
{
    if ((*buffer)->allocated_len > KEPT_BUFFER_BYTES_MAX) {
        g_string_free(*buffer, TRUE);
        *buffer = g_string_new(NULL);
    }
    g_string_truncate(*buffer, 0);
    connection_weigh(connection);
}

void connection_drop_body(struct connection *connection)
{
    if (connection->body->len)
        empty_buffer(connection, &connection->body);
}

void connection_drop_reply(struct connection *connection)
{
    empty_buffer(connection, &connection->reply);
}

void connection_clear(struct connection *connection)
{
    struct listener *listener = connection->listener;
    leave_queue(connection);
    g_queue_unlink(&listener->connections, &connection->in_listener);
    g_hash_table_remove(listener->by_handle, connection->waiter.connection);
    fair_queue_remove(&listener->crowd, &connection->in_crowd);
    parking_leave(&listener->parking, &connection->waiter);
    pipeline_disconnect(listener->pipeline, connection->client);
    listener->seated -= connection->account != NULL;
    account_move_connection(&connection->account, NULL);
    g_clear_pointer(&connection->credentials, tls_release);
    caller_clear(&connection->caller);
    g_string_free(connection->target, TRUE);
    g_string_free(connection->body, TRUE);
    g_string_free(connection->reply, TRUE);
}
