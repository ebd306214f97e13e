/* The gateway's role, and whether it may serve. control.c writes it, and the stages read it. */
#pragma once

#include "pipeline/model/durability.h"
#include "pipeline/model/roster.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum role { ROLE_NONE, ROLE_LEADER, ROLE_FOLLOWER };

/* What the cluster knows of PostgreSQL and of the other gateways. */
struct cluster_view {
    struct durability durability;
    GArray *roster;

    /* Standing down forgets the rest. */
    GArray *gateways; /* The leader first. */
    /* On a follower, the leader's last word on how far it is, and on whether its commits stall. */
    int64_t leader_zxid;
    int64_t current_until_ms; /* Until then `leader_zxid` is news, and not from a backlog. */
    bool leader_stalled;
    int64_t leader_writable_ms; /* When it last said that they do not, on the steady clock. */

    /* On the leader: when it sent PostgreSQL a beat that is still unanswered, or 0. */
    int64_t beat_sent_ms;
};

struct service {
    enum role role;    /* The one answer to whether this gateway leads. */
    char *idle_reason; /* Why there is no role. */
    bool holding;      /* It has just lost one, and requests wait for the next. */
    bool loaded;       /* There is a tree. */
    bool stopping, stopped;
    bool lagging; /* This follower cannot read the log that the leader has announced. */
    struct cluster_view cluster;
    int64_t tree_bytes_max; /* This gateway's own. */
};

void service_init(struct service *service);
void service_clear(struct service *service);

/* Gives up any role. `reason` is a sentence. */
void service_stand_down(struct service *service, const char *reason);

/* Whether linearizable reads and renewals are answered, now or after a wait for a leader. */
bool service_is_on(const struct service *service);

/* Whether this is a follower whose tree, at `zxid`, has all that the leader has just committed. */
bool service_is_abreast(const struct service *service, int64_t zxid, int64_t now_ms);

/* Why a request cannot be served now, as a sentence, or NULL. */
const char *service_refusal(const struct service *service);

/* The least --max-tree-bytes of the gateways that serve the tree. */
size_t service_tree_bytes_max(const struct service *service);
