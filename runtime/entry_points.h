/* entry_points.h: how the core plugs in below the exported functions.
 *
 * The core implements urFoo as us_urFoo, with the same parameters. These have passed the checks of
 * their roles in ur_api/table.h. One that is not defined returns UNSUPPORTED_FEATURE. */
#pragma once
#include <understudy.h>

#define US_FUNCTIONS(F, F0) UR_FUNCTIONS(F, F0) UNDERSTUDY_FUNCTIONS(F)

#define F(function, params, ...) ur_result_t us_##function(UR_TABLE_PARAMETERS(__VA_ARGS__));
#define F0(function) ur_result_t us_##function(void);
US_FUNCTIONS(F, F0)
#undef F
#undef F0

/* Defines urNameRetain and urNameRelease by us_noun_retain and us_noun_release. */
#define US_COUNTED(Name, type, noun)              \
    ur_result_t us_ur##Name##Retain(type handle)  \
    {                                             \
        us_##noun##_retain(handle);               \
        return UR_RESULT_SUCCESS;                 \
    }                                             \
    ur_result_t us_ur##Name##Release(type handle) \
    {                                             \
        us_##noun##_release(handle);              \
        return UR_RESULT_SUCCESS;                 \
    }
