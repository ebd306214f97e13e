#include "pipeline/state/walk.h"

struct walker {
    struct walk *walk;
    const struct view *view;
    GString *path;
};

/* A node as the view has it. */
struct seen {
    struct node_content content;
    const struct node *committed; /* NULL if the tree has no children of it. */
};

static struct seen see(const struct walker *walker, const struct node *committed)
{
    struct seen seen = {node_content(committed), committed};
    const struct outstanding *outstanding = walker->view->outstanding;
    /* One that was deleted and made again has lost the children that the tree shows. */
    if (outstanding && outstanding_changes(outstanding, walker->path->str, &seen.content) &&
        committed && seen.content.stat.czxid != committed->czxid)
        seen.committed = NULL;
    return seen;
}

/* Where the children's names begin in the path. */
static size_t open_level(GString *path)
{
    if (path->len > 1)
        g_string_append_c(path, '/');
    return path->len;
}

static void move_to(GString *path, size_t start, struct span name)
{
    path->len = start;
    wire_put_raw(path, name.data ? name.data : "", name.size);
}

/* The first outstanding child whose path follows this one. */
static const char *next_pending(GTree *sorted, const GString *path, size_t start)
{
    GTreeNode *at = sorted ? g_tree_upper_bound(sorted, path->str) : NULL;
    return at ? (const char *)g_tree_node_key(at) + start : NULL;
}

static bool walk_level(struct walker *walker, const struct seen *parent, struct span after,
                       const char *deeper);

/* Resumes behind `after`, which is relative to the node. */
static bool descend(struct walker *walker, struct seen node, const char *after)
{
    if (node.content.stat.num_children == 0)
        return true;
    if (!after || !*after)
        return walk_level(walker, &node, (struct span){0}, NULL);
    struct span name = {after + 1, strcspn(after + 1, "/")};
    return walk_level(walker, &node, name, name.size ? name.data + name.size : NULL);
}

static void tell_place(struct walker *walker, const char *name)
{
    walker->walk->path = walker->path->str;
    walker->walk->path_length = walker->path->len;
    walker->walk->name = name;
}

static bool visit(struct walker *walker, const char *name, struct seen node,
                  const struct seen *parent)
{
    struct walk *walk = walker->walk;
    walk->examined++;
    if (!node_exists(&node.content))
        return true;
    tell_place(walker, name);
    enum walk_step step = walk->enter(walk, &node.content, &parent->content);
    if (step != WALK_INTO)
        return step == WALK_OVER;
    if (!descend(walker, node, NULL))
        return false;
    tell_place(walker, name);
    return !walk->leave || walk->leave(walk);
}

/* Visits the children that follow `after`, merging the tree's with the outstanding ones. With
 * `deeper` it first resumes inside the child `after`. */
static bool walk_level(struct walker *walker, const struct seen *parent, struct span after,
                       const char *deeper)
{
    GString *path = walker->path;
    struct outstanding *outstanding = walker->view->outstanding;
    GTree *sorted = outstanding ? outstanding_sorted_children(outstanding, path->str) : NULL;
    const struct children *children = parent->committed ? node_children(parent->committed) : NULL;
    size_t parent_length = path->len;
    size_t start = open_level(path);
    move_to(path, start, after);
    bool going = !deeper || descend(walker, see(walker, children_find(children, after)), deeper);

    bool reverse = walker->walk->reverse;
    struct child_cursor cursor = (reverse ? children_before : children_after)(children, after);
    struct node *(*advance)(struct child_cursor *) =
        reverse ? child_cursor_previous : child_cursor_next;
    const struct node *child = advance(&cursor);
    for (const char *pending; going && ((pending = next_pending(sorted, path, start)) || child);) {
        bool from_tree = child && (!pending || strcmp(child->name, pending) <= 0);
        const char *name = from_tree ? child->name : pending;
        move_to(path, start, (struct span){name, strlen(name)});
        going = visit(walker, name, see(walker, from_tree ? child : NULL), parent);
        if (from_tree)
            child = advance(&cursor);
    }
    g_string_truncate(path, parent_length);
    return going;
}

bool walk_below(struct walk *walk, const struct view *view, const char *top, const char *after)
{
    g_autoptr(GString) path = g_string_new(top);
    struct walker walker = {walk, view, path};
    return descend(&walker, see(&walker, tree_find(view->tree, top)), after);
}

bool walk_children(struct walk *walk, const struct view *view, const char *top, const char *after)
{
    g_autoptr(GString) path = g_string_new(top);
    struct walker walker = {walk, view, path};
    struct seen parent = see(&walker, tree_find(view->tree, top));
    return walk_level(&walker, &parent, (struct span){after, after ? strlen(after) : 0}, NULL);
}
