/* Locks and elections. */
#include "handlers/http/output/long_reply.h"
#include "handlers/http/output/render.h"
#include "handlers/http/output/reply.h"
#include "handlers/http/route.h"

static void render_place(struct exchange *exchange, struct request *request)
{
    const struct op *op = &request->ops[0];
    const struct result *result = &request->results[0];
    GString *out = reply_begin_json(exchange);
    json_text(out, "path", op->path);
    json_text(out, "node", result->path);
    if (op->type != OP_UNLOCK)
        json_int(out, "fence", result->stat.czxid);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static struct request *new_request_with_value(struct exchange *exchange, enum op_type type)
{
    struct span body = exchange_body(exchange);
    struct request *request = exchange_new_request(exchange, type);
    request->ops[0].value = value_new(body.data, body.size);
    return request;
}

static void serve_lock(struct exchange *exchange)
{
    const struct options *options = &exchange->options;
    if (!options_exclude(options, TAKES(SLOTS) | TAKES(SHARED), &exchange->problem))
        return;
    struct request *request = new_request_with_value(exchange, OP_LOCK);
    struct op *op = &request->ops[0];
    op->lock.wait_ms = (int32_t)option_number(options, OPTION_WAIT_MS, 0);
    op->lock.slots = option_on(options, OPTION_SHARED)
                         ? SLOTS_SHARED
                         : (int32_t)option_number(options, OPTION_SLOTS, SLOTS_PLAIN);
    exchange_submit(exchange, request, render_place);
}

static void submit_for_grant(struct exchange *exchange, struct request *request)
{
    request->ops[0].lock.fence = option_number(&exchange->options, OPTION_FENCE, 0);
    exchange_submit(exchange, request, render_place);
}

static void serve_lock_value(struct exchange *exchange)
{
    submit_for_grant(exchange, new_request_with_value(exchange, OP_LOCK_VALUE));
}

static void serve_unlock(struct exchange *exchange)
{
    submit_for_grant(exchange, exchange_new_request(exchange, OP_UNLOCK));
}

static const struct listed_node *place_at(const struct result *result, guint index)
{
    return &g_array_index(result->nodes, struct listed_node, index);
}

static void render_contender(struct pieces *pieces, const char *name,
                             const struct listed_node *node)
{
    GString *out = pieces->out;
    json_begin_object(out, name);
    json_text(out, "node", node->path);
    json_int(out, "fence", node->stat.czxid);
    json_id(out, "session", node_stat_owner(&node->stat));
    pieces_value(pieces, node->value);
    if (contender_slots(node->path) == SLOTS_SHARED)
        json_bool(out, "shared", true);
    if (node->withheld)
        json_bool(out, "withheld", true);
    json_end_object(out);
}

static void write_holder(struct pieces *pieces)
{
    const struct result *result = &pieces->request->results[0];
    const struct listed_node *first = result->read.holding ? place_at(result, 0) : NULL;
    GString *out = pieces->out;
    json_begin_object(out, NULL);
    if (first)
        render_contender(pieces, "holder", first);
    else
        json_null(out, "holder");
    json_int(out, "holding", result->read.holding);
    json_int(out, "waiting", result->read.places - result->read.holding);
    if (first && slots_are_counted(contender_slots(first->path)))
        json_int(out, "slots", contender_slots(first->path));
}

static bool write_holder_alone(struct pieces *pieces)
{
    write_holder(pieces);
    json_end_object(pieces->out);
    return false;
}

static bool write_queue(struct pieces *pieces)
{
    enum { LIST_HOLDERS, LIST_QUEUE };
    const struct result *result = &pieces->request->results[0];
    GString *out = pieces->out;
    if (!pieces->begun) {
        write_holder(pieces);
        json_begin_array(out, "holders");
        /* Every page begins with the first place, which only the first page lists. */
        pieces->item = !result->read.holding || pieces->request->ops[0].after;
        return pieces->begun = true;
    }
    const struct listed_node *place =
        pieces->item < result->nodes->len ? place_at(result, (guint)pieces->item++) : NULL;
    if (pieces->list == LIST_HOLDERS && (!place || place->queued)) {
        json_end_array(out);
        json_begin_array(out, "queue");
        pieces->list = LIST_QUEUE;
    }
    if (place) {
        render_contender(pieces, NULL, place);
        return true;
    }
    json_end_array(out);
    if (result->next)
        json_text(out, "next", result->next);
    json_end_object(out);
    return false;
}

static void render_queue(struct exchange *exchange, struct request *request)
{
    reply_in_pieces(exchange, request,
                    option_on(&exchange->options, OPTION_QUEUE) ? write_queue : write_holder_alone,
                    NULL);
}

static int64_t recovery_session(const struct exchange *exchange)
{
    return pipeline_overview(exchange->listener->pipeline).durability.recovery.zxid;
}

static void serve_lock_queue(struct exchange *exchange)
{
    const struct options *options = &exchange->options;
    if (!options_depend(options, TAKES_PAGE, TAKES(QUEUE), &exchange->problem))
        return;
    struct request *request = exchange_new_request(exchange, OP_LOCK_QUEUE);
    if (option_on(options, OPTION_QUEUE))
        options_apply_page(&exchange->options, &request->ops[0], PAGE_ITEMS_DEFAULT);
    request->ops[0].limit++; /* For the first holder. */
    request->ops[0].read.recovery_session = recovery_session(exchange);
    exchange_submit(exchange, request, render_queue);
}

static void render_locks(struct exchange *exchange, struct request *request)
{
    GString *out = reply_begin_json(exchange);
    if (option_on(&exchange->options, OPTION_COUNT))
        json_int(out, "count", request->results[0].names->len);
    else
        page_render_names(out, "locks", &request->results[0]);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_locks(struct exchange *exchange)
{
    const struct options *options = &exchange->options;
    if (!options_check_search(options, &exchange->problem))
        return;
    struct request *request = request_new(OP_LOCKS);
    if (!option_on(options, OPTION_COUNT))
        options_apply_page(options, &request->ops[0], PAGE_NAMES_DEFAULT);
    request->ops[0].read.search = g_strdup(option_text(options, OPTION_SEARCH));
    request->ops[0].read.recovery_session = recovery_session(exchange);
    exchange_submit(exchange, request, render_locks);
}

const struct route lock_routes[] = {
    {"GET", "/v1/locks", serve_locks, OP_LOCKS, TAKES_FOR_SEARCH, 0},
    {"GET", "/v1/locks/{path}", serve_lock_queue, OP_LOCK_QUEUE, TAKES(QUEUE) | TAKES_PAGE, 0},
    {"POST", "/v1/locks/{path}", serve_lock, OP_LOCK, TAKES(WAIT_MS) | TAKES(SLOTS) | TAKES(SHARED),
     ROUTE_NEEDS_SESSION},
    {"PUT", "/v1/locks/{path}", serve_lock_value, OP_LOCK_VALUE, TAKES(FENCE), ROUTE_NEEDS_SESSION},
    {"DELETE", "/v1/locks/{path}", serve_unlock, OP_UNLOCK, TAKES(FENCE), ROUTE_NEEDS_SESSION},
    {0},
};
