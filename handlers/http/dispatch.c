#include "handlers/http/dispatch.h"

#include "handlers/http/admission.h"
#include "handlers/http/delays.h"
#include "handlers/http/output/long_reply.h"
#include "handlers/http/output/reply.h"
#include "handlers/http/route.h"
#include "handlers/http/routes/stream.h"

/* A refused body up to this size is read to its end, since a client that is still sending would
 * otherwise meet a reset before it reads why. */
enum { DRAINED_BYTES_MAX = 64 * MIB };
enum { LOGIN_STALL_MS = 250 };

/* What libmicrohttpd keeps for us with each socket. A request's context is the exchange. */
struct socket_context {
    struct connection connection;
    struct exchange exchange;
};

static void end_exchange(struct exchange *exchange)
{
    exchange->connection->may_write = false;
    if (exchange->phase == PHASE_NONE)
        return;
    exchange->listener->unfinished -= exchange->phase == PHASE_ANSWERING;
    long_reply_end(exchange);
    g_clear_pointer(&exchange->response, MHD_destroy_response);
    g_clear_pointer(&exchange->stream, stream_free);
    exchange_clear(exchange);
    connection_drop_body(exchange->connection);
    connection_drop_reply(exchange->connection);
    connection_expect_request(exchange->connection);
}

/* A request that is not yet submitted can still be told why. */
static void give_up_buffers(struct holding *holding)
{
    struct socket_context *context =
        CONTAINER_OF(holding, struct socket_context, connection.holding);
    holding->budget->drops++;
    if (context->exchange.long_reply && !context->exchange.response) {
        long_reply_refuse(&context->exchange);
    } else if (context->exchange.response || !context->connection.body->len) {
        long_reply_end(&context->exchange);
        connection_cut(&context->connection);
    } else {
        connection_drop_body(&context->connection);
        admission_refuse_memory(&context->exchange);
    }
}

static bool has_left(struct client *client, int64_t arrived_ms G_GNUC_UNUSED)
{
    return delays_client_has_left(client->context);
}

void dispatch_on_change(void *listener, struct MHD_Connection *handle, void **socket_context,
                        enum MHD_ConnectionNotificationCode change)
{
    struct socket_context *context = *socket_context;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        *socket_context = context = g_new0(struct socket_context, 1);
        connection_init(&context->connection, listener, handle, give_up_buffers);
        context->exchange.connection = &context->connection;
        context->connection.client->has_left = has_left;
        context->connection.client->context = &context->connection;
        delays_note_backlog(&context->connection);
    } else {
        end_exchange(&context->exchange);
        connection_clear(&context->connection);
        g_free(context);
    }
}

void *dispatch_on_target(void *unused G_GNUC_UNUSED, const char *target,
                         struct MHD_Connection *handle)
{
    struct socket_context *context =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    g_string_assign(context->connection.target, target ? target : "");
    connection_expect_headers(&context->connection);
    context->connection.may_write = true;
    return &context->exchange;
}

/* Where no request of the route's own will carry the session, a ping checks and renews it. */
static bool needs_ping(const struct exchange *exchange)
{
    if (exchange->session_checked)
        return false;
    if (exchange->problem.status != STATUS_OK)
        return exchange->session.id != 0;
    unsigned flags = exchange->route->flags;
    return flags & ROUTE_AFTER_BARRIER || (flags & ROUTE_AFTER_SESSION && exchange->session.id);
}

/* The reason may name the database's host, port and user. */
static void hide_reason_from_strangers(struct exchange *exchange)
{
    struct problem reason = exchange->problem;
    exchange->problem = (struct problem){0};
    if (exchange_identify(exchange).verdict == VERDICT_ACCEPTED) {
        exchange->problem = reason;
        return;
    }
    problem_clear(&reason);
    problem_set(&exchange->problem, STATUS_UNAVAILABLE,
                "this gateway is not ready; its log says why, and so does this route to a user");
}

static void refuse(struct exchange *exchange)
{
    const struct route *route = exchange->route;
    if (exchange->problem.status == STATUS_UNAVAILABLE &&
        users_required(exchange->listener->options.users) && (!route || route->flags & ROUTE_OPEN))
        hide_reason_from_strangers(exchange);
    if (route && !exchange->render && route->counted_as != OP_PING)
        pipeline_count_refusal(exchange->listener->pipeline, route->counted_as,
                               exchange->problem.status);
    reply_problem(exchange);
}

static bool is_long_to_serve(const struct exchange *exchange)
{
    unsigned flags = exchange->route->flags;
    return flags & ROUTE_LONG ||
           (flags & ROUTE_JSON_BODY && exchange->received_bytes > QUICK_REQUEST_BYTES_MAX);
}

/* Takes the exchange on until it has a response, a request in the pipeline, or a place in line. */
static void advance(struct exchange *exchange)
{
    while (!exchange->request && !exchange->response && !task_is_waiting(&exchange->turn)) {
        if (exchange->long_reply) {
            /* Every long read waits for one that is being measured, so this claims to be small. */
            if (exchange_gets_turn(exchange, 0))
                long_reply_go_on(exchange);
        } else if (needs_ping(exchange)) {
            exchange_submit(exchange, request_new(OP_PING), NULL);
        } else if (exchange->problem.status == STATUS_OK) {
            if (!is_long_to_serve(exchange) ||
                exchange_gets_turn(exchange, exchange->received_bytes))
                exchange->route->serve(exchange);
        } else if (!stream_takes_problem(exchange) &&
                   !(exchange->gathering && exchange->gathering->takes_problem(exchange))) {
            refuse(exchange);
        }
    }
}

/* A reply at this point closes the connection. */
static bool refuses_unread(const struct exchange *exchange)
{
    const struct headers *headers = &exchange->headers;
    return exchange->problem.status != STATUS_OK &&
           (headers->values[HEADER_EXPECT].data || headers->content_length > DRAINED_BYTES_MAX);
}

static bool receive(struct exchange *exchange, const char *bytes, size_t size)
{
    struct connection *connection = exchange->connection;
    listener_owe_runs(connection->listener, 1);
    exchange->received_bytes += size;
    size_t expected = MAX(exchange->received_bytes, (size_t)exchange->headers.content_length);
    if (exchange->problem.status == STATUS_OK && admit_body(exchange, expected)) {
        wire_put_raw(connection->body, bytes, size);
        connection_weigh(connection);
        return true;
    }
    connection_drop_body(connection);
    return exchange->received_bytes <= DRAINED_BYTES_MAX;
}

static void take_turn(struct task *task)
{
    struct exchange *exchange = CONTAINER_OF(task, struct exchange, turn);
    if (exchange->stream)
        stream_fill(exchange);
    else if (exchange->long_reply && exchange->response)
        long_reply_go_on(exchange);
    else
        advance(exchange);
    parking_wake(&exchange->listener->parking, &exchange->connection->waiter);
}

/* Of the URL, only a node's path is logged. A token may stand by mistake in any other part. */
static void audit_exchange(struct exchange *exchange)
{
    const struct route *route = exchange->route;
    waits_stop(&exchange->waits);
    audit_served(
        exchange->listener->options.audit,
        &(struct served){
            .protocol = "http",
            .action = route ? exchange->method : "(no route)",
            .route = route ? route->pattern : NULL,
            .path = route && route_names_node(route) ? exchange->raw_path : (struct span){0},
            .identity = exchange->identity,
            .status = exchange->problem.status,
            .detail = exchange->problem.detail,
            .request_id = exchange->headers.values[HEADER_REQUEST_ID],
            .waits = &exchange->waits,
        });
}

static enum MHD_Result answer(struct exchange *exchange)
{
    struct connection *connection = exchange->connection;
    struct listener *listener = connection->listener;
    if (exchange->phase != PHASE_ANSWERING) {
        exchange->phase = PHASE_ANSWERING;
        listener->unfinished++;
        waits_enter(&exchange->waits, WAIT_TURN);
        connection_expect_nothing(connection);
        delays_look(listener);
        connection->received_ms = listener->looked_ms;
        connection->may_write =
            exchange->problem.status == STATUS_OK && !route_reads(exchange->route);
    }
    advance(exchange);
    if (!exchange->response) {
        if (exchange->waits_long)
            parking_suspend(&listener->parking, &connection->waiter);
        else
            parking_wait_briefly(&listener->parking, &connection->waiter);
        return MHD_YES;
    }
    audit_exchange(exchange);
    connection->may_write = false;
    /* Whatever else is in its buffers is as old as this request. */
    if (connection->delay == DELAY_PAUSED)
        reply_header(exchange, MHD_HTTP_HEADER_CONNECTION, "close");
    /* One run sends the reply. After a suspension, only the next listens to the socket again. */
    listener_owe_runs(listener, connection->waiter.watched ? 2 : 1);
    /* A client that leaves ends its wait with a 503 or 504, which must raise no alarm. */
    listener->replies[exchange->http_status] += !connection->hung_up;
    return MHD_queue_response(connection->waiter.connection, exchange->http_status,
                              exchange->response);
}

/* While the caller cannot be judged the connection is suspended, so no body is read. libmicrohttpd
 * then repeats its first call. */
static enum MHD_Result admit(struct exchange *exchange)
{
    struct connection *connection = exchange->connection;
    while (!admit_request(exchange) && exchange->problem.status == STATUS_OK) {
        if (exchange->request || exchange->in_hashing.data) {
            waits_enter(&exchange->waits, WAIT_LOGIN);
            parking_suspend(&connection->listener->parking, &connection->waiter);
            return MHD_YES;
        }
    }
    waits_stop(&exchange->waits);
    /* The client may have given up on a write meanwhile. */
    if (exchange->waits.spent_ms[WAIT_LOGIN] >= LOGIN_STALL_MS)
        connection->delay = MAX(connection->delay, DELAY_STALLED);
    exchange->phase = PHASE_RECEIVING;
    connection_expect_body(connection);
    if (!refuses_unread(exchange))
        return MHD_YES;
    /* There will be no second call in which to wait for the session's check. */
    exchange->session_checked = true;
    return answer(exchange);
}

enum MHD_Result dispatch_on_request(void *unused G_GNUC_UNUSED, struct MHD_Connection *handle,
                                    const char *url G_GNUC_UNUSED, const char *method,
                                    const char *version G_GNUC_UNUSED, const char *upload,
                                    size_t *upload_size, void **request_context)
{
    struct exchange *exchange = *request_context;
    if (exchange->phase == PHASE_NONE) {
        exchange_init(exchange, exchange->connection, method);
        exchange->turn.run = take_turn;
        if (!headers_read(&exchange->headers, handle, &exchange->problem))
            return answer(exchange);
    }
    if (exchange->phase == PHASE_ADMITTING)
        return admit(exchange);
    if (!*upload_size)
        return answer(exchange);
    bool goes_on = receive(exchange, upload, *upload_size);
    *upload_size = 0;
    return goes_on ? MHD_YES : MHD_NO;
}

void dispatch_on_completed(void *unused G_GNUC_UNUSED, struct MHD_Connection *handle G_GNUC_UNUSED,
                           void **request_context,
                           enum MHD_RequestTerminationCode reason G_GNUC_UNUSED)
{
    if (*request_context)
        end_exchange(*request_context);
}

bool dispatch_on_hangup(struct waiter *waiter)
{
    struct socket_context *context = CONTAINER_OF(waiter, struct socket_context, connection.waiter);
    if (context->connection.may_write && !delays_client_has_left(&context->connection))
        return false;
    context->connection.hung_up = true;
    if (context->exchange.request)
        pipeline_abandon(context->connection.listener->pipeline, context->exchange.request);
    return true;
}

void dispatch_wake_hashing(struct listener *listener)
{
    for (GList *link; (link = g_queue_pop_head_link(&listener->hashing));) {
        struct exchange *exchange = g_steal_pointer(&link->data);
        parking_wake(&listener->parking, &exchange->connection->waiter);
    }
}

void dispatch_review(struct listener *listener)
{
    listener->review_awaits_hash = false;
    for (GList *link = listener->connections.head; link; link = link->next) {
        struct socket_context *context =
            CONTAINER_OF(link->data, struct socket_context, connection);
        listener->review_awaits_hash |= !exchange_review(&context->exchange);
    }
}
