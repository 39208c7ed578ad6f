#include "backends/native_cpu/host_calls.h"

#include "backends/native_cpu/print.h"
#include "compiler/cpu_abi.h"
#include "support/thread.h"

#include <inttypes.h>

static US_THREAD_LOCAL us_kernel_outcome *current;

void us_host_calls_attach(us_kernel_outcome *outcome)
{
    current = outcome;
}

us_kernel_outcome *us_host_calls_outcome(void)
{
    return current;
}

bool us_outcome_fail(us_kernel_outcome *outcome, const char *format, ...)
{
    if (atomic_exchange(&outcome->failed, true))
        return false;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&outcome->cause, format, arguments) < 0)
        outcome->cause = NULL;
    va_end(arguments);
    return true;
}

int32_t us_host_printf(void *context, const char *format, const void *values)
{
    (void)context;
    atomic_store_explicit(&current->printed, true, memory_order_relaxed);
    return us_print(stdout, format, values) ? 0 : -1;
}

void us_host_assert_fail(void *context, const char *expression, const char *file, int32_t line,
                         const char *function, uint64_t x, uint64_t y, uint64_t z)
{
    (void)context;
    if (us_outcome_fail(current,
                        "%s:%d: %s: global id: [%" PRIu64 ",%" PRIu64 ",%" PRIu64
                        "] Assertion `%s` failed.",
                        us_print_text(file), line, us_print_text(function), x, y, z,
                        us_print_text(expression)) &&
        current->cause)
        fprintf(stderr, "%s\n", current->cause);
}

void us_host_trap(void *context)
{
    (void)context;
    us_outcome_fail(current, "a work-item reached a trap");
}
