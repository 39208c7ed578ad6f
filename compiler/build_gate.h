/* build_gate.h: keeps fork and exit from cutting into a build.
 *
 * A child would inherit the build's locks without its thread, and exit would run LLVM's static
 * destructors under it. So both wait until no build is inside the gate.
 * Threads: any call, from any thread. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* The first entry does this too. A fork closes the gate before it takes the locks whose handlers
 * were registered earlier. */
void us_gate_watch_fork(void);

void us_gate_enter(void);
void us_gate_leave(void);

/* Runs a build that nobody waits for, inside the gate, on a new thread, and with a copy of `order`,
 * which it must not free. False if there is one already, the process is exiting, or there is no
 * thread or memory to be had. */
bool us_gate_start_background(void (*build)(void *order), const void *order, size_t size);

/* Call after loading or running the compiler, either of which may register destructors. */
void us_gate_note_compiler_use(void);
/* Whether exit has got as far as those destructors. */
bool us_gate_compiler_is_gone(void);
