#include "runtime/memory/validity.h"

#include "runtime/error.h"

#include <stdlib.h>
#include <string.h>

typedef struct us_claim {
    ur_event_handle_t event;
    size_t begin, end;
    uint32_t home;
    uint64_t valid_before;
} us_claim;

void us_validity_free(us_validity *validity)
{
    for (uint32_t i = validity->first_claim; i < validity->claim_count; i++)
        us_event_release(validity->claims[i].event);
    free(validity->claims);
    free(validity->runs);
}

static void end_run_at(us_validity *validity, size_t at)
{
    us_run *run = validity->runs;
    while (run->end < at)
        run++;
    if (at && run->end != at) {
        memmove(run + 1, run, (size_t)(validity->runs + validity->run_count++ - run) * sizeof *run);
        run->end = at;
    }
}

ur_result_t us_validity_split(us_validity *validity, size_t size, size_t begin, size_t end)
{
    if (validity->run_count + 3 > validity->run_capacity) {
        uint32_t capacity = (2 * validity->run_capacity) + 4;
        us_run *larger = reallocarray(validity->runs, capacity, sizeof *larger);
        if (!larger)
            return us_out_of_memory();
        validity->runs = larger;
        validity->run_capacity = capacity;
    }
    if (!validity->run_count)
        validity->runs[validity->run_count++] = (us_run){size, validity->first_valid};
    end_run_at(validity, begin);
    end_run_at(validity, end);
    return UR_RESULT_SUCCESS;
}

void us_validity_merge(us_validity *validity)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < validity->run_count; i++) {
        if (kept && validity->runs[kept - 1].valid == validity->runs[i].valid)
            kept--;
        validity->runs[kept++] = validity->runs[i];
    }
    validity->run_count = kept;
}

ur_result_t us_validity_reserve(us_validity *validity)
{
    if (validity->claim_count + validity->run_count <= validity->claim_capacity)
        return UR_RESULT_SUCCESS;
    uint32_t open = validity->claim_count - validity->first_claim;
    uint32_t capacity = 2 * (open + validity->run_count);
    us_claim *moved = calloc(capacity, sizeof *moved);
    if (!moved)
        return us_out_of_memory();
    if (open)
        memcpy(moved, validity->claims + validity->first_claim, open * sizeof *moved);
    free(validity->claims);
    validity->claims = moved;
    validity->first_claim = 0;
    validity->claim_count = open;
    validity->claim_capacity = capacity;
    return UR_RESULT_SUCCESS;
}

void us_validity_claim(us_validity *validity, us_run *run, size_t begin, uint32_t home,
                       bool is_copy, ur_event_handle_t event)
{
    uint64_t bit = (uint64_t)1 << home;
    if (run->valid && !(run->valid & bit))
        validity->claims[validity->claim_count++] =
            (us_claim){us_event_retain(event), begin, run->end, home, run->valid};
    run->valid = is_copy ? run->valid | bit : bit;
}

/* Until the program has seen a failure, all that it orders after the failed command fails too. */
bool us_validity_is_in_doubt(us_validity *validity)
{
    for (; validity->first_claim < validity->claim_count; validity->first_claim++) {
        ur_event_handle_t event = validity->claims[validity->first_claim].event;
        int32_t outcome = us_event_peek(event);
        if (outcome == US_UNSEEN)
            break;
        if (outcome != UR_RESULT_SUCCESS)
            return true;
        us_event_release(event);
    }
    return validity->failures_seen != us_failures_seen();
}

static ur_result_t take_back(us_validity *validity, size_t size, const us_claim *claim)
{
    US_TRY(us_validity_split(validity, size, claim->begin, claim->end));
    size_t begin = 0;
    for (us_run *run = validity->runs; begin < claim->end; begin = run++->end) {
        if (begin < claim->begin)
            continue;
        run->valid &= ~((uint64_t)1 << claim->home);
        if (!run->valid)
            run->valid = claim->valid_before;
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_validity_review(us_validity *validity, size_t size)
{
    for (; validity->claim_count > validity->first_claim; validity->claim_count--) {
        const us_claim *newest = &validity->claims[validity->claim_count - 1];
        if (us_event_wait_for_core(newest->event) != UR_RESULT_SUCCESS)
            US_TRY(take_back(validity, size, newest));
        us_event_release(newest->event);
    }
    validity->failures_seen = us_failures_seen();
    return UR_RESULT_SUCCESS;
}
