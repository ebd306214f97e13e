#include "handlers/http/routes/stream.h"

#include "handlers/http/output/render.h"
#include "handlers/http/output/reply.h"

enum {
    HEARTBEAT_MS = 10 * 1000,
    OUTPUT_BYTES_WANTED = 16 * KIB,
    /* libmicrohttpd allocates a block of this size, and uses it only for HTTP/1.0. */
    BLOCK_BYTES = KIB,
};

struct stream {
    struct connection *connection;
    struct holding holding; /* For `events`. */
    char *path;
    enum scope scope;
    int32_t limit, asked_limit; /* The first is lower after a page had to be given up. */
    int64_t cursor;             /* The last zxid examined. */
    int64_t announced;          /* The last `id:` written. */
    bool quiet; /* The last answer had no events, so an `id:` is due even if unchanged. */
    bool ended;

    GArray *events; /* Those from `next_event` on are still to be written. */
    guint next_event;
    bool in_value; /* The next event is written up to `value`. */
    struct value_slices value;

    GString *output;
    size_t taken;
};

static const struct event *event_at(const struct stream *stream, guint index)
{
    return index < stream->events->len ? &g_array_index(stream->events, struct event, index) : NULL;
}

/* Calls holding_share() or holding_unshare() for each transaction that is worth the trouble, and
 * returns the size of everything else. */
static size_t weigh_events(struct stream *stream,
                           void (*share)(struct holding *holding, const void *thing, size_t bytes))
{
    size_t own =
        budget_weigh_page(stream->holding.budget, stream->events->len * sizeof(struct event));
    for (guint i = 0; i < stream->events->len; i++) {
        const struct txn *txn = event_at(stream, i)->txn;
        if (i > 0 && event_at(stream, i - 1)->txn == txn)
            continue;
        size_t bytes = budget_weigh_txn(stream->holding.budget, txn);
        if (bytes > KIB || stream->events->len > 1)
            share(&stream->holding, txn, bytes);
        else
            own += bytes;
    }
    return own;
}

static void hold_events(struct stream *stream, GArray *events)
{
    stream->events = events;
    stream->next_event = 0;
    holding_set(&stream->holding, weigh_events(stream, holding_share), true);
}

static GArray *take_events(struct stream *stream)
{
    weigh_events(stream, holding_unshare);
    holding_set(&stream->holding, 0, false);
    return g_steal_pointer(&stream->events);
}

/* All but the transaction being written can be read again later. To lose that one is the end. */
static void give_up_events(struct holding *holding)
{
    struct stream *stream = CONTAINER_OF(holding, struct stream, holding);
    const struct txn *current = event_at(stream, stream->next_event)->txn;
    guint first = stream->next_event, end = first;
    while (event_at(stream, end) && event_at(stream, end)->txn == current)
        end++;
    GArray *events = take_events(stream);
    if (first == 0 && end == events->len) {
        g_array_unref(events);
        stream->ended = true;
        holding->budget->drops++;
        connection_cut(stream->connection);
        return;
    }
    if (end < events->len)
        stream->cursor = current->zxid;
    stream->limit = 1;
    g_array_set_size(events, end);
    hold_events(stream, g_array_remove_range(events, 0, first));
}

void stream_free(struct stream *stream)
{
    g_free(stream->path);
    if (stream->events)
        g_array_unref(take_events(stream));
    g_string_free(stream->output, TRUE);
    g_free(stream);
}

static void put_id(struct stream *stream, int64_t zxid)
{
    put_text(stream->output, "id: ");
    put_int(stream->output, zxid);
    put_text(stream->output, "\n");
    stream->announced = zxid;
}

static void put_bare_id(struct stream *stream, int64_t zxid)
{
    put_id(stream, zxid);
    put_text(stream->output, "\n");
}

static void begin_event(struct stream *stream, const struct event *event)
{
    GString *out = stream->output;
    if (event->txn->zxid != stream->announced) {
        put_id(stream, event->txn->zxid);
        put_text(out, "data: ");
        json_begin_object(out, NULL);
        json_int(out, "zxid", event->txn->zxid);
        json_begin_array(out, "events");
    }
    stream->in_value = render_event_start(out, event);
    if (stream->in_value)
        stream->value = json_begin_value(out, event->change->node.value);
}

static void end_event(struct stream *stream)
{
    const struct event *following = event_at(stream, ++stream->next_event);
    /* The space keeps the writer from adding a comma that it may or may not see the need for,
     * as the output can be taken between two events. */
    put_text(stream->output,
             following && following->txn->zxid == stream->announced ? "}, " : "}]}\n\n");
    if (!following)
        g_array_unref(take_events(stream));
}

static void put_events(struct stream *stream)
{
    while (stream->events && stream->output->len < OUTPUT_BYTES_WANTED) {
        if (!stream->in_value)
            begin_event(stream, event_at(stream, stream->next_event));
        if (stream->in_value)
            stream->in_value = json_continue_value(stream->output, &stream->value);
        if (!stream->in_value)
            end_event(stream);
    }
}

static void take_answer(struct exchange *exchange, struct request *request)
{
    struct stream *stream = exchange->stream;
    struct result *result = &request->results[0];
    stream->cursor = result->scan.zxid;
    stream->quiet = !result->scan.events || !result->scan.events->len;
    if (stream->quiet)
        return;
    stream->limit = MIN(2 * stream->limit, stream->asked_limit);
    hold_events(stream, g_steal_pointer(&result->scan.events));
    budget_enforce(stream->holding.budget);
}

static void watch_on(struct exchange *exchange)
{
    const struct stream *stream = exchange->stream;
    struct request *request = request_new(OP_WATCH);
    struct op *op = &request->ops[0];
    op->path = g_strdup(stream->path);
    op->scan.scope = stream->scope;
    op->limit = stream->limit;
    op->scan.zxid = stream->cursor;
    op->scan.wait_ms =
        parking_align_wait(&exchange->listener->parking, HEARTBEAT_MS - WAIT_GRAIN_MS);
    exchange_submit(exchange, request, take_answer);
}

/* Leaves the output empty only if the stream has ended or waits for the pipeline. */
static void produce(struct exchange *exchange)
{
    struct stream *stream = exchange->stream;
    while (!stream->output->len && !stream->ended && !exchange->request) {
        if (stream->events) {
            put_events(stream);
        } else if (stream->quiet) {
            put_bare_id(stream, stream->cursor);
            stream->quiet = false;
        } else if (exchange->problem.status != STATUS_OK) {
            put_text(stream->output, "event: error\ndata: ");
            problem_write(stream->output, &exchange->problem);
            put_text(stream->output, "\n\n");
            stream->ended = true;
        } else {
            watch_on(exchange);
        }
    }
}

void stream_fill(struct exchange *exchange)
{
    struct stream *stream = exchange->stream;
    g_string_truncate(stream->output, 0);
    stream->taken = 0;
    produce(exchange);
    holding_note_progress(&stream->holding);
}

static ssize_t read_stream(void *context, uint64_t position G_GNUC_UNUSED, char *buffer,
                           size_t capacity)
{
    struct exchange *exchange = context;
    struct stream *stream = exchange->stream;
    bool is_long = stream->holding.rank > 0 || task_is_waiting(&exchange->turn);
    if (stream->taken == stream->output->len &&
        (!is_long || exchange_gets_turn(exchange, OUTPUT_BYTES_WANTED)))
        stream_fill(exchange);
    size_t size = MIN(capacity, stream->output->len - stream->taken);
    if (!size && stream->ended)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (!size)
        parking_suspend(&exchange->listener->parking, &exchange->connection->waiter);
    memcpy(buffer, stream->output->str + stream->taken, size);
    stream->taken += size;
    listener_owe_runs(exchange->listener, 1);
    return (ssize_t)size;
}

static void reply_stream(struct exchange *exchange)
{
    reply_with(exchange,
               MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_stream,
                                                 exchange, NULL),
               MHD_HTTP_OK, EVENT_STREAM_TYPE);
    /* Or nginx holds events back until its buffer is full. */
    reply_header(exchange, "X-Accel-Buffering", "no");
}

static void render_opening(struct exchange *exchange, struct request *request)
{
    struct stream *stream = exchange->stream;
    int64_t after = stream->cursor;
    take_answer(exchange, request);
    if (stream->events)
        put_bare_id(stream, after == ZXID_NOW ? event_at(stream, 0)->txn->zxid - 1 : after);
    reply_stream(exchange);
}

void stream_open(struct exchange *exchange, struct request *first)
{
    const struct op *op = &first->ops[0];
    exchange->stream = g_new(struct stream, 1);
    *exchange->stream = (struct stream){
        .connection = exchange->connection,
        .holding = {.budget = exchange->listener->options.budget,
                    .client = exchange->connection->client,
                    .give_up = give_up_events},
        .path = g_strdup(op->path),
        .scope = op->scan.scope,
        .limit = op->limit,
        .asked_limit = op->limit,
        .cursor = op->scan.zxid,
        .output = g_string_new(NULL),
    };
    exchange_submit(exchange, first, render_opening);
}

/* The client comes back by itself, and goes on from where it is now. */
static void ask_to_come_back(struct exchange *exchange)
{
    struct stream *stream = exchange->stream;
    struct overview overview = pipeline_overview(exchange->listener->pipeline);
    put_text(stream->output, "retry: 1000\n");
    if (stream->cursor != ZXID_NOW || overview.loaded)
        put_id(stream, stream->cursor == ZXID_NOW ? overview.zxid : stream->cursor);
    put_text(stream->output, "\n");
}

/* A browser's EventSource cannot read the body of a 410, and gives up for good on a 503. */
bool stream_takes_problem(struct exchange *exchange)
{
    enum status status = exchange->problem.status;
    if (!exchange->stream || (status != STATUS_COMPACTED && status != STATUS_UNAVAILABLE))
        return false;
    if (status == STATUS_UNAVAILABLE)
        ask_to_come_back(exchange);
    reply_stream(exchange);
    return true;
}
