#include "server/pace.h"

void pace_begin_turn(struct pace *pace, int64_t now_us)
{
    pace->part_began_us = now_us;
}

void pace_end_part(struct pace *pace, int part, int64_t now_us)
{
    /* A rest is never prolonged, or a crowd of short requests could shut out the long ones. */
    if (pace->resting) {
        pace->resting = part != pace->long_part || now_us < pace->rest_until_us;
    } else if (now_us - pace->part_began_us >= PACE_LONG_US) {
        pace->resting = true;
        pace->long_part = part;
        pace->rest_until_us = now_us + PACE_REST_US;
    }
    pace->part_began_us = now_us;
}
