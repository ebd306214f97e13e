/* An index of the nodes that contend for locks: those named like Curator's and kazoo's. */
#pragma once

#include "pipeline/base/wire.h"

#define LOCK_MARK "-lock-"

struct contender {
    char *path;
    int64_t sequence;
    int64_t session_id; /* 0 if the node is not ephemeral. */
};

/* Never empty. Both trees have contenders as their keys. */
struct lock_queue {
    GTree *in_order;
    GTree *by_session;
};

/* The sequence number in a contender's name, or -1 if the path is not one's. */
int64_t contender_sequence(const char *path);

/* Negative if `a` is ahead of `b`. */
int contender_compare(const struct contender *a, const struct contender *b);

/* The queues: a lock's path -> struct lock_queue. Free it with g_tree_unref(). */
GTree *lock_queues_new(void);

/* Both ignore a path that is not a contender's. */
void lock_queues_add(GTree *queues, const char *path, int64_t session_id);
void lock_queues_remove(GTree *queues, const char *path);

/* The holder of the lock, from which g_tree_node_next() walks the queue; or NULL. */
GTreeNode *lock_queues_first(GTree *queues, const char *lock);

/* The same for a walk that begins with the session's places, if it has any. */
GTreeNode *lock_queues_first_of_session(GTree *queues, const char *lock, int64_t session_id);
