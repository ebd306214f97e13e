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
    char *path;
    enum scope scope;
    int32_t limit;
    int64_t cursor;    /* The last zxid examined. */
    int64_t announced; /* The last `id:` written. */
    bool quiet;        /* The last answer had no events, so an `id:` is due even if unchanged. */
    bool ended;

    GArray *events; /* Those from `next_event` on are still to be written. */
    guint next_event;
    bool in_value; /* The next event is written up to `value`. */
    struct value_slices value;

    GString *output;
    size_t taken;
};

void stream_free(struct stream *stream)
{
    g_free(stream->path);
    g_clear_pointer(&stream->events, g_array_unref);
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

static const struct event *event_at(const struct stream *stream, guint index)
{
    return index < stream->events->len ? &g_array_index(stream->events, struct event, index) : NULL;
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
        g_clear_pointer(&stream->events, g_array_unref);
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
    stream->cursor = result->zxid;
    stream->quiet = !result->events || !result->events->len;
    stream->events = stream->quiet ? NULL : g_steal_pointer(&result->events);
    stream->next_event = 0;
}

static void watch_on(struct exchange *exchange)
{
    const struct stream *stream = exchange->stream;
    struct request *request = request_new(OP_WATCH);
    struct op *op = &request->ops[0];
    op->path = g_strdup(stream->path);
    op->scope = stream->scope;
    op->limit = stream->limit;
    op->zxid = stream->cursor;
    op->wait_ms = parking_align_wait(&exchange->listener->parking, HEARTBEAT_MS - WAIT_GRAIN_MS);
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

static ssize_t read_stream(void *context, uint64_t position G_GNUC_UNUSED, char *buffer,
                           size_t capacity)
{
    struct exchange *exchange = context;
    struct stream *stream = exchange->stream;
    if (stream->taken == stream->output->len) {
        g_string_truncate(stream->output, 0);
        stream->taken = 0;
        produce(exchange);
    }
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
    reply_header(exchange, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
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
        .path = g_strdup(op->path),
        .scope = op->scope,
        .limit = op->limit,
        .cursor = op->zxid,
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
