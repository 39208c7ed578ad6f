/* build_gate.h: keeps fork and exit from cutting into a build.
 *
 * A child would inherit the build's locks without its thread, and exit would run LLVM's static
 * destructors under it. So both wait until no build is inside the gate.
 * Threads: any call, from any thread; one thread may leave for another that entered. */
#pragma once
#include <stdbool.h>

void us_gate_enter(void);
void us_gate_leave(void);

/* Enters for a build that nobody waits for. False if there is one already, or the process is
 * exiting. */
bool us_gate_enter_background(void);
void us_gate_leave_background(void);

/* Call after loading or running the compiler, either of which may register destructors. */
void us_gate_note_compiler_use(void);
/* Whether exit has got as far as those destructors. */
bool us_gate_compiler_is_gone(void);
