#include "pipeline/state/tree.h"

#include "pipeline/base/hash.h"
#include "pipeline/model/data/path.h"
#include "pipeline/model/limits.h"

enum {
    /* The node, its value's head, its place among its siblings, and the allocations' own bytes. */
    NODE_BYTES = 128,
    /* A node that can end by itself is also listed, by its path, with its session, lock or timer.
     */
    INDEX_BYTES = 900,
    INDEX_PATHS = 3,
    ACL_ENTRY_IN_TABLE_BYTES = 64,
};

struct trail {
    char path[PATH_BYTES_MAX];
    size_t depth;
    struct step {
        struct node *node;
        size_t end; /* Of its name in `path`. */
    } steps[1 + PATH_BYTES_MAX / 2];
};

static const struct {
    const char *path, *acl;
    int64_t aversion;
} built_in[] = {
    {"/", "world:anyone:crwda", 0},
    {"/zookeeper", "world:anyone:crwda", 0},
    {"/zookeeper/config", "world:anyone:r", -1},
    {QUOTA_ROOT, "world:anyone:crwda", 0},
};

struct usage node_content_usage(const struct node_content *content)
{
    return (struct usage){node_exists(content), (int64_t)value_size(content->value)};
}

void node_stat_count_child(struct node_stat *parent, int64_t zxid, const struct change *change)
{
    parent->num_children += change->type == CHANGE_CREATE ? 1 : -1;
    parent->child_creates = change->node.parent_child_creates;
    parent->pzxid = zxid;
}

static void free_subtree(struct node *node)
{
    struct child_cursor cursor = children_after(node_children(node), (struct span){0});
    for (struct node *child; (child = child_cursor_next(&cursor));)
        free_subtree(child);
    children_free(node_children(node));
    node_free(node);
}

/* Takes the next name off `rest`, which begins with a slash. */
static struct span take_name(struct span *rest)
{
    const char *start = rest->data + 1;
    const char *slash = memchr(start, '/', rest->size - 1);
    struct span name = {start, slash ? (size_t)(slash - start) : rest->size - 1};
    *rest = (struct span){start + name.size, rest->size - 1 - name.size};
    return name;
}

/* What take_name() walks through: nothing for the root. */
static struct span names_of(const char *path, size_t length)
{
    return (struct span){path, length == 1 ? 0 : length};
}

static size_t common_length(const char *a, const char *b, size_t length)
{
    size_t same = 0;
    while (same + sizeof(int64_t) <= length && memcmp(a + same, b + same, sizeof(int64_t)) == 0)
        same += sizeof(int64_t);
    while (same < length && a[same] == b[same])
        same++;
    return same;
}

/* Cuts the trail back to the deepest node that is also on the way of `names`. */
static void retrace(struct trail *trail, struct span names)
{
    size_t same =
        common_length(trail->path, names.data, MIN(trail->steps[trail->depth].end, names.size));
    for (size_t end; (end = trail->steps[trail->depth].end) > same ||
                     (end < names.size && names.data[end] != '/');)
        trail->depth--;
}

/* If it finds the node, the trail ends there. */
static struct node *find(const struct tree *tree, const char *path, size_t length)
{
    if (path[0] != '/' || length > PATH_BYTES_MAX)
        return NULL;
    struct trail *trail = tree->trail;
    struct span names = names_of(path, length);
    retrace(trail, names);
    struct step step = trail->steps[trail->depth];
    struct span rest = {path + step.end, names.size - step.end};
    memcpy(trail->path + step.end, rest.data, rest.size);
    while (rest.size && (step.node = children_find(node_children(step.node), take_name(&rest))))
        trail->steps[++trail->depth] = (struct step){step.node, names.size - rest.size};
    return step.node;
}

const struct node *tree_find(const struct tree *tree, const char *path)
{
    return find(tree, path, strlen(path));
}

const struct node *tree_find_nearest(const struct tree *tree, const char *path)
{
    if (path[0] != '/')
        return tree->root;
    size_t length = strnlen(path, PATH_BYTES_MAX);
    if (path[length])
        length = (size_t)((const char *)memrchr(path, '/', length + 1) - path);
    find(tree, path, length);
    return tree->trail->steps[tree->trail->depth].node;
}

int64_t node_descendants(const struct node *node)
{
    return node_usage(node).nodes - 1;
}

struct usage node_usage(const struct node *node)
{
    if (!node)
        return (struct usage){0};
    const struct children *children = node_children(node);
    struct usage own = {1, (int64_t)value_size(node->value)};
    return children ? usage_plus(own, children->below, 1) : own;
}

struct usage tree_usage(const struct tree *tree, const char *path)
{
    const struct usage *told = tree->usages ? g_hash_table_lookup(tree->usages, path) : NULL;
    return told ? *told : node_usage(tree_find(tree, path));
}

void tree_set_usage(struct tree *tree, const char *path, struct usage usage)
{
    if (!tree->usages)
        tree->usages = g_hash_table_new_full(hash_text, g_str_equal, g_free, g_free);
    g_hash_table_insert(tree->usages, g_strdup(path), g_memdup2(&usage, sizeof usage));
}

/* Adds to the counts of the first `levels` nodes of the trail. */
static void count_below(struct trail *trail, size_t levels, struct usage usage, int sign)
{
    for (size_t i = 0; i < levels; i++) {
        struct children *children = node_children(trail->steps[i].node);
        children->below = usage_plus(children->below, usage, sign);
    }
}

size_t tree_node_bytes(const char *path, const struct node_stat *stat, const struct value *value)
{
    bool indexed = stat->kind != NODE_PERSISTENT || stat->lifetime;
    return NODE_BYTES + strlen(strrchr(path, '/')) + value_size(value) +
           (indexed ? INDEX_BYTES + INDEX_PATHS * strlen(path) : 0);
}

/* It holds its text twice, once cut into entries. */
static size_t acl_bytes(const struct acl *acl)
{
    return ACL_ENTRY_IN_TABLE_BYTES + sizeof *acl + acl->count * sizeof *acl->entries +
           2 * acl->text_size;
}

size_t tree_acl_bytes(const struct tree *tree, const struct acl *acl)
{
    return acl == acl_open() || g_hash_table_contains(tree->acls, acl) ? 0 : acl_bytes(acl);
}

static unsigned hash_acl(const void *acl)
{
    return hash_bytes(((const struct acl *)acl)->text, ((const struct acl *)acl)->text_size);
}

static int acls_equal(const void *a, const void *b)
{
    return acl_equal(a, b);
}

/* Counts one node more or less as having the ACL. Returns the copy that all such nodes share. */
static struct acl *count_acl(struct tree *tree, struct acl *acl, int change)
{
    if (!acl || acl == acl_open())
        return acl;
    void *shared, *uses;
    if (!g_hash_table_lookup_extended(tree->acls, acl, &shared, &uses)) {
        shared = acl;
        tree->bytes += acl_bytes(acl);
    }
    if (GPOINTER_TO_INT(uses) + change > 0) {
        g_hash_table_insert(tree->acls, shared, GINT_TO_POINTER(GPOINTER_TO_INT(uses) + change));
    } else {
        g_hash_table_remove(tree->acls, shared);
        tree->bytes -= acl_bytes(acl);
    }
    return shared;
}

/* Takes the node's present content out of the tree's counts. */
static void uncount(struct tree *tree, const struct node *node, const char *path)
{
    struct node_stat stat = node_content(node).stat;
    tree->data_bytes -= (int64_t)(strlen(path) + value_size(node->value));
    tree->bytes -= tree_node_bytes(path, &stat, node->value);
}

static void set_content(struct tree *tree, struct node *node, const struct node_change *change)
{
    struct acl *acl = node->acl;
    if (acl)
        uncount(tree, node, change->path);
    if (!acl || !acl_equal(acl, change->acl)) {
        count_acl(tree, acl, -1);
        acl = count_acl(tree, change->acl, 1);
    }
    tree->data_bytes += (int64_t)(strlen(change->path) + value_size(change->value));
    tree->bytes += tree_node_bytes(change->path, &change->stat, change->value);
    node_set_content(node, &(struct node_content){change->stat, change->value, acl});
}

static struct node *add_child(struct tree *tree, struct node *parent, struct span name)
{
    tree->bytes += node_children(parent) ? 0 : TREE_PARENT_BYTES;
    struct node *node = node_new(name);
    children_insert(&node_extras(parent)->children, node);
    return node;
}

static const struct node *change_children(struct tree *tree, int64_t zxid,
                                          const struct change *change)
{
    const char *path = change->node.path;
    const char *last = strrchr(path, '/') + 1;
    struct span name = {last, strlen(last)};
    struct node *parent = find(tree, path, path_parent_length(path));
    if (!parent || name.size == 0)
        return NULL;
    struct node *node = children_find(node_children(parent), name);
    if (change->type == CHANGE_CREATE && !node) {
        node = add_child(tree, parent, name);
        set_content(tree, node, &change->node);
        count_below(tree->trail, tree->trail->depth + 1, node_usage(node), 1);
    } else if (change->type == CHANGE_DELETE && node && !node_children(node)) {
        uncount(tree, node, path);
        count_acl(tree, node->acl, -1);
        count_below(tree->trail, tree->trail->depth + 1, node_usage(node), -1);
        children_remove(&parent->extras->children, node);
        tree->bytes -= node_children(parent) ? 0 : TREE_PARENT_BYTES;
        node_free(node);
    } else {
        return NULL;
    }
    struct node_stat stat = node_content(parent).stat;
    node_stat_count_child(&stat, zxid, change);
    node_set_stat(parent, &stat);
    return parent;
}

const struct node *tree_apply(struct tree *tree, int64_t zxid, const struct change *change)
{
    if (change_alters_parent(change))
        return change_children(tree, zxid, change);
    struct node *node = find(tree, change->node.path, strlen(change->node.path));
    struct node_stat old = node_content(node).stat;
    /* The indexes of sessions and lifetimes rely on these never changing. */
    if (!node || old.kind != change->node.stat.kind ||
        (old.lifetime != change->node.stat.lifetime && old.kind != NODE_CONTAINER))
        return NULL;
    int64_t growth = (int64_t)value_size(change->node.value) - (int64_t)value_size(node->value);
    count_below(tree->trail, growth ? tree->trail->depth : 0, (struct usage){0, growth}, 1);
    set_content(tree, node, &change->node);
    if (change->node.stat.aversion != old.aversion)
        node_extras(node)->azxid = zxid;
    return node;
}

void tree_restore(struct tree *tree, const struct node_change *stored)
{
    struct trail *trail = tree->trail;
    size_t length = strlen(stored->path);
    struct node *node = find(tree, stored->path, length);
    /* The trail ends at the deepest ancestor. The others lack an ACL until their own rows come. */
    for (size_t end; !node && (end = trail->steps[trail->depth].end) < length;) {
        struct span rest = {stored->path + end, length - end};
        struct node *child = add_child(tree, trail->steps[trail->depth].node, take_name(&rest));
        trail->steps[++trail->depth] = (struct step){child, length - rest.size};
    }
    node = trail->steps[trail->depth].node;
    set_content(tree, node, stored);
}

static bool derive_counts(struct node *node)
{
    int32_t count = 0;
    struct usage below = {0};
    struct children *children = node_children(node);
    struct child_cursor cursor = children_after(children, (struct span){0});
    for (struct node *child; (child = child_cursor_next(&cursor)); count++) {
        if (!child->acl || !derive_counts(child))
            return false;
        below = usage_plus(below, node_usage(child), 1);
    }
    if (node->extras)
        node->extras->num_children = count;
    if (children)
        children->below = below;
    return true;
}

bool tree_finish_restore(struct tree *tree)
{
    return derive_counts(tree->root);
}

void tree_init(struct tree *tree)
{
    *tree = (struct tree){.root = node_new((struct span){"", 0}),
                          .acls = g_hash_table_new(hash_acl, acls_equal),
                          .trail = g_new(struct trail, 1)};
    tree->trail->depth = 0;
    tree->trail->steps[0] = (struct step){tree->root, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++) {
        struct change change = {.type = CHANGE_CREATE};
        change.node = (struct node_change){
            .path = g_strdup(built_in[i].path),
            .value = value_new("", 0),
            .acl = acl_parse((struct span){built_in[i].acl, strlen(built_in[i].acl)}),
            .stat.aversion = built_in[i].aversion,
        };
        tree_restore(tree, &change.node);
        change_clear(&change);
    }
    tree_finish_restore(tree);
}

void tree_clear(struct tree *tree)
{
    free_subtree(tree->root);
    g_hash_table_unref(tree->acls);
    g_free(tree->trail);
    g_clear_pointer(&tree->usages, g_hash_table_unref);
}

bool tree_is_built_in(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++) {
        if (strcmp(path, built_in[i].path) == 0)
            return true;
    }
    return false;
}
