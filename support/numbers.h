/* numbers.h: integer arithmetic that C lacks. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define US_COUNT(array) (sizeof(array) / sizeof *(array))

static inline uint64_t us_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t us_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* For qsort and search trees. */
static inline int us_compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static inline uint64_t us_divide_up(uint64_t value, uint64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline uint64_t us_round_up(uint64_t value, uint64_t multiple)
{
    return us_divide_up(value, multiple) * multiple;
}

static inline bool us_is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}
