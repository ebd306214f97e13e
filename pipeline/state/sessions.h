/* The open sessions, and the clock by which they expire. */
#pragma once

#include "pipeline/base/deadlines.h"
#include "pipeline/model/data/txn.h"

/* Session time moves at most this much in one turn of the loop. */
enum { SESSION_STEP_MS_MAX = 100 };

struct session {
    int64_t id;
    int32_t timeout_ms;
    struct digest secret;
    struct session_info *info; /* NULL if it is not known. */
    GHashTable *ephemerals;    /* A set of paths. */
    size_t ephemeral_bytes;    /* What deleting them all would add to a transaction. */

    /* Not stored. On the leader: */
    int64_t expires_ms;      /* In session time. */
    struct deadline check;   /* Never after `expires_ms`, so a renewal need not move it. */
    int64_t renewed_wall_ms; /* The last request that this leader saw, or 0. */
    bool reprieved;          /* It has been given a full timeout since its last renewal. */
    bool timeout_changed;    /* Another timeout than `timeout_ms` may be on its way to the log. */
    bool disowned;           /* Its user has been removed, so its time is up for good. */
};

struct sessions {
    GHashTable *by_id; /* int64_t * -> struct session * */
    GTree *by_user;    /* Those that a user opened, as keys, in the order of the users' names. */
    GSequence *checks;
    int64_t time_ms; /* Session time, which stands still whenever clients cannot renew. */
};

/* How long a follower may answer the session's reads after the leader has renewed it. The leader
 * adds as much to its life. ZooKeeper rounds expiries up to a tick, which is no shorter. */
int64_t session_local_reads_ms(const struct session *session);

void sessions_init(struct sessions *sessions);
void sessions_clear(struct sessions *sessions);

struct session *sessions_find(const struct sessions *sessions, int64_t id);

/* NULL unless the session is open and has this secret. */
struct session *sessions_prove(const struct sessions *sessions, int64_t id,
                               const struct digest *secret);

/* Opening a session that is open moves it, because format 1 stored a move in that way. */
void sessions_open(struct sessions *sessions, const struct session_change *change);

/* Gives the session its new timeout. Fails if it is not open. */
bool sessions_move(struct sessions *sessions, const struct session_change *change);

/* Gives a session that has no info this one, and takes over the reference. It may be NULL. */
void sessions_set_info(struct sessions *sessions, struct session *session,
                       struct session_info *info);

/* The user's session with the least id above `after_id`, or NULL. */
struct session *sessions_next_of_user(const struct sessions *sessions, const char *user,
                                      int64_t after_id);

/* Makes the user's sessions due to expire at once. They can no longer be proved or renewed. */
void sessions_disown(struct sessions *sessions, const char *user);

void sessions_close(struct sessions *sessions, int64_t id);

/* Gives the session its timeout, and `extra_ms`, from now. */
void sessions_renew(struct sessions *sessions, struct session *session, int64_t extra_ms);

/* For a new leader: gives every session a full timeout. */
void sessions_renew_all(struct sessions *sessions);

/* The same after a pause in which clients could not renew, but only once between two renewals: else
 * frequent reconnects would keep a silent session for ever. */
void sessions_reprieve(struct sessions *sessions);

/* A session whose time is up, or NULL. Each is returned once, until one of those two. */
struct session *sessions_take_expired(struct sessions *sessions);
