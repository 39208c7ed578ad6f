#include "compiler/variants.h"

#include "compiler/build_gate.h"
#include "support/numbers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Below this many instructions, checking a guard costs more than it can gain. */
    BRIEF_COST = 20000,
    BRIEF_NANOSECONDS = 2000,
    LARGE_NANOSECONDS = 500000,  /* a launch that was measured to take this long is large */
    SLOW_NANOSECONDS = 30000000, /* and one this long would have paid for the compile */
    ASSUMED_ROUNDS = 100,
    COST_PER_NANOSECOND = 2,
    MAX_BYTES_PER_INSTRUCTION = 2,
    HOT_NANOSECONDS = 3000000, /* doubles each time that it is reached */
    SMALL_GAIN = 100,          /* time in code that is optimised already counts this much less */
    MAX_COOLINGS = 12,
    MAX_CACHE_PROBES = 6,
    /* Beyond this many variants, a new one keeps just what all specialised ones agree on. */
    MANY_VARIANTS = US_MAX_VARIANTS / 2,
    /* Optional builds leave room for those that a launch waits for. */
    OPTIONAL_VARIANTS = US_MAX_VARIANTS - 2,
};

typedef struct {
    us_specialization known;
    us_tier tier;
    unsigned specificity; /* how much it assumes beyond known.facts */
    us_built built;
} variant;

struct us_variants {
    us_variant_policy policy;

    /* Variants are only ever added, under `building`, and are read without a lock. The first is
     * general, and its traits stand for the kernel. */
    pthread_mutex_t building;
    atomic_uint count;
    variant *variants[US_MAX_VARIANTS];
    atomic_uint probes;
    atomic_bool cannot_optimize;

    /* Time spent in code that could be better, and what was true of all those launches. */
    pthread_mutex_t watching;
    uint64_t heat;
    unsigned coolings;
    us_specialization steady;

    atomic_uint references; /* the owner's, and the background thread's */
    bool abandoned;         /* under `building` */

    atomic_uint_least64_t picoseconds_per_weight;
};

us_variants *us_variants_create(const us_variant_policy *policy)
{
    us_variants *set = calloc(1, sizeof *set);
    if (!set)
        return NULL;
    set->policy = *policy;
    set->references = 1;
    set->cannot_optimize = policy->large_launch == UINT64_MAX;
    pthread_mutex_init(&set->building, NULL);
    pthread_mutex_init(&set->watching, NULL);
    return set;
}

static void release(us_variants *set)
{
    if (--set->references)
        return;
    pthread_mutex_destroy(&set->building);
    pthread_mutex_destroy(&set->watching);
    free(set);
}

void us_variants_destroy(us_variants *set)
{
    if (!set)
        return;
    pthread_mutex_lock(&set->building);
    set->abandoned = true;
    pthread_mutex_unlock(&set->building);
    for (unsigned i = 0; i < set->count; i++) {
        set->policy.destroy(set->policy.context, set->variants[i]->built.code);
        free(set->variants[i]);
    }
    release(set);
}

static unsigned specificity(const us_specialization *known)
{
    unsigned count = __builtin_popcountll(known->constant_words) + (known->local_size[0] ? 8 : 0);
    for (unsigned i = 0; i < US_KNOWN_POINTERS; i++)
        count += (known->allocation[i] != 0) + __builtin_popcount(known->pointer_facts[i]);
    return count;
}

static bool is_better(const variant *a, const variant *b)
{
    if (!b)
        return true;
    if (a->tier != b->tier)
        return a->tier > b->tier;
    return a->specificity > b->specificity;
}

/* With `actual` NULL, only the range's facts are known. */
static const variant *best_match(const us_variants *set, uint32_t range_facts,
                                 const us_specialization *actual)
{
    const variant *best = NULL;
    for (unsigned i = set->count; i-- > 0;) {
        const variant *v = set->variants[i];
        if (is_better(v, best) && !(v->known.facts & ~range_facts) &&
            (!v->specificity || (actual && us_facts_imply(actual, &v->known))))
            best = v;
    }
    return best;
}

static bool is_optimized(const variant *v)
{
    return v && v->tier == US_TIER_OPTIMIZED;
}

static bool is_optimized_for(const variant *v, const us_specialization *facts)
{
    return is_optimized(v) && memcmp(&v->known, facts, sizeof *facts) == 0;
}

static void begin_build(us_variants *set)
{
    us_gate_enter();
    pthread_mutex_lock(&set->building);
}

static void end_build(us_variants *set)
{
    pthread_mutex_unlock(&set->building);
    us_gate_leave();
}

/* Holding `building`, with room for one more. */
static ur_result_t add(us_variants *set, us_build_order order, us_log *log)
{
    variant *v = calloc(1, sizeof *v);
    if (!v) {
        us_log_add(log, "no memory for a kernel's code");
        return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    ur_result_t result = set->policy.build(set->policy.context, &order, log, &v->built);
    if (result != UR_RESULT_SUCCESS || !v->built.code) {
        free(v);
        return result;
    }
    v->known = *order.known;
    v->tier = order.tier;
    v->specificity = specificity(order.known);
    set->variants[set->count] = v;
    set->count++;
    return UR_RESULT_SUCCESS;
}

/* Holding `building`. Other code can run these launches, so a failure only ends the attempts. */
static void add_optional(us_variants *set, const us_specialization *facts, bool only_if_cached)
{
    if (set->abandoned || set->count >= OPTIONAL_VARIANTS ||
        is_optimized_for(best_match(set, facts->facts, facts), facts))
        return;
    us_log log = {0};
    if (add(set, (us_build_order){facts, US_TIER_OPTIMIZED, only_if_cached}, &log) !=
        UR_RESULT_SUCCESS)
        set->cannot_optimize = true;
    us_log_free(&log);
}

/* Makes sure of code that needs no more than these facts of the range. A second such variant
 * needs none, so there is never a third. */
static ur_result_t add_general(us_variants *set, uint32_t range_facts, us_log *log)
{
    ur_result_t result = UR_RESULT_SUCCESS;
    begin_build(set);
    const us_specialization known = {.facts = set->count ? 0 : range_facts};
    if (!set->count && !set->policy.repeatable && !set->cannot_optimize)
        add_optional(set, &known, true);
    if (!best_match(set, range_facts, NULL)) {
        us_tier tier = set->policy.large_launch ? US_TIER_QUICK : US_TIER_OPTIMIZED;
        result = add(set, (us_build_order){&known, tier, false}, log);
    }
    end_build(set);
    return result;
}

/* What to assume for a launch that no optimised variant serves. Scalars and alignments that have
 * changed once will do so again; the other facts have few values, and get a few chances. */
static void generalize(const us_variants *set, us_specialization *facts)
{
    for (unsigned i = 0; i < set->count; i++) {
        const variant *v = set->variants[i];
        if (v->specificity && set->count >= MANY_VARIANTS)
            us_facts_intersect(facts, &v->known);
        else if (v->specificity)
            us_facts_intersect_values(facts, &v->known);
    }
    if (set->count >= OPTIONAL_VARIANTS)
        *facts = (us_specialization){0};
}

static bool is_well_served(const us_variants *set, const us_specialization *actual)
{
    const variant *best = best_match(set, actual->facts, actual);
    if (!is_optimized(best))
        return false;
    for (unsigned i = 0; i < set->count; i++)
        if (set->variants[i]->specificity)
            return true;
    /* The first large launch gets its own code, even if small ones have earned general code. */
    return is_optimized_for(best, actual) || set->count >= OPTIONAL_VARIANTS;
}

static ur_result_t optimize_now(us_variants *set, const us_specialization *actual, us_log *log)
{
    ur_result_t result = UR_RESULT_SUCCESS;
    begin_build(set);
    if (!is_well_served(set, actual)) {
        us_specialization facts = *actual;
        generalize(set, &facts);
        result = add(set, (us_build_order){&facts, US_TIER_OPTIMIZED, false}, log);
    }
    end_build(set);
    if (result == UR_RESULT_SUCCESS || !set->policy.large_launch)
        return result;
    set->cannot_optimize = true; /* the quick code still runs */
    return UR_RESULT_SUCCESS;
}

typedef struct {
    us_variants *set;
    us_specialization facts;
} background_order;

static void build_in_background(void *argument)
{
    const background_order *order = argument;
    pthread_mutex_lock(&order->set->building);
    add_optional(order->set, &order->facts, false);
    pthread_mutex_unlock(&order->set->building);
    release(order->set);
}

/* Returns false if it should be asked again later. */
static bool improve(us_variants *set, const us_specialization *facts)
{
    if (is_optimized_for(best_match(set, facts->facts, facts), facts))
        return true;
    if (set->policy.repeatable) {
        begin_build(set);
        add_optional(set, facts, false);
        end_build(set);
        return true;
    }
    set->references++;
    if (us_gate_start_background(build_in_background, &(background_order){set, *facts},
                                 sizeof(background_order)))
        return true;
    set->references--;
    return false;
}

/* Notes a launch that better code could have run. With `actual` NULL it is a brief one. */
static void warm(us_variants *set, uint32_t range_facts, const us_specialization *actual,
                 uint64_t nanoseconds)
{
    if (set->count >= OPTIONAL_VARIANTS || pthread_mutex_trylock(&set->watching) != 0)
        return;
    if (!actual) {
        if (!set->heat || set->steady.local_size[0] || set->steady.facts != range_facts ||
            set->steady.constant_words)
            set->steady = (us_specialization){.facts = range_facts};
    } else if (!set->heat) {
        set->steady = *actual;
    } else if (!us_facts_imply(actual, &set->steady)) {
        us_facts_intersect(&set->steady, actual);
    }

    uint64_t hot = (uint64_t)HOT_NANOSECONDS << set->coolings;
    set->heat += us_min(nanoseconds, hot / 2) + 1;
    if (set->heat > hot + 2 && improve(set, &set->steady)) {
        set->heat = 0;
        set->coolings += set->coolings < MAX_COOLINGS;
    }
    pthread_mutex_unlock(&set->watching);
}

/* An earlier run may have found this very launch worth its own code. */
static void probe_cache(us_variants *set, const us_specialization *actual)
{
    if (set->policy.repeatable || set->probes >= MAX_CACHE_PROBES)
        return;
    us_gate_enter();
    if (pthread_mutex_trylock(&set->building) == 0) {
        set->probes++;
        add_optional(set, actual, true);
        pthread_mutex_unlock(&set->building);
    }
    us_gate_leave();
}

typedef struct {
    uint64_t cost, nanoseconds;
    bool brief, large;
} launch_size;

/* The estimate assumes short loops, but an argument that the compiler would like to know may well
 * be a trip count. */
static uint64_t loop_factor(const us_built *kernel, const us_launch_view *launch)
{
    int32_t largest = ASSUMED_ROUNDS;
    for (uint64_t words = kernel->unbounded ? kernel->useful_words : 0; words; words &= words - 1) {
        size_t offset = __builtin_ctzll(words) * sizeof(int32_t);
        int32_t value = 0;
        if (offset + sizeof value <= launch->args_size)
            memcpy(&value, (const char *)launch->args + offset, sizeof value);
        largest = value > largest ? value : largest;
    }
    return largest / ASSUMED_ROUNDS;
}

uint64_t us_variants_weigh(const us_variants *set, const us_launch_view *launch)
{
    return us_saturating_product(us_range_items(launch->range),
                                 loop_factor(&set->variants[0]->built, launch));
}

static launch_size size_up(const us_variants *set, const us_launch_view *launch)
{
    const us_built *kernel = &set->variants[0]->built;
    uint64_t weight = us_variants_weigh(set, launch);
    uint64_t cost = us_saturating_product(weight, kernel->estimated_cost);
    uint64_t measured = set->policy.repeatable ? UINT64_MAX : us_variants_predict(set, weight);
    bool is_measured = measured != UINT64_MAX;

    launch_size size = {.cost = cost,
                        .nanoseconds = is_measured ? measured : cost / COST_PER_NANOSECOND};
    size.large = cost >= set->policy.large_launch || (is_measured && measured >= LARGE_NANOSECONDS);
    size.brief = !size.large && cost < BRIEF_COST &&
                 !(kernel->unbounded && is_measured && measured >= BRIEF_NANOSECONDS);
    return size;
}

ur_result_t us_variants_choose(us_variants *set, const us_launch_view *launch, us_log *log,
                               void **code)
{
    uint32_t range_facts = us_range_facts(launch);
    const variant *best = best_match(set, range_facts, NULL);
    if (!best) {
        ur_result_t result = add_general(set, range_facts, log);
        if (result != UR_RESULT_SUCCESS)
            return result;
        best = best_match(set, range_facts, NULL);
    }

    launch_size size = size_up(set, launch);
    if (size.brief) {
        if (!is_optimized(best) && !set->cannot_optimize)
            warm(set, range_facts, NULL, size.nanoseconds);
        *code = best->built.code;
        return UR_RESULT_SUCCESS;
    }

    const us_built *kernel = &set->variants[0]->built;
    us_specialization actual;
    us_allocation_view allocations = set->policy.allocations;
    if (size.cost < allocations.huge_bytes / MAX_BYTES_PER_INSTRUCTION)
        allocations.huge_bytes = 0; /* what it can touch of them fits the cache */
    us_facts_of_launch(launch, &allocations, kernel->useful_words, &actual);
    if (kernel->flat)
        memset(actual.local_size, 0, sizeof actual.local_size);
    best = best_match(set, range_facts, &actual);

    if (!is_optimized_for(best, &actual) && !set->cannot_optimize) {
        probe_cache(set, &actual);
        if (size.large && !is_well_served(set, &actual)) {
            ur_result_t result = optimize_now(set, &actual, log);
            if (result != UR_RESULT_SUCCESS)
                return result;
        } else {
            warm(set, range_facts, &actual,
                 size.nanoseconds / (is_optimized(best) ? SMALL_GAIN : 1));
        }
        best = best_match(set, range_facts, &actual);
    }
    *code = best->built.code;
    return UR_RESULT_SUCCESS;
}

void us_variants_record(us_variants *set, uint64_t weight, uint64_t nanoseconds)
{
    uint64_t each = us_saturating_product(nanoseconds, 1000) / us_max(weight, 1);
    atomic_store_explicit(&set->picoseconds_per_weight, us_max(each, 1), memory_order_relaxed);

    /* It may be the kernel's only launch, but the next process can do better. */
    const variant *first = set->variants[0];
    if (nanoseconds >= SLOW_NANOSECONDS && set->count == 1 && !set->policy.repeatable &&
        !set->cannot_optimize)
        improve(set, &first->known);
}

uint64_t us_variants_predict(const us_variants *set, uint64_t weight)
{
    uint64_t each = atomic_load_explicit(&set->picoseconds_per_weight, memory_order_relaxed);
    return each ? us_saturating_product(each, weight) / 1000 : UINT64_MAX;
}
