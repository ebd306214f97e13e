#include "handlers/http/exchange.h"

void exchange_init(struct exchange *exchange, struct connection *connection, const char *method)
{
    *exchange = (struct exchange){
        .phase = PHASE_RECEIVING,
        .connection = connection,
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
    problem_clear(&exchange->problem);
    options_clear(&exchange->options);
    g_free(exchange->path);
    exchange->phase = PHASE_NONE;
}

struct span exchange_body(struct exchange *exchange)
{
    const GString *body = exchange->connection->body;
    return (struct span){body->str, body->len};
}

struct request *exchange_new_request(struct exchange *exchange, enum op_type type)
{
    struct request *request = request_new(type);
    request->ops[0].path = g_steal_pointer(&exchange->path);
    return request;
}

bool exchange_identify(struct exchange *exchange)
{
    struct caller *caller = &exchange->connection->caller;
    struct identity *identity =
        caller_identify(caller, exchange->listener->options.users,
                        exchange->headers.values[HEADER_AUTHORIZATION], &exchange->problem);
    exchange->identity = identity ? identity : caller->anonymous;
    return identity != NULL;
}

/* Whether a caller known as `before` has lost nothing by a change to the users file since. */
static bool identify_again(struct exchange *exchange, const struct identity *before)
{
    if (!exchange_identify(exchange))
        return false;
    return !before->admin || exchange->identity->admin ||
           problem_set(&exchange->problem, STATUS_UNAVAILABLE,
                       "the caller's role has changed meanwhile, so ask again");
}

/* A watch can wait for minutes, and must tell nothing to a user who was removed meanwhile. */
static bool may_hear(struct exchange *exchange, const struct request *request)
{
    return !request_is(request, OP_WATCH) || identify_again(exchange, request->identity);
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
        parking_wake(&exchange->listener->parking, &exchange->connection->waiter);
    }
    request_free(request);
}

void exchange_submit(struct exchange *exchange, struct request *request, render_fn *render)
{
    struct client *client = exchange->connection->client;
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
