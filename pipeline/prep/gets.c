/* A multi's get, which reads and lists as the ops before it leave the tree. */
#include "pipeline/model/page.h"
#include "pipeline/prep/nodes.h"

enum {
    /* What a listed item costs the reply beside its text. */
    NAME_OVERHEAD_BYTES = 32,
    NODE_OVERHEAD_BYTES = 256,
    /* A listing may look at many more children than it shows. */
    CHILDREN_EXAMINED_MAX = 10 * PAGE_ITEMS_MAX,
};

struct walk {
    struct draft *draft;
    struct result *result;
    struct page page;
    char *last; /* The `after` that would resume here. */
};

static bool goes_on(const struct walk *walk)
{
    return !walk->result->next && walk->draft->request->status == STATUS_OK;
}

/* Enough children to fill the page, and one to tell that more follow. */
static GPtrArray *next_children(struct walk *walk, const char *parent, const char *after)
{
    struct draft *draft = walk->draft;
    GPtrArray *paths =
        draft_children(draft, parent, after, (size_t)walk->page.limit - walk->page.items + 1);
    if (draft->children_examined > CHILDREN_EXAMINED_MAX)
        request_fail(draft->request, STATUS_TOO_LARGE, NULL,
                     "one transaction's listings are limited to %d children",
                     CHILDREN_EXAMINED_MAX);
    return paths;
}

/* Counts an item, or ends the page before it. */
static bool take_room(struct walk *walk, const char *item, size_t bytes)
{
    if (page_is_full(&walk->page)) {
        walk->result->next = g_steal_pointer(&walk->last);
        return false;
    }
    g_free(walk->last);
    walk->last = g_strdup(item);
    page_count(&walk->page, bytes);
    walk->draft->reply_bytes += bytes;
    return draft_make_room(walk->draft, 0, 0) == STATUS_OK;
}

static void list_names(struct walk *walk, const struct op *op)
{
    walk->result->names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) paths = next_children(walk, op->path, op->after);
    for (size_t i = 0; i < paths->len && goes_on(walk); i++) {
        const char *name = strrchr(paths->pdata[i], '/') + 1;
        if (take_room(walk, name, strlen(name) + NAME_OVERHEAD_BYTES))
            g_ptr_array_add(walk->result->names, g_strdup(name));
    }
}

static const struct node_content *find_readable(const struct draft *draft, const char *path)
{
    const struct node_content *node = draft_find(draft, path);
    return node && acl_allows(node->acl, draft->request->identity, PERMISSION_READ) ? node : NULL;
}

/* `after` is relative to the parent, and empty or begins with a slash. */
static void list_below(struct walk *walk, const char *parent, const char *after)
{
    g_autofree char *name = *after ? g_strndup(after + 1, strcspn(after + 1, "/")) : NULL;
    g_autofree char *on_the_way = name && *name ? path_join(parent, name) : NULL;
    if (on_the_way && find_readable(walk->draft, on_the_way))
        list_below(walk, on_the_way, after + 1 + strlen(name));

    g_autoptr(GPtrArray) paths = next_children(walk, parent, name);
    for (size_t i = 0; i < paths->len && goes_on(walk); i++) {
        const char *path = paths->pdata[i];
        const struct node_content *node = find_readable(walk->draft, path);
        size_t bytes = node ? strlen(path) + value_size(node->value) + NODE_OVERHEAD_BYTES : 0;
        if (!take_room(walk, path, bytes) || !node)
            continue;
        struct listed_node listed = {g_strdup(path), value_ref(node->value), .stat = node->stat};
        g_array_append_val(walk->result->nodes, listed);
        if (node->stat.num_children > 0)
            list_below(walk, path, "");
    }
}

static void list_subtree(struct walk *walk, const struct op *op)
{
    if (op->after && !path_in_scope(op->after, op->path, SCOPE_SUBTREE)) {
        request_fail(walk->draft->request, STATUS_BAD_REQUEST, op->path,
                     "after must be a path below %s", op->path);
        return;
    }
    size_t base_length = path_is_root(op->path) ? 0 : strlen(op->path);
    walk->result->nodes = listed_nodes_new();
    list_below(walk, op->path, op->after ? op->after + base_length : "");
}

enum status prepare_get(struct draft *draft, const struct op *op, struct result *result)
{
    const struct node_content *node = draft_require(draft, op->path, PERMISSION_READ);
    if (!node)
        return draft->request->status;
    result->path = g_strdup(op->path);
    result->stat = node->stat;
    result->value = value_ref(node->value);
    draft->reply_bytes += value_size(node->value);
    if (draft_make_room(draft, 0, 0) != STATUS_OK)
        return draft->request->status;

    struct walk walk = {draft, result, {.limit = op->limit}, NULL};
    if (op->scope == SCOPE_CHILDREN)
        list_names(&walk, op);
    else if (op->scope == SCOPE_SUBTREE)
        list_subtree(&walk, op);
    g_free(walk.last);
    return draft->request->status;
}
