#include "pipeline/state/work.h"

enum {
    /* A listing passes over what may not be read, which its limit does not bound. */
    NODES_PASSED_A_UNIT = 64,
    /* A change is checked, logged, applied and retired. */
    UNITS_A_CHANGE = 2,
    /* Bytes that are written also take up a commit, which others' writes wait for. */
    WRITTEN_BYTES_A_UNIT = BYTES_A_UNIT / 4,
    SOURCE_BYTES_A_NODE = 64,
    TXNS_SEARCHED_A_UNIT = 8,
    /* More ancestors than this are worth looking for. */
    FEW_PARENTS = 8,
};

static int64_t paged(const struct op *op, int64_t items)
{
    return op->limit > 0 ? MIN(items, op->limit) : items;
}

static int64_t value_units(const struct state *state, const struct op *op)
{
    const struct node *node = tree_find(&state->tree, op->path);
    return node ? (int64_t)value_size(node->value) / BYTES_A_UNIT : 0;
}

static int64_t children(const struct state *state, const struct op *op)
{
    return paged(op, node_content(tree_find(&state->tree, op->path)).stat.num_children);
}

static int64_t listed_nodes(const struct state *state, const struct op *op, const char *path)
{
    struct usage usage = node_usage(tree_find(&state->tree, path));
    int64_t shown = paged(op, usage.nodes);
    int64_t bytes = shown ? MIN(usage.bytes / usage.nodes * shown, (int64_t)page_bytes_max()) : 0;
    return shown + bytes / BYTES_A_UNIT + usage.nodes / NODES_PASSED_A_UNIT;
}

static int64_t missing_parents(const struct state *state, const char *path)
{
    int64_t depth = (int64_t)path_depth(path);
    if (depth <= FEW_PARENTS)
        return 0;
    g_autofree char *parent = path_parent(path);
    return tree_find(&state->tree, parent) ? 0 : depth;
}

static int64_t changed_nodes(const struct state *state, const struct op *op)
{
    if (op->write.parents)
        return missing_parents(state, op->path);
    bool walks = op->write.recursive || op->write.if_unchanged_since.given;
    return walks ? node_usage(tree_find(&state->tree, op->path)).nodes : 0;
}

static int64_t ephemerals(const struct state *state, int64_t session_id)
{
    const struct session *session = sessions_find(&state->sessions, session_id);
    return session ? g_hash_table_size(session->ephemerals) : 0;
}

static int64_t sessions_and_nodes_of(const struct state *state, const char *user)
{
    int64_t count = 0;
    for (const struct session *session = sessions_next_of_user(&state->sessions, user, INT64_MIN);
         session && count < TXN_CHANGES_MAX;
         session = sessions_next_of_user(&state->sessions, user, session->id))
        count += 1 + g_hash_table_size(session->ephemerals);
    return count;
}

/* The ring shows whether a node that is missing has been deleted since. */
static int64_t txns_searched(const struct state *state, struct condition since)
{
    return since.given ? CLAMP(state->zxid - since.number, 0, (int64_t)state->recent.count) : 0;
}

/* Beyond the op's own node. */
static int64_t reach(const struct state *state, const struct request *request, const struct op *op)
{
    /* The present tree says nothing of a past one's size. */
    if (op_reads_past(op) && op->limit > 0)
        return op->type == OP_CHILDREN || op->type == OP_DESCENDANTS ? op->limit : 0;
    switch (op->type) {
    case OP_CHILDREN:
    case OP_LOCK_QUEUE:
        return children(state, op);
    case OP_DESCENDANTS:
        return listed_nodes(state, op, op->path);
    case OP_GET:
        if (op->read.scope == SCOPE_NODE)
            return value_units(state, op);
        return op->read.scope == SCOPE_CHILDREN ? children(state, op)
                                                : listed_nodes(state, op, op->path);
    case OP_QUOTAS:
        return op->path ? 0 : listed_nodes(state, op, QUOTA_ROOT);
    case OP_LOCKS:
        return g_tree_nnodes(state->lock_queues);
    case OP_EPHEMERALS:
        return ephemerals(state, request->session.id);
    case OP_SESSION_INFO:
        return ephemerals(state, op->session.id);
    case OP_SESSION_CLOSE:
        return UNITS_A_CHANGE *
               ephemerals(state, op->session.id ? op->session.id : request->session.id);
    case OP_USER_DELETE:
        return UNITS_A_CHANGE * sessions_and_nodes_of(state, op->user.record->name);
    case OP_UNDO:
    case OP_LOAD:
    case OP_COPY:
    case OP_MOVE:
        return UNITS_A_CHANGE * (node_usage(tree_find(&state->tree, op->path)).nodes +
                                 (op->mirror.from ? listed_nodes(state, op, op->mirror.from) : 0) +
                                 (int64_t)value_size(op->value) / SOURCE_BYTES_A_NODE) +
               txns_searched(state, op->mirror.if_unchanged_since) / TXNS_SEARCHED_A_UNIT;
    default:
        return op_family(op->type) == FAMILY_WRITE ? UNITS_A_CHANGE * changed_nodes(state, op) : 0;
    }
}

/* A change of an ACL logs the node's value again. */
static size_t written_bytes(const struct state *state, const struct op *op)
{
    if (op->type != OP_SET_ACL)
        return value_size(op->value);
    const struct node *node = tree_find(&state->tree, op->path);
    return op->write.recursive ? MIN((size_t)node_usage(node).bytes, TXN_BYTES_MAX)
                               : value_size(node_content(node).value);
}

size_t work_estimate(const struct state *state, const struct request *request)
{
    size_t work = 0;
    for (const struct op *op = request->ops; op < request->ops + request->op_count; op++) {
        size_t units = 1 + (size_t)reach(state, request, op);
        work += units * (1 + (op->path ? strlen(op->path) / BYTES_A_UNIT : 0));
        work += written_bytes(state, op) / WRITTEN_BYTES_A_UNIT;
    }
    return work;
}
