/* trap.h: catches the host's accesses to protected pages, and passes all other signals on to the
 * program's own handlers. */
#pragma once
#include "simulator/finding.h"
#include "simulator/report/origin.h"

typedef struct {
    uintptr_t address, instruction;
    bool writes;
    bool can_step;
} us_trap;

typedef enum {
    US_TRAP_FOREIGN, /* not by a protection of ours */
    US_TRAP_RESUME,
    US_TRAP_STEP, /* resume, and call `stepped` after this one instruction */
} us_trap_verdict;

/* Both run in a signal handler, on the thread that made the access. */
typedef struct {
    us_trap_verdict (*trapped)(const us_trap *trap);
    void (*stepped)(void);
} us_trap_handlers;

/* With the simulator's lock held. Call it often: it takes back signals that the program took. */
void us_trap_install(const us_trap_handlers *handlers);
/* Call before lifting a protection, which a thread may have run into already. */
void us_trap_protection_changed(void);

/* Within `trapped`. The stack starts at the access. */
void us_trap_stack(const us_trap *trap, us_origin *stack);
/* Within `trapped`, with the lock held: reports on another thread, since this one may be short of
 * stack or inside malloc. The finding's last access gets the stack. */
void us_trap_report(const us_trap *trap, us_finding *finding);

void us_trap_after_fork(void);
