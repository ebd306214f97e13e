#include "handlers/http/routes/undo.h"

#include "handlers/http/admission.h"
#include "pipeline/base/hash.h"
#include "pipeline/model/data/mirror.h"

enum {
    PAGE_NODES = 10000,
    /* What the later parts of an undo read. More would be read again by the next part. */
    PART_NODES_MAX = 2 * PAGE_NODES,
    PART_BYTES_MAX = 8 * MIB,
    /* A longer value that the node still has is not sent along. */
    SHORT_VALUE_BYTES_MAX = 256,
};

enum step {
    READ_LINE,     /* The top's missing ancestors, the top, and the nodes down to `after`. */
    READ_PAGES,    /* The descendants. */
    READ_COUNTERS, /* The log since then, for the counters of nodes that have been deleted. */
    SUBMIT,
    WAIT,
};

/* The source grows in the connection's reply buffer, where the memory budget sees it. */
struct undo {
    struct gathering gathering;
    struct request *request; /* Until it is submitted. */
    render_fn *render;
    enum step step;
    GQueue line; /* The paths that READ_LINE has yet to read. */
    bool has_zxid, top_existed;
    char *cursor;
    size_t nodes;
    struct acl *last_acl;

    GHashTable *gone;  /* The path of a node that has been deleted since -> int64_t, its counter. */
    char *gone_within; /* The deepest path that they are all at or below. */
    int64_t scanned_zxid, last_zxid;
    int64_t oldest_zxid; /* Of a read that was refused as compacted. */
};

static struct undo *undo_of(const struct exchange *exchange)
{
    return CONTAINER_OF(exchange->gathering, struct undo, gathering);
}

static void undo_free(struct gathering *gathering)
{
    struct undo *undo = CONTAINER_OF(gathering, struct undo, gathering);
    request_free(undo->request);
    g_queue_clear_full(&undo->line, g_free);
    g_free(undo->cursor);
    acl_unref(undo->last_acl);
    g_hash_table_unref(undo->gone);
    g_free(undo->gone_within);
    g_free(undo);
}

static void note_gone(struct undo *undo, const char *path)
{
    g_hash_table_insert(undo->gone, g_strdup(path), g_new0(int64_t, 1));
    if (!undo->gone_within)
        undo->gone_within = g_strdup(path);
    while (!path_in_scope(path, undo->gone_within, SCOPE_SUBTREE))
        path_climb(undo->gone_within);
}

static void add_node(struct exchange *exchange, const struct listed_node *then)
{
    struct undo *undo = undo_of(exchange);
    struct node_stat stat = {0};
    const struct value *value = pipeline_peek(exchange->listener->pipeline, then->path, &stat);
    struct source_node *node = source_node_new(then->path, &then->stat, then->value, then->acl);
    size_t size = value_size(node->value);
    if (size > SHORT_VALUE_BYTES_MAX && size == value_size(value) &&
        memcmp(node->value->bytes, value->bytes, size) == 0)
        node->value_mzxid = stat.mzxid;
    /* An undo leaves a TTL node that is there as it is, and its renewals must not get in the way.
     */
    if (stat.kind == NODE_TTL)
        node->value_mzxid = 0;
    /* One that had been renewed was a heartbeat, which only its owner may bring back. */
    if (node->kind == NODE_TTL && then->stat.version > 0)
        node->expires_ms = then->stat.mtime;
    if (stat.czxid != then->stat.czxid && node->kind != NODE_EPHEMERAL)
        note_gone(undo, then->path);
    source_node_encode(exchange->connection->reply, node, &undo->last_acl);
    source_node_free(node);
    undo->nodes++;
}

/* The rest of the budget is room for the node that passes this. */
static size_t source_bytes_max(const struct exchange *exchange)
{
    size_t ceiling = budget_ceiling(exchange->listener->options.budget);
    return MIN(SOURCE_BYTES_MAX, ceiling - ceiling / 8);
}

static bool source_is_full(const struct exchange *exchange)
{
    const struct undo *undo = undo_of(exchange);
    bool is_later_part = undo->request->ops[0].after != NULL;
    size_t bytes = exchange->connection->reply->len;
    return undo->nodes >= (is_later_part ? PART_NODES_MAX : SOURCE_NODES_MAX) ||
           bytes >= source_bytes_max(exchange) || (is_later_part && bytes >= PART_BYTES_MAX);
}

static void end_line_read(struct exchange *exchange, bool has_zxid)
{
    struct undo *undo = undo_of(exchange);
    if (has_zxid && !undo->has_zxid) {
        undo->request->ops[0].mirror.to_zxid = exchange->zxid;
        undo->has_zxid = true;
    }
    g_free(g_queue_pop_head(&undo->line));
    if (undo->line.length == 0)
        undo->step = undo->top_existed ? READ_PAGES : SUBMIT;
}

static void take_node(struct exchange *exchange, struct request *read)
{
    struct undo *undo = undo_of(exchange);
    const struct result *result = &read->results[0];
    add_node(exchange, &(struct listed_node){.path = read->ops[0].path,
                                             .value = result->value,
                                             .stat = result->stat,
                                             .acl = result->acl});
    undo->top_existed |= strcmp(read->ops[0].path, undo->request->ops[0].path) == 0;
    end_line_read(exchange, true);
}

static void take_page(struct exchange *exchange, struct request *read)
{
    struct undo *undo = undo_of(exchange);
    struct op *op = &undo->request->ops[0];
    struct result *result = &read->results[0];
    g_free(undo->cursor);
    undo->cursor = g_steal_pointer(&result->next);
    for (guint i = 0; i < result->nodes->len && !op->mirror.until; i++) {
        const struct listed_node *node = &g_array_index(result->nodes, struct listed_node, i);
        add_node(exchange, node);
        if (source_is_full(exchange) && (undo->cursor || i + 1 < result->nodes->len))
            op->mirror.until = g_strdup(node->path);
    }
    if (op->mirror.until && !op->mirror.parts)
        problem_set(
            &exchange->problem, STATUS_TOO_LARGE,
            "one undo reads at most %d nodes, and %zu MiB of paths and changed values; with "
            "parts, the change is made in several transactions",
            SOURCE_NODES_MAX, source_bytes_max(exchange) / MIB);
    else if (op->mirror.until || !undo->cursor)
        undo->step = undo->gone_within ? READ_COUNTERS : SUBMIT;
    undo->scanned_zxid = op->mirror.to_zxid;
    undo->last_zxid = pipeline_zxid(exchange->listener->pipeline);
}

static void take_events(struct exchange *exchange, struct request *read)
{
    struct undo *undo = undo_of(exchange);
    const GArray *events = read->results[0].scan.events;
    for (guint i = 0; events && i < events->len; i++) {
        const struct change *change = g_array_index(events, struct event, i).change;
        g_autofree char *parent = path_parent(change->node.path);
        int64_t *counter = g_hash_table_lookup(undo->gone, parent);
        if (counter && change_alters_parent(change))
            *counter = MAX(*counter, change->node.parent_child_creates);
        counter = g_hash_table_lookup(undo->gone, change->node.path);
        if (counter && change->type != CHANGE_DELETE)
            *counter = MAX(*counter, change->node.stat.child_creates);
    }
    undo->scanned_zxid = read->results[0].scan.zxid;
    if (undo->scanned_zxid >= undo->last_zxid)
        undo->step = SUBMIT;
}

static void read_past(struct exchange *exchange, enum op_type type, const char *path)
{
    const struct undo *undo = undo_of(exchange);
    const struct mirror_op *mirror = &undo->request->ops[0].mirror;
    struct request *read = request_new(type);
    struct op *op = &read->ops[0];
    op->path = g_strdup(path);
    op->read = (struct read_op){.with_acl = true,
                                .in_past = true,
                                .zxid = mirror->to_zxid,
                                .time_ms = undo->has_zxid ? 0 : mirror->to_time_ms};
    if (type == OP_DESCENDANTS) {
        op->after = g_strdup(undo->cursor);
        op->limit = PAGE_NODES;
    }
    exchange_submit(exchange, read, type == OP_GET ? take_node : take_page);
}

static void read_log(struct exchange *exchange)
{
    const struct undo *undo = undo_of(exchange);
    struct request *read = request_new(OP_WATCH);
    struct op *op = &read->ops[0];
    op->path = g_strdup(undo->gone_within);
    op->limit = PAGE_NODES;
    op->scan = (struct scan_op){.scope = SCOPE_SUBTREE, .zxid = undo->scanned_zxid};
    exchange_submit(exchange, read, take_events);
}

static void add_counter(void *path, void *counter, void *exchange)
{
    struct source_node node = {.path = path, .sequence = *(int64_t *)counter, .counter_only = true};
    if (node.sequence > 0)
        source_node_encode(((struct exchange *)exchange)->connection->reply, &node,
                           &undo_of(exchange)->last_acl);
}

static void submit(struct exchange *exchange)
{
    struct undo *undo = undo_of(exchange);
    struct op *op = &undo->request->ops[0];
    if (op->mirror.refusal == STATUS_OK) {
        g_hash_table_foreach(undo->gone, add_counter, exchange);
        op->value = value_new(exchange->connection->reply->str, exchange->connection->reply->len);
    }
    connection_drop_reply(exchange->connection);
    undo->step = WAIT;
    exchange->session_checked = false; /* The write is the session's too. */
    exchange_submit(exchange, g_steal_pointer(&undo->request), undo->render);
}

void undo_go_on(struct exchange *exchange)
{
    struct undo *undo = undo_of(exchange);
    if (!admit_bytes(exchange, exchange->connection->reply->len))
        return;
    connection_weigh(exchange->connection);
    if (exchange->connection->hung_up)
        problem_set(&exchange->problem, STATUS_UNAVAILABLE, "the client has gone");
    else if (undo->step == READ_LINE)
        read_past(exchange, OP_GET, g_queue_peek_head(&undo->line));
    else if (undo->step == READ_PAGES)
        read_past(exchange, OP_DESCENDANTS, undo->request->ops[0].path);
    else if (undo->step == READ_COUNTERS)
        read_log(exchange);
    else
        submit(exchange);
}

/* A node of the line may not have existed, and prep reports one below the top that is hidden. */
static bool passes_over(struct exchange *exchange)
{
    struct undo *undo = undo_of(exchange);
    enum status status = exchange->problem.status;
    if (undo->step != READ_LINE)
        return false;
    bool below_top =
        !path_in_scope(undo->request->ops[0].path, g_queue_peek_head(&undo->line), SCOPE_SUBTREE);
    if (status != STATUS_NO_NODE && !(status == STATUS_NO_AUTH && below_top))
        return false;
    end_line_read(exchange, status == STATUS_NO_NODE);
    return true;
}

/* The leader gives a keyed request's refusal, since an earlier attempt may have succeeded, and a
 * later one must not. */
static bool leaves_to_leader(struct exchange *exchange)
{
    struct undo *undo = undo_of(exchange);
    struct problem *problem = &exchange->problem;
    bool is_verdict = problem->status == STATUS_NO_AUTH || problem->status == STATUS_COMPACTED ||
                      problem->status == STATUS_ZXID_AHEAD || problem->status == STATUS_TOO_LARGE;
    if (!is_verdict || !exchange->headers.values[HEADER_IDEMPOTENCY_KEY].data)
        return false;
    struct mirror_op *mirror = &undo->request->ops[0].mirror;
    mirror->refusal = problem->status;
    mirror->refusal_detail = g_steal_pointer(&problem->detail);
    undo->oldest_zxid = problem->oldest_zxid;
    connection_drop_reply(exchange->connection);
    undo->step = SUBMIT;
    return true;
}

static bool takes_problem(struct exchange *exchange)
{
    const struct undo *undo = undo_of(exchange);
    if (undo->step == WAIT) {
        exchange->problem.oldest_zxid = undo->oldest_zxid;
        return false;
    }
    if (!passes_over(exchange) && !leaves_to_leader(exchange))
        return false;
    problem_clear(&exchange->problem);
    return true;
}

static bool is_missing(const struct exchange *exchange, const char *path)
{
    struct node_stat stat = {.czxid = -1};
    pipeline_peek(exchange->listener->pipeline, path, &stat);
    return stat.czxid < 0;
}

static void draw_line(struct exchange *exchange, struct undo *undo)
{
    const struct op *op = &undo->request->ops[0];
    bool has_after = op->after && path_in_scope(op->after, op->path, SCOPE_SUBTREE) &&
                     !path_problem(op->after, false);
    g_autofree char *path = g_strdup(has_after ? op->after : op->path);
    do
        g_queue_push_head(&undo->line, g_strdup(path));
    while (path_climb(path) &&
           (path_in_scope(path, op->path, SCOPE_SUBTREE) || is_missing(exchange, path)));
}

void undo_begin(struct exchange *exchange, struct request *request, render_fn *render)
{
    struct undo *undo = g_new(struct undo, 1);
    *undo = (struct undo){
        .gathering = {takes_problem, undo_free},
        .request = request,
        .render = render,
        .has_zxid = !request->ops[0].mirror.to_time_ms,
        .cursor = g_strdup(request->ops[0].after),
        .gone = g_hash_table_new_full(hash_text, g_str_equal, g_free, g_free),
    };
    exchange->gathering = &undo->gathering;
    draw_line(exchange, undo);
}
