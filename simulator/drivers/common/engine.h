/* engine.h: the simulator, as a vendor driver sees it.
 *
 * Threads: any call, from any thread. */
#pragma once
#include "simulator/simulator.h"
#include "support/finding_kinds.h"

#include <sys/queue.h>

extern us_backend us_engine; /* filled by us_engine_start */

/* Starts the simulator once. If it cannot start, says why on stderr. */
bool us_engine_start(void);

/* Why this thread's last call to the engine failed. */
const char *us_engine_cause(void);
/* Prints that cause, unless it is the one that was printed last: a vendor's result code alone
 * would lose it. `call` names the vendor's function. */
void us_engine_print_cause(const char *call);

/* The program's call stack now, or NULL without memory. Origins live for ever. */
us_origin *us_engine_origin(void);

/* Gives findings these hints, by kind, in place of SYCL's; an entry may be NULL. Does nothing in a
 * SYCL program, or below the plug-in `backend`, where the program does not speak the vendor's API.
 */
void us_engine_offer_hints(const char *const hints[US_FINDING_KIND_COUNT], const char *backend);

/* Reports that `call` breaks a rule of the vendor's API. */
void us_engine_report_misuse(const char *call, const char *summary, const char *hint);

/* A module's code and variables, from calloc. The driver's lock guards the count. */
typedef struct us_engine_code {
    unsigned references;
    us_code *code;
    us_instance *instance;
    uint64_t last_command;
    STAILQ_ENTRY(us_engine_code) among_retired;
} us_engine_code;

/* For code that nothing refers to. */
void us_engine_code_free(us_engine_code *code);
/* The last release frees it once all work submitted so far has ended: now, or within a later last
 * release. It needs no memory. */
void us_engine_code_release(us_engine_code *code);

bool us_engine_has_lost(const us_unit *unit);
