/* Deleting nodes: on request, with all below them, and when they have run their course. */
#include "pipeline/prep/nodes.h"

static enum status delete_subtree(struct draft *draft, const struct op *op, const char *path,
                                  int64_t *deleted)
{
    const struct node_content *node = draft_find(draft, path);
    if (check_age(draft->request, op, path, &node->stat) != STATUS_OK)
        return draft->request->status;
    if (node->stat.num_children > 0) {
        if (draft_make_room(draft, (size_t)node->stat.num_children, 0) != STATUS_OK ||
            !draft_require(draft, path, PERMISSION_DELETE))
            return draft->request->status;
        g_autoptr(GPtrArray) children = draft_children(draft, path, NULL, SIZE_MAX);
        for (size_t i = 0; i < children->len; i++) {
            if (delete_subtree(draft, op, children->pdata[i], deleted) != STATUS_OK)
                return draft->request->status;
        }
    }
    ++*deleted;
    return draft_delete(draft, path);
}

/* Refuses a subtree that is far too large before any of it is walked. */
static enum status check_subtree_size(struct draft *draft, const char *path)
{
    const struct node *node = tree_find(&draft->ledger->state->tree, path);
    int64_t at_least =
        node ? node_descendants(node) - draft->ledger->outstanding->entries.length : 0;
    return draft_make_room(draft, (size_t)MAX(at_least, 0), 0);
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
    if (draft_find(draft, parent) && !draft_require(draft, parent, PERMISSION_DELETE))
        return request->status;
    const struct node_content *node = draft_require(draft, path, 0);
    if (!node || check_conditions(request, op, &node->stat, node->stat.version) != STATUS_OK)
        return request->status;
    if (node->stat.num_children > 0 && !op->recursive)
        return request_fail(request, STATUS_NOT_EMPTY, path, "%s has children", path);
    if (node->stat.num_children > 0 && check_subtree_size(draft, path) != STATUS_OK)
        return request->status;
    result->path = g_strdup(path);
    return delete_subtree(draft, op, path, &result->count);
}

enum status prepare_reap(struct draft *draft, const struct op *op,
                         struct result *result G_GNUC_UNUSED)
{
    const struct node_content *node = draft_find(draft, op->path);
    bool due = node && node->stat.mzxid == op->if_mzxid && node_stat_is_spent(&node->stat);
    return due ? draft_delete(draft, op->path) : STATUS_OK;
}
