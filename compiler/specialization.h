/* specialization.h: facts about a launch that code may be compiled to rely on. Zero is "nothing
 * is known". The struct has no padding, so it can be hashed and compared as bytes. */
#pragma once
#include <stdint.h>

/* Facts cover the start of the argument block, by 4-byte word and by aligned 8-byte word. */
enum { US_KNOWN_WORDS = 64, US_KNOWN_POINTERS = 64 };

typedef enum {
    US_FACT_IDS_FIT_INT = 1 << 0,       /* offset + size is below 2^31 in each dimension */
    US_FACT_NO_OFFSET = 1 << 1,         /* the global offset is zero */
    US_FACT_SMALL_ALLOCATIONS = 1 << 2, /* no live allocation reaches 2 GiB */
    US_FACT_MANY_ROWS = 1 << 3,         /* the global size in y could fill a vector */
} us_launch_fact;

typedef enum {
    US_POINTER_ALIGNED = 1 << 0, /* to 64 bytes */
    US_POINTER_TINY = 1 << 1,    /* its allocation is cheap to copy per thread; see merged_adds */
    US_POINTER_HUGE = 1 << 2,    /* its allocation is too large to stay in the cache */
} us_pointer_fact;

typedef struct {
    uint64_t constant_words;        /* bit i: word i is words[i] */
    uint32_t words[US_KNOWN_WORDS]; /* the others are zero */
    /* Per 8-byte word: 0, or a number that is equal for words that point into one allocation. */
    uint8_t allocation[US_KNOWN_POINTERS];
    uint8_t pointer_facts[US_KNOWN_POINTERS]; /* us_pointer_fact */
    uint32_t local_size[3];
    uint32_t facts; /* us_launch_fact */
} us_specialization;
