/* validity.h: which devices' copies of a buffer hold which of its bytes.
 *
 * The bytes are divided into runs, each valid on some homes. A command that brings a run to a home
 * claims it there when it is enqueued, though it may yet fail on its device, if only because
 * something before it does. The claim is then taken back, and the bytes are again those from
 * before. Threads: under the context's migration lock. */
#pragma once
#include "runtime/scheduler/event.h"

/* Runs are sorted, and each begins where the one before it ends. */
typedef struct {
    size_t end;
    uint64_t valid; /* a bit for each home; none if never written */
} us_run;

/* Zero is a buffer that has never been written. */
typedef struct {
    uint64_t first_valid; /* the homes that hold the contents, until there are runs */
    us_run *runs;
    uint32_t run_count, run_capacity;
    struct us_claim *claims; /* of commands that may not have ended, the oldest first */
    uint32_t first_claim, claim_count, claim_capacity;
    uint64_t failures_seen; /* us_failures_seen at the last review */
} us_validity;

void us_validity_free(us_validity *validity);

/* Makes runs begin and end with these bytes of a buffer of `size`. */
ur_result_t us_validity_split(us_validity *validity, size_t size, size_t begin, size_t end);
void us_validity_merge(us_validity *validity);

/* Makes room for a claim on each run. */
ur_result_t us_validity_reserve(us_validity *validity);
/* The command writes the run, which starts at `begin`, on the home. The other homes keep theirs if
 * it `is_copy`. */
void us_validity_claim(us_validity *validity, us_run *run, size_t begin, uint32_t home,
                       bool is_copy, ur_event_handle_t event);

/* Whether a claim may have failed. Forgets those that have come true. */
bool us_validity_is_in_doubt(us_validity *validity);
/* Waits for the commands that have claims, and takes back those that failed. */
ur_result_t us_validity_review(us_validity *validity, size_t size);
