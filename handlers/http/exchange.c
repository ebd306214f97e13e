#include "handlers/http/admission.h"
#include "handlers/http/connection.h"
#include "handlers/http/output/reply.h"
#include "handlers/http/routes.h"
#include "handlers/http/routes/stream.h"

void exchange_init(struct exchange *exchange, const char *method)
{
    struct connection *connection = connection_of(exchange);
    *exchange = (struct exchange){
        .phase = PHASE_RECEIVING,
        .listener = connection->listener,
        .method = method,
        .identity = connection->caller.anonymous,
        .zxid = ZXID_NOW,
    };
}

void exchange_clear(struct exchange *exchange)
{
    struct request *request = g_steal_pointer(&exchange->request);
    if (request) {
        request->context = NULL;
        pipeline_abandon(exchange->listener->pipeline, request);
    }
    reply_discard(exchange);
    g_clear_pointer(&exchange->stream, stream_free);
    problem_clear(&exchange->problem);
    options_clear(&exchange->options);
    g_free(exchange->path);
    exchange->phase = PHASE_NONE;
}

struct span exchange_body(struct exchange *exchange)
{
    const GString *body = connection_of(exchange)->body;
    return (struct span){body->str, body->len};
}

struct request *exchange_new_request(struct exchange *exchange, enum op_type type)
{
    struct request *request = request_new(type);
    request->ops[0].path = g_steal_pointer(&exchange->path);
    return request;
}

/* A watch can wait for minutes, and must tell nothing to a user who was removed meanwhile. */
static bool may_hear(struct exchange *exchange, const struct request *request)
{
    return !request_is(request, OP_WATCH) || admit_caller_again(exchange, request->identity);
}

static void request_done(struct request *request)
{
    struct exchange *exchange = request->context;
    if (exchange) {
        exchange->request = NULL;
        exchange->zxid = request->zxid;
        exchange->replayed = request->replayed;
        exchange->closes_connection |= request->closes_connection;
        if (request->status != STATUS_OK)
            problem_take(&exchange->problem, request);
        else if (exchange->render && may_hear(exchange, request))
            exchange->render(exchange, request);
        parking_wake(&exchange->listener->parking, &connection_of(exchange)->spot);
    }
    request_free(request);
}

void exchange_submit(struct exchange *exchange, struct request *request, render_fn *render)
{
    struct client *client = connection_of(exchange)->client;
    request->client = client_ref(client);
    request->identity = identity_ref(exchange->identity);
    if (!exchange->session_checked)
        request->session = exchange->session;
    if (option_on(&exchange->options, OPTION_STALE))
        request->consistency = CONSISTENCY_STALE;
    if (!parse_natural(exchange->headers.values[HEADER_REQUEST_ID], &request->cxid))
        request->cxid = client->received + 1;
    request->done = request_done;
    request->context = exchange;
    exchange->session_checked = true;
    exchange->request = request;
    exchange->render = render;
    pipeline_submit(exchange->listener->pipeline, request);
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

static void refuse(struct exchange *exchange)
{
    const struct route *route = exchange->route;
    if (route && !exchange->render && route->counted_as != OP_PING)
        pipeline_count_refusal(exchange->listener->pipeline, route->counted_as,
                               exchange->problem.status);
    reply_problem(exchange);
}

void exchange_advance(struct exchange *exchange)
{
    while (!exchange->request && !exchange->response) {
        if (needs_ping(exchange))
            exchange_submit(exchange, request_new(OP_PING), NULL);
        else if (exchange->problem.status == STATUS_OK)
            exchange->route->serve(exchange);
        else if (!stream_takes_problem(exchange))
            refuse(exchange);
    }
}
