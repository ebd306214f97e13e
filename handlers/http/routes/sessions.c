/* Sessions: the caller's own, and for admins all of them. */
#include "handlers/http/input/bodies.h"
#include "handlers/http/output/reply.h"
#include "handlers/http/routes/tables.h"

enum { LISTED_EPHEMERALS_MAX = 100 };

static void serve_ping(struct exchange *exchange)
{
    json_int(reply_begin_json(exchange), "zxid", exchange->zxid);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void render_opened(struct exchange *exchange, struct request *request)
{
    GString *out = reply_begin_json(exchange);
    json_id(out, "id", request->session.id);
    json_text(out, "token", exchange->new_token);
    json_int(out, "timeout_ms", request->results[0].count);
    reply_end_json(exchange, MHD_HTTP_CREATED);
    reply_header(exchange, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
}

static void serve_open_session(struct exchange *exchange)
{
    int32_t timeout_ms;
    if (!body_read_session_timeout(exchange_body(exchange), &timeout_ms, &exchange->problem))
        return;
    struct request *request = request_new(OP_SESSION_OPEN);
    request->ops[0].timeout_ms = timeout_ms;
    token_draw(exchange->new_token);
    token_read(span_of(exchange->new_token), &request->session);
    /* Any session of the caller's has had its ping, and must not take the new one's place. */
    exchange->session_checked = true;
    exchange_submit(exchange, request, render_opened);
}

static void render_own_session(struct exchange *exchange, struct request *request)
{
    GString *out = reply_begin_json(exchange);
    json_id(out, "id", request->session.id);
    json_int(out, "timeout_ms", request->results[0].count);
    json_texts(out, "ephemerals", request->results[0].names);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_own_session(struct exchange *exchange)
{
    exchange_submit(exchange, request_new(OP_EPHEMERALS), render_own_session);
}

static void render_closed(struct exchange *exchange, struct request *request)
{
    int64_t named = request->ops[0].session_id;
    GString *out = reply_begin_json(exchange);
    json_id(out, "id", named ? named : request->session.id);
    json_int(out, "deleted", request->results[0].count);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_close_own_session(struct exchange *exchange)
{
    exchange_submit(exchange, request_new(OP_SESSION_CLOSE), render_closed);
}

static bool read_id(const char *text, int64_t *id, struct problem *problem)
{
    /* Not quoted, in case it is a token. */
    return parse_id(span_of(text), id) ||
           problem_set(problem, STATUS_BAD_REQUEST, "a session's id is %d hex digits", ID_DIGITS);
}

static void serve_close_session(struct exchange *exchange)
{
    int64_t id;
    if (!read_id(exchange->path + 1, &id, &exchange->problem))
        return;
    /* To the pipeline, 0 would mean the caller's own. */
    if (!id) {
        problem_set(&exchange->problem, STATUS_NO_NODE, "there is no such session");
        return;
    }
    struct request *request = request_new(OP_SESSION_CLOSE);
    request->ops[0].session_id = id;
    exchange_submit(exchange, request, render_closed);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void render_session(GString *out, const struct session *session)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, session->ephemerals);
    for (void *path;
         paths->len < LISTED_EPHEMERALS_MAX && g_hash_table_iter_next(&iterator, &path, NULL);)
        g_ptr_array_add(paths, path);
    g_ptr_array_sort(paths, compare_paths);

    json_begin_object(out, NULL);
    json_id(out, "id", session->id);
    json_int(out, "timeout_ms", session->timeout_ms);
    json_int(out, "ephemeral_count", g_hash_table_size(session->ephemerals));
    json_texts(out, "ephemerals", paths);
    json_end_object(out);
}

static int compare_sessions(const void *a, const void *b)
{
    uint64_t first = (uint64_t)(*(const struct session *const *)a)->id;
    uint64_t second = (uint64_t)(*(const struct session *const *)b)->id;
    return (first > second) - (first < second);
}

static GPtrArray *sessions_after(const struct pipeline *pipeline, int64_t after)
{
    GPtrArray *sessions = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, pipeline_overview(pipeline).sessions_by_id);
    for (void *session; g_hash_table_iter_next(&iterator, NULL, &session);) {
        if ((uint64_t)((const struct session *)session)->id > (uint64_t)after)
            g_ptr_array_add(sessions, session);
    }
    g_ptr_array_sort(sessions, compare_sessions);
    return sessions;
}

static void serve_sessions(struct exchange *exchange)
{
    const char *after = option_text(&exchange->options, OPTION_AFTER);
    int64_t last_id = 0;
    if (after && *after && !read_id(after, &last_id, &exchange->problem))
        return;
    g_autoptr(GPtrArray) sessions = sessions_after(exchange->listener->pipeline, last_id);
    int64_t limit = option_number(&exchange->options, OPTION_LIMIT, PAGE_ITEMS_DEFAULT);

    GString *out = reply_begin_json(exchange);
    json_begin_array(out, "sessions");
    guint listed = 0;
    for (; listed < sessions->len && listed < limit && out->len < PAGE_BYTES_MAX; listed++) {
        const struct session *session = sessions->pdata[listed];
        render_session(out, session);
        last_id = session->id;
    }
    json_end_array(out);
    if (listed < sessions->len)
        json_id(out, "next", last_id);
    reply_end_json(exchange, MHD_HTTP_OK);
}

const struct route session_routes[] = {
    {"GET", "/v1/ping", serve_ping, OP_PING, 0, ROUTE_AFTER_BARRIER},
    {"POST", "/v1/ping", serve_ping, OP_PING, 0,
     ROUTE_AFTER_BARRIER | ROUTE_NEEDS_SESSION | ROUTE_VITAL},
    {"POST", "/v1/sessions", serve_open_session, OP_SESSION_OPEN, 0,
     ROUTE_JSON_BODY | ROUTE_AFTER_SESSION},
    {"GET", "/v1/sessions/current", serve_own_session, OP_EPHEMERALS, 0,
     ROUTE_NEEDS_SESSION | ROUTE_VITAL},
    {"DELETE", "/v1/sessions/current", serve_close_own_session, OP_SESSION_CLOSE, 0,
     ROUTE_NEEDS_SESSION},
    {"GET", "/v1/sessions", serve_sessions, OP_PING, TAKES_PAGE, ROUTE_ADMIN | ROUTE_AFTER_BARRIER},
    {"DELETE", "/v1/sessions/{id}", serve_close_session, OP_SESSION_CLOSE, 0, ROUTE_ADMIN},
    {0},
};
