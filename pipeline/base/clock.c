#include "pipeline/base/clock.h"

#include <time.h>

enum { NS_PER_US = 1000 };

static int64_t read_us(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * MS_PER_S * US_PER_MS + time.tv_nsec / NS_PER_US;
}

struct instant clock_now(void)
{
    return (struct instant){read_us(CLOCK_BOOTTIME), read_us(CLOCK_REALTIME) / US_PER_MS};
}

int64_t clock_steady_us(void)
{
    return read_us(CLOCK_BOOTTIME);
}

int64_t clock_steady_ms(void)
{
    return clock_steady_us() / US_PER_MS;
}
