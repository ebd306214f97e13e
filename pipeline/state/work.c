#include "pipeline/state/work.h"

static size_t paged(const struct op *op, int64_t items)
{
    return (size_t)(op->limit > 0 ? MIN(items, op->limit) : items);
}

static size_t below(const struct state *state, const struct op *op, enum scope scope)
{
    const struct node *node = tree_find(&state->tree, op->path);
    if (!node)
        return 0;
    return paged(op, scope == SCOPE_CHILDREN ? node->content.stat.num_children
                                             : node_descendants(node));
}

static size_t ephemerals(const struct state *state, int64_t session_id)
{
    const struct session *session = sessions_find(&state->sessions, session_id);
    return session ? g_hash_table_size(session->ephemerals) : 0;
}

static size_t reach(const struct state *state, const struct request *request, const struct op *op)
{
    switch (op->type) {
    case OP_CHILDREN:
    case OP_LOCK_QUEUE:
        return below(state, op, SCOPE_CHILDREN);
    case OP_DESCENDANTS:
        return below(state, op, SCOPE_SUBTREE);
    case OP_GET:
        return op->scope == SCOPE_NODE ? 0 : below(state, op, op->scope);
    case OP_EPHEMERALS:
    case OP_SESSION_CLOSE:
        return ephemerals(state, op->session_id ? op->session_id : request->session.id);
    default:
        return op->recursive && op->path ? below(state, op, SCOPE_SUBTREE) : 0;
    }
}

size_t work_estimate(const struct state *state, const struct request *request)
{
    size_t work = 0;
    for (const struct op *op = request->ops; op < request->ops + request->op_count; op++)
        work += 1 + reach(state, request, op);
    return work;
}
