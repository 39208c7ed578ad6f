#include "compiler/launch_facts.h"

#include "support/numbers.h"

#include <string.h>

enum { LOWEST_POINTER = 1 << 16, POINTER_ALIGNMENT = 64 };

uint32_t us_range_facts(const us_launch_view *launch)
{
    const us_range *range = launch->range;
    uint64_t offsets = 0, ends = 0;
    for (int d = 0; d < 3; d++) {
        offsets |= range->global_offset[d];
        ends |= range->global_size[d] | (range->global_offset[d] + range->global_size[d]);
    }
    return ((offsets | ends) <= INT32_MAX ? US_FACT_IDS_FIT_INT : 0) |
           (offsets == 0 ? US_FACT_NO_OFFSET : 0) |
           (range->global_size[1] >= 16 ? US_FACT_MANY_ROWS : 0) |
           (launch->small_allocations ? US_FACT_SMALL_ALLOCATIONS : 0);
}

static uint8_t pointer_facts(const char *pointer, us_bytes block, const us_allocation_view *view)
{
    return ((uintptr_t)pointer % POINTER_ALIGNMENT == 0 ? US_POINTER_ALIGNED : 0) |
           (block.size <= view->tiny_bytes ? US_POINTER_TINY : 0) |
           (view->huge_bytes && block.size >= view->huge_bytes ? US_POINTER_HUGE : 0);
}

/* Structs hide which words are pointers, so each is looked up. An integer that happens to lie in
 * an allocation does no harm: what is noted of it is true. Returns the 4-byte words found. */
static uint64_t find_pointers(const us_launch_view *launch, const us_allocation_view *view,
                              us_specialization *out)
{
    const void *bases[US_KNOWN_POINTERS];
    unsigned base_count = 0;
    uint64_t found = 0;
    bool all_aligned = true;
    unsigned count = us_min(launch->args_size / sizeof(void *), US_KNOWN_POINTERS);
    for (unsigned i = 0; i < count; i++) {
        const char *pointer;
        memcpy((void *)&pointer, (const char *)launch->args + i * sizeof pointer, sizeof pointer);
        us_bytes block, before;
        if ((intptr_t)pointer < LOWEST_POINTER || !view->find(pointer, &block))
            continue;
        if (i < US_KNOWN_WORDS / 2)
            found |= UINT64_C(3) << 2 * i;
        /* The start of one allocation may also be the end of another. */
        if (pointer == block.data && view->find(pointer - 1, &before))
            continue;

        unsigned number = 0;
        while (number < base_count && bases[number] != block.data)
            number++;
        if (number == base_count)
            bases[base_count++] = block.data;
        out->allocation[i] = number + 1;
        out->pointer_facts[i] = pointer_facts(pointer, block, view);
        all_aligned &= !!(out->pointer_facts[i] & US_POINTER_ALIGNED);
    }
    /* Among pointers from malloc some are aligned by chance, and others in the next launch. */
    for (unsigned i = 0; i < count && !all_aligned; i++)
        if (!(out->pointer_facts[i] & US_POINTER_HUGE))
            out->pointer_facts[i] &= ~US_POINTER_ALIGNED;
    return found;
}

void us_facts_of_launch(const us_launch_view *launch, const us_allocation_view *allocations,
                        uint64_t wanted_words, us_specialization *out)
{
    *out = (us_specialization){.facts = us_range_facts(launch)};
    memcpy(out->local_size, launch->range->local_size, sizeof out->local_size);
    if (allocations->find)
        wanted_words &= ~find_pointers(launch, allocations, out);

    for (; wanted_words; wanted_words &= wanted_words - 1) {
        size_t i = __builtin_ctzll(wanted_words);
        if ((i + 1) * sizeof *out->words > launch->args_size)
            break;
        memcpy(&out->words[i], (const char *)launch->args + i * sizeof *out->words,
               sizeof *out->words);
        out->constant_words |= UINT64_C(1) << i;
    }
}

static uint64_t equal_words(const us_specialization *a, const us_specialization *b)
{
    uint64_t equal = 0;
    for (uint64_t both = a->constant_words & b->constant_words; both; both &= both - 1) {
        unsigned i = __builtin_ctzll(both);
        equal |= (uint64_t)(a->words[i] == b->words[i]) << i;
    }
    return equal;
}

/* Whether `other` confirms all that `facts` says of word i's allocation: which words share it,
 * and which do not. */
static bool same_sharing(const us_specialization *facts, const us_specialization *other, unsigned i)
{
    for (unsigned j = 0; j < US_KNOWN_POINTERS; j++)
        if (facts->allocation[j] && other->allocation[j] &&
            (facts->allocation[i] == facts->allocation[j]) !=
                (other->allocation[i] == other->allocation[j]))
            return false;
    return other->allocation[i] != 0;
}

static bool same_local_size(const us_specialization *a, const us_specialization *b)
{
    return memcmp(a->local_size, b->local_size, sizeof a->local_size) == 0;
}

bool us_facts_imply(const us_specialization *actual, const us_specialization *assumed)
{
    if ((assumed->facts & ~actual->facts) ||
        (assumed->local_size[0] && !same_local_size(actual, assumed)) ||
        equal_words(actual, assumed) != assumed->constant_words)
        return false;

    uint8_t unmet = 0;
    for (unsigned i = 0; i < US_KNOWN_POINTERS; i++)
        unmet |= assumed->pointer_facts[i] & ~actual->pointer_facts[i];
    if (unmet)
        return false;
    if (memcmp(actual->allocation, assumed->allocation, sizeof actual->allocation) == 0)
        return true;
    for (unsigned i = 0; i < US_KNOWN_POINTERS; i++)
        if (assumed->allocation[i] && !same_sharing(assumed, actual, i))
            return false;
    return true;
}

void us_facts_intersect_values(us_specialization *facts, const us_specialization *other)
{
    facts->constant_words = equal_words(facts, other);
    for (unsigned i = 0; i < US_KNOWN_WORDS; i++)
        if (!(facts->constant_words >> i & 1))
            facts->words[i] = 0;
    for (unsigned i = 0; i < US_KNOWN_POINTERS; i++)
        if (!(other->pointer_facts[i] & US_POINTER_ALIGNED))
            facts->pointer_facts[i] &= ~US_POINTER_ALIGNED;
}

void us_facts_intersect(us_specialization *facts, const us_specialization *other)
{
    facts->facts &= other->facts;
    if (!same_local_size(facts, other))
        memset(facts->local_size, 0, sizeof facts->local_size);
    us_facts_intersect_values(facts, other);

    /* Numbered anew in order of appearance, so that equal facts are equal bytes. */
    uint8_t kept[US_KNOWN_POINTERS] = {0}, renumbered[UINT8_MAX + 1] = {0}, count = 0;
    for (unsigned i = 0; i < US_KNOWN_POINTERS; i++) {
        uint8_t number = facts->allocation[i];
        facts->pointer_facts[i] &= other->pointer_facts[i];
        if (!number || !same_sharing(facts, other, i)) {
            facts->pointer_facts[i] &= US_POINTER_ALIGNED;
            continue;
        }
        if (!renumbered[number])
            renumbered[number] = ++count;
        kept[i] = renumbered[number];
    }
    memcpy(facts->allocation, kept, sizeof kept);
}
