#include "pipeline/final/past_reads.h"

#include "pipeline/final/reads.h"
#include "pipeline/state/access.h"

/* The ACLs that came later guard the past too. */

static bool is_shut_now(const struct state *state, const struct request *request, const char *path,
                        int64_t czxid)
{
    struct reader reader = {.identity = request->identity};
    return !access_to_earlier_value(state, &reader, path, czxid, request->ops[0].read.zxid);
}

/* `past` is NULL before it has been read. */
static enum status check_later_acls(const struct state *state, const struct state *past,
                                    struct request *request)
{
    const char *path = request->ops[0].path;
    const struct node *now = tree_find(&state->tree, path);
    const struct node *then = past ? tree_find(&past->tree, path) : NULL;
    if (then && is_shut_now(state, request, path, node_content(then).stat.czxid))
        return request_fail(request, STATUS_NO_AUTH, path,
                            "the caller has no permission to read %s", path);
    return now ? access_check(request, path, now->acl, PERMISSION_READ) : STATUS_OK;
}

static void hide_shut_nodes(const struct state *state, struct request *request)
{
    struct result *result = &request->results[0];
    guint shown = 0;
    for (guint i = 0; i < result->nodes->len; i++) {
        struct listed_node *nodes = &g_array_index(result->nodes, struct listed_node, 0);
        if (result->names) {
            g_autofree char *path = path_join(request->ops[0].path, result->names->pdata[i]);
            nodes[shown++].withheld |= is_shut_now(state, request, path, nodes[i].stat.czxid);
        } else if (!is_shut_now(state, request, nodes[i].path, nodes[i].stat.czxid)) {
            struct listed_node node = nodes[i];
            nodes[i] = nodes[shown];
            nodes[shown++] = node;
        }
    }
    g_array_set_size(result->nodes, shown);
}

/* The reads. */

bool past_reads_wanted(const struct state *state, const struct request *request)
{
    if (request->shape != SHAPE_SINGLE || request->forwarded)
        return false;
    const struct op *op = &request->ops[0];
    if (op->type == OP_SESSION_INFO)
        return !sessions_find(&state->sessions, op->session.id);
    return op_reads_past(op) && (op->read.time_ms || op->read.zxid != state->zxid);
}

static enum past_part part_for(const struct op *op)
{
    if (op->type == OP_CHILDREN)
        return op->read.with_stats ? PAST_STATS : PAST_NAMES;
    return op->type == OP_DESCENDANTS         ? PAST_DESCENDANTS
           : op->type == OP_COUNT_DESCENDANTS ? PAST_USAGE
                                              : PAST_NODE;
}

/* No child has come or gone since the node's pzxid. */
static int32_t children_then(const struct state *state, const struct op *op)
{
    struct node_content now = node_content(tree_find(&state->tree, op->path));
    bool known = node_exists(&now) && !op->read.time_ms &&
                 MAX(now.stat.czxid, now.stat.pzxid) <= op->read.zxid;
    return known ? now.stat.num_children : CHILDREN_UNKNOWN;
}

static past_answer answer_read;

static void ask_for_page(struct past_reads *reads, struct request *request, int32_t limit)
{
    const struct state *state = reads->replies->state;
    const struct op *op = &request->ops[0];
    int64_t zxid = op->read.time_ms ? state->zxid : op->read.zxid;
    if (zxid > state->zxid) {
        request_fail(request, STATUS_ZXID_AHEAD, NULL,
                     "the newest transaction is %" G_GINT64_FORMAT, state->zxid);
        reply_after_wait(reads->replies, request);
        return;
    }
    struct past_query query = {.question = PAST_TREE,
                               .zxid = zxid,
                               .time_ms = op->read.time_ms,
                               .path = g_strdup(op->path),
                               .part = part_for(op),
                               .children = children_then(state, op),
                               .after = g_strdup(op->after),
                               .reverse = op->read.reverse,
                               .limit = limit,
                               .bytes_max = page_bytes_max()};
    past_queue_ask(&reads->queue, request, &query, answer_read, reads);
}

/* The reader cannot see that more nodes follow those in its tree. Returns false if it has shown
 * none of them, since a page must not end on a name that is secret. */
static bool end_page(const struct op *op, struct result *result)
{
    if (op->type == OP_CHILDREN)
        return result->more = true;
    if (!result->next && result->nodes->len > 0)
        result->next =
            g_strdup(g_array_index(result->nodes, struct listed_node, result->nodes->len - 1).path);
    return result->next != NULL;
}

static void answer_read(void *context, struct request *request, struct past_query *query)
{
    struct past_reads *reads = context;
    const struct state *state = reads->replies->state;
    struct op *op = &request->ops[0];
    if (request->status == STATUS_OK && !query->state) {
        request_fail(request, STATUS_COMPACTED, NULL,
                     "the tree is known only from zxid %" G_GINT64_FORMAT " on",
                     query->oldest_zxid);
        request->results[0].oldest_zxid = query->oldest_zxid;
    }
    if (request->status == STATUS_OK) {
        op->read.zxid = query->zxid;
        op->read.time_ms = 0;
        if (check_later_acls(state, query->state, request) == STATUS_OK)
            reads_answer(query->state, NULL, request);
    }
    if (request->status == STATUS_OK && query->last && !end_page(op, request->results)) {
        result_clear(request->results, op->type);
        g_free(op->after);
        op->after = g_steal_pointer(&query->last);
        ask_for_page(reads, request, MAX(op->limit, PAGE_ITEMS_DEFAULT));
        return;
    }
    if (request->status == STATUS_OK && request->results[0].nodes)
        hide_shut_nodes(state, request);
    reply_after_wait(reads->replies, request);
}

static void answer_session(void *context, struct request *request, struct past_query *query)
{
    request->results[0].session.info = g_steal_pointer(&query->info);
    reply_after_wait(((struct past_reads *)context)->replies, request);
}

void past_reads_add(struct past_reads *reads, struct request *request)
{
    const struct op *op = &request->ops[0];
    if (op->type == OP_SESSION_INFO)
        past_queue_ask(&reads->queue, request,
                       &(struct past_query){.question = PAST_SESSION, .session_id = op->session.id},
                       answer_session, reads);
    else if (check_later_acls(reads->replies->state, NULL, request) == STATUS_OK)
        ask_for_page(reads, request, op->limit);
    else
        reply_at_once(reads->replies, request);
}
