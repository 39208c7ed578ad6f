/* faults.h: stands between a backend and its vendor's library, and fails calls on demand.
 *
 * A backend that opens that library gets the test program in its place, which exports a function of
 * each name. They count what is created and destroyed. Threads: any call, from any thread. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Calls are named by a part of their names. */
typedef struct {
    const char *creates[4], *destroys[3];
} fault_kind;

enum { FAULT_KINDS = 12 };

/* Of cuda.c or level_zero.c. */
extern const struct fault_vendor {
    const char *library; /* a part of its path */
    unsigned error;
    fault_kind kinds[FAULT_KINDS];
    const char *acts_first[4]; /* before it fails, as do the calls that destroy a counted kind */
    const char *query, *wait_in_its_place; /* a failed query means that the work is over */
    const char *never_fails;
} vendor;

/* Call number `nth` from now fails; with `for_good` so do all after it. 0 ends the faults. A call
 * that destroys or waits does so before it fails, as on a device that is lost. */
void faults_plan(unsigned nth, bool for_good);
const char *faults_first(void); /* the name of the first call that failed, or NULL */
int faults_live(size_t kind);

/* No call has more than 11 arguments, or one that is passed in a floating-point register. */
typedef struct {
    uintptr_t at[11];
} fault_arguments;

unsigned faults_call(const char *name, fault_arguments arguments);

#define FAULT_TEXT(name) #name
#define FAULT_WRAPPER(name) FAULT_WRAPPER_AS(wrapped_##name, FAULT_TEXT(name))
#define FAULT_PARAMETERS                                                                       \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, \
        uintptr_t h, uintptr_t i, uintptr_t j, uintptr_t k
#define FAULT_WRAPPER_AS(function, symbol)                                                      \
    __attribute__((visibility("default"))) unsigned function(FAULT_PARAMETERS) __asm__(symbol); \
    unsigned function(FAULT_PARAMETERS)                                                         \
    {                                                                                           \
        return faults_call(symbol, (fault_arguments){{a, b, c, d, e, f, g, h, i, j, k}});       \
    }
