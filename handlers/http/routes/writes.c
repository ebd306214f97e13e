/* Writing nodes, one or many at a time. */
#include "handlers/http/admission.h"
#include "handlers/http/input/bodies.h"
#include "handlers/http/input/headers.h"
#include "handlers/http/output/long_reply.h"
#include "handlers/http/output/render.h"
#include "handlers/http/output/reply.h"
#include "handlers/http/route.h"

static void render_path(GString *out, const struct op *op, const struct result *result)
{
    json_text(out, "path", result->path ? result->path : op->path);
}

static void render_outcome(GString *out, const struct op *op, const struct result *result)
{
    if (op->type == OP_DELETE)
        json_int(out, "deleted", result->write.nodes);
    else if (op->type != OP_CHECK || !op->write.absent)
        render_stat_and_kind(out, &result->stat);
    if (op->type == OP_SET_ACL && op->write.recursive)
        json_int(out, "changed", result->write.nodes);
}

static void render_write(struct exchange *exchange, struct request *request)
{
    const struct op *op = &request->ops[0];
    const struct result *result = &request->results[0];
    GString *out = reply_begin_json(exchange);
    render_path(out, op, result);
    render_outcome(out, op, result);
    reply_end_json(exchange, result->write.created ? MHD_HTTP_CREATED : MHD_HTTP_OK);
    if (op->type != OP_DELETE)
        reply_etag(exchange, result->stat.mzxid);
    if (result->write.created) {
        g_autoptr(GString) location = g_string_new("/v1/nodes");
        g_string_append_uri_escaped(location, result->path, "/", FALSE);
        reply_header(exchange, MHD_HTTP_HEADER_LOCATION, location->str);
    }
}

static void write_node(struct exchange *exchange, enum op_type type)
{
    struct request *request = exchange_new_request(exchange, type);
    struct span body = exchange_body(exchange);
    if (type != OP_DELETE)
        request->ops[0].value = value_new(body.data, body.size);
    bool valid = options_apply(&exchange->options, &request->ops[0], &exchange->problem);
    conditions_apply(&exchange->headers, &request->ops[0]);
    if (valid)
        exchange_submit(exchange, request, render_write);
    else
        request_free(request);
}

static void serve_create_node(struct exchange *exchange)
{
    write_node(exchange, OP_CREATE);
}

static void serve_put_node(struct exchange *exchange)
{
    /* "If-Match: *" asks only that the node exist. */
    if (!span_is(exchange->headers.values[HEADER_IF_MATCH], "*"))
        write_node(exchange, OP_PUT);
    else if (!option_on(&exchange->options, OPTION_EPHEMERAL))
        write_node(exchange, OP_SET);
    else
        problem_set(&exchange->problem, STATUS_BAD_REQUEST,
                    "\"If-Match: *\" and \"ephemeral\" cannot be combined");
}

static void serve_delete_node(struct exchange *exchange)
{
    write_node(exchange, OP_DELETE);
}

static void begin_result(struct pieces *pieces)
{
    const struct op *op = &pieces->request->ops[pieces->op];
    const struct result *result = &pieces->request->results[pieces->op];
    json_begin_object(pieces->out, NULL);
    json_text(pieces->out, "op", multi_op_name(op->type));
    render_path(pieces->out, op, result);
    if (op->type == OP_GET)
        pieces_value(pieces, result->value);
    render_outcome(pieces->out, op, result);
    if (op->type == OP_PUT)
        json_bool(pieces->out, "created", result->write.created);
}

static bool write_multi(struct pieces *pieces)
{
    if (pieces->op == 0 && !pieces->begun) {
        json_begin_object(pieces->out, NULL);
        json_begin_array(pieces->out, "results");
    }
    if (pieces->op == pieces->request->op_count) {
        json_end_array(pieces->out);
        json_end_object(pieces->out);
        return false;
    }
    if (!pieces->begun) {
        begin_result(pieces);
        pieces->begun = true;
    } else if (!render_listing_piece(pieces)) {
        json_end_object(pieces->out);
        pieces->begun = false;
        pieces->op++;
    }
    return true;
}

static void render_multi(struct exchange *exchange, struct request *request)
{
    reply_in_pieces(exchange, request, write_multi, NULL);
}

static bool gets_values(const struct request *request)
{
    for (size_t i = 0; i < request->op_count; i++) {
        if (request->ops[i].type == OP_GET)
            return true;
    }
    return false;
}

static void serve_multi(struct exchange *exchange)
{
    struct request *request = body_read_multi(exchange_body(exchange), &exchange->problem);
    if (!request)
        return;
    /* Its reply cannot be refused afterwards, so there must be room beforehand. */
    if (!gets_values(request) || admit_buffer(exchange, TXN_BYTES_MAX))
        exchange_submit(exchange, request, render_multi);
    else
        request_free(request);
}

const struct route write_routes[] = {
    {"PUT", "/v1/nodes/{path}", serve_put_node, OP_PUT, TAKES_FOR_PUT, 0},
    {"POST", "/v1/nodes/{path}", serve_create_node, OP_CREATE, TAKES_FOR_CREATE, 0},
    {"DELETE", "/v1/nodes/{path}", serve_delete_node, OP_DELETE, TAKES_FOR_DELETE, 0},
    {"POST", "/v1/multi", serve_multi, STATS_ROW_MULTI, 0, ROUTE_JSON_BODY},
    {0},
};
