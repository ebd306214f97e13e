/* ZooKeeper's rules for paths. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { PATH_SEQUENCE_DIGITS = 10 };

/* How much around a path a watch or a history takes in. */
enum scope { SCOPE_NODE, SCOPE_CHILDREN, SCOPE_SUBTREE, SCOPE_COUNT };

/* The rule that `path` breaks, as static words that follow "the path", or NULL. A sequential
 * path is judged as if it had its digits. Length is not judged: see PATH_BYTES_MAX. */
const char *path_problem(const char *path, bool sequential);

/* The length of the prefix that names the parent. `path` must hold a slash. */
size_t path_parent_length(const char *path);

/* How many names it has. The root counts as one. */
size_t path_depth(const char *path);

/* The length of its ancestor at that depth, or its own if it is no deeper. */
size_t path_length_to_depth(const char *path, size_t depth);

/* The caller frees these two. */
char *path_parent(const char *path);
char *path_join(const char *parent, const char *name);

/* Cuts a valid path down to its parent's. Fails on the root. */
bool path_climb(char *path);

bool path_is_root(const char *path);
bool path_in_scope(const char *path, const char *base, enum scope scope);

/* Orders an array of paths by their bytes, as g_ptr_array_sort() wants. */
int path_compare_indirect(const void *a, const void *b);
