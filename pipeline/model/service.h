/* The gateway's role, and whether it may serve. control.c writes it, and the stages read it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum role { ROLE_NONE, ROLE_LEADER, ROLE_FOLLOWER };

struct service {
    enum role role;
    char *idle_reason; /* Why there is no role. */
    bool holding;      /* It has just lost one, and requests wait for the next. */
    bool loaded;       /* There is a tree. */
    bool stopping, stopped;

    /* On a follower: */
    int64_t leader_zxid;
    bool leader_stalled;
    bool lagging; /* It cannot read the log that the leader has announced. */
};

void service_init(struct service *service);
void service_clear(struct service *service);

/* Gives up any role. `reason` is a sentence. */
void service_stand_down(struct service *service, const char *reason);

/* Whether linearizable reads and renewals are answered, now or after a wait for a leader. */
bool service_is_on(const struct service *service);

/* Why a request cannot be served now, as a sentence, or NULL. */
const char *service_refusal(const struct service *service);
