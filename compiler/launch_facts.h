/* launch_facts.h: what is true of one launch, as a us_specialization, and whether code that was
 * compiled for some facts may run it. Needs no LLVM.
 *
 * Threads: any call, from any thread. */
#pragma once
#include "compiler/specialization.h"
#include "support/program_info.h"

/* Finds the live allocation that holds `address`. No other address may reach the same bytes. */
typedef bool us_find_allocation(const void *address, us_bytes *out);

/* A launch, as far as the choice of code depends on it. */
typedef struct {
    const us_range *range;
    const void *args;
    uint32_t args_size;
    bool small_allocations; /* see US_FACT_SMALL_ALLOCATIONS */
} us_launch_view;

typedef struct {
    us_find_allocation *find; /* NULL if nothing is to be known of allocations */
    /* The largest allocation that is US_POINTER_TINY, and the smallest that is US_POINTER_HUGE;
     * 0 for none. */
    uint64_t tiny_bytes, huge_bytes;
} us_allocation_view;

/* The us_launch_fact bits that hold. */
uint32_t us_range_facts(const us_launch_view *launch);

/* All that holds and may last, with those of `wanted_words` as constants that are no part of a
 * pointer. */
void us_facts_of_launch(const us_launch_view *launch, const us_allocation_view *allocations,
                        uint64_t wanted_words, us_specialization *out);

/* The guard: whether all of `assumed` follows from `actual`. */
bool us_facts_imply(const us_specialization *actual, const us_specialization *assumed);

/* Drops from `facts` whatever does not also follow from `other`. */
void us_facts_intersect(us_specialization *facts, const us_specialization *other);
/* The same, for constant words and alignments alone. */
void us_facts_intersect_values(us_specialization *facts, const us_specialization *other);

/* Both stop at UINT64_MAX. */
static inline uint64_t us_saturating_product(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t us_range_items(const us_range *range)
{
    const uint64_t *size = range->global_size;
    return us_saturating_product(us_saturating_product(size[0], size[1]), size[2]);
}
