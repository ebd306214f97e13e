/* Keeps long pieces of work apart, so that a short request waits for one of them and not for a run.
 *
 * A turn of the loop has parts, in a fixed order. Once a part has taken long, all parts rest: they
 * do only what is quick. The rest ends after that same part, so the next one is first to work. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PACE_LONG_US = 10 * 1000, PACE_REST_US = 1000 };

/* Begins as all zero. Times are steady ones. */
struct pace {
    bool resting;
    int long_part;
    int64_t part_began_us, rest_until_us;
};

void pace_begin_turn(struct pace *pace, int64_t now_us);
void pace_end_part(struct pace *pace, int part, int64_t now_us);
