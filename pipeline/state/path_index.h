/* A table by path that also finds what it holds at a path's ancestors. It looks only at those whose
 * length some key has, and no deeper than the keys go, so its owner can bound a search's cost. */
#pragma once

#include "pipeline/base/wire.h"
#include "pipeline/model/limits.h"

struct path_index {
    GHashTable *table;
    unsigned by_length[PATH_BYTES_MAX + 1]; /* How many keys. A longer one is no node's ancestor. */
    size_t deepest;                         /* No key has been deeper. */
};

/* `free_item` may be NULL. */
void path_index_init(struct path_index *index, GDestroyNotify free_item);
void path_index_clear(struct path_index *index);

void path_index_remove_all(struct path_index *index);

void *path_index_find(const struct path_index *index, const char *path);

/* The path must be new. It is borrowed, so it should be part of the item. */
void path_index_add(struct path_index *index, const char *path, void *item);

/* The path must be there. */
void path_index_remove(struct path_index *index, const char *path);

/* Visits the items at a valid path and at its ancestors, the deepest first. `visit` may remove the
 * one that it is given. */
void path_index_climb(const struct path_index *index, const char *path,
                      void (*visit)(void *item, void *context), void *context);
