#include "pipeline/state/reapables.h"

#include "pipeline/base/hash.h"

struct reapable {
    struct deadline deadline;
    char path[];
};

int64_t node_stat_reap_time_ms(const struct node_stat *stat)
{
    if (stat->num_children > 0)
        return INT64_MAX;
    if (stat->kind == NODE_TTL)
        return stat->mtime + stat->lifetime + 1;
    return stat->kind == NODE_CONTAINER && stat->child_creates > 0 ? 0 : INT64_MAX;
}

static void reapable_free(void *reapable)
{
    deadline_clear(&((struct reapable *)reapable)->deadline);
    g_free(reapable);
}

void reapables_init(struct reapables *reapables)
{
    reapables->by_path = g_hash_table_new_full(hash_text, g_str_equal, NULL, reapable_free);
    reapables->deadlines = g_sequence_new(NULL);
}

void reapables_clear(struct reapables *reapables)
{
    g_hash_table_unref(reapables->by_path);
    g_sequence_free(reapables->deadlines);
}

void reapables_schedule(struct reapables *reapables, const char *path, int64_t due_ms)
{
    if (due_ms == INT64_MAX) {
        g_hash_table_remove(reapables->by_path, path);
        return;
    }
    struct reapable *reapable = g_hash_table_lookup(reapables->by_path, path);
    if (!reapable) {
        size_t size = strlen(path) + 1;
        reapable = g_malloc0(sizeof *reapable + size);
        g_hash_table_insert(reapables->by_path, memcpy(reapable->path, path, size), reapable);
    }
    deadline_set(reapables->deadlines, &reapable->deadline, due_ms);
}

char *reapables_take_due(struct reapables *reapables, int64_t now_ms)
{
    struct deadline *due = deadlines_take_due(reapables->deadlines, now_ms);
    if (!due)
        return NULL;
    char *path = g_strdup(CONTAINER_OF(due, struct reapable, deadline)->path);
    g_hash_table_remove(reapables->by_path, path);
    return path;
}
