/* unsupported.c: the entry points that the core does not define. */
#include "runtime/entry_points.h"
#include "runtime/error.h"

static ur_result_t unsupported(const char *function)
{
    return us_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "Understudy does not support %s", function);
}

#define IGNORE(type, name, ...) (void)(name);
#define F(function, params, ...)                                                      \
    __attribute__((weak)) ur_result_t us_##function(UR_TABLE_PARAMETERS(__VA_ARGS__)) \
    {                                                                                 \
        UR_TABLE_EACH(IGNORE, UR_TABLE_NOTHING, __VA_ARGS__)                          \
        return unsupported(#function);                                                \
    }
#define F0(function)
US_FUNCTIONS(F, F0)
