#include "handlers/http/exchange.h"

#include "handlers/http/delays.h"
#include "handlers/http/input/idempotency.h"

void exchange_init(struct exchange *exchange, struct connection *connection, const char *method)
{
    *exchange = (struct exchange){
        .phase = PHASE_ADMITTING,
        .connection = connection,
        .listener = connection->listener,
        .method = method,
        .identity = connection->caller.unnamed,
        .zxid = ZXID_NOW,
    };
}

void exchange_clear(struct exchange *exchange)
{
    task_cancel(&exchange->turn);
    if (g_steal_pointer(&exchange->in_hashing.data))
        g_queue_unlink(&exchange->listener->hashing, &exchange->in_hashing);
    struct request *request = g_steal_pointer(&exchange->request);
    if (request) {
        request->context = NULL;
        pipeline_abandon(exchange->listener->pipeline, request);
    }
    problem_clear(&exchange->problem);
    if (exchange->gathering)
        exchange->gathering->free(exchange->gathering);
    options_clear(&exchange->options);
    g_free(exchange->path);
    exchange->phase = PHASE_NONE;
}

bool exchange_gets_turn(struct exchange *exchange, size_t bytes)
{
    return pipeline_gets_turn(exchange->listener->pipeline, &exchange->turn, exchange->identity,
                              bytes);
}

GArray *exchange_visible_loads(const struct exchange *exchange)
{
    GArray *loads = accounts_report(exchange->listener->options.accounts);
    const struct identity *identity = exchange->identity;
    if (!identity->origin.authentication || identity->admin || identity->metrics_only)
        return loads;
    for (guint i = loads->len; i-- > 0;) {
        if (g_array_index(loads, struct load, i).user != account_name(exchange->account))
            g_array_remove_index(loads, i);
    }
    return loads;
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

struct judgement exchange_identify(struct exchange *exchange)
{
    struct judgement judgement =
        caller_identify(&exchange->connection->caller, &exchange->listener->options,
                        exchange->headers.values[HEADER_AUTHORIZATION], &exchange->identity);
    if (judgement.verdict == VERDICT_REFUSED)
        problem_set(&exchange->problem, STATUS_UNAUTHENTICATED, "%s", judgement.reason);
    if (judgement.verdict == VERDICT_BUSY)
        problem_set(&exchange->problem, STATUS_THROTTLED,
                    "too many wrong passwords have been tried just now");
    return judgement;
}

static void catch_up_done(struct request *request)
{
    struct exchange *exchange = request->context;
    if (exchange) {
        exchange->request = NULL;
        exchange->may_lag = request->status != STATUS_OK;
        parking_wake(&exchange->listener->parking, &exchange->connection->waiter);
    }
    request_free(request);
}

void exchange_catch_up(struct exchange *exchange)
{
    exchange->caught_up = true;
    exchange->request = request_new(OP_PING);
    exchange->request->done = catch_up_done;
    exchange->request->context = exchange;
    pipeline_submit(exchange->listener->pipeline, exchange->request);
}

/* Judges the caller of a request that has waited. Unless it is VERDICT_PENDING, any verdict but
 * VERDICT_ACCEPTED sets the problem. */
static enum verdict identify_again(struct exchange *exchange, const struct request *request)
{
    enum verdict verdict = exchange_identify(exchange).verdict;
    const struct identity *now = exchange->identity;
    if (verdict != VERDICT_ACCEPTED)
        return verdict;
    const char *path = request->ops[0].path;
    if ((request->identity->admin && !now->admin) || now->metrics_only)
        problem_set(&exchange->problem, STATUS_UNAVAILABLE,
                    "the caller's role has changed meanwhile, so ask again");
    else if (!permissions_in_reach(
                 now, path, request_is(request, OP_LOCK) ? PERMISSION_CREATE : PERMISSION_READ))
        problem_set(&exchange->problem, STATUS_NO_AUTH, "the caller no longer has a grant for %s",
                    path);
    else
        return VERDICT_ACCEPTED;
    return VERDICT_REFUSED;
}

/* A watch can wait for minutes, and must tell nothing to a user who was removed meanwhile. */
static bool may_hear(struct exchange *exchange, const struct request *request)
{
    enum verdict verdict =
        request_is(request, OP_WATCH) ? identify_again(exchange, request) : VERDICT_ACCEPTED;
    if (verdict == VERDICT_PENDING)
        problem_set(&exchange->problem, STATUS_UNAVAILABLE,
                    "the caller's password has changed meanwhile, so ask again");
    return verdict == VERDICT_ACCEPTED;
}

bool exchange_review(struct exchange *exchange)
{
    struct request *request = exchange->phase == PHASE_ANSWERING ? exchange->request : NULL;
    if (!request || !request->parked ||
        !(request_is(request, OP_WATCH) || request_is(request, OP_LOCK)))
        return true;
    enum verdict verdict = identify_again(exchange, request);
    if (verdict == VERDICT_ACCEPTED || verdict == VERDICT_PENDING)
        return verdict == VERDICT_ACCEPTED;
    struct problem cause = exchange->problem;
    exchange->problem = (struct problem){0};
    pipeline_abandon(exchange->listener->pipeline, request);
    problem_clear(&exchange->problem);
    exchange->problem = cause;
    return true;
}

static void request_done(struct request *request)
{
    struct exchange *exchange = request->context;
    if (exchange) {
        exchange->request = NULL;
        waits_stop(&request->waits);
        waits_add(&exchange->waits, &request->waits);
        waits_enter(&exchange->waits, WAIT_TURN);
        exchange->zxid = request->zxid;
        exchange->replayed = request->replayed;
        exchange->closes_connection |= request->closes_connection;
        if (request->status != STATUS_OK)
            problem_take(&exchange->problem, request);
        else if (exchange->render && may_hear(exchange, request))
            exchange->render(exchange, request);
        parking_wake(&exchange->listener->parking, &exchange->connection->waiter);
    }
    if (!exchange || !exchange->long_reply)
        request_free(request);
}

static bool is_wanted(struct exchange *exchange, const struct request *request)
{
    struct connection *connection = exchange->connection;
    if (!connection->may_write || !request_is_write(request) || delays_write_may_begin(connection))
        return true;
    return problem_set(&exchange->problem, STATUS_UNAVAILABLE,
                       "the write waited while this gateway stood still, and its client may have "
                       "given up on it: send it again");
}

void exchange_submit(struct exchange *exchange, struct request *request, render_fn *render)
{
    request->identity = identity_ref(exchange->identity);
    request->account = exchange->account;
    if (!is_wanted(exchange, request) ||
        !idempotency_attach(request, exchange->route, &exchange->headers, exchange->session.id,
                            exchange_body(exchange), &exchange->problem)) {
        request_free(request);
        return;
    }
    if (render)
        connection_drop_body(exchange->connection);
    struct client *client = exchange->connection->client;
    request->client = client_ref(client);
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
    waits_stop(&exchange->waits);
    pipeline_submit(exchange->listener->pipeline, request);
}
