/* The gateway's role, and whether it may serve. control.c writes it, and the stages read it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum role { ROLE_NONE, ROLE_LEADER, ROLE_FOLLOWER };

struct service {
    enum role role;
    char *idle_reason; /* Why there is no role. */
    bool loaded;       /* There is a tree. */
    bool stopping, stopped;
    int64_t lease_until_ms; /* On the leader, in steady time. */
    int64_t leader_zxid;    /* On a follower, as is the next. */
    bool leader_stalled;
};

void service_init(struct service *service);
void service_clear(struct service *service);

/* Gives up any role. `reason` is a sentence. */
void service_stand_down(struct service *service, const char *reason);

/* Whether linearizable reads and renewals can be answered. */
bool service_is_on(const struct service *service, int64_t now_ms);

/* Why a request that arrived at `now_ms` cannot be served, as a sentence, or NULL. */
const char *service_refusal(const struct service *service, int64_t now_ms);
