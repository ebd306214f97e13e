/* Locks and elections. */
#include "handlers/http/output/reply.h"
#include "handlers/http/routes/paging.h"
#include "handlers/http/routes/tables.h"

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

static void serve_lock(struct exchange *exchange)
{
    struct span body = exchange_body(exchange);
    struct request *request = exchange_new_request(exchange, OP_LOCK);
    request->ops[0].value = value_new(body.data, body.size);
    request->ops[0].wait_ms = (int32_t)option_number(&exchange->options, OPTION_WAIT_MS, 0);
    exchange_submit(exchange, request, render_place);
}

static void serve_unlock(struct exchange *exchange)
{
    exchange_submit(exchange, exchange_new_request(exchange, OP_UNLOCK), render_place);
}

static void render_contender(GString *out, const char *name, const GArray *queue, guint index)
{
    const struct listed_node *node = &g_array_index(queue, struct listed_node, index);
    json_begin_object(out, name);
    json_text(out, "node", node->path);
    json_int(out, "fence", node->stat.czxid);
    json_id(out, "session", node_stat_owner(&node->stat));
    json_value(out, node->value);
    if (node->withheld)
        json_bool(out, "withheld", true);
    json_end_object(out);
}

static void render_queue(struct exchange *exchange, struct request *request)
{
    const struct result *result = &request->results[0];
    guint listed = result->nodes ? result->nodes->len : 0;
    GString *out = reply_begin_json(exchange);
    if (listed)
        render_contender(out, "holder", result->nodes, 0);
    else
        json_null(out, "holder");
    json_int(out, "waiting", MAX(result->count - 1, 0));
    if (option_on(&exchange->options, OPTION_QUEUE)) {
        json_begin_array(out, "queue");
        for (guint i = 1; i < listed; i++)
            render_contender(out, NULL, result->nodes, i);
        json_end_array(out);
    }
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_lock_queue(struct exchange *exchange)
{
    const struct options *options = &exchange->options;
    if (!options_depend(options, TAKES(LIMIT), TAKES(QUEUE), &exchange->problem))
        return;
    struct request *request = exchange_new_request(exchange, OP_LOCK_QUEUE);
    if (option_on(options, OPTION_QUEUE))
        options_apply_page(&exchange->options, &request->ops[0], PAGE_ITEMS_DEFAULT);
    request->ops[0].limit++; /* For the holder. */
    exchange_submit(exchange, request, render_queue);
}

static void render_locks(struct exchange *exchange, struct request *request)
{
    page_render_names(reply_begin_json(exchange), "locks", &request->results[0]);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_locks(struct exchange *exchange)
{
    struct request *request = request_new(OP_LOCKS);
    options_apply_page(&exchange->options, &request->ops[0], PAGE_NAMES_DEFAULT);
    exchange_submit(exchange, request, render_locks);
}

const struct route lock_routes[] = {
    {"GET", "/v1/locks", serve_locks, OP_LOCKS, TAKES_PAGE, 0},
    {"GET", "/v1/locks/{path}", serve_lock_queue, OP_LOCK_QUEUE, TAKES(QUEUE) | TAKES(LIMIT), 0},
    {"POST", "/v1/locks/{path}", serve_lock, OP_LOCK, TAKES(WAIT_MS), ROUTE_NEEDS_SESSION},
    {"DELETE", "/v1/locks/{path}", serve_unlock, OP_UNLOCK, 0, ROUTE_NEEDS_SESSION},
    {0},
};
