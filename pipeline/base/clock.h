/* The machine's clocks. The stages never call this: they are given a clock, so tests can fake it.
 */
#pragma once

#include <stdint.h>

enum { US_PER_MS = 1000, MS_PER_S = 1000 };

struct instant {
    int64_t steady_us; /* Never steps, and runs on through a suspend, as a lease needs. */
    int64_t wall_ms;   /* Unix time. */
};

typedef struct instant clock_reader(void);

struct instant clock_now(void);
int64_t clock_steady_us(void);
int64_t clock_steady_ms(void);

static inline int64_t instant_ms(struct instant instant)
{
    return instant.steady_us / US_PER_MS;
}
