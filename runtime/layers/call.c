#include "runtime/layers/call.h"

#include "runtime/exports/kinds.h"
#include "support/numbers.h"

#include <string.h>

#define PARAMETER(type, name, role, ...) \
    {#name, #type, US_KIND_OF((type){0}), US_ROLE_##role, sizeof(type)},
#define PARAMETERS(...) \
    ((const us_parameter[]){UR_TABLE_EACH(PARAMETER, UR_TABLE_NOTHING, __VA_ARGS__)})
#define F(function, params, ...) \
    {#function, PARAMETERS(__VA_ARGS__), sizeof(ur_##params##_params_t) / sizeof(void *)},
#define F0(function) {#function, NULL, 0},
const us_function_info us_function_infos[US_CALL_COUNT] = {US_FUNCTIONS(F, F0)};

const void *us_call_argument(const us_call *call, uint32_t index)
{
    const void *argument = NULL;
    memcpy((void *)&argument, (char *)call->params + index * sizeof argument, sizeof argument);
    return argument;
}

void *us_call_pointer(const us_call *call, uint32_t index)
{
    return *(void *const *)us_call_argument(call, index);
}

uint64_t us_call_number(const us_call *call, uint32_t index)
{
    const void *argument = us_call_argument(call, index);
    switch (call->info->parameters[index].size) {
    case sizeof(uint8_t): return *(const uint8_t *)argument;
    case sizeof(uint32_t): return *(const uint32_t *)argument;
    default: return *(const uint64_t *)argument;
    }
}

uint64_t us_call_named(const us_call *call, const char *name)
{
    for (uint32_t i = 0; i < call->info->parameter_count; i++)
        if (strcmp(call->info->parameters[i].name, name) == 0)
            return us_call_number(call, i);
    return 0;
}

void *const *us_call_handles(const us_call *call, uint32_t index, uint32_t *count)
{
    us_role role = call->info->parameters[index].role;
    *count = 0;
    if (role == US_ROLE_HANDLE) {
        *count = 1;
        return (void *const *)us_call_argument(call, index);
    }
    if ((role != US_ROLE_HANDLES && role != US_ROLE_WAIT_LIST) || !us_call_pointer(call, index))
        return NULL;
    *count = (uint32_t)us_call_number(call, index - 1);
    return (void *const *)us_call_pointer(call, index);
}

void **us_call_new_handle(const us_call *call, uint32_t index)
{
    const us_parameter *parameter = &call->info->parameters[index];
    bool stores = parameter->role == US_ROLE_OUT || parameter->role == US_ROLE_FOUND;
    return stores && parameter->kind != US_KIND_NONE ? (void **)us_call_pointer(call, index) : NULL;
}

int us_call_counting(const us_call *call, void **handle, us_kind *kind)
{
    const us_function_info *info = call->info;
    int change = 0;
    if (call->id == US_CALL_urUSMPoolDestroyExp)
        change = -1;
    else if (info->parameter_count == 1)
        change = !!strstr(info->name, "Retain") - !!strstr(info->name, "Release");
    if (change) {
        *handle = us_call_pointer(call, info->parameter_count - 1);
        *kind = info->parameters[info->parameter_count - 1].kind;
    }
    return change;
}

const char *us_enumerator_name(const char *type, uint32_t value)
{
    static const struct {
        const char *name;
        uint32_t value;
        bool is_type;
    } rows[] = {
#define ENUMERATION(type) {#type, 0, true},
#define VALUE(name) {#name, name, false},
#include "enumerators.inc"
    };
    bool inside = false;
    for (size_t i = 0; i < US_COUNT(rows); i++) {
        if (rows[i].is_type)
            inside = strcmp(rows[i].name, type) == 0;
        else if (inside && rows[i].value == value)
            return rows[i].name;
    }
    return NULL;
}
