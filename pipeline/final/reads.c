#include "pipeline/final/reads.h"

#include "pipeline/state/access.h"
#include "pipeline/state/listings.h"

struct read {
    const struct state *state;
    struct notices *notices;
    struct request *request;
    const struct op *op;
    struct result *result;
    const struct node *node; /* At the op's path, or NULL. */
};

static enum status require(const struct read *read, unsigned permissions)
{
    return access_check(read->request, read->op->path, read->node ? read->node->acl : NULL,
                        permissions);
}

static enum status watch_if_asked(const struct read *read, enum watch_kind kind)
{
    if (!read->op->read.watch)
        return STATUS_OK;
    return notices_watch(read->notices, read->request, read->op->path, kind);
}

static enum status read_node(const struct read *read, enum watch_kind kind)
{
    if (require(read, PERMISSION_READ) != STATUS_OK)
        return read->request->status;
    struct node_content node = node_content(read->node);
    read->result->stat = node.stat;
    read->result->value =
        quotas_shown_value(&read->state->tree, read->op->path, &node, &read->result->stat);
    read->result->acl = read->op->read.with_acl ? acl_ref(node.acl) : NULL;
    return watch_if_asked(read, kind);
}

static void read_ping(const struct read *read G_GNUC_UNUSED)
{
}

static void read_get(const struct read *read)
{
    read_node(read, WATCH_DATA);
}

static void read_exists(const struct read *read)
{
    /* Clients make sure of every ancestor of their own node, so a confined one may ask. It learns
     * only that the ancestor is there. */
    const struct identity *identity = read->request->identity;
    if (!permissions_in_reach(identity, read->op->path, PERMISSION_READ) &&
        path_leads_to_grant(identity, read->op->path))
        require(read, 0);
    else if (read->node || watch_if_asked(read, WATCH_DATA) == STATUS_OK)
        read_node(read, WATCH_DATA);
}

static struct listing listing_for(const struct read *read)
{
    return (struct listing){.view.tree = &read->state->tree,
                            .request = read->request,
                            .op = read->op,
                            .result = read->result};
}

static void read_children(const struct read *read)
{
    struct listing listing = listing_for(read);
    if (read_node(read, WATCH_CHILDREN) == STATUS_OK)
        list_children(&listing);
}

static void read_descendants(const struct read *read)
{
    struct listing listing = listing_for(read);
    if (read_node(read, WATCH_DATA) == STATUS_OK)
        list_descendants(&listing);
}

static void read_count(const struct read *read)
{
    if (require(read, PERMISSION_READ) == STATUS_OK)
        read->result->read.descendants = tree_usage(&read->state->tree, read->op->path).nodes - 1;
}

static void read_acl(const struct read *read)
{
    if (require(read, PERMISSION_READ | PERMISSION_ADMIN) != STATUS_OK)
        return;
    struct acl *acl = read->node->acl;
    bool admin = permission_given(read->request->identity, read->op->path, acl, PERMISSION_ADMIN);
    read->result->stat = node_content(read->node).stat;
    read->result->acl = admin ? acl_ref(acl) : acl_mask_digests(acl);
}

static void read_ephemerals(const struct read *read)
{
    struct request *request = read->request;
    const struct session *session =
        sessions_prove(&read->state->sessions, request->session.id, &request->session.secret);
    if (session)
        list_ephemerals(session, read->op, read->result);
    else if (request->session.id)
        request_fail_expired(request);
    else
        request_fail(request, STATUS_SESSION_REQUIRED, NULL, "this request needs a session");
}

static void read_lock_queue(const struct read *read)
{
    if (!read->node || require(read, PERMISSION_READ) == STATUS_OK)
        locks_list_queue(read->state, read->request, read->op, read->result);
}

static void read_locks(const struct read *read)
{
    locks_list(read->state, read->request->identity, read->op, read->result);
}

static void read_quotas(const struct read *read)
{
    quotas_list(&read->state->tree, read->request, read->op, read->result);
}

static void add_watch(const struct read *read)
{
    watch_if_asked(read, read->op->read.watch);
}

static void find_watch(const struct read *read)
{
    const struct op *op = read->op;
    if (!notices_find(read->notices, read->request->client, op->path, op->read.watch,
                      op->type == OP_REMOVE_WATCH))
        request_fail(read->request, STATUS_NO_WATCHER, op->path, "%s has no such watch", op->path);
}

static void restore_watch(const struct read *read)
{
    notices_restore(read->notices, read->request, read->op, read->node);
}

static void (*const readers[OP_TYPE_COUNT])(const struct read *read) = {
    [OP_PING] = read_ping,
    [OP_GET] = read_get,
    [OP_EXISTS] = read_exists,
    [OP_CHILDREN] = read_children,
    [OP_DESCENDANTS] = read_descendants,
    [OP_COUNT_DESCENDANTS] = read_count,
    [OP_GET_ACL] = read_acl,
    [OP_EPHEMERALS] = read_ephemerals,
    [OP_LOCK_QUEUE] = read_lock_queue,
    [OP_LOCKS] = read_locks,
    [OP_QUOTAS] = read_quotas,
    [OP_ADD_WATCH] = add_watch,
    [OP_CHECK_WATCH] = find_watch,
    [OP_REMOVE_WATCH] = find_watch,
    [OP_RESTORE_WATCH] = restore_watch,
};

static size_t result_bytes(const struct result *result)
{
    size_t bytes = value_size(result->value);
    for (size_t i = 0; result->names && i < result->names->len; i++)
        bytes += sizeof(int32_t) + strlen(result->names->pdata[i]);
    return bytes;
}

void reads_answer(const struct state *state, struct notices *notices, struct request *request)
{
    size_t bytes = 0;
    for (size_t i = 0; i < request->op_count && request->status == STATUS_OK; i++) {
        const struct op *op = &request->ops[i];
        struct result *result = &request->results[i];
        const struct node *node = op->path ? tree_find(&state->tree, op->path) : NULL;
        readers[op->type](&(struct read){state, notices, request, op, result, node});
        if (request->shape != SHAPE_READS || request->status == STATUS_TOO_LARGE)
            continue;
        result->status = request->status;
        request->status = STATUS_OK;
        bytes += result_bytes(result);
        if (bytes > multi_read_bytes_max())
            request_fail(request, STATUS_TOO_LARGE, NULL, "one reply is limited to %zu bytes",
                         multi_read_bytes_max());
    }
}
