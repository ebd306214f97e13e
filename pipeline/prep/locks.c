#include "pipeline/prep/locks.h"

#include "pipeline/prep/nodes.h"
#include "pipeline/prep/sessions.h"

/* Whether the contender exists, and is the session's unless that is 0. */
static bool is_live(const struct draft *draft, const char *path, int64_t session_id)
{
    const struct node_content *node = draft_find(draft, path);
    return node && (!session_id || node_stat_owner(&node->stat) == session_id);
}

static const struct contender *first_committed(const struct draft *draft, const char *lock,
                                               int64_t session_id)
{
    GTree *queues = draft->ledger->state->lock_queues;
    GTreeNode *at = session_id ? lock_queues_first_of_session(queues, lock, session_id)
                               : lock_queues_first(queues, lock);
    for (; at; at = g_tree_node_next(at)) {
        const struct contender *contender = g_tree_node_key(at);
        if (session_id && contender->session_id != session_id)
            break;
        if (is_live(draft, contender->path, session_id))
            return contender;
    }
    return NULL;
}

/* The path of the first place in the queue, or of the session's first; NULL if there is none.
 * Sequence numbers rise, so a place that is still outstanding is behind all committed ones. */
static char *first_place(const struct draft *draft, const char *lock, int64_t session_id)
{
    const struct contender *committed = first_committed(draft, lock, session_id);
    if (committed)
        return g_strdup(committed->path);
    const struct outstanding *outstanding = draft->ledger->outstanding;
    struct pending_cursor cursor = session_id ? outstanding_ephemerals(outstanding, session_id)
                                              : outstanding_children(outstanding, lock);
    for (const char *path; (path = pending_cursor_next(&cursor));) {
        if (contender_sequence(path) >= 0 && strcmp(path, lock) != 0 &&
            path_in_scope(path, lock, SCOPE_CHILDREN) && is_live(draft, path, session_id))
            return g_strdup(path);
    }
    return NULL;
}

/* Completes a result whose path is a place that exists. */
static void describe_place(const struct draft *draft, struct result *result)
{
    g_autofree char *lock = path_parent(result->path);
    g_autofree char *holder = first_place(draft, lock, 0);
    result->stat = draft_find(draft, result->path)->stat;
    result->queued = g_strcmp0(holder, result->path) != 0;
}

static enum status join_queue(struct draft *draft, const struct op *op, struct result *result)
{
    const struct node_content *lock = draft_find(draft, op->path);
    if (lock && !draft_require(draft, op->path, PERMISSION_CREATE))
        return draft->request->status;
    g_autofree char *holder = op->wait_ms == 0 ? first_place(draft, op->path, 0) : NULL;
    if (holder)
        return request_fail(draft->request, STATUS_LOCK_BUSY, op->path, "the lock %s is held",
                            op->path);

    /* The zxid keeps the name unique even if the lock's node is deleted and made again. */
    g_autofree char *name = g_strdup_printf("%" G_GINT64_FORMAT LOCK_MARK, draft->txn->zxid);
    g_autofree char *prefix = path_join(op->path, name);
    struct op create = {.path = prefix,
                        .value = op->value,
                        .kind = NODE_EPHEMERAL,
                        .sequential = true,
                        .parents = true};
    return prepare_create(draft, &create, result);
}

enum status prepare_lock(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    if (require_session(request, "a lock") != STATUS_OK)
        return request->status;
    result->path = first_place(draft, op->path, request->session.id);
    if (!result->path && join_queue(draft, op, result) != STATUS_OK)
        return request->status;
    describe_place(draft, result);
    if (result->queued)
        lock_attempts_note(draft->ledger->lock_attempts, result->path, op->attempt);
    return STATUS_OK;
}

enum status prepare_unlock(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    if (require_session(request, "a lock") != STATUS_OK)
        return request->status;
    result->path = first_place(draft, op->path, request->session.id);
    if (!result->path)
        return request_fail(request, STATUS_NOT_OWNER, op->path,
                            "this session neither holds %s nor waits for it", op->path);
    /* No ACL is asked: ending the session would remove the place just the same. */
    return draft_delete(draft, result->path);
}

enum status prepare_lock_settle(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    if (!request->session.id || contender_sequence(op->path) < 0 ||
        !is_live(draft, op->path, request->session.id))
        return request_fail(request, STATUS_LOCK_BUSY, NULL,
                            "the session has left the lock's queue");
    result->path = g_strdup(op->path);
    describe_place(draft, result);
    if (result->queued && op->give_up &&
        !lock_attempts_superseded(draft->ledger->lock_attempts, op->path, op->attempt))
        return draft_delete(draft, op->path);
    return STATUS_OK;
}
