#include "pipeline/final/events.h"

#include "pipeline/state/access.h"

enum status events_check_access(struct request *request, const struct tree *tree)
{
    const char *path = request->ops[0].path;
    const struct node *node = tree_find(tree, path);
    return node ? access_check(request, path, &node->content, PERMISSION_READ) : STATUS_OK;
}

enum status events_begin(struct request *request, const struct tree *tree)
{
    request->results[0].events = events_new();
    return events_check_access(request, tree);
}

bool events_include(const struct request *request, const struct tree *tree,
                    const struct change *change)
{
    const struct op *op = &request->ops[0];
    if (!change_is_to_node(change) || !path_in_scope(change->node.path, op->path, op->scope) ||
        !acl_allows(change->node.acl, request->identity, PERMISSION_READ))
        return false;
    const struct node *now = tree_find(tree, change->node.path);
    return !now || acl_allows(now->content.acl, request->identity, PERMISSION_READ);
}

void events_collect(struct request *request, const struct tree *tree, struct txn *txn,
                    struct page *page)
{
    bool newest_first = request_is(request, OP_HISTORY);
    size_t items_before = page->items;
    for (size_t i = 0; i < txn->count; i++) {
        const struct change *change = &txn->changes[newest_first ? txn->count - 1 - i : i];
        if (events_include(request, tree, change)) {
            struct event event = {txn_ref(txn), change, false};
            g_array_append_val(request->results[0].events, event);
            page_count(page, 0);
        }
    }
    /* An event keeps its whole transaction in memory. */
    if (page->items > items_before)
        page->bytes += txn->bytes;
}
