/* dice.h: seeded random numbers (SplitMix64), which are unrelated even for neighbouring seeds. */
#pragma once
#include <stdint.h>

typedef struct {
    uint64_t state;
} dice;

/* A number below `sides`. */
static inline uint32_t roll(dice *d, uint64_t sides)
{
    uint64_t z = d->state += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return (z ^ z >> 31) % sides;
}
