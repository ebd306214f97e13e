#include "pipeline/state/path_index.h"

#include "pipeline/base/hash.h"
#include "pipeline/model/data/path.h"

void path_index_init(struct path_index *index, GDestroyNotify free_item)
{
    *index = (struct path_index){
        .table = g_hash_table_new_full(hash_text, g_str_equal, NULL, free_item)};
}

void path_index_clear(struct path_index *index)
{
    g_hash_table_unref(index->table);
}

void path_index_remove_all(struct path_index *index)
{
    g_hash_table_remove_all(index->table);
    memset(index->by_length, 0, sizeof index->by_length);
}

void *path_index_find(const struct path_index *index, const char *path)
{
    return g_hash_table_size(index->table) ? g_hash_table_lookup(index->table, path) : NULL;
}

static void count(struct path_index *index, const char *path, int change)
{
    size_t length = strlen(path);
    if (length <= PATH_BYTES_MAX)
        index->by_length[length] += (unsigned)change;
}

void path_index_add(struct path_index *index, const char *path, void *item)
{
    count(index, path, 1);
    index->deepest = MAX(index->deepest, path_depth(path));
    g_hash_table_insert(index->table, (char *)path, item);
}

void path_index_remove(struct path_index *index, const char *path)
{
    count(index, path, -1);
    g_hash_table_remove(index->table, path);
}

void path_index_climb(const struct path_index *index, const char *path,
                      void (*visit)(void *item, void *context), void *context)
{
    if (g_hash_table_size(index->table) == 0)
        return;
    char ancestor[PATH_BYTES_MAX + 1];
    size_t length = path_length_to_depth(path, index->deepest);
    length = MIN(length, PATH_BYTES_MAX);
    memcpy(ancestor, path, length);
    for (; length > 0; length--) {
        if (!index->by_length[length] || (length > 1 && path[length] && path[length] != '/'))
            continue;
        ancestor[length] = '\0';
        void *item = g_hash_table_lookup(index->table, ancestor);
        if (item)
            visit(item, context);
    }
}
