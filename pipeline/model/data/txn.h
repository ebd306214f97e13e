/* A transaction: what one write did. It holds results, so replay decides nothing.
 * Immutable once numbered, and counted; any thread may hold one. */
#pragma once

#include "pipeline/base/secret.h"
#include "pipeline/model/access/acl.h"
#include "pipeline/model/data/node_stat.h"
#include "pipeline/model/data/session_info.h"
#include "pipeline/model/data/value.h"

/* persistence/log/log_row.c says how each is stored. */
enum change_type {
    CHANGE_CREATE,
    CHANGE_SET,
    CHANGE_SET_ACL,
    CHANGE_DELETE,
    CHANGE_SESSION_OPEN,
    CHANGE_SESSION_MOVE, /* To a connection at another gateway, or to another timeout. */
    CHANGE_SESSION_CLOSE,
    CHANGE_USER_SET,
    CHANGE_USER_DELETED,
    CHANGE_TOKEN_CREATED,
    CHANGE_TOKEN_REVOKED,
    CHANGE_USER_FORGOTTEN, /* The name of a deleted user makes way for another. */
    CHANGE_IDEMPOTENCY_RECORD,
    CHANGE_RESTORED, /* Marks the jump in zxids that `pgkeeper restored` makes. */
    CHANGE_TYPE_COUNT
};

/* The whole node after the change; for a delete, its path and last ACL. */
struct node_change {
    char *path;
    struct value *value;
    struct acl *acl;
    struct acl *former_acl; /* What a CHANGE_SET_ACL replaced. NULL if format 1 stored it. */
    struct node_stat stat;
    int64_t parent_child_creates; /* After a create or delete. */
};

struct session_change {
    int64_t id;
    int32_t timeout_ms;        /* Of an open or a move. */
    struct digest secret;      /* Of an open. */
    struct session_info *info; /* Of an open or a close. NULL if it is not known. */
};

struct user_change {
    struct user *record; /* The whole user after the change. */
    int64_t token_id;    /* The token that was created or revoked, or 0. */
};

/* Both are hashes, made by the handler. */
struct idempotency {
    struct digest key;         /* Of the caller's credentials and the key's text. */
    struct digest fingerprint; /* Of everything that makes it the same request. */
};

/* The first successful answer to a request that had an idempotency key. */
struct idempotency_record_change {
    struct idempotency idempotency;
    struct value *results;
};

struct change {
    enum change_type type;
    union {
        struct node_change node;
        struct session_change session;
        struct user_change user;
        struct idempotency_record_change record;
    };
};

struct txn {
    atomic_uint references;
    int64_t zxid;
    int64_t time_ms;
    int64_t session_id;     /* The author's, or 0. */
    char *user;             /* The author, or NULL. */
    struct ip_address peer; /* Where the request came from, or all zero. */
    int64_t token_id;       /* The token that the author showed, or 0. */
    size_t bytes;           /* About its size in the log. */
    size_t count, capacity;
    struct change *changes;
    GPtrArray *by_path; /* This and the next are for state/txn_search.c, and may change. */
    unsigned searches;
    struct change first; /* Holds `changes` while there is one, as there mostly is. */
};

struct txn *txn_new(int64_t zxid, int64_t time_ms, int64_t session_id, const char *user);

/* Takes over what the change points to. */
void txn_add(struct txn *txn, const struct change *change);

/* Makes room for so many changes in all. */
void txn_reserve(struct txn *txn, size_t count);

/* Frees what a change points to, if no transaction has taken it over. */
void change_clear(struct change *change);

/* The session info of the session that it ends, or NULL. */
const struct session_info *txn_ending(const struct txn *txn);

struct txn *txn_ref(struct txn *txn);
void txn_unref(struct txn *txn);

/* An empty array that owns a reference to each transaction added to it. */
GPtrArray *txn_array_new(void);

/* What a change adds to the bytes of a transaction; and the same for a node, without its value. */
size_t change_bytes(const struct change *change);
size_t change_overhead_bytes(const char *path, const struct acl *acl);

static inline bool change_is_to_node(const struct change *change)
{
    return change->type <= CHANGE_DELETE;
}

static inline bool change_is_to_session(const struct change *change)
{
    return change->type >= CHANGE_SESSION_OPEN && change->type <= CHANGE_SESSION_CLOSE;
}

static inline bool change_is_to_user(const struct change *change)
{
    return change->type >= CHANGE_USER_SET && change->type <= CHANGE_USER_FORGOTTEN;
}

static inline bool change_alters_parent(const struct change *change)
{
    return change->type == CHANGE_CREATE || change->type == CHANGE_DELETE;
}
