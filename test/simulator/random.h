/* random.h: seeded numbers for the property tests. */
#pragma once
#include <stdint.h>
#include <xxhash.h>

static uint64_t random_state;

static inline uint64_t below(uint64_t bound)
{
    random_state++;
    return XXH3_64bits(&random_state, sizeof random_state) % bound;
}
