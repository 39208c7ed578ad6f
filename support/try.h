/* try.h: returns the result of a step that has failed. */
#pragma once
#include <ur_api.h>

#define US_TRY(step)                          \
    do {                                      \
        ur_result_t step_result = (step);     \
        if (step_result != UR_RESULT_SUCCESS) \
            return step_result;               \
    } while (0)
