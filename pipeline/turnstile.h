/* Long requests take turns, so that no crowd of them keeps a short one waiting.
 *
 * A request's work is estimated before it begins, in nodes touched. A short one goes straight in.
 * Long ones go in while the turn of the loop has work left to give and few of their kind are under
 * way; the rest wait here, and go in the order in which they would end if their clients shared the
 * loop evenly. To a client, that is a slow network.
 */
#pragma once

#include "pipeline/model/backlog.h"
#include "pipeline/model/stage.h"
#include "pipeline/state/state.h"

enum { WORK_SHORT_MAX = 200, WORK_TURN_MAX = 10000 };

struct turnstile {
    struct backlog *backlog;
    /* The first waiting request of each client. */
    GSequence *lanes[LANE_COUNT];
    int64_t shares[LANE_COUNT]; /* The work that one who always waited there would have had. */
    GHashTable *lines;          /* All that each of those clients has waiting. */
    enum lane next_lane;
    bool resting; /* The turn has no work to give. */
    size_t turn_work;
    size_t write_bytes; /* Held by the writes that wait here. */
};

void turnstile_init(struct turnstile *turnstile, struct backlog *backlog);
void turnstile_clear(struct turnstile *turnstile);

/* Long writes have room of their own, as large as the backlog's, so that they crowd out no others.
 */
bool turnstile_is_full(const struct turnstile *turnstile);

/* Whether the request may begin now, perhaps having failed for lack of room. If not, it is taken
 * over. */
bool turnstile_pass(struct turnstile *turnstile, const struct state *state,
                    struct request *request);

/* A request whose turn has come, which must begin now; or NULL. `any` ignores the limits. */
struct request *turnstile_take(struct turnstile *turnstile, const struct state *state, bool any);

void turnstile_end_turn(struct turnstile *turnstile);

/* Whether the next turn has a request to take. */
bool turnstile_is_due(const struct turnstile *turnstile);
