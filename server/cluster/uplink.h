/* A follower's end of the link: it passes the pipeline's requests to the leader, and tells the
 * replica how far to read. The pipeline follows from when the replica has caught up. */
#pragma once

#include "persistence/lease.h"
#include "server/cluster/channel.h"
#include "server/cluster/replica.h"

enum uplink_state { UPLINK_DOWN, UPLINK_DIALLING, UPLINK_CATCHING_UP, UPLINK_FOLLOWING };

struct uplink {
    struct leader_link link;
    struct replica *replica;
    struct worker *dialler; /* A name may take long to look up. */
    int epoll;
    enum uplink_state state;
    bool dialler_busy;
    GError *error; /* Why it must be closed. */

    /* Unless it is down. */
    struct lease lease;
    struct digest key;
    const struct gateway *self;
    struct channel *channel;
    int64_t first_zxid, last_zxid; /* That the leader has announced, or -1. */
    int64_t progress_due_ms, last_id;
    bool stalled, told_farewell;
    GHashTable *unanswered;
};

void uplink_init(struct uplink *uplink, struct replica *replica, struct mailbox *mailbox,
                 int epoll);

/* Once it is closed. Then empty the mailbox. */
void uplink_stop(struct uplink *uplink);

/* Begins to link to the lease's holder, if it is down. `self` must live until it is closed. */
void uplink_open(struct uplink *uplink, const struct survey *survey, const struct gateway *self);

/* Fails the requests that the leader has not answered. The pipeline must have stood down. */
void uplink_close(struct uplink *uplink, const char *reason);

/* These set `error` on a failure. */

/* When `epoll` is readable. */
void uplink_receive(struct uplink *uplink);

/* At the end of each turn. */
void uplink_flush(struct uplink *uplink);

/* Has the pipeline follow, if the replica has just caught up. */
void uplink_follow_if_ready(struct uplink *uplink);
