/* plain_memory.h: host-races on the plain host memory that copies read and write.
 *
 * That memory shares its pages with unrelated data. So only the whole pages inside a copy's
 * destination are protected; the rest is hashed, and compared when the host has waited.
 *
 * Threads: with the simulator's lock held, unless it says otherwise. */
#pragma once
#include "simulator/hazard/trap.h"
#include "simulator/schedule/command.h"

bool us_plain_memory_is_used(const us_command *command);

/* The steps of a command's life. The first three are on the thread that submits. */
void us_plain_memory_prepare(us_sim_task *task); /* needs no lock */
void us_plain_memory_submitted(us_command *command);
void us_plain_memory_expect(us_command *command); /* if it did not end in its submission */
void us_plain_memory_before_run(us_command *command);
void us_plain_memory_after_run(us_command *command);
/* Concludes the watches of all commands that the host has seen end. */
void us_plain_memory_after_sync(void);

bool us_plain_memory_is_guarded(void); /* anywhere; needs no lock */
/* Reports the access of `size` bytes and lets it through, if a guard of ours stopped it. */
bool us_plain_memory_trapped(const us_trap *trap, size_t size);

bool us_plain_memory_is_mapped(const us_box *box); /* needs no lock */
/* The registered range that holds all of a box of plain memory, or NULL. Needs no lock. */
us_allocation *us_plain_memory_registration(const us_box *box);
