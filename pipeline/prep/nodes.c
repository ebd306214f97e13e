#include "pipeline/prep/nodes.h"
#include "pipeline/prep/unchanged.h"

#include "pipeline/model/access/permission.h"
#include "pipeline/prep/lock_parents.h"
#include "pipeline/prep/sessions.h"
#include "pipeline/state/listings.h"

enum status check_path(struct request *request, const char *path, bool sequential)
{
    size_t length = strlen(path) + (sequential ? PATH_SEQUENCE_DIGITS : 0);
    if (length > PATH_BYTES_MAX)
        return request_fail(request, STATUS_TOO_LARGE, NULL,
                            "the path has %zu bytes, and the limit is %d", length, PATH_BYTES_MAX);
    const char *problem = path_problem(path, sequential);
    return problem ? request_fail(request, STATUS_BAD_PATH, path, "the path %s", problem)
                   : STATUS_OK;
}

static enum status check_value(struct request *request, const struct op *op)
{
    if (value_size(op->value) <= VALUE_BYTES_MAX)
        return STATUS_OK;
    return request_fail(request, STATUS_TOO_LARGE, op->path,
                        "the value has %zu bytes, and the limit is %d", value_size(op->value),
                        VALUE_BYTES_MAX);
}

static bool is_among(const GArray *zxids, int64_t zxid)
{
    for (guint i = 0; i < zxids->len; i++) {
        if (g_array_index(zxids, int64_t, i) == zxid)
            return true;
    }
    return false;
}

enum status check_age(struct request *request, const struct op *op, const char *path,
                      const struct node_stat *stat)
{
    if (!op->write.if_created_before || stat->czxid < op->write.if_created_before)
        return STATUS_OK;
    return request_fail(request, STATUS_BAD_VERSION, path,
                        "%s was created at zxid %" G_GINT64_FORMAT ", after %" G_GINT64_FORMAT,
                        path, stat->czxid, op->write.if_created_before - 1);
}

enum status check_conditions(struct request *request, const struct op *op,
                             const struct node_stat *stat, int64_t version)
{
    if (request->int32_versions)
        version = (int32_t)version;
    if (op->write.if_version.given && op->write.if_version.number != version)
        return request_fail(request, STATUS_BAD_VERSION, op->path,
                            "%s is at %sversion %" G_GINT64_FORMAT ", not %" G_GINT64_FORMAT,
                            op->path, op->type == OP_SET_ACL ? "ACL " : "", version,
                            op->write.if_version.number);
    if (op->write.if_mzxid.given && op->write.if_mzxid.number != stat->mzxid)
        return request_fail(request, STATUS_BAD_VERSION, op->path,
                            "%s is at mzxid %" G_GINT64_FORMAT ", not %" G_GINT64_FORMAT, op->path,
                            stat->mzxid, op->write.if_mzxid.number);
    if (op->write.if_mzxid_among && !is_among(op->write.if_mzxid_among, stat->mzxid))
        return request_fail(request, STATUS_BAD_VERSION, op->path,
                            "%s is at mzxid %" G_GINT64_FORMAT ", which is none of those given",
                            op->path, stat->mzxid);
    return check_age(request, op, op->path, stat);
}

struct acl *resolve_acl(struct request *request, const struct op *op)
{
    struct acl *acl = op->write.acl ? acl_resolve(op->write.acl, request->identity) : NULL;
    if (!acl && op->write.acl && op->write.acl->count && !identity_author(request->identity))
        request_fail(request, STATUS_INVALID_ACL, op->path,
                     "the scheme auth stands for the caller, who gave no credentials");
    else if (!acl)
        request_fail(request, STATUS_INVALID_ACL, op->path,
                     "an ACL needs valid entries, and at most %d bytes of them", ACL_BYTES_MAX);
    return acl;
}

static struct node_stat new_stat(const struct draft *draft, const struct op *op)
{
    const struct txn *txn = draft->txn;
    int64_t lifetime = op->write.kind == NODE_TTL ? op->write.ttl_ms : 0;
    if (op->write.kind == NODE_PERSISTENT && request_is(draft->request, OP_LOCK))
        lifetime = LIFETIME_OF_LOCK;
    if (op->write.kind == NODE_CONTAINER)
        lifetime = op->write.child_creates;
    return (struct node_stat){
        .child_creates = op->write.child_creates,
        .czxid = txn->zxid,
        .mzxid = txn->zxid,
        .pzxid = txn->zxid,
        .ctime = txn->time_ms,
        .mtime = txn->time_ms,
        .lifetime = op->write.kind == NODE_EPHEMERAL ? draft->owner : lifetime,
        .data_length = (unsigned)value_size(op->value),
        .kind = op->write.kind,
    };
}

/* Creates one node below a parent that must exist. Without `acl` it takes the parent's. */
static enum status create_child(struct draft *draft, const struct op *op, struct acl *acl,
                                struct result *result)
{
    struct request *request = draft->request;
    g_autofree char *parent_path = path_parent(op->path);
    struct node_content parent;
    /* A sequential node's path is not the one that was asked for, so no grant may rest on that. */
    if (!(op->write.sequential
              ? draft_require(draft, parent_path, PERMISSION_CREATE, &parent)
              : draft_require_parent(draft, op->path, PERMISSION_CREATE, &parent)) ||
        check_path(request, op->path, op->write.sequential) != STATUS_OK)
        return request->status;

    result->path = op->write.sequential
                       ? g_strdup_printf("%s%0*" G_GINT64_FORMAT, op->path, PATH_SEQUENCE_DIGITS,
                                         parent.stat.child_creates)
                       : g_strdup(op->path);
    const char *path = result->path;
    if (draft_has(draft, path))
        return request_fail(request, STATUS_NODE_EXISTS, path, "%s exists already", path);
    if (parent.stat.kind == NODE_EPHEMERAL)
        return request_fail(request, STATUS_NO_CHILDREN_FOR_EPHEMERALS, parent_path,
                            "%s is ephemeral, and cannot have children", parent_path);

    if (op->write.kind == NODE_EPHEMERAL && !request_is(request, OP_LOCK) &&
        recovery_session(draft->ledger))
        return refuse_for_recovery(draft, STATUS_UNAVAILABLE, path);

    struct node_content node = {new_stat(draft, op), op->value, acl ? acl : parent.acl};
    if (op->write.kind == NODE_EPHEMERAL && check_session_room(draft, path, &node, 1) != STATUS_OK)
        return request->status;
    if (!request_is(request, OP_LOCK) && lock_parents_keep(draft, parent_path) != STATUS_OK)
        return request->status;
    result->stat = node.stat;
    result->write.created = true;
    return draft_put(draft, CHANGE_CREATE, path, &node);
}

static enum status create_missing_parent(struct draft *draft, const char *child)
{
    g_autofree char *path = path_parent(child);
    if (draft_has(draft, path))
        return STATUS_OK;
    struct op op = {.type = OP_CREATE, .path = path, .value = value_new("", 0)};
    struct result unused = {0};
    if (create_missing_parent(draft, path) == STATUS_OK)
        create_child(draft, &op, NULL, &unused);
    result_clear(&unused, OP_CREATE);
    value_unref(op.value);
    return draft->request->status;
}

static enum status check_create(struct request *request, const struct op *op)
{
    if (op->write.kind == NODE_TTL && (op->write.ttl_ms < 1 || op->write.ttl_ms > NODE_TTL_MS_MAX))
        return request_fail(request, STATUS_BAD_REQUEST, op->path,
                            "a node's lifetime is from 1 to %lld ms", NODE_TTL_MS_MAX);
    if (op->write.kind == NODE_EPHEMERAL &&
        require_session(request, "an ephemeral node") != STATUS_OK)
        return request->status;
    /* ZooKeeper looks for the parent before it judges the path, wherever it can name one. */
    if ((op->write.parents || !strchr(op->path, '/')) &&
        check_path(request, op->path, op->write.sequential) != STATUS_OK)
        return request->status;
    return check_value(request, op);
}

enum status prepare_create(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    struct acl *acl = NULL;
    if (check_create(request, op) != STATUS_OK ||
        (op->write.acl && !(acl = resolve_acl(request, op))))
        return request->status;
    if (!op->write.parents || create_missing_parent(draft, op->path) == STATUS_OK)
        create_child(draft, op, acl, result);
    acl_unref(acl);
    return request->status;
}

enum status replace_value(struct draft *draft, const char *path, struct value *value,
                          struct node_stat *stat)
{
    struct node_content old = draft_find(draft, path);
    *stat = old.stat;
    stat->mzxid = draft->txn->zxid;
    stat->mtime = draft->txn->time_ms;
    stat->version++;
    stat->data_length = (unsigned)value_size(value);
    return draft_put(draft, CHANGE_SET, path, &(struct node_content){*stat, value, old.acl});
}

/* The log lets no change alter a node's TTL, so one that gets another is made anew. */
static enum status make_anew(struct draft *draft, const struct op *op, struct result *result)
{
    struct node_content old = draft_find(draft, op->path);
    if (old.stat.num_children > 0)
        return request_fail(draft->request, STATUS_NOT_EMPTY, op->path,
                            "%s has children, so its TTL of %" G_GINT64_FORMAT " ms cannot change",
                            op->path, old.stat.lifetime);
    struct acl *acl = acl_ref(old.acl);
    struct node_content parent;
    if (draft_require_parent(draft, op->path, PERMISSION_DELETE, &parent) &&
        draft_delete(draft, op->path) == STATUS_OK)
        create_child(draft, op, acl, result);
    acl_unref(acl);
    return draft->request->status;
}

enum status prepare_set(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    if (check_path(request, op->path, false) != STATUS_OK || check_value(request, op) != STATUS_OK)
        return request->status;
    struct node_content old;
    if (!draft_require(draft, op->path, PERMISSION_WRITE, &old))
        return request->status;
    if (op->write.kind == NODE_EPHEMERAL && node_stat_owner(&old.stat) != request->session.id)
        return request_fail(request, STATUS_NOT_OWNER, op->path,
                            "%s is not an ephemeral node of this session", op->path);
    if (op->write.kind == NODE_TTL && old.stat.kind != NODE_TTL)
        return request_fail(request, STATUS_NODE_EXISTS, op->path,
                            "%s exists, and has no TTL: delete it first", op->path);
    if (check_conditions(request, op, &old.stat, old.stat.version) != STATUS_OK)
        return request->status;
    if (op->write.kind == NODE_TTL && old.stat.lifetime != op->write.ttl_ms)
        return make_anew(draft, op, result);
    result->path = g_strdup(op->path);
    return replace_value(draft, op->path, op->value, &result->stat);
}

enum status prepare_put(struct draft *draft, const struct op *op, struct result *result)
{
    if (op->write.kind == NODE_EPHEMERAL &&
        require_session(draft->request, "an ephemeral node") != STATUS_OK)
        return draft->request->status;
    return op_is_conditional(op) || draft_has(draft, op->path) ? prepare_set(draft, op, result)
                                                               : prepare_create(draft, op, result);
}

enum status prepare_check(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    if (check_path(request, op->path, false) != STATUS_OK)
        return request->status;
    result->path = g_strdup(op->path);
    if (op->write.absent && !draft_has(draft, op->path))
        return STATUS_OK;
    struct node_content node;
    if (!draft_require(draft, op->path, PERMISSION_READ, &node))
        return request->status;
    if (op->write.absent)
        return request_fail(request, STATUS_NODE_EXISTS, op->path, "%s exists", op->path);
    result->stat = node.stat;
    return check_conditions(request, op, &node.stat, node.stat.version);
}

/* Deleting nodes: on request, with all below them, and when they have run their course. */

static enum status check_node(struct draft *draft, const struct op *op, const char *path,
                              const struct node_content *node, struct result *result G_GNUC_UNUSED)
{
    if (check_age(draft->request, op, path, &node->stat) == STATUS_OK &&
        node->stat.num_children > 0)
        draft_permits(draft, path, PERMISSION_DELETE);
    return draft->request->status;
}

static enum status delete_node(struct draft *draft, const struct op *op G_GNUC_UNUSED,
                               const char *path, const struct node_content *node G_GNUC_UNUSED,
                               struct result *result)
{
    result->write.nodes++;
    return draft_delete(draft, path);
}

/* Whether the node exists, and may go without anything being lost or refused. */
static bool is_spare(const struct draft *draft, const char *path)
{
    g_autofree char *parent = path_parent(path);
    struct node_content node = draft_find(draft, path);
    return node_exists(&node) && node.stat.num_children == 0 && !tree_is_built_in(path) &&
           permission_given(draft->request->identity, path, draft_find(draft, parent).acl,
                            PERMISSION_DELETE);
}

/* Once a quota's limits are gone, deletes its usage and the empty nodes above, as zkCli does. */
static enum status tidy_after_quota(struct draft *draft, const char *subtree)
{
    g_autofree char *path = quota_node_path(subtree, QUOTA_USAGE_NAME);
    if (!draft_has(draft, path))
        path_climb(path);
    while (is_spare(draft, path) && draft_delete(draft, path) == STATUS_OK)
        path_climb(path);
    return draft->request->status;
}

enum status prepare_delete(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    const char *path = op->path;
    if (!strchr(path, '/'))
        return request_fail(request, STATUS_BAD_PATH, path, "the path must begin with a slash");
    if (tree_is_built_in(path))
        return request_fail(request, STATUS_BAD_PATH, path, "%s is built in, and cannot be deleted",
                            path);
    g_autofree char *parent = path_parent(path);
    struct node_content node;
    if (draft_has(draft, parent) && !draft_require_parent(draft, path, PERMISSION_DELETE, &node))
        return request->status;
    if (!draft_require(draft, path, 0, &node) ||
        check_conditions(request, op, &node.stat, node.stat.version) != STATUS_OK)
        return request->status;
    const struct condition *since = &op->write.if_unchanged_since;
    if (since->given && check_unchanged(draft, path, since->number, RENEWALS_COUNT) != STATUS_OK)
        return request->status;
    if (node.stat.num_children > 0 && !op->write.recursive)
        return request_fail(request, STATUS_NOT_EMPTY, path, "%s has children", path);
    result->path = g_strdup(path);
    if (node.stat.num_children > 0)
        return draft_change_subtree(draft, op, result, check_node, delete_node);
    g_autofree char *subtree = op->write.parents ? quota_subtree(path, QUOTA_LIMITS_NAME) : NULL;
    if (delete_node(draft, op, path, &node, result) == STATUS_OK && subtree)
        return tidy_after_quota(draft, subtree);
    return request->status;
}

enum status prepare_reap(struct draft *draft, const struct op *op,
                         struct result *result G_GNUC_UNUSED)
{
    struct node_content node = draft_find(draft, op->path);
    bool due = node_exists(&node) && node.stat.mzxid == op->write.if_mzxid.number &&
               node_stat_is_spent(&node.stat);
    return due ? draft_delete(draft, op->path) : STATUS_OK;
}

/* A multi's get, which reads and lists as the ops before it leave the tree. */

enum {
    /* What a listed item costs the reply beside its text. */
    NAME_OVERHEAD_BYTES = 32,
    NODE_OVERHEAD_BYTES = 256,
};

static void list(struct draft *draft, const struct op *op, struct result *result)
{
    struct listing listing = {
        .view = draft_view(draft), .request = draft->request, .op = op, .result = result};
    if (op->read.scope == SCOPE_SUBTREE) {
        listing.item_bytes = NODE_OVERHEAD_BYTES;
        list_descendants(&listing);
    } else {
        listing.item_bytes = NAME_OVERHEAD_BYTES;
        list_children(&listing);
        /* A write's result has no `more`. */
        if (result->more)
            result->next = g_strdup(result->names->pdata[result->names->len - 1]);
        result->more = false;
    }
    draft->reply_bytes += listing.page.bytes;
    draft_examine(draft, listing.examined);
}

enum status prepare_get(struct draft *draft, const struct op *op, struct result *result)
{
    struct node_content node;
    if (!draft_require(draft, op->path, PERMISSION_READ, &node))
        return draft->request->status;
    result->path = g_strdup(op->path);
    result->stat = node.stat;
    result->value = quotas_shown_value(&draft->ledger->state->tree, op->path, &node, &result->stat);
    draft->reply_bytes += value_size(result->value);
    if (op->read.scope != SCOPE_NODE)
        list(draft, op, result);
    struct request *request = draft->request;
    size_t most = multi_read_bytes_max();
    if (request->read_bytes_max)
        most = MIN(most, request->read_bytes_max);
    if (request->status != STATUS_OK || draft_make_room(draft, 0, 0) != STATUS_OK ||
        draft->reply_bytes <= most)
        return request->status;
    return request_fail(request, STATUS_TOO_LARGE, NULL,
                        "with this gateway's memory, one transaction may get %zu bytes", most);
}

static enum status replace_acl(struct draft *draft, const struct op *op, const char *path,
                               const struct node_content *old, struct result *result)
{
    struct request *request = draft->request;
    if (!draft_permits(draft, path, PERMISSION_ADMIN) ||
        check_age(request, op, path, &old->stat) != STATUS_OK)
        return request->status;
    struct node_content node = {old->stat, old->value, result->acl};
    node.stat.aversion++;
    if (node.stat.kind == NODE_EPHEMERAL && node.acl->text_size > old->acl->text_size &&
        check_session_room(draft, path, &node, 0) != STATUS_OK)
        return request->status;
    result->write.nodes += op->write.recursive;
    return draft_put(draft, CHANGE_SET_ACL, path, &node);
}

enum status prepare_set_acl(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    if (check_path(request, op->path, false) != STATUS_OK ||
        !(result->acl = resolve_acl(request, op)))
        return request->status;
    struct node_content top;
    if (!draft_require(draft, op->path, PERMISSION_ADMIN, &top) ||
        check_conditions(request, op, &top.stat, top.stat.aversion) != STATUS_OK)
        return request->status;
    enum status status = op->write.recursive
                             ? draft_change_subtree(draft, op, result, replace_acl, NULL)
                             : replace_acl(draft, op, op->path, &top, result);
    if (status != STATUS_OK)
        return status;
    result->path = g_strdup(op->path);
    result->stat = draft_find(draft, op->path).stat;
    return STATUS_OK;
}
