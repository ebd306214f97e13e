#include "pipeline/prep/nodes.h"

#include "pipeline/prep/sessions.h"

static enum status check_path(struct request *request, const char *path, bool sequential)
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

enum status check_conditions(struct request *request, const struct op *op,
                             const struct node_stat *stat, int64_t version)
{
    if (request->int32_versions)
        version = (int32_t)version;
    if (op->if_version != CONDITION_NONE && op->if_version != version)
        return request_fail(request, STATUS_BAD_VERSION, op->path,
                            "%s is at %sversion %" G_GINT64_FORMAT ", not %" G_GINT64_FORMAT,
                            op->path, op->type == OP_SET_ACL ? "ACL " : "", version,
                            op->if_version);
    if (op->if_mzxid != CONDITION_NONE && op->if_mzxid != stat->mzxid)
        return request_fail(request, STATUS_BAD_VERSION, op->path,
                            "%s is at mzxid %" G_GINT64_FORMAT ", not %" G_GINT64_FORMAT, op->path,
                            stat->mzxid, op->if_mzxid);
    return STATUS_OK;
}

/* The caller owns the reference. NULL fails the request. */
static struct acl *resolve_acl(struct request *request, const struct op *op)
{
    struct acl *acl = op->acl ? acl_resolve(op->acl, request->identity) : NULL;
    if (!acl && op->acl && op->acl->count && !identity_author(request->identity))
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
    int64_t lifetime = op->kind == NODE_TTL ? op->ttl_ms : 0;
    return (struct node_stat){
        .czxid = txn->zxid,
        .mzxid = txn->zxid,
        .pzxid = txn->zxid,
        .ctime = txn->time_ms,
        .mtime = txn->time_ms,
        .lifetime = op->kind == NODE_EPHEMERAL ? draft->request->session.id : lifetime,
        .data_length = (unsigned)value_size(op->value),
        .kind = op->kind,
    };
}

/* Creates one node below a parent that must exist. Without `acl` it takes the parent's. */
static enum status create_child(struct draft *draft, const struct op *op, struct acl *acl,
                                struct result *result)
{
    struct request *request = draft->request;
    g_autofree char *parent_path = path_parent(op->path);
    const struct node_content *parent = draft_require(draft, parent_path, PERMISSION_CREATE);
    if (!parent || check_path(request, op->path, op->sequential) != STATUS_OK)
        return request->status;

    result->path = op->sequential
                       ? g_strdup_printf("%s%0*" G_GINT64_FORMAT, op->path, PATH_SEQUENCE_DIGITS,
                                         parent->stat.child_creates)
                       : g_strdup(op->path);
    const char *path = result->path;
    if (draft_find(draft, path))
        return request_fail(request, STATUS_NODE_EXISTS, path, "%s exists already", path);
    if (parent->stat.kind == NODE_EPHEMERAL)
        return request_fail(request, STATUS_NO_CHILDREN_FOR_EPHEMERALS, parent_path,
                            "%s is ephemeral, and cannot have children", parent_path);

    struct node_content node = {new_stat(draft, op), op->value, acl ? acl : parent->acl};
    if (op->kind == NODE_EPHEMERAL && check_session_room(draft, path, &node, 1) != STATUS_OK)
        return request->status;
    result->stat = node.stat;
    result->created = true;
    return draft_put(draft, CHANGE_CREATE, path, &node);
}

static enum status create_missing_parent(struct draft *draft, const char *child)
{
    g_autofree char *path = path_parent(child);
    if (draft_find(draft, path))
        return STATUS_OK;
    struct op op = {.path = path, .value = value_new("", 0)};
    struct result unused = {0};
    if (create_missing_parent(draft, path) == STATUS_OK)
        create_child(draft, &op, NULL, &unused);
    result_clear(&unused);
    value_unref(op.value);
    return draft->request->status;
}

static enum status check_create(struct request *request, const struct op *op)
{
    if (op->kind == NODE_TTL && (op->ttl_ms < 1 || op->ttl_ms > NODE_TTL_MS_MAX))
        return request_fail(request, STATUS_BAD_REQUEST, op->path,
                            "a node's lifetime is from 1 to %lld ms", NODE_TTL_MS_MAX);
    if (op->kind == NODE_EPHEMERAL && require_session(request, "an ephemeral node") != STATUS_OK)
        return request->status;
    /* ZooKeeper looks for the parent before it judges the path, wherever it can name one. */
    if ((op->parents || !strchr(op->path, '/')) &&
        check_path(request, op->path, op->sequential) != STATUS_OK)
        return request->status;
    return check_value(request, op);
}

enum status prepare_create(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    struct acl *acl = NULL;
    if (check_create(request, op) != STATUS_OK || (op->acl && !(acl = resolve_acl(request, op))))
        return request->status;
    if (!op->parents || create_missing_parent(draft, op->path) == STATUS_OK)
        create_child(draft, op, acl, result);
    acl_unref(acl);
    return request->status;
}

static enum status replace(struct draft *draft, enum change_type type, const struct op *op,
                           const struct node_content *node, struct result *result)
{
    result->path = g_strdup(op->path);
    result->stat = node->stat;
    return draft_put(draft, type, op->path, node);
}

enum status prepare_set(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    if (check_path(request, op->path, false) != STATUS_OK || check_value(request, op) != STATUS_OK)
        return request->status;
    const struct node_content *old = draft_require(draft, op->path, PERMISSION_WRITE);
    if (!old)
        return request->status;
    if (op->kind == NODE_EPHEMERAL && node_stat_owner(&old->stat) != request->session.id)
        return request_fail(request, STATUS_NOT_OWNER, op->path,
                            "%s is not an ephemeral node of this session", op->path);
    if (check_conditions(request, op, &old->stat, old->stat.version) != STATUS_OK)
        return request->status;

    struct node_content node = {old->stat, op->value, old->acl};
    node.stat.mzxid = draft->txn->zxid;
    node.stat.mtime = draft->txn->time_ms;
    node.stat.version++;
    node.stat.data_length = (unsigned)value_size(op->value);
    return replace(draft, CHANGE_SET, op, &node, result);
}

enum status prepare_put(struct draft *draft, const struct op *op, struct result *result)
{
    if (op->kind == NODE_EPHEMERAL &&
        require_session(draft->request, "an ephemeral node") != STATUS_OK)
        return draft->request->status;
    bool conditional = op->if_version != CONDITION_NONE || op->if_mzxid != CONDITION_NONE;
    return conditional || draft_find(draft, op->path) ? prepare_set(draft, op, result)
                                                      : prepare_create(draft, op, result);
}

static enum status replace_acl(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    const struct node_content *old = draft_require(draft, op->path, PERMISSION_ADMIN);
    if (!old || check_conditions(request, op, &old->stat, old->stat.aversion) != STATUS_OK)
        return request->status;
    struct node_content node = {old->stat, old->value, result->acl};
    node.stat.aversion++;
    if (node.stat.kind == NODE_EPHEMERAL && node.acl->text_size > old->acl->text_size &&
        check_session_room(draft, op->path, &node, 0) != STATUS_OK)
        return request->status;
    return replace(draft, CHANGE_SET_ACL, op, &node, result);
}

enum status prepare_set_acl(struct draft *draft, const struct op *op, struct result *result)
{
    if (check_path(draft->request, op->path, false) != STATUS_OK)
        return draft->request->status;
    result->acl = resolve_acl(draft->request, op);
    return result->acl ? replace_acl(draft, op, result) : draft->request->status;
}

enum status prepare_check(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    if (check_path(request, op->path, false) != STATUS_OK)
        return request->status;
    result->path = g_strdup(op->path);
    if (op->absent && !draft_find(draft, op->path))
        return STATUS_OK;
    const struct node_content *node = draft_require(draft, op->path, PERMISSION_READ);
    if (!node)
        return request->status;
    if (op->absent)
        return request_fail(request, STATUS_NODE_EXISTS, op->path, "%s exists", op->path);
    result->stat = node->stat;
    return check_conditions(request, op, &node->stat, node->stat.version);
}
