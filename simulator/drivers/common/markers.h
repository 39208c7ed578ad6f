/* markers.h: what a vendor driver asks about the engine's markers.
 *
 * A verdict on a program may rest on what the host has seen complete, which does not depend on
 * timing, and never on what happens to have ended.
 * Threads: any call, from any thread; one us_uses from one thread at a time. */
#pragma once
#include "simulator/drivers/common/engine.h"

/* Makes *slot a counted reference to `marker`. Either may be NULL. */
void us_marker_assign(us_marker **slot, us_marker *marker);

/* Whether a wait or a poll has shown the host that it ended, or that something after it did. */
bool us_marker_is_seen(us_marker *marker);
/* Whether it is seen, and has no failure that later work should still inherit. */
bool us_marker_is_settled(us_marker *marker);

/* Waits for at most `timeout_ns`, of which 0 is a poll and UINT64_MAX has no limit. If it *ended,
 * the host has now seen it and the result is the work's own. */
ur_result_t us_marker_wait_for(us_marker *marker, uint64_t timeout_ns, bool *ended);
/* Runs what can be run, and tells whether it has ended. The host does not see that. */
bool us_marker_advance(us_marker *marker);

/* The latest commands that use one of the program's objects. Zero is empty. */
typedef struct {
    us_marker *markers[8];
    unsigned next;
} us_uses;

void us_uses_add(us_uses *uses, us_marker *marker);
void us_uses_join(us_uses *uses, const us_uses *other);
/* Whether, for all that the host knows, the device still uses the object. */
bool us_uses_are_pending(const us_uses *uses);
void us_uses_clear(us_uses *uses);
