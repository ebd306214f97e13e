/* A question that only the store can answer: what a part of the tree was, or how a session ended.
 */
#pragma once

#include "pipeline/state/state.h"

enum past_question {
    PAST_TREE,
    PAST_SESSION,
    PAST_FORGET, /* Nobody has asked for a while, so the store frees what it keeps for next pages.
                  */
};

/* What is wanted beside the node itself, which always comes with its stat, value and ACL. */
enum past_part {
    PAST_NODE,
    PAST_USAGE,       /* The usage of its subtree. */
    PAST_NAMES,       /* A page of its children. */
    PAST_STATS,       /* The same, with their stats and ACLs. */
    PAST_DESCENDANTS, /* A page of its descendants, with their stats, values and ACLs. */
};

enum { CHILDREN_UNKNOWN = -1 };

/* The store answers so many questions at once. Each desk keeps what it has read for next pages. */
enum { PAST_DESKS = 2 };

/* All is the store's from store->read_past() until `done`. The query owns what it points to. */
struct past_query {
    enum past_question question;
    size_t desk;
    int64_t session_id;

    /* Of PAST_TREE. With a `time_ms`, the store lowers `zxid` to the last one up to that time. */
    int64_t zxid, time_ms;
    char *path;
    enum past_part part;
    int32_t children; /* How many the node had, if the asker knows. It spares counting them. */

    /* The page begins behind `after`, as in a read of the present. It ends at `limit` nodes, if
     * that is not 0, or with the node that passes `bytes_max`. */
    char *after;
    bool reverse;
    int32_t limit;
    size_t bytes_max;

    void (*done)(struct past_query *query);
    void *context;
    atomic_bool cancelled; /* The store is to fail it at its next step. */

    /* The answer. */
    bool failed;
    /* Its tree holds what was wanted, under ancestors that nobody may read. It is NULL if the store
     * does not reach back so far. */
    struct state *state;
    char *last;                /* The page's last path, if more nodes follow. */
    int64_t oldest_zxid;       /* The first at which the store can give the tree. */
    struct session_info *info; /* NULL unless the session's end is on record. */
};
