#include "simulator/report/origin.h"

#include "simulator/intern.h"
#include "simulator/state.h"

#include <execinfo.h>

void us_origin_record(us_origin *stack)
{
    stack->depth = (size_t)backtrace(stack->frames, US_ORIGIN_DEPTH);
}

us_origin *us_origin_intern(const us_origin *stack)
{
    return (us_origin *)us_intern(stack,
                                  offsetof(us_origin, frames) + stack->depth * sizeof(void *));
}

static ur_result_t capture(us_origin **out)
{
    /* Without checks nothing is reported, but callers tell their own frees by a NULL origin. */
    static us_origin nowhere;
    *out = &nowhere;
    if (!us_sim.settings.checks)
        return UR_RESULT_SUCCESS;
    us_origin stack;
    us_origin_record(&stack);
    *out = us_origin_intern(&stack);
    return *out ? UR_RESULT_SUCCESS : us_sim_out_of_memory();
}

static void release(us_origin *origin)
{
    (void)origin;
}

const us_origin_ops us_sim_origins = {capture, release};
