/* The base of a read of the past: an earlier snapshot, which is the present one with the rows that
 * folds have replaced laid over it. Every call blocks, inside the caller's REPEATABLE READ. */
#pragma once

#include "persistence/connection/db.h"
#include "pipeline/model/data/txn.h"

/* Stands for the time before any snapshot. Such a base has no nodes. */
enum { BASE_NEW_TREE = -1 };

struct base_name {
    const char *path;
    size_t value_bytes, acl_bytes;
};

/* Moves among the descendants of one node. The table is in the order of the paths' bytes, which is
 * not that of a walk: "/a-b" comes before "/a/b". So the cursor seeks, mostly within the batch it
 * has. */
struct base_cursor {
    struct db *db;
    int64_t zxid;
    const atomic_bool *cancelled;
    bool reverse;
    GError *error; /* Once it is set, the cursor finds nothing. */

    char *low, *high; /* The descendants lie between these. */
    PGresult *rows;
    GArray *names;       /* The batch: every name behind `from`, as far as `through`. */
    char *from;          /* NULL before the first batch. */
    const char *through; /* NULL if the batch goes to the end. */
    int64_t size;        /* The rows that were asked for. */
    int64_t hits;        /* How often the batch was of use, which sizes the next. */
    GString *place;
};

/* The caller fills in the first four fields. */
void base_cursor_open(struct base_cursor *cursor, const char *top);

/* Gives up its error, if it has one, and returns whether it had none. */
bool base_cursor_close(struct base_cursor *cursor, GError **error);

/* What these two return lasts until the cursor's next call, and is NULL at the end. `after` need
 * not exist, and may be what the last call returned. */

/* The child of `parent` behind `after`, which is the path of another or of `parent` itself. */
const struct base_name *base_next_child(struct base_cursor *cursor, const char *parent,
                                        const char *after);

/* The descendant of `top` that a depth-first walk visits after `after`. Not in reverse. */
const struct base_name *base_next_descendant(struct base_cursor *cursor, const char *top,
                                             const char *after);

int32_t base_count_children(struct base_cursor *cursor, const char *parent);

/* Fills in each of `nodes`, which are struct node_change with only a path, but for the count of its
 * children. One that the base did not have is left without an ACL. */
bool base_read_nodes(struct db *db, int64_t zxid, const GPtrArray *nodes, bool with_values,
                     GError **error);
