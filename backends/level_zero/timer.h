/* timer.h: turns a device's timestamps, which have few bits and wrap, into nanoseconds.
 *
 * The host's clock tells how often the timer has wrapped, however long ago it was last read.
 * Threads: one timer from one thread at a time. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t hertz;
    uint32_t global_bits, kernel_bits;
    uint64_t ticks, host_ns; /* the last reading, with all its bits; `ticks` is 0 before any */
} us_ze_timer;

static inline uint64_t us_ze_low_bits(uint64_t value, uint32_t bits)
{
    return bits < 64 ? value & ((UINT64_C(1) << bits) - 1) : value;
}

static inline uint64_t us_ze_timer_ns(const us_ze_timer *timer, uint64_t ticks)
{
    return (uint64_t)((unsigned __int128)ticks * 1000000000 / timer->hertz);
}

static inline uint64_t us_ze_timer_estimate(const us_ze_timer *timer, uint64_t host_ns)
{
    __int128 elapsed = (int64_t)(host_ns - timer->host_ns);
    return timer->ticks + (uint64_t)(elapsed * timer->hertz / 1000000000);
}

/* The first value with these low bits that is not before `estimate`, give or take an eighth of
 * the period for the drift between the clocks. */
static inline uint64_t us_ze_unwrap(uint64_t low, uint32_t bits, uint64_t estimate)
{
    if (bits >= 64)
        return low;
    uint64_t earliest = estimate - (us_ze_low_bits(UINT64_MAX, bits) >> 3);
    return earliest + us_ze_low_bits(low - earliest, bits);
}

/* Takes a global timestamp that was read at `host_ns`. */
static inline uint64_t us_ze_timer_read(us_ze_timer *timer, uint64_t timestamp, uint64_t host_ns)
{
    uint64_t estimate = timer->ticks ? us_ze_timer_estimate(timer, host_ns) : timestamp;
    timer->ticks = us_ze_unwrap(timestamp, timer->global_bits, estimate);
    timer->host_ns = host_ns;
    return us_ze_timer_ns(timer, timer->ticks);
}

/* Takes the kernel timestamps of a command that was submitted at `host_ns`, in place. */
static inline void us_ze_timer_span(const us_ze_timer *timer, uint64_t host_ns, uint64_t *start,
                                    uint64_t *end)
{
    uint64_t duration = us_ze_low_bits(*end - *start, timer->kernel_bits);
    uint64_t ticks = us_ze_unwrap(*start, timer->kernel_bits, us_ze_timer_estimate(timer, host_ns));
    *start = us_ze_timer_ns(timer, ticks);
    *end = us_ze_timer_ns(timer, ticks + duration);
}
