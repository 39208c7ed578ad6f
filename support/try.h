/* try.h: returns the result of a step that has failed. In every API that we speak, success is 0. */
#pragma once
#include <ur_api.h>

#define US_TRY(step)                      \
    do {                                  \
        __auto_type step_result = (step); \
        if (step_result != 0)             \
            return step_result;           \
    } while (0)
