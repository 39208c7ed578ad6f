/* early.h: the host's accesses to memory that an unfinished command might touch. They are judged
 * when it ends and its footprint is known.
 *
 * Threads: with the simulator's lock held; also from a signal handler. */
#pragma once
#include "simulator/hazard/trap.h"
#include "simulator/schedule/command.h"

/* Remembers an access of `size` bytes. False if there is no room. */
bool us_early_add(const us_allocation *allocation, const us_trap *trap, uint64_t size);
/* The same for an instruction, which may be in a loop. False if that has nothing more to tell. */
bool us_early_extend(const us_allocation *allocation, const us_trap *trap);
/* Some accesses will go unseen. */
void us_early_miss(void);

/* Reports where the host touched the footprint while the command was unfinished. Returns true
 * instead if they may have met at an atomic, as a kernel and the host do to talk while it runs. */
bool us_early_review(const us_command *command, const us_footprint *footprint);
