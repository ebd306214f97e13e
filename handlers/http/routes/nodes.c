/* Reading nodes. */
#include "handlers/http/input/headers.h"
#include "handlers/http/output/long_reply.h"
#include "handlers/http/output/render.h"
#include "handlers/http/output/reply.h"
#include "handlers/http/route.h"

#include <inttypes.h>

static bool passes_if_match(struct exchange *exchange, const struct request *request)
{
    int64_t mzxid = request->results[0].stat.mzxid;
    return !exchange->headers.values[HEADER_IF_MATCH].data ||
           conditions_name(&exchange->headers, HEADER_IF_MATCH, mzxid) ||
           problem_set(&exchange->problem, STATUS_BAD_VERSION,
                       "%s is at mzxid %" PRId64 ", which If-Match does not list",
                       request->ops[0].path, mzxid);
}

/* libmicrohttpd sends no body with a 304, only its length. */
static unsigned unless_cached(const struct exchange *exchange, const struct node_stat *stat)
{
    return conditions_name(&exchange->headers, HEADER_IF_NONE_MATCH, stat->mzxid)
               ? MHD_HTTP_NOT_MODIFIED
               : MHD_HTTP_OK;
}

/* The ETag follows only the value, and a stat also changes with the children and the ACL. */
static bool etag_covers(const struct op *op, const struct node_stat *stat)
{
    return !op->read.with_acl && stat->pzxid <= stat->mzxid && stat->aversion == 0;
}

static void render_raw(struct exchange *exchange, struct request *request)
{
    const struct result *result = &request->results[0];
    if (!passes_if_match(exchange, request))
        return;
    GString *out = reply_buffer(exchange);
    if (result->value)
        wire_put_raw(out, result->value->bytes, result->value->size);
    reply_buffered(exchange, unless_cached(exchange, &result->stat), "application/octet-stream");
    reply_header(exchange, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    reply_etag(exchange, result->stat.mzxid);
}

static void render_get(struct exchange *exchange, struct request *request)
{
    const struct op *op = &request->ops[0];
    const struct result *result = &request->results[0];
    if (!passes_if_match(exchange, request))
        return;
    GString *out = reply_begin_json(exchange);
    render_node(out, op->path, result->value, &result->stat);
    render_acl_for(out, op->path, result->acl, request->identity);
    reply_end_json(exchange, etag_covers(op, &result->stat) ? unless_cached(exchange, &result->stat)
                                                            : MHD_HTTP_OK);
    reply_etag(exchange, result->stat.mzxid);
}

static bool write_listing(struct pieces *pieces)
{
    const struct request *request = pieces->request;
    if (!pieces->begun) {
        const struct result *result = &request->results[0];
        json_begin_object(pieces->out, NULL);
        render_node_piece(pieces, request->ops[0].path, result->value, &result->stat);
        render_acl_for(pieces->out, request->ops[0].path, result->acl, request->identity);
        return pieces->begun = true;
    }
    if (render_listing_piece(pieces))
        return true;
    json_end_object(pieces->out);
    return false;
}

static void add_etag(struct exchange *exchange, struct request *request)
{
    reply_etag(exchange, request->results[0].stat.mzxid);
}

static void render_listing(struct exchange *exchange, struct request *request)
{
    if (passes_if_match(exchange, request))
        reply_in_pieces(exchange, request, write_listing, add_etag);
}

static void render_count(struct exchange *exchange, struct request *request)
{
    GString *out = reply_begin_json(exchange);
    json_text(out, "path", request->ops[0].path);
    json_int(out, "count", request->results[0].read.descendants);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static enum op_type type_of_read(const struct options *options)
{
    if (option_on(options, OPTION_CHILDREN))
        return OP_CHILDREN;
    if (option_on(options, OPTION_RECURSIVE))
        return OP_DESCENDANTS;
    return option_on(options, OPTION_COUNT) ? OP_COUNT_DESCENDANTS : OP_GET;
}

static void serve_get_node(struct exchange *exchange)
{
    const struct options *options = &exchange->options;
    struct problem *problem = &exchange->problem;
    if (!options_exclude(options, TAKES_SCOPE | TAKES(RAW) | TAKES(COUNT), problem) ||
        !options_exclude(options, TAKES(WITH_ACL) | TAKES(RAW) | TAKES(COUNT), problem) ||
        !options_depend(options, TAKES_PAGE, TAKES_SCOPE, problem) ||
        !options_exclude(options, TAKES(SIZES) | TAKES(AT), problem) ||
        !options_depend(options, TAKES(STATS) | TAKES(SIZES) | TAKES(REVERSE), TAKES(CHILDREN),
                        problem))
        return;
    struct request *request = exchange_new_request(exchange, type_of_read(options));
    struct op *op = &request->ops[0];
    options_apply_time(options, op);
    options_apply_page(options, op,
                       op->type == OP_CHILDREN ? PAGE_NAMES_DEFAULT : PAGE_ITEMS_DEFAULT);
    op->read.with_stats = option_on(options, OPTION_STATS);
    op->read.with_acl = option_on(options, OPTION_WITH_ACL);
    op->read.with_sizes = option_on(options, OPTION_SIZES);
    op->read.reverse = option_on(options, OPTION_REVERSE);
    if (op->type == OP_COUNT_DESCENDANTS)
        exchange_submit(exchange, request, render_count);
    else if (op->type != OP_GET)
        exchange_submit(exchange, request, render_listing);
    else
        exchange_submit(exchange, request,
                        option_on(options, OPTION_RAW) ? render_raw : render_get);
}

#define TAKES_FOR_GET                                                                         \
    (TAKES(RAW) | TAKES_SCOPE | TAKES(STATS) | TAKES(SIZES) | TAKES(REVERSE) | TAKES(COUNT) | \
     TAKES(WITH_ACL) | TAKES(AT) | TAKES_PAGE)

const struct route node_routes[] = {
    {"GET", "/v1/nodes/{path}", serve_get_node, OP_GET, TAKES_FOR_GET, 0},
    {0},
};
