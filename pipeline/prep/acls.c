#include "pipeline/prep/acls.h"

#include "pipeline/prep/nodes.h"
#include "pipeline/prep/sessions.h"

static enum status replace_acl(struct draft *draft, const struct op *op, const char *path,
                               struct result *result)
{
    struct request *request = draft->request;
    const struct node_content *old = draft_require(draft, path, PERMISSION_ADMIN);
    if (!old || check_age(request, op, path, &old->stat) != STATUS_OK)
        return request->status;
    struct node_content node = {old->stat, old->value, result->acl};
    node.stat.aversion++;
    if (node.stat.kind == NODE_EPHEMERAL && node.acl->text_size > old->acl->text_size &&
        check_session_room(draft, path, &node, 0) != STATUS_OK)
        return request->status;
    if (draft_put(draft, CHANGE_SET_ACL, path, &node) != STATUS_OK || !op->recursive)
        return request->status;

    result->count++;
    if (node.stat.num_children == 0 ||
        draft_make_room(draft, (size_t)node.stat.num_children, 0) != STATUS_OK)
        return request->status;
    g_autoptr(GPtrArray) children = draft_children(draft, path, NULL, SIZE_MAX);
    for (size_t i = 0; i < children->len && request->status == STATUS_OK; i++)
        replace_acl(draft, op, children->pdata[i], result);
    return request->status;
}

enum status prepare_set_acl(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    if (check_path(request, op->path, false) != STATUS_OK ||
        !(result->acl = resolve_acl(request, op)))
        return request->status;
    const struct node_content *top = draft_require(draft, op->path, PERMISSION_ADMIN);
    if (!top || check_conditions(request, op, &top->stat, top->stat.aversion) != STATUS_OK ||
        replace_acl(draft, op, op->path, result) != STATUS_OK)
        return request->status;
    result->path = g_strdup(op->path);
    result->stat = draft_find(draft, op->path)->stat;
    return STATUS_OK;
}
