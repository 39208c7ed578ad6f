/* clock.h: the host's monotonic clock. */
#pragma once
#include <stdint.h>
#include <time.h>

static inline uint64_t us_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
