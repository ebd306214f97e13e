/* One call on its way through the stages. A handler makes it, submits it, reads the answer in
 * `done`, and frees it there or later. Only the loop's thread touches a request. */
#pragma once

#include "pipeline/base/clock.h"
#include "pipeline/model/op.h"
#include "pipeline/model/waits.h"

enum { SESSION_SECRET_BYTES = 16 };

enum request_shape {
    SHAPE_SINGLE,
    SHAPE_MULTI, /* Create, set, put, delete, check and get: all succeed or none does. */
    SHAPE_READS, /* Reads of one state, each with a status of its own. */
    SHAPE_COUNT
};

enum consistency {
    CONSISTENCY_LINEARIZABLE,
    CONSISTENCY_SEQUENTIAL, /* ZooKeeper's reads: a follower may answer from its own tree. */
    CONSISTENCY_STALE,      /* From memory, with or without a leader. Renews nothing. */
};

/* What a follower's forward stage asks the leader on its own account. These pass no stage. */
enum errand {
    ERRAND_NONE,
    ERRAND_BARRIER, /* How far the log has come, for the reads in its `context`. */
    ERRAND_RENEWAL,
};

struct session_proof {
    int64_t id; /* 0 without a session. */
    struct digest secret;
    /* Non-zero if the session is bound to one connection, as ZooKeeper's are: a random number
     * that the connection draws once. */
    int64_t attachment;
};

/* What a client says of its idempotency key. Each is 0 if it is not given. */
struct key_use {
    int64_t time_ms;  /* When it made the request, in Unix time. */
    int64_t sequence; /* Rises with each request that uses the key. */
};

struct request {
    /* The handler fills these. The request owns a reference to `client` and `identity`. */
    enum request_shape shape;
    enum consistency consistency;
    struct client *client;     /* NULL asks for no order and no figures by connection. */
    struct identity *identity; /* NULL is the server itself. */
    struct account *account;   /* Whose load it is, and whose limits hold. It may be NULL. */
    struct session_proof session;
    struct idempotency *idempotency; /* Optional, from g_new. */
    struct key_use key;
    int64_t cxid;        /* The client's number for this request. */
    bool int32_versions; /* Its conditions name only the low 32 bits of a version. */
    bool unthrottled;    /* Its port waits where another would be throttled. */
    /* What the follower that is to reply allows a multi's gets, or 0. */
    size_t read_bytes_max;
    void (*done)(struct request *request);
    void *context;
    int tag; /* The handler's own, like `context`. */

    /* The answer. */
    enum status status;
    char *detail;           /* Why it failed, as a sentence. May quote the client's bytes. */
    char *failed_path;      /* The node that `detail` is about, or NULL. */
    int failed_index;       /* The op that failed, or -1. */
    int64_t zxid;           /* A write's own, or that of the state which was read. */
    int64_t leader_time_ms; /* With STATUS_KEY_EXPIRED. */
    bool replayed;          /* The answer came from an idempotency record. */
    bool closes_connection; /* Its own session has ended: reply, then close. */

    /* The pipeline's own. */
    struct request *next;
    struct txn *txn;
    struct instant arrived;
    struct waits waits;    /* The last one is still open when the request is done. */
    int64_t not_before_ms; /* If it must wait for its user's write rate: until when. */
    size_t bytes;          /* What it counts toward the limit on waiting writes. */
    size_t growth;         /* What it counts toward the limit on the tree. */
    size_t work;           /* What it counts toward the long requests under way. */
    bool was_long;         /* It has had to wait for those. */
    bool held;             /* Prep's answer rests on writes that are not yet committed. */
    bool forwarded;        /* It came from a follower, which does any waiting itself. */
    bool internal;  /* The server's own: not counted, not throttled, and renews no session. */
    bool renewal;   /* Renews the session of another request, and is not counted. */
    bool cleared;   /* On a follower: only earlier requests of its client hold it back. */
    bool attempted; /* A leader that is gone may have committed it. */
    bool abandoned; /* Nobody waits for the answer any more. */
    enum errand errand;
    int64_t barrier_zxid; /* On a follower: what it must apply before it answers. */
    int64_t answered_ms;  /* On a follower: since when it waits for that. */
    void *parked;         /* What it waits in, if it is a watch or a lock. */

    size_t op_count;
    struct result *results; /* One for each op. */
    struct op ops[];
};

/* A request of SHAPE_SINGLE. */
struct request *request_new(enum op_type type);

/* The caller sets each op's type. */
struct request *request_new_multi(enum request_shape shape, size_t op_count);

/* A request of the server's own. `done` is given it to free; NULL frees it unseen. */
struct request *request_new_internal(enum op_type type, void (*done)(struct request *request));

/* A ping of the other's session, in no client's order. */
struct request *request_new_renewal(const struct request *of,
                                    void (*done)(struct request *request));

void request_free(struct request *request);

static inline bool request_is(const struct request *request, enum op_type type)
{
    return request->shape == SHAPE_SINGLE && request->ops[0].type == type;
}

static inline bool request_renews_session(const struct request *request)
{
    return request->session.id && !request->internal && request->consistency != CONSISTENCY_STALE;
}

/* Whether it is a call by a client of this gateway. */
static inline bool request_is_counted(const struct request *request)
{
    return !request->internal && !request->forwarded && !request->renewal;
}

bool request_is_write(const struct request *request);
bool request_needs_leader(const struct request *request);

/* Whose share a caller uses, as base/fair.h wants it: that of its name, or without one that of its
 * address. The server itself, which is NULL, is user 0. */
unsigned identity_user(const struct identity *identity);

static inline unsigned request_user(const struct request *request)
{
    return identity_user(request->identity);
}

/* Where `struct stats` counts it. */
size_t request_stats_row(const struct request *request);

/* Such as "create" or "multi". The string is static. */
const char *request_name(const struct request *request);

/* Takes back a failure. */
void request_forgive(struct request *request);

/* Fails it because its session is closed, or was never known. */
enum status request_fail_expired(struct request *request);

/* Sets the answer to a failure about `path` (or NULL), and returns `status`. */
enum status request_fail(struct request *request, enum status status, const char *path,
                         const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Requests that outlive the leader which they were meant for. */

/* Makes it as it was submitted, apart from its arrival. If it may have been `attempted`, that is
 * only safe with an idempotency key, and is tried once; any other write fails as unknown. */
void retry_reset(struct request *request, bool attempted, const char *reason);

/* Before the answer: a refusal that came ahead of the key's lookup says nothing of the first try.
 */
void retry_settle(struct request *request);
