/* host_calls.h: what became of the us_host_* calls that a launch's work-items made. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>

/* Shared by the threads of one launch. Start it as zeros. */
typedef struct {
    atomic_bool printed;
    atomic_bool failed;
    char *cause; /* of the first failure, if there was memory; read and free it after the launch */
} us_kernel_outcome;

/* Directs this thread's calls to `outcome`. */
void us_host_calls_attach(us_kernel_outcome *outcome);
us_kernel_outcome *us_host_calls_outcome(void);

/* Returns true for the first failure, whose cause is kept. */
bool us_outcome_fail(us_kernel_outcome *outcome, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
