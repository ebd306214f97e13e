#include "handlers/http/admission.h"

#include "handlers/http/input/headers.h"
#include "handlers/http/input/url.h"
#include "handlers/http/route.h"

#include <arpa/inet.h>

static bool is_loopback_name(struct span host)
{
    if (span_starts_any_case(host, "[::1]"))
        return host.size == strlen("[::1]") || host.data[strlen("[::1]")] == ':';
    struct span name = span_split(&host, ':');
    if (name.size && name.data[name.size - 1] == '.')
        name.size--;
    if (span_is(name, "127.0.0.1") || span_is_any_case(name, "localhost"))
        return true;
    g_autofree char *text = g_ascii_strdown(name.data, (gssize)name.size);
    uint8_t address[4];
    return g_str_has_suffix(text, ".localhost") ||
           (inet_pton(AF_INET, text, address) == 1 && address[0] == IN_LOOPBACKNET);
}

static bool is_origin_of(struct span origin, const char *scheme, struct span host)
{
    return host.size && origin.size == strlen(scheme) + host.size &&
           span_starts_any_case(origin, scheme) &&
           g_ascii_strncasecmp(origin.data + strlen(scheme), host.data, host.size) == 0;
}

/* A plain listener's pages may be HTTPS too, because a proxy in front may have ended TLS. */
static bool is_own_origin(struct span origin, struct span host, bool tls)
{
    return is_origin_of(origin, "https://", host) ||
           (!tls && is_origin_of(origin, "http://", host));
}

/* A page from elsewhere can make a browser call us, even under the page's own host name, by
 * pointing that name at this machine. */
static bool admit_web_page(struct exchange *exchange)
{
    const struct port_options *options = &exchange->listener->options;
    struct span host = exchange->headers.values[HEADER_HOST];
    struct span origin = exchange->headers.values[HEADER_ORIGIN];
    if (host.size && exchange->listener->loopback && !exchange->identity->origin.authentication &&
        !is_loopback_name(host))
        return problem_set(&exchange->problem, STATUS_NO_AUTH,
                           "the Host \"%.*s\" is foreign: without authentication, a server on "
                           "loopback answers only to localhost and loopback addresses",
                           QUOTED(host));
    if (origin.data && !is_own_origin(origin, host, options->tls != NULL))
        return problem_set(&exchange->problem, STATUS_NO_AUTH,
                           "the Origin \"%.*s\" is foreign: web pages from elsewhere are refused",
                           QUOTED(origin));
    return true;
}

static bool route_has(const struct exchange *exchange, enum route_flag flag)
{
    return exchange->route && exchange->route->flags & flag;
}

static bool admit_connection(struct exchange *exchange)
{
    if (connection_has_seat(exchange->connection))
        return true;
    exchange->closes_connection = true;
    const struct connection_limits *limits = &exchange->listener->options.limits;
    return route_has(exchange, ROUTE_VITAL) ||
           problem_set(&exchange->problem, STATUS_THROTTLED,
                       "too many connections; the limit is %u (--max-connections), and open files "
                       "allow %u on all ports",
                       limits->on_port, limits->in_all);
}

static bool read_session(struct exchange *exchange)
{
    struct span token = exchange->headers.values[HEADER_SESSION];
    return !token.data || token_read(token, &exchange->session) ||
           problem_set(&exchange->problem, STATUS_SESSION_EXPIRED,
                       "X-Session is not the token of a session");
}

/* Whether the answer may rest on stored users that this gateway has not yet heard of. The pipeline
 * sees to grants, but the role is checked here. */
static bool needs_newest_users(const struct exchange *exchange, const struct judgement *judgement)
{
    if (judgement->verdict == VERDICT_REFUSED)
        return judgement->may_be_stale;
    return judgement->verdict == VERDICT_ACCEPTED && route_has(exchange, ROUTE_ADMIN) &&
           identity_is_stored_user(exchange->identity);
}

/* Returns false without a problem if the exchange must wait. */
static bool identify(struct exchange *exchange)
{
    struct judgement judgement = exchange_identify(exchange);
    if (!exchange->caught_up && needs_newest_users(exchange, &judgement)) {
        problem_clear(&exchange->problem);
        exchange_catch_up(exchange);
        return false;
    }
    if (judgement.verdict == VERDICT_PENDING) {
        exchange->in_hashing.data = exchange;
        g_queue_push_tail_link(&exchange->listener->hashing, &exchange->in_hashing);
    }
    if (judgement.verdict == VERDICT_REFUSED && judgement.may_be_stale && exchange->may_lag)
        problem_set(&exchange->problem, STATUS_UNAVAILABLE,
                    "this gateway is not ready, and cannot tell whether the credentials are new");
    else if (judgement.verdict == VERDICT_REFUSED || judgement.verdict == VERDICT_BUSY)
        audit_refused_login(exchange->listener->options.audit, "http", &exchange->identity->origin,
                            judgement.name, exchange->problem.detail);
    return judgement.verdict == VERDICT_ACCEPTED;
}

/* Other people's wrong passwords must not cost a client its session. So a request that is throttled
 * for them still renews it, and one that does nothing else succeeds. */
static bool admit_renewal(struct exchange *exchange)
{
    if (exchange->problem.status != STATUS_THROTTLED || !read_session(exchange) ||
        !exchange->session.id || !route_has(exchange, ROUTE_RENEWS))
        return false;
    problem_clear(&exchange->problem);
    return true;
}

/* Someone who is not let in gets no seat, and so cannot keep anyone else from having one. */
static bool admit_caller(struct exchange *exchange)
{
    struct connection *connection = exchange->connection;
    const struct port_options *options = &exchange->listener->options;
    bool open = route_has(exchange, ROUTE_OPEN);
    if (open && (exchange->identity->origin.authentication || connection->account))
        return true;
    if (!open && !identify(exchange))
        return admit_renewal(exchange);
    struct account *account = accounts_find(options->accounts, exchange->identity);
    exchange->account = open ? NULL : account;
    if (account == connection->account || exchange->closes_connection)
        return true;
    g_autofree char *refusal = account_refuse_connection(account, exchange->identity);
    if (!refusal) {
        connection_seat(connection, account);
        connection->waiter.user = identity_user(exchange->identity);
        return true;
    }
    exchange->closes_connection = true;
    return route_has(exchange, ROUTE_VITAL) ||
           strcmp(exchange->method, MHD_HTTP_METHOD_DELETE) == 0 ||
           problem_set(&exchange->problem, STATUS_THROTTLED, "%s", refusal);
}

static bool admit_route(struct exchange *exchange, struct span path)
{
    struct problem *problem = &exchange->problem;
    if (!exchange->route) {
        g_autofree char *methods = routes_methods(path);
        if (methods)
            return problem_set(problem, STATUS_BAD_METHOD, "this route takes %s", methods);
        return problem_set(problem, STATUS_NO_ROUTE,
                           "there is no route %.*s; /openapi.json lists them, and the console is "
                           "at /ui",
                           QUOTED(path));
    }
    if (exchange->identity->metrics_only && !route_has(exchange, ROUTE_MONITORING))
        return problem_set(problem, STATUS_NO_AUTH,
                           "the role metrics may use only /metrics, /v1/stats and /v1/whoami");
    if (route_has(exchange, ROUTE_ADMIN) && exchange->identity->origin.authentication &&
        !exchange->identity->admin)
        return problem_set(problem, STATUS_NO_AUTH, "only an admin may use this route");
    if (route_has(exchange, ROUTE_NEEDS_SESSION) && !exchange->session.id)
        return problem_set(problem, STATUS_SESSION_REQUIRED,
                           "this route needs X-Session, with a token from POST /v1/sessions");
    return true;
}

/* Either would be stored as if it were the whole, plain value. */
static bool admit_representation(struct exchange *exchange)
{
    struct span encoding = exchange->headers.values[HEADER_CONTENT_ENCODING];
    if (route_reads(exchange->route))
        return true;
    if (exchange->headers.values[HEADER_CONTENT_RANGE].data)
        return problem_set(&exchange->problem, STATUS_BAD_REQUEST,
                           "Content-Range is not supported: send the whole value");
    return !encoding.size || span_is_any_case(encoding, "identity") ||
           problem_set(&exchange->problem, STATUS_BAD_REQUEST,
                       "Content-Encoding \"%.*s\" is not supported: send the body as it is to be "
                       "stored, without that header",
                       QUOTED(encoding));
}

static bool read_options(struct exchange *exchange, struct span query)
{
    if (route_has(exchange, ROUTE_IGNORES_QUERY))
        return true;
    bool reads = route_reads(exchange->route);
    option_set taken = exchange->route->options | (reads ? TAKES(STALE) : 0);
    return options_read_query(&exchange->options, query, taken, &exchange->problem) &&
           (reads ||
            conditions_read(&exchange->headers, taken, &exchange->options, &exchange->problem));
}

static bool read_path(struct exchange *exchange, struct span rest)
{
    if (!rest.data)
        return true;
    exchange->path = url_decode(rest.size ? rest : span_of("/"), URL_PATH, &exchange->problem);
    if (!exchange->path)
        return false;
    if (!route_names_node(exchange->route))
        return true;
    enum path_use use = route_reads(exchange->route) ? PATH_TO_READ : PATH_TO_WRITE;
    if (option_on(&exchange->options, OPTION_SEQUENTIAL))
        use = PATH_TO_SEQUENCE;
    return node_path_check(exchange->path, use, &exchange->problem);
}

static bool admit_mode(struct exchange *exchange)
{
    return !route_has(exchange, ROUTE_NEEDS_AUTHENTICATION) ||
           exchange->identity->origin.authentication ||
           problem_set(&exchange->problem, STATUS_NO_AUTH,
                       "authentication is off, so there is no admin to manage users: set "
                       "PGKEEPER_ADMIN_PASSWORD or --users-file first");
}

bool admit_request(struct exchange *exchange)
{
    const GString *target = exchange->connection->target;
    struct url url = url_split((struct span){target->str, target->len});
    struct span rest = {0};
    struct caller *caller = &exchange->connection->caller;
    caller_locate(caller, &exchange->listener->options, &exchange->headers);
    exchange->identity = caller->unnamed;
    exchange->route = routes_find(exchange->method, url.path, &rest);
    exchange->raw_path = rest;
    return admit_connection(exchange) && admit_web_page(exchange) && admit_caller(exchange) &&
           read_session(exchange) && admit_route(exchange, url.path) &&
           admit_representation(exchange) && read_options(exchange, url.query) &&
           read_path(exchange, rest) && admit_mode(exchange) &&
           admit_body(exchange, (size_t)exchange->headers.content_length);
}

bool admit_body(struct exchange *exchange, size_t size)
{
    if (!size)
        return true;
    /* It could only be options that we would not see. */
    if (strcmp(exchange->method, MHD_HTTP_METHOD_DELETE) == 0)
        return problem_set(&exchange->problem, STATUS_BAD_REQUEST,
                           "DELETE takes no body: its options go in the query");
    bool json = route_has(exchange, ROUTE_JSON_BODY);
    size_t limit = json ? JSON_BODY_BYTES_MAX : VALUE_BYTES_MAX;
    if (size > limit)
        return problem_set(&exchange->problem, STATUS_TOO_LARGE,
                           "the %s is over the limit of %zu bytes (%zu MiB)",
                           json ? "JSON body" : "value", limit, limit / MIB);
    return admit_bytes(exchange, size);
}

bool admit_bytes(struct exchange *exchange, size_t size)
{
    if (holding_make_room(&exchange->connection->holding, size))
        return true;
    const struct budget *budget = exchange->listener->options.budget;
    if (size > budget_ceiling(budget))
        return problem_set(&exchange->problem, STATUS_TOO_LARGE,
                           "this request needs more than all the memory for clients, which is %zu "
                           "MiB (--max-client-memory)",
                           budget->limit / MIB);
    admission_refuse_memory(exchange);
    return false;
}

bool admit_buffer(struct exchange *exchange, size_t size)
{
    return admit_bytes(exchange, MIN(size, exchange->listener->options.budget->limit / 8));
}

void admission_refuse_memory(struct exchange *exchange)
{
    problem_set(
        &exchange->problem, STATUS_THROTTLED,
        "the memory held for clients has reached the limit of %zu MiB (--max-client-memory)",
        exchange->listener->options.budget->limit / MIB);
}
