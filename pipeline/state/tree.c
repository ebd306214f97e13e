#include "pipeline/state/tree.h"

#include "pipeline/model/limits.h"
#include "pipeline/model/path.h"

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

void node_content_set(struct node_content *content, const struct node_change *change)
{
    struct node_content old = *content;
    *content = (struct node_content){change->stat, value_ref(change->value), acl_ref(change->acl)};
    node_content_clear(&old);
}

void node_content_clear(struct node_content *content)
{
    value_unref(content->value);
    acl_unref(content->acl);
}

struct usage node_content_usage(const struct node_content *content)
{
    return content ? (struct usage){1, (int64_t)value_size(content->value)} : (struct usage){0};
}

void node_stat_count_child(struct node_stat *parent, int64_t zxid, const struct change *change)
{
    parent->num_children += change->type == CHANGE_CREATE ? 1 : -1;
    parent->child_creates = change->node.parent_child_creates;
    parent->pzxid = zxid;
}

static struct node *node_new(struct span name)
{
    struct node *node = g_malloc(sizeof *node + name.size + 1);
    *node = (struct node){0};
    memcpy(node->name, name.data, name.size);
    node->name[name.size] = '\0';
    return node;
}

static void node_free(struct node *node)
{
    struct child_cursor cursor = children_after(node->children, (struct span){0});
    for (struct node *child; (child = child_cursor_next(&cursor));)
        node_free(child);
    children_free(node->children);
    node_content_clear(&node->content);
    g_free(node);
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
    while (rest.size && (step.node = children_find(step.node->children, take_name(&rest))))
        trail->steps[++trail->depth] = (struct step){step.node, names.size - rest.size};
    return step.node;
}

const struct node *tree_find(const struct tree *tree, const char *path)
{
    return find(tree, path, strlen(path));
}

int64_t node_descendants(const struct node *node)
{
    return node->children ? node->children->below.nodes : 0;
}

struct usage node_usage(const struct node *node)
{
    if (!node)
        return (struct usage){0};
    struct usage below = node->children ? node->children->below : (struct usage){0};
    return usage_plus(below, node_content_usage(&node->content), 1);
}

/* Adds to the counts of the first `levels` nodes of the trail. */
static void count_below(struct trail *trail, size_t levels, struct usage usage, int sign)
{
    for (size_t i = 0; i < levels; i++) {
        struct children *children = trail->steps[i].node->children;
        children->below = usage_plus(children->below, usage, sign);
    }
}

/* Most nodes have their parent's ACL, and each read of the log or a snapshot makes a new copy. */
static void share_acl(struct node *node, const struct node *parent)
{
    struct acl *inherited = parent->content.acl;
    if (inherited && node->content.acl != inherited && acl_equal(node->content.acl, inherited)) {
        acl_unref(node->content.acl);
        node->content.acl = acl_ref(inherited);
    }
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
    struct node *node = children_find(parent->children, name);
    if (change->type == CHANGE_CREATE && !node) {
        node = node_new(name);
        node_content_set(&node->content, &change->node);
        share_acl(node, parent);
        children_insert(&parent->children, node);
        count_below(tree->trail, tree->trail->depth + 1, node_usage(node), 1);
        tree->data_bytes += (int64_t)(strlen(path) + value_size(node->content.value));
    } else if (change->type == CHANGE_DELETE && node && !node->children) {
        tree->data_bytes -= (int64_t)(strlen(path) + value_size(node->content.value));
        count_below(tree->trail, tree->trail->depth + 1, node_usage(node), -1);
        children_remove(&parent->children, node);
        node_free(node);
    } else {
        return NULL;
    }
    node_stat_count_child(&parent->content.stat, zxid, change);
    return parent;
}

static void replace_content(struct tree *tree, struct node *node, const struct node_change *change)
{
    tree->data_bytes +=
        (int64_t)value_size(change->value) - (int64_t)value_size(node->content.value);
    node_content_set(&node->content, change);
}

const struct node *tree_apply(struct tree *tree, int64_t zxid, const struct change *change)
{
    if (change_alters_parent(change))
        return change_children(tree, zxid, change);
    struct node *node = find(tree, change->node.path, strlen(change->node.path));
    /* The indexes of sessions and lifetimes rely on these never changing. */
    if (!node || node->content.stat.kind != change->node.stat.kind ||
        node->content.stat.lifetime != change->node.stat.lifetime)
        return NULL;
    int64_t growth =
        (int64_t)value_size(change->node.value) - (int64_t)value_size(node->content.value);
    count_below(tree->trail, growth ? tree->trail->depth : 0, (struct usage){0, growth}, 1);
    replace_content(tree, node, &change->node);
    return node;
}

void tree_restore(struct tree *tree, const struct node_change *stored)
{
    size_t length = strlen(stored->path);
    struct node *parent = tree->root;
    struct node *node = tree->root;
    for (struct span rest = names_of(stored->path, length); rest.size;) {
        struct span name = take_name(&rest);
        parent = node;
        node = children_find(parent->children, name);
        if (!node) {
            node = node_new(name); /* Without an ACL until its own row comes. */
            children_insert(&parent->children, node);
        }
    }
    if (!node->content.acl)
        tree->data_bytes += (int64_t)length;
    replace_content(tree, node, stored);
    share_acl(node, parent);
}

static bool derive_counts(struct node *node)
{
    int32_t children = 0;
    struct usage below = {0};
    struct child_cursor cursor = children_after(node->children, (struct span){0});
    for (struct node *child; (child = child_cursor_next(&cursor)); children++) {
        if (!child->content.acl || !derive_counts(child))
            return false;
        below = usage_plus(below, node_usage(child), 1);
    }
    node->content.stat.num_children = children;
    if (node->children)
        node->children->below = below;
    return true;
}

bool tree_finish_restore(struct tree *tree)
{
    return derive_counts(tree->root);
}

void tree_init(struct tree *tree)
{
    *tree = (struct tree){.root = node_new((struct span){"", 0}), .trail = g_new(struct trail, 1)};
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
    node_free(tree->root);
    g_free(tree->trail);
}

bool tree_is_built_in(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++) {
        if (strcmp(path, built_in[i].path) == 0)
            return true;
    }
    return false;
}
