/* exports.c: the exported functions. Each checks its arguments and calls the core, or, while any
 * layer is on, hands the call to the layers, which come back through us_call_stubs. */
#include "runtime/error.h"
#include "runtime/exports/checks.h"
#include "runtime/layers/layers.h"

#define NAME(type, name, ...) name
#define ADDRESS(type, name, ...) &name
#define FIELD(type, name, ...) *params->p##name
#define LIST(M, ...) UR_TABLE_EACH(M, UR_TABLE_COMMA, __VA_ARGS__)

#define F(function_, params_, ...)                                                 \
    static inline ur_result_t check_##function_(UR_TABLE_PARAMETERS(__VA_ARGS__))  \
    {                                                                              \
        __attribute__((unused)) const char *function = #function_;                 \
        UR_TABLE_EACH(US_CHECK, UR_TABLE_NOTHING, __VA_ARGS__)                     \
        return UR_RESULT_SUCCESS;                                                  \
    }                                                                              \
    US_COLD static ur_result_t stub_##function_(void *arguments, us_step step)     \
    {                                                                              \
        const ur_##params_##_params_t *params = arguments;                         \
        return (step == US_STEP_CHECK ? check_##function_                          \
                                      : us_##function_)(LIST(FIELD, __VA_ARGS__)); \
    }                                                                              \
    US_COLD __attribute__((noinline)) static ur_result_t layered_##function_(      \
        UR_TABLE_PARAMETERS(__VA_ARGS__))                                          \
    {                                                                              \
        ur_##params_##_params_t params = {LIST(ADDRESS, __VA_ARGS__)};             \
        return us_layers_call(US_CALL_##function_, &params);                       \
    }                                                                              \
    ur_result_t function_(UR_TABLE_PARAMETERS(__VA_ARGS__))                        \
    {                                                                              \
        if (us_layers_wanted())                                                    \
            return layered_##function_(LIST(NAME, __VA_ARGS__));                   \
        US_TRY(check_##function_(LIST(NAME, __VA_ARGS__)));                        \
        return us_##function_(LIST(NAME, __VA_ARGS__));                            \
    }
#define F0(function)                                                        \
    static ur_result_t stub_##function(void *arguments, us_step step)       \
    {                                                                       \
        (void)arguments;                                                    \
        return step == US_STEP_CHECK ? UR_RESULT_SUCCESS : us_##function(); \
    }                                                                       \
    ur_result_t function(void)                                              \
    {                                                                       \
        return us_layers_call(US_CALL_##function, NULL);                    \
    }
US_FUNCTIONS(F, F0)

#define STUB(function, ...) stub_##function,
us_call_stub *const us_call_stubs[US_CALL_COUNT] = {US_FUNCTIONS(STUB, STUB)};
