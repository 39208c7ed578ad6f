/* guard.h: protects the pages of host and shared memory on which the host could race with a
 * command that it has not seen end.
 *
 * Threads: with the simulator's lock held. */
#pragma once
#include "simulator/hazard/history.h"

bool us_guard_is_possible(const us_allocation *allocation); /* NULL is allowed */
void us_guard_update(us_history *history);

/* What the page that holds `address` allows while it is not opened for a single access. */
int us_guard_protection(const us_allocation *allocation, uintptr_t address);
