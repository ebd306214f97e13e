#include "pipeline/final/listings.h"

#include "pipeline/model/page.h"

static bool may_read(const struct node *node, const struct identity *identity)
{
    return acl_allows(node->content.acl, identity, PERMISSION_READ);
}

static struct span span_of(const char *text)
{
    return (struct span){text, text ? strlen(text) : 0};
}

void list_children(const struct node *node, const struct identity *identity, const struct op *op,
                   struct result *result)
{
    struct page page = {.limit = op->limit};
    result->names = g_ptr_array_new();
    result->nodes = op->with_stats ? listed_nodes_new() : NULL;
    struct child_cursor cursor = children_after(node->children, span_of(op->after));
    const struct node *child;
    while ((child = child_cursor_next(&cursor)) && !page_is_full(&page)) {
        g_ptr_array_add(result->names, (char *)child->name);
        page_count(&page, strlen(child->name));
        if (op->with_stats) {
            struct listed_node listed = {.withheld = !may_read(child, identity)};
            if (!listed.withheld)
                listed.stat = child->content.stat;
            g_array_append_val(result->nodes, listed);
        }
    }
    result->more = child != NULL;
}

struct walk {
    const struct identity *identity;
    struct result *result;
    struct page page;
    GString *path; /* Of the node whose children are being walked; empty for the root. */
    GString *last; /* The last one examined. */
};

static void add_node(struct result *result, struct page *page, const char *path,
                     const struct node *node, bool withheld)
{
    struct listed_node listed = {g_strdup(path), withheld ? NULL : value_ref(node->content.value),
                                 node->content.stat, .withheld = withheld};
    g_array_append_val(result->nodes, listed);
    page_count(page, strlen(path) + value_size(listed.value));
}

static void walk_below(struct walk *walk, const struct node *node, const char *after);

/* `after` is null for a child that is to be listed, and else the rest of the path to resume at. */
static void visit(struct walk *walk, const struct node *child, const char *after)
{
    size_t parent_length = walk->path->len;
    g_string_append(g_string_append_c(walk->path, '/'), child->name);
    bool readable = may_read(child, walk->identity);
    if (!after) {
        g_string_assign(walk->last, walk->path->str);
        if (readable)
            add_node(walk->result, &walk->page, walk->path->str, child, false);
        else
            walk->page.passed_over++;
    }
    if (readable)
        walk_below(walk, child, after ? after : "");
    g_string_truncate(walk->path, parent_length);
}

/* `after` is relative to the node, and empty or begins with a slash. */
static void walk_below(struct walk *walk, const struct node *node, const char *after)
{
    struct span name = {0};
    if (*after) {
        name = (struct span){after + 1, strcspn(after + 1, "/")};
        const struct node *on_the_way = children_find(node->children, name);
        if (on_the_way)
            visit(walk, on_the_way, name.data + name.size);
    }
    struct child_cursor cursor = children_after(node->children, name);
    for (const struct node *child; !walk->result->next && (child = child_cursor_next(&cursor));) {
        if (page_is_full(&walk->page))
            walk->result->next = g_strdup(walk->last->str);
        else
            visit(walk, child, NULL);
    }
}

void list_descendants(const struct node *node, const struct identity *identity, const struct op *op,
                      struct result *result)
{
    g_autoptr(GString) path = g_string_new(path_is_root(op->path) ? "" : op->path);
    g_autoptr(GString) last = g_string_new(NULL);
    result->nodes = listed_nodes_new();
    struct walk walk = {identity, result, {.limit = op->limit}, path, last};
    walk_below(&walk, node, op->after ? op->after + path->len : "");
}

void list_ephemerals(const struct session *session, const struct op *op, struct result *result)
{
    result->names = g_ptr_array_new();
    result->count = session->timeout_ms;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, session->ephemerals);
    for (void *path; g_hash_table_iter_next(&iterator, &path, NULL);) {
        if (!op->path || g_str_has_prefix(path, op->path))
            g_ptr_array_add(result->names, path);
    }
    g_ptr_array_sort(result->names, path_compare_indirect);
}
