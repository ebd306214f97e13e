#include "handlers/http/output/long_reply.h"

#include "handlers/http/admission.h"
#include "handlers/http/output/reply.h"

enum {
    WHOLE_BYTES_MAX = 256 * KIB,
    /* The socket gets one slice in a turn. With small slices of a large page, pages would be listed
     * faster than they are sent. */
    SLICES_WANTED = 32,
    SLICE_BYTES_MIN = 32 * KIB,
    SLICE_BYTES_MAX = 512 * KIB,
    /* A slice ends with the piece that passes its size. */
    SLICE_SPARE_BYTES = 8 * KIB,
};

struct long_reply {
    struct request *request;
    render_fn *add_headers;
    struct pieces pieces;
    size_t slice_bytes;
    size_t length; /* So far, until there is a response. */
    size_t taken;  /* Of the buffer. */
};

/* What it keeps. */

/* A read borrows its names from the tree. */
static void copy_names(struct result *result)
{
    GPtrArray *copies = g_ptr_array_new_full(result->names->len, g_free);
    for (guint i = 0; i < result->names->len; i++)
        g_ptr_array_add(copies, g_strdup(result->names->pdata[i]));
    g_ptr_array_unref(result->names);
    result->names = copies;
}

static size_t weigh_result(const struct result *result)
{
    size_t bytes = value_size(result->value);
    for (guint i = 0; result->names && i < result->names->len; i++)
        bytes += 2 * sizeof(char *) + strlen(result->names->pdata[i]);
    for (guint i = 0; result->nodes && i < result->nodes->len; i++) {
        const struct listed_node *node = &g_array_index(result->nodes, struct listed_node, i);
        bytes += sizeof *node + value_size(node->value) + (node->path ? strlen(node->path) : 0) +
                 (node->acl ? node->acl->text_size : 0);
    }
    return bytes;
}

static const GArray *events_of(const struct request *request)
{
    return op_family(request->ops[0].type) == FAMILY_SCAN ? request->results[0].scan.events : NULL;
}

/* Without the transactions of its events. */
static size_t weigh_request(const struct request *request, const struct budget *budget)
{
    const GArray *events = events_of(request);
    size_t bytes = events ? events->len * sizeof(struct event) : 0;
    for (size_t i = 0; i < request->op_count; i++)
        bytes += sizeof(struct op) + value_size(request->ops[i].value) + sizeof(struct result) +
                 weigh_result(&request->results[i]);
    return budget_weigh_page(budget, bytes);
}

/* A new array of the transactions that the budget is to count for the request. */
static GPtrArray *txns_to_share(const struct request *request, const struct budget *budget)
{
    const GArray *events = events_of(request);
    GPtrArray *txns = g_ptr_array_new();
    size_t room = budget->limit / 2;
    for (guint i = 0; events && i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        size_t bytes = budget_weigh_txn(budget, event->txn);
        if ((i == 0 || event->txn != event[-1].txn) && bytes <= room) {
            g_ptr_array_add(txns, event->txn);
            room -= bytes;
        }
    }
    return txns;
}

static bool make_room(struct holding *holding, size_t own, const GPtrArray *txns)
{
    size_t counted = own, in_all = own;
    for (guint i = 0; i < txns->len; i++) {
        size_t bytes = budget_weigh_txn(holding->budget, txns->pdata[i]);
        counted += budget_counts(holding->budget, txns->pdata[i]) ? 0 : bytes;
        in_all += bytes;
    }
    return holding_make_room_to_share(holding, counted, in_all);
}

/* A write has been made, so its answer is counted afterwards. */
static bool hold(struct connection *connection, const struct request *request, size_t own)
{
    struct holding *holding = &connection->holding;
    g_autoptr(GPtrArray) txns = txns_to_share(request, holding->budget);
    if (!request_is_write(request) && !make_room(holding, own, txns))
        return false;
    for (guint i = 0; i < txns->len; i++)
        holding_share(holding, txns->pdata[i], budget_weigh_txn(holding->budget, txns->pdata[i]));
    connection->kept_bytes = own;
    connection_weigh(connection);
    return true;
}

static void let_go(struct connection *connection, const struct request *request)
{
    struct holding *holding = &connection->holding;
    g_autoptr(GPtrArray) txns = txns_to_share(request, holding->budget);
    for (guint i = 0; i < txns->len; i++)
        holding_unshare(holding, txns->pdata[i], budget_weigh_txn(holding->budget, txns->pdata[i]));
    connection->kept_bytes = 0;
    connection_drop_reply(connection);
}

void long_reply_end(struct exchange *exchange)
{
    struct long_reply *reply = g_steal_pointer(&exchange->long_reply);
    if (!reply)
        return;
    if (!exchange->response)
        pipeline_release(exchange->listener->pipeline, reply->request);
    pieces_rewind(&reply->pieces);
    let_go(exchange->connection, reply->request);
    request_free(reply->request);
    g_free(reply);
}

void long_reply_refuse(struct exchange *exchange)
{
    if (request_is_write(exchange->long_reply->request))
        problem_set(&exchange->problem, STATUS_OUTCOME_UNKNOWN,
                    "there is no room for this write's answer within --max-client-memory");
    else
        admission_refuse_memory(exchange);
    long_reply_end(exchange);
}

/* Writing it. */

static bool write_slice(struct long_reply *reply)
{
    GString *out = reply->pieces.out;
    reply->taken = MIN(out->len, 1);
    g_string_erase(out, 0, (gssize)(out->len - reply->taken));
    return pieces_write(&reply->pieces, reply->slice_bytes);
}

static void write_for_socket(struct exchange *exchange)
{
    write_slice(exchange->long_reply);
    holding_note_progress(&exchange->connection->holding);
}

static ssize_t read_reply(void *context, uint64_t position G_GNUC_UNUSED, char *buffer,
                          size_t capacity)
{
    struct exchange *exchange = context;
    struct long_reply *reply = exchange->long_reply;
    if (!reply)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    const GString *out = reply->pieces.out;
    while (reply->taken == out->len && exchange_gets_turn(exchange, 0))
        write_for_socket(exchange);
    size_t size = MIN(capacity, out->len - reply->taken);
    if (!size)
        parking_suspend(&exchange->listener->parking, &exchange->connection->waiter);
    memcpy(buffer, out->str + reply->taken, size);
    reply->taken += size;
    listener_owe_runs(exchange->listener, 1);
    return (ssize_t)size;
}

static void measure(struct exchange *exchange)
{
    struct long_reply *reply = exchange->long_reply;
    bool more = write_slice(reply);
    reply->length += reply->pieces.out->len - reply->taken;
    if (!more) {
        pipeline_release(exchange->listener->pipeline, reply->request);
        pieces_rewind(&reply->pieces);
        reply->taken = 0;
        reply_with(exchange,
                   MHD_create_response_from_callback(reply->length,
                                                     reply->slice_bytes + SLICE_SPARE_BYTES,
                                                     read_reply, exchange, NULL),
                   MHD_HTTP_OK, "application/json");
        if (reply->add_headers)
            reply->add_headers(exchange, reply->request);
    }
    budget_enforce(exchange->connection->holding.budget);
}

void long_reply_go_on(struct exchange *exchange)
{
    (exchange->response ? write_for_socket : measure)(exchange);
}

static void begin_long_reply(struct exchange *exchange, struct request *request,
                             piece_writer *write, render_fn *add_headers)
{
    size_t weight = weigh_request(request, exchange->connection->holding.budget);
    size_t slice_bytes = CLAMP(weight / SLICES_WANTED, SLICE_BYTES_MIN, SLICE_BYTES_MAX);
    if (!hold(exchange->connection, request, weight + 2 * slice_bytes)) {
        admission_refuse_memory(exchange);
        return;
    }
    for (size_t i = 0; i < request->op_count; i++) {
        if (request->results[i].names)
            copy_names(&request->results[i]);
    }
    g_clear_pointer(&request->txn, txn_unref);
    exchange->long_reply = g_new(struct long_reply, 1);
    *exchange->long_reply = (struct long_reply){
        .request = request,
        .add_headers = add_headers,
        .slice_bytes = slice_bytes,
        .pieces = {.write = write, .request = request, .out = exchange->connection->reply}};
    pipeline_prolong(exchange->listener->pipeline, request);
}

void reply_in_pieces(struct exchange *exchange, struct request *request, piece_writer *write,
                     render_fn *add_headers)
{
    struct pieces pieces = {.write = write, .request = request, .out = reply_buffer(exchange)};
    if (!pieces_write(&pieces, WHOLE_BYTES_MAX)) {
        reply_buffered(exchange, MHD_HTTP_OK, "application/json");
        if (add_headers)
            add_headers(exchange, request);
        return;
    }
    pieces_rewind(&pieces);
    connection_drop_reply(exchange->connection);
    begin_long_reply(exchange, request, write, add_headers);
}
