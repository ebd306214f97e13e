/* Sessions: the caller's own, and for admins all of them. */
#include "handlers/http/input/bodies.h"
#include "handlers/http/output/render.h"
#include "handlers/http/output/reply.h"
#include "handlers/http/route.h"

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
    json_int(out, "timeout_ms", request->results[0].session.timeout_ms);
    reply_end_json(exchange, MHD_HTTP_CREATED);
}

static void serve_open_session(struct exchange *exchange)
{
    struct request *request = request_new(OP_SESSION_OPEN);
    if (!body_read_session(exchange_body(exchange), &request->ops[0], &exchange->problem)) {
        request_free(request);
        return;
    }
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
    json_int(out, "timeout_ms", request->results[0].session.timeout_ms);
    json_texts(out, "ephemerals", request->results[0].names);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_own_session(struct exchange *exchange)
{
    exchange_submit(exchange, request_new(OP_EPHEMERALS), render_own_session);
}

static void render_closed(struct exchange *exchange, struct request *request)
{
    int64_t named = request->ops[0].session.id;
    GString *out = reply_begin_json(exchange);
    json_id(out, "id", named ? named : request->session.id);
    json_int(out, "deleted", request->results[0].session.deleted);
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

/* NULL with a problem. */
static struct request *new_request_about(struct exchange *exchange, enum op_type type)
{
    int64_t id;
    if (!read_id(exchange->path + 1, &id, &exchange->problem))
        return NULL;
    /* To the pipeline, 0 would mean the caller's own. */
    if (!id) {
        problem_set(&exchange->problem, STATUS_NO_NODE, "there is no such session");
        return NULL;
    }
    struct request *request = request_new(type);
    request->ops[0].session.id = id;
    return request;
}

static void serve_close_session(struct exchange *exchange)
{
    struct request *request = new_request_about(exchange, OP_SESSION_CLOSE);
    if (request)
        exchange_submit(exchange, request, render_closed);
}

static void render_time(GString *out, const char *name, int64_t time_ms)
{
    if (time_ms)
        json_int(out, name, time_ms);
    else
        json_null(out, name);
}

static const struct session_info *session_info_of(const struct session *session)
{
    static const struct session_info untold;
    return session->info ? session->info : &untold;
}

static void render_opening(GString *out, const struct session_info *info)
{
    json_text(out, "name", info->name);
    json_text(out, "user", info->user);
    json_text(out, "peer", info->peer);
    json_text(out, "gateway", info->gateway);
    render_time(out, "opened_time", info->opened_ms);
}

static void render_ending(GString *out, const struct session_info *info)
{
    json_int(out, "timeout_ms", info->timeout_ms);
    render_time(out, "renewed_time", info->renewed_ms);
    json_int(out, "ended_time", info->ended_ms);
    json_int(out, "ended_zxid", info->ended_zxid);
    json_text(out, "ended_by", info->ended_by);
    json_text(out, "ended_from", info->ended_from);
}

/* Only someone who may read a node and list its parent learns its name here. */
static bool may_see(const struct exchange *exchange, const char *path)
{
    const struct pipeline *pipeline = exchange->listener->pipeline;
    if (exchange->identity->admin)
        return true;
    g_autofree char *parent = path_parent(path);
    return pipeline_shows_path(pipeline, exchange->identity, path) &&
           pipeline_shows_path(pipeline, exchange->identity, parent);
}

/* Looks at up to `most` of those after `after`, which may be NULL. They are sorted, but any may be
 * left out. */
static GPtrArray *some_ephemerals(const struct exchange *exchange, const struct session *session,
                                  const char *after, guint most)
{
    GPtrArray *paths = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, session->ephemerals);
    for (void *path; most-- > 0 && g_hash_table_iter_next(&iterator, &path, NULL);) {
        if (g_strcmp0(path, after) > 0 && may_see(exchange, path))
            g_ptr_array_add(paths, path);
    }
    g_ptr_array_sort(paths, path_compare_indirect);
    return paths;
}

static void render_page_of_ephemerals(GString *out, const struct session *session,
                                      const struct exchange *exchange)
{
    const struct options *options = &exchange->options;
    g_autoptr(GPtrArray) paths =
        some_ephemerals(exchange, session, option_text(options, OPTION_AFTER), G_MAXUINT);
    int64_t limit = option_number(options, OPTION_LIMIT, PAGE_ITEMS_DEFAULT);
    guint listed = 0;
    for (size_t bytes = 0; listed < paths->len && listed < limit && bytes < page_bytes_max();)
        bytes += strlen(paths->pdata[listed++]);
    struct result result = {.names = paths, .more = listed < paths->len};
    g_ptr_array_set_size(paths, (int)listed);
    json_int(out, "ephemeral_count", g_hash_table_size(session->ephemerals));
    page_render_names(out, "ephemerals", &result);
}

static bool may_know(const struct exchange *exchange, const struct session_info *info)
{
    return !exchange->identity->origin.authentication || exchange->identity->admin ||
           (info->user && g_strcmp0(info->user, identity_author(exchange->identity)) == 0);
}

static void render_session_info(struct exchange *exchange, struct request *request)
{
    int64_t id = request->ops[0].session.id;
    const struct session *session =
        g_hash_table_lookup(pipeline_overview(exchange->listener->pipeline).sessions_by_id, &id);
    const struct session_info *info =
        session ? session_info_of(session) : request->results[0].session.info;
    if (!info) {
        problem_set(&exchange->problem, STATUS_NO_NODE,
                    "there is no such session, and the log does not hold the end of one");
        return;
    }
    if (!may_know(exchange, info)) {
        problem_set(&exchange->problem, STATUS_NO_AUTH,
                    "only an admin and the user who opened it may ask about a session");
        return;
    }
    GString *out = reply_begin_json(exchange);
    json_id(out, "id", id);
    json_text(out, "state", session_info_state(info));
    render_opening(out, info);
    if (session) {
        json_int(out, "timeout_ms", session->timeout_ms);
        render_time(out, "renewed_time", request->results[0].session.renewed_ms);
        render_page_of_ephemerals(out, session, exchange);
    } else {
        render_ending(out, info);
    }
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_session_info(struct exchange *exchange)
{
    struct request *request = new_request_about(exchange, OP_SESSION_INFO);
    if (request)
        exchange_submit(exchange, request, render_session_info);
}

static void render_session(GString *out, const struct session *session,
                           const struct exchange *exchange)
{
    g_autoptr(GPtrArray) paths = some_ephemerals(exchange, session, NULL, LISTED_EPHEMERALS_MAX);
    json_begin_object(out, NULL);
    json_id(out, "id", session->id);
    json_int(out, "timeout_ms", session->timeout_ms);
    render_opening(out, session_info_of(session));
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

static bool mentions(const struct session *session, const char *search)
{
    char id[ID_DIGITS + 1];
    g_snprintf(id, sizeof id, "%0*" G_GINT64_MODIFIER "x", ID_DIGITS, session->id);
    const struct session_info *info = session_info_of(session);
    /* ZooKeeper's clients and tools print an id with 0x, and without its leading zeros. */
    if (strcasestr(id, g_ascii_strncasecmp(search, "0x", 2) == 0 ? search + 2 : search))
        return true;
    const char *const texts[] = {info->name, info->user, info->peer};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (texts[i] && strcasestr(texts[i], search))
            return true;
    }
    return false;
}

static GPtrArray *find_sessions(const struct pipeline *pipeline, int64_t after, const char *search)
{
    GPtrArray *sessions = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, pipeline_overview(pipeline).sessions_by_id);
    for (void *session; g_hash_table_iter_next(&iterator, NULL, &session);) {
        if ((uint64_t)((const struct session *)session)->id > (uint64_t)after &&
            (!search || mentions(session, search)))
            g_ptr_array_add(sessions, session);
    }
    return sessions;
}

static void render_page_of_sessions(GString *out, GPtrArray *sessions,
                                    const struct exchange *exchange)
{
    int64_t limit = option_number(&exchange->options, OPTION_LIMIT, PAGE_ITEMS_DEFAULT);
    g_ptr_array_sort(sessions, compare_sessions);
    json_begin_array(out, "sessions");
    guint listed = 0;
    while (listed < sessions->len && listed < limit && out->len < page_bytes_max())
        render_session(out, sessions->pdata[listed++], exchange);
    json_end_array(out);
    if (listed < sessions->len)
        json_id(out, "next", ((const struct session *)sessions->pdata[listed - 1])->id);
}

static void serve_sessions(struct exchange *exchange)
{
    const struct options *options = &exchange->options;
    const char *after = option_text(options, OPTION_AFTER);
    int64_t last_id = 0;
    if (!options_check_search(options, &exchange->problem) ||
        (after && *after && !read_id(after, &last_id, &exchange->problem)))
        return;
    g_autoptr(GPtrArray) sessions =
        find_sessions(exchange->listener->pipeline, last_id, option_text(options, OPTION_SEARCH));
    GString *out = reply_begin_json(exchange);
    if (option_on(options, OPTION_COUNT))
        json_int(out, "count", sessions->len);
    else
        render_page_of_sessions(out, sessions, exchange);
    reply_end_json(exchange, MHD_HTTP_OK);
}

const struct route session_routes[] = {
    {"GET", "/v1/ping", serve_ping, OP_PING, 0, ROUTE_AFTER_BARRIER | ROUTE_RENEWS},
    {"POST", "/v1/ping", serve_ping, OP_PING, 0,
     ROUTE_AFTER_BARRIER | ROUTE_NEEDS_SESSION | ROUTE_VITAL | ROUTE_RENEWS},
    {"POST", "/v1/sessions", serve_open_session, OP_SESSION_OPEN, 0,
     ROUTE_JSON_BODY | ROUTE_AFTER_SESSION},
    {"GET", "/v1/sessions/current", serve_own_session, OP_EPHEMERALS, 0,
     ROUTE_NEEDS_SESSION | ROUTE_VITAL},
    {"DELETE", "/v1/sessions/current", serve_close_own_session, OP_SESSION_CLOSE, 0,
     ROUTE_NEEDS_SESSION},
    {"GET", "/v1/sessions", serve_sessions, OP_PING, TAKES_FOR_SEARCH,
     ROUTE_ADMIN | ROUTE_AFTER_BARRIER | ROUTE_LONG},
    {"GET", "/v1/sessions/{id}", serve_session_info, OP_SESSION_INFO, TAKES_PAGE, 0},
    {"DELETE", "/v1/sessions/{id}", serve_close_session, OP_SESSION_CLOSE, 0, ROUTE_ADMIN},
    {0},
};
