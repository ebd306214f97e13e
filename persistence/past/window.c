#include "persistence/past/window.h"

#include "persistence/past/base.h"
#include "pipeline/base/memory.h"
#include "pipeline/model/limits.h"
#include "pipeline/state/tree.h"

enum {
    WINDOW_BYTES_MAX = 48 * MIB,
    KEPT_BYTES_MAX = 56 * MIB, /* Beside the window that is being filled. */
    KEPT_MAX = 64,
    INDEX_BYTES_A_NODE = 80,
};

/* A slash ends a name, so it sorts before every other character. */
static int rank(char character)
{
    return character == '/' ? 1 : character ? (unsigned char)character + 1 : 0;
}

int window_compare(const struct window_key *key, const char *a, const char *b)
{
    if (key->reverse && !g_str_equal(a, key->top) && !g_str_equal(b, key->top))
        return strcmp(b, a);
    if (key->reach != REACH_SUBTREE)
        return strcmp(a, b);
    for (; *a && *a == *b; a++)
        b++;
    return rank(*a) - rank(*b);
}

static int compare_keys(const void *a, const void *b, void *key)
{
    return window_compare(key, a, b);
}

static void window_free(void *pointer)
{
    struct window *window = pointer;
    g_tree_unref(window->nodes);
    g_free((char *)window->key.top);
    g_free(window->from);
    g_free(window->through);
    g_free(window);
}

void windows_clear(struct windows *windows)
{
    g_queue_clear_full(&windows->kept, window_free);
}

/* Filling one. */

static bool covers(const struct window *window, const char *path)
{
    return window_compare(&window->key, path, window->from) >= 0 &&
           (!window->through || window_compare(&window->key, path, window->through) <= 0);
}

static bool belongs(const struct window *window, const char *path)
{
    static const enum scope scopes[] = {[REACH_NODE] = SCOPE_NODE,
                                        [REACH_CHILDREN] = SCOPE_CHILDREN,
                                        [REACH_SUBTREE] = SCOPE_SUBTREE};
    return path_in_scope(path, window->key.top, scopes[window->key.reach]) && covers(window, path);
}

/* A parsed ACL holds its text twice. */
static size_t weight(const struct folded_node *folded)
{
    const struct node_change *node = &folded->node;
    return sizeof *folded + INDEX_BYTES_A_NODE + strlen(node->path) + value_size(node->value) +
           (node->acl && node->acl != acl_open() ? 2 * node->acl->text_size : 0);
}

static struct folded_node *node_at(struct window *window, const char *path, bool creates)
{
    struct folded_node *folded = g_tree_lookup(window->nodes, path);
    if (!folded) {
        folded = folded_node_new(path, creates);
        g_tree_insert(window->nodes, folded->node.path, folded);
        window->bytes += weight(folded);
    }
    return folded;
}

static void drop(struct window *window, struct folded_node *folded)
{
    window->bytes -= weight(folded);
    g_tree_remove(window->nodes, folded->node.path);
}

static void take_node(struct window *window, const struct change *change)
{
    struct folded_node *folded = node_at(window, change->node.path, change->type == CHANGE_CREATE);
    if (change->type == CHANGE_DELETE && folded->is_new) {
        drop(window, folded);
        return;
    }
    struct node_change *node = &folded->node;
    enum detail detail =
        g_str_equal(node->path, window->key.top) ? DETAIL_VALUES : window->key.detail;
    window->bytes -= weight(folded);
    value_unref(node->value);
    acl_unref(node->acl);
    node->value = detail >= DETAIL_VALUES ? value_ref(change->node.value) : NULL;
    node->acl = detail >= DETAIL_ACLS && change->type != CHANGE_DELETE ? acl_ref(change->node.acl)
                                                                       : acl_open();
    node->stat = change->node.stat;
    folded->fate = change->type == CHANGE_DELETE ? FATE_DELETED : FATE_WRITTEN;
    window->bytes += weight(folded);
}

/* Two nodes always stay, so that the next window begins further on. */
static void shrink(struct window *window)
{
    while (window->bytes > memory_scale(WINDOW_BYTES_MAX) && g_tree_nnodes(window->nodes) > 2) {
        drop(window, g_tree_node_value(g_tree_node_last(window->nodes)));
        g_free(window->through);
        window->through = g_strdup(g_tree_node_key(g_tree_node_last(window->nodes)));
    }
}

static void take_change(struct window *window, int64_t zxid, const struct change *change)
{
    if (belongs(window, change->node.path))
        take_node(window, change);
    if (change_alters_parent(change)) {
        g_autofree char *parent = path_parent(change->node.path);
        if (belongs(window, parent))
            node_stat_count_child(&node_at(window, parent, false)->node.stat, zxid, change);
    }
    shrink(window);
}

static void take_new_tree(struct window *window)
{
    static const char *const paths[] = {"/", "/zookeeper", "/zookeeper/config", QUOTA_ROOT};
    struct tree tree;
    tree_init(&tree);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        struct node_content node = node_content(tree_find(&tree, paths[i]));
        take_change(window, 0,
                    &(struct change){CHANGE_SET, .node = {(char *)paths[i], node.value, node.acl,
                                                          .stat = node.stat}});
    }
    tree_clear(&tree);
}

static bool take_step(struct window *window, struct db *db, int64_t *reached, GError **error)
{
    struct log_scan *scan = log_scan_new(window->key.top, SCOPE_SUBTREE);
    scan->after = *reached;
    scan->until = window->key.at.zxid;
    scan->into_history = true;
    bool read =
        log_read_scan(db, scan, error) && (scan->postponed || scan->reached > *reached ||
                                           db_fail(error, "the log does not reach the snapshot"));
    for (guint i = 0; read && i < scan->txns->len; i++) {
        const struct txn *txn = scan->txns->pdata[i];
        for (size_t j = 0; j < txn->count; j++) {
            if (change_is_to_node(&txn->changes[j]))
                take_change(window, txn->zxid, &txn->changes[j]);
        }
    }
    *reached = MAX(*reached, scan->reached);
    log_scan_free(scan);
    return read;
}

static struct window *load(struct db *db, const struct window_key *key, const char *from,
                           const atomic_bool *cancelled, GError **error)
{
    struct window *window = g_new(struct window, 1);
    *window = (struct window){.key = *key, .from = g_strdup(from), .top_children = -1};
    window->key.top = g_strdup(key->top);
    window->nodes = g_tree_new_full(compare_keys, &window->key, NULL, folded_node_free);
    if (key->base_zxid == BASE_NEW_TREE)
        take_new_tree(window);
    for (int64_t reached = MAX(key->base_zxid, 0); reached < key->at.zxid;) {
        if (*cancelled ? !db_fail(error, "it is not wanted")
                       : !take_step(window, db, &reached, error)) {
            window_free(window);
            return NULL;
        }
    }
    return window;
}

/* Keeping them. */

static bool serves(const struct window *window, const struct window_key *key, const char *from)
{
    const struct window_key *own = &window->key;
    if (own->base_zxid != key->base_zxid || own->at.zxid != key->at.zxid ||
        own->at.checksum != key->at.checksum || !g_str_equal(own->top, key->top))
        return false;
    if (key->reach == REACH_NODE)
        return g_str_equal(window->from, key->top);
    return own->reach == key->reach && own->reverse == key->reverse && own->detail >= key->detail &&
           covers(window, from) && g_strcmp0(window->through, from) != 0;
}

static void make_room(struct windows *windows)
{
    size_t bytes = 0;
    guint count = 0;
    for (GList *link = windows->kept.head, *next; link; link = next) {
        struct window *window = link->data;
        next = link->next;
        if (count < KEPT_MAX && bytes + window->bytes <= memory_scale(KEPT_BYTES_MAX)) {
            bytes += window->bytes;
            count++;
        } else {
            g_queue_delete_link(&windows->kept, link);
            window_free(window);
        }
    }
}

struct window *windows_get(struct windows *windows, struct db *db, const struct window_key *key,
                           const char *from, const atomic_bool *cancelled, GError **error)
{
    for (GList *link = windows->kept.head; link; link = link->next) {
        struct window *window = link->data;
        if (!serves(window, key, from))
            continue;
        /* A listing's first window is not worth keeping for the sake of its top. */
        if (window->key.reach == key->reach) {
            g_queue_unlink(&windows->kept, link);
            g_queue_push_head_link(&windows->kept, link);
        }
        return window;
    }
    make_room(windows);
    struct window *window = load(db, key, from, cancelled, error);
    if (window)
        g_queue_push_head(&windows->kept, window);
    return window;
}
