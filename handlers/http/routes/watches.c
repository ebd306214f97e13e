/* Watches and history. */
#include "handlers/http/output/long_reply.h"
#include "handlers/http/output/render.h"
#include "handlers/http/route.h"
#include "handlers/http/routes/stream.h"

enum { WATCH_WAIT_MS_DEFAULT = 30 * 1000 };

static struct request *new_scan(struct exchange *exchange, enum op_type type, enum option cursor)
{
    const struct options *options = &exchange->options;
    struct request *request = exchange_new_request(exchange, type);
    struct op *op = &request->ops[0];
    options_apply_page(options, op, PAGE_ITEMS_DEFAULT);
    op->scan.zxid = option_number(options, cursor, ZXID_NOW);
    op->scan.scope = options_scope(options);
    return request;
}

/* The next item of "events", or NULL after the last. */
static const struct event *next_event(struct pieces *pieces)
{
    const GArray *events = pieces->request->results[0].scan.events;
    size_t i;
    return pieces_next_item(pieces, "events", events->len, &i)
               ? &g_array_index(events, struct event, i)
               : NULL;
}

static void begin_event(struct pieces *pieces, const struct event *event)
{
    if (render_event_start(pieces->out, event))
        pieces_value(pieces, event->change->node.value);
}

static bool write_watch(struct pieces *pieces)
{
    if (pieces->item == 0) {
        json_begin_object(pieces->out, NULL);
        json_int(pieces->out, "zxid", pieces->request->results[0].scan.zxid);
    }
    const struct event *event = next_event(pieces);
    if (event)
        begin_event(pieces, event);
    json_end_object(pieces->out);
    return event != NULL;
}

static void render_watch(struct exchange *exchange, struct request *request)
{
    reply_in_pieces(exchange, request, write_watch, NULL);
}

/* It outranks `after`, because a browser reconnects with the URL that it first used. */
static bool read_last_event_id(struct exchange *exchange)
{
    struct span text = exchange->headers.values[HEADER_LAST_EVENT_ID];
    int64_t zxid;
    if (!text.size)
        return true;
    if (!parse_natural(text, &zxid))
        return problem_set(&exchange->problem, STATUS_BAD_REQUEST, "Last-Event-ID must be a zxid");
    options_set_number(&exchange->options, OPTION_AFTER_ZXID, zxid);
    return true;
}

static void serve_watch(struct exchange *exchange)
{
    const struct options *options = &exchange->options;
    if (!options_exclude(options, TAKES_SCOPE, &exchange->problem) || !read_last_event_id(exchange))
        return;
    struct request *request = new_scan(exchange, OP_WATCH, OPTION_AFTER_ZXID);
    if (exchange->headers.accepts_stream) {
        stream_open(exchange, request);
        return;
    }
    int64_t wait_ms = option_number(options, OPTION_WAIT_MS, WATCH_WAIT_MS_DEFAULT);
    request->ops[0].scan.wait_ms =
        parking_align_wait(&exchange->listener->parking, (int32_t)wait_ms);
    exchange->waits_long = wait_ms > 0;
    exchange_submit(exchange, request, render_watch);
}

static void render_author(GString *out, const struct txn *txn)
{
    json_text(out, "user", txn->user);
    json_text(out, "peer", ip_address_format(&txn->peer, (char[IP_ADDRESS_TEXT_SIZE]){0}));
    json_id(out, "token_id", txn->token_id);
}

static void begin_user_event(GString *out, const struct event *event)
{
    static const char *const types[] = {
        [CHANGE_USER_SET] = "user_set",
        [CHANGE_USER_DELETED] = "user_deleted",
        [CHANGE_TOKEN_CREATED] = "token_created",
        [CHANGE_TOKEN_REVOKED] = "token_revoked",
    };
    const struct user_change *change = &event->change->user;
    json_begin_object(out, NULL);
    json_int(out, "zxid", event->txn->zxid);
    json_int(out, "time", event->txn->time_ms);
    json_text(out, "type", types[event->change->type]);
    json_text(out, "name", change->record->name);
    json_id(out, "subject_token_id", change->token_id);
    json_text(out, "role", user_role_name(change->record->role));
    json_begin_array(out, "grants");
    render_grants(out, change->record);
    json_end_array(out);
    render_author(out, event->txn);
}

static void render_circumstances(GString *out, const struct event *event,
                                 const struct request *request)
{
    const struct node_change *node = &event->change->node;
    render_author(out, event->txn);
    json_id(out, "session", event->txn->session_id);
    if (txn_ending(event->txn))
        json_text(out, "session_end", session_info_state(txn_ending(event->txn)));
    if (node_stat_owner(&node->stat))
        json_id(out, "ephemeral_owner", node_stat_owner(&node->stat));
    render_kind(out, &node->stat);
    if (request->ops[0].scan.with_acl)
        render_acl_for(out, node->path, node->acl, request->identity);
}

static bool write_history(struct pieces *pieces)
{
    const struct request *request = pieces->request;
    const struct result *result = &request->results[0];
    GString *out = pieces->out;
    if (pieces->item == 0)
        json_begin_object(out, NULL);
    const struct event *event = next_event(pieces);
    if (!event) {
        json_int(out, "oldest_zxid", result->oldest_zxid);
        if (result->more)
            json_int(out, "next", result->scan.zxid);
    } else if (request->ops[0].scan.of_users) {
        begin_user_event(out, event);
    } else {
        begin_event(pieces, event);
        render_circumstances(out, event, request);
    }
    json_end_object(out);
    return event != NULL;
}

static void render_history(struct exchange *exchange, struct request *request)
{
    reply_in_pieces(exchange, request, write_history, NULL);
}

/* Unix milliseconds, a date, or a time as in RFC 3339. Without a zone it is UTC. */
static bool read_time(struct exchange *exchange, enum option option, int64_t *time_ms)
{
    const char *text = option_text(&exchange->options, option);
    if (!text || parse_natural(span_of(text), time_ms))
        return true;
    size_t date_size = strlen("2026-12-31");
    g_autofree char *full = g_strconcat(text, strlen(text) == date_size ? "T00:00:00" : NULL, NULL);
    /* A query turns the plus of a zone into a space. */
    if (strlen(full) > date_size)
        g_strdelimit(full + date_size + 1, " ", '+');
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(full, utc);
    if (!time)
        return problem_set(&exchange->problem, STATUS_BAD_REQUEST,
                           "\"%s\" must be Unix milliseconds, or a time like 2026-12-31T23:00:00Z",
                           option == OPTION_SINCE ? "since" : "until");
    *time_ms = g_date_time_to_unix(time) * MS_PER_S + g_date_time_get_microsecond(time) / US_PER_MS;
    return true;
}

static void serve_history(struct exchange *exchange)
{
    const struct options *options = &exchange->options;
    bool of_users = option_on(options, OPTION_USERS);
    int64_t since_ms = 0, until_ms = 0;
    if (!read_time(exchange, OPTION_SINCE, &since_ms) ||
        !read_time(exchange, OPTION_UNTIL, &until_ms))
        return;
    if (of_users && exchange->identity->admin && !path_is_root(exchange->path)) {
        problem_set(&exchange->problem, STATUS_BAD_REQUEST, "\"users\" goes with the path /");
        return;
    }
    struct request *request = new_scan(exchange, OP_HISTORY, OPTION_BEFORE);
    struct scan_op *scan = &request->ops[0].scan;
    scan->with_acl = option_on(options, OPTION_WITH_ACL);
    scan->of_users = of_users;
    scan->scope = of_users ? SCOPE_SUBTREE : scan->scope;
    scan->author = g_strdup(option_text(options, OPTION_USER));
    scan->since_ms = since_ms;
    scan->until_ms = option_on(options, OPTION_UNTIL) ? MAX(until_ms, 1) : 0;
    exchange_submit(exchange, request, render_history);
}

#define TAKES_FOR_WATCH (TAKES(AFTER_ZXID) | TAKES_SCOPE | TAKES(WAIT_MS) | TAKES(LIMIT))
#define TAKES_FOR_HISTORY                                                              \
    (TAKES(BEFORE) | TAKES(WITH_ACL) | TAKES(RECURSIVE) | TAKES(LIMIT) | TAKES(USER) | \
     TAKES(SINCE) | TAKES(UNTIL) | TAKES(USERS))

const struct route watch_routes[] = {
    {"GET", "/v1/watch/{path}", serve_watch, OP_WATCH, TAKES_FOR_WATCH, ROUTE_NO_HEAD},
    {"GET", "/v1/history/{path}", serve_history, OP_HISTORY, TAKES_FOR_HISTORY, 0},
    {0},
};
