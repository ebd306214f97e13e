#include "pipeline/prep/draft.h"

#include "pipeline/model/grants.h"
#include "pipeline/state/access.h"

void draft_begin(struct draft *draft, struct ledger *ledger, struct request *request)
{
    *draft = (struct draft){
        .ledger = ledger,
        .request = request,
        .txn = txn_new(ledger->numbered_zxid + 1, request->arrived.wall_ms, request->session.id,
                       identity_author(request->identity)),
    };
}

void draft_end(struct draft *draft)
{
    struct ledger *ledger = draft->ledger;
    struct request *request = draft->request;
    g_clear_pointer(&draft->grants, g_tree_unref);
    if (request->status == STATUS_OK)
        backlog_charge(ledger->backlog, request, draft->txn->bytes + draft->reply_bytes);
    if (request->status == STATUS_OK && draft->txn->count > 0) {
        request->txn = draft->txn;
        ledger->numbered_zxid = draft->txn->zxid;
    } else {
        outstanding_undo(ledger->outstanding, draft->txn->zxid);
        txn_unref(draft->txn);
    }
}

const struct node_content *draft_find(const struct draft *draft, const char *path)
{
    return outstanding_find(draft->ledger->outstanding, &draft->ledger->state->tree, path);
}

const struct node_content *draft_require(struct draft *draft, const char *path,
                                         unsigned permissions)
{
    const struct node_content *node = draft_find(draft, path);
    if (access_check(draft->request, path, node, permissions) != STATUS_OK)
        return NULL;
    if (draft->request->idempotency)
        grants_note(&draft->grants, node->acl, permissions);
    return node;
}

static void add_if_live(struct draft *draft, GPtrArray *paths, char *path)
{
    draft->children_examined++;
    if (draft_find(draft, path))
        g_ptr_array_add(paths, path);
    else
        g_free(path);
}

GPtrArray *draft_children(struct draft *draft, const char *parent, const char *after, size_t most)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    const struct node *node = tree_find(&draft->ledger->state->tree, parent);
    struct child_cursor cursor = children_after(node ? node->children : NULL,
                                                (struct span){after, after ? strlen(after) : 0});
    for (const struct node *child; found->len < most && (child = child_cursor_next(&cursor));)
        add_if_live(draft, found, path_join(parent, child->name));
    struct pending_cursor pending = outstanding_children(draft->ledger->outstanding, parent);
    for (const char *path; (path = pending_cursor_next(&pending));)
        add_if_live(draft, found, g_strdup(path));
    g_ptr_array_sort(found, path_compare_indirect);

    /* One that was deleted and made again has been found twice. */
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    const char *last = after ? after : "";
    for (size_t i = 0; i < found->len && paths->len < most; i++) {
        const char *name = strrchr(found->pdata[i], '/') + 1;
        if (strcmp(name, last) > 0) {
            last = name;
            g_ptr_array_add(paths, g_steal_pointer(&found->pdata[i]));
        }
    }
    return paths;
}

enum status draft_make_room(struct draft *draft, size_t changes, size_t bytes)
{
    if (draft->unlimited || (draft->txn->count + changes <= TXN_CHANGES_MAX &&
                             draft->txn->bytes + draft->reply_bytes + bytes <= TXN_BYTES_MAX))
        return STATUS_OK;
    return request_fail(draft->request, STATUS_TOO_LARGE, NULL,
                        "one transaction with its reply is limited to %d changes and %d bytes",
                        TXN_CHANGES_MAX, TXN_BYTES_MAX);
}

enum status draft_add(struct draft *draft, struct change *change)
{
    enum status status = draft_make_room(draft, change_is_to_node(change), change_bytes(change));
    if (status != STATUS_OK) {
        change_clear(change);
        return status;
    }
    outstanding_add(draft->ledger->outstanding, &draft->ledger->state->tree, draft->txn, change);
    txn_add(draft->txn, change);
    return STATUS_OK;
}

static int64_t parent_child_creates(const struct draft *draft, const char *path)
{
    g_autofree char *parent = path_parent(path);
    return draft_find(draft, parent)->stat.child_creates;
}

enum status draft_put(struct draft *draft, enum change_type type, const char *path,
                      const struct node_content *content)
{
    struct change change = {.type = type};
    change.node = (struct node_change){
        .path = g_strdup(path),
        .value = value_ref(content->value),
        .acl = acl_ref(content->acl),
        .stat = content->stat,
        .parent_child_creates = type == CHANGE_CREATE ? parent_child_creates(draft, path) + 1 : 0,
    };
    return draft_add(draft, &change);
}

enum status draft_delete(struct draft *draft, const char *path)
{
    struct change change = {.type = CHANGE_DELETE};
    change.node = (struct node_change){
        .path = g_strdup(path),
        .acl = acl_ref(draft_find(draft, path)->acl),
        .parent_child_creates = parent_child_creates(draft, path),
    };
    return draft_add(draft, &change);
}
