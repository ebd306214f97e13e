#include "pipeline/state/lock_queues.h"

#include "pipeline/model/path.h"

/* Fits an int64. */
enum { SEQUENCE_DIGITS_MAX = 18 };

static bool follows(const char *path, const char *at, const char *mark)
{
    size_t size = strlen(mark);
    return (size_t)(at - path) >= size && memcmp(at - size, mark, size) == 0;
}

int64_t contender_sequence(const char *path)
{
    const char *end = path + strlen(path);
    const char *digits = end;
    while (digits > path && g_ascii_isdigit(digits[-1]))
        digits--;
    if (end - digits < PATH_SEQUENCE_DIGITS || end - digits > SEQUENCE_DIGITS_MAX ||
        !(follows(path, digits, LOCK_MARK) || follows(path, digits, "__lock__")))
        return -1;
    return g_ascii_strtoll(digits, NULL, 10);
}

int contender_compare(const struct contender *a, const struct contender *b)
{
    if (a->sequence != b->sequence)
        return a->sequence < b->sequence ? -1 : 1;
    return strcmp(a->path, b->path);
}

static int compare_in_order(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return contender_compare(a, b);
}

static int compare_by_session(const void *a, const void *b)
{
    const struct contender *first = a;
    const struct contender *second = b;
    if (first->session_id != second->session_id)
        return first->session_id < second->session_id ? -1 : 1;
    return contender_compare(first, second);
}

static int compare_paths(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static void contender_free(void *contender)
{
    g_free(((struct contender *)contender)->path);
    g_free(contender);
}

static void queue_free(void *pointer)
{
    struct lock_queue *queue = pointer;
    g_tree_unref(queue->by_session);
    g_tree_unref(queue->in_order);
    g_free(queue);
}

GTree *lock_queues_new(void)
{
    return g_tree_new_full(compare_paths, NULL, g_free, queue_free);
}

void lock_queues_add(GTree *queues, const char *path, int64_t session_id)
{
    int64_t sequence = contender_sequence(path);
    if (sequence < 0)
        return;
    g_autofree char *lock = path_parent(path);
    struct lock_queue *queue = g_tree_lookup(queues, lock);
    if (!queue) {
        queue = g_new(struct lock_queue, 1);
        queue->in_order = g_tree_new_full(compare_in_order, NULL, contender_free, NULL);
        queue->by_session = g_tree_new(compare_by_session);
        g_tree_insert(queues, g_steal_pointer(&lock), queue);
    }
    struct contender *contender = g_new(struct contender, 1);
    *contender = (struct contender){g_strdup(path), sequence, session_id};
    g_tree_insert(queue->in_order, contender, contender);
    g_tree_insert(queue->by_session, contender, contender);
}

void lock_queues_remove(GTree *queues, const char *path)
{
    struct contender sought = {.path = (char *)path, .sequence = contender_sequence(path)};
    if (sought.sequence < 0)
        return;
    g_autofree char *lock = path_parent(path);
    struct lock_queue *queue = g_tree_lookup(queues, lock);
    g_tree_remove(queue->by_session, g_tree_lookup(queue->in_order, &sought));
    g_tree_remove(queue->in_order, &sought);
    if (g_tree_nnodes(queue->in_order) == 0)
        g_tree_remove(queues, lock);
}

GTreeNode *lock_queues_first(GTree *queues, const char *lock)
{
    const struct lock_queue *queue = g_tree_lookup(queues, lock);
    return queue ? g_tree_node_first(queue->in_order) : NULL;
}

GTreeNode *lock_queues_first_of_session(GTree *queues, const char *lock, int64_t session_id)
{
    const struct lock_queue *queue = g_tree_lookup(queues, lock);
    struct contender before_all = {.sequence = -1, .session_id = session_id};
    return queue ? g_tree_lower_bound(queue->by_session, &before_all) : NULL;
}
