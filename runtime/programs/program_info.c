/* program_info.c: what can be asked of a program. The answers are made with its lock held. */
#include "runtime/entry_points.h"
#include "runtime/programs/kernel.h"
#include "runtime/query.h"

#include <stdlib.h>

static us_program_state *state_of(ur_program_handle_t program, uint32_t device_index)
{
    uint32_t home = 0;
    us_context_home(program->context, program->devices[device_index], &home);
    return &program->states[home];
}

/* The answer is an array of sizes, or the caller's array of places for the binaries. */
static ur_result_t answer_binaries(us_query query, ur_program_handle_t program, bool only_sizes)
{
    size_t size = program->device_count * sizeof(size_t);
    US_TRY(us_answer_size(query, size));
    for (uint32_t i = 0; query.value && i < program->device_count; i++) {
        const us_binary *binary = us_program_binary(state_of(program, i));
        if (only_sizes)
            ((size_t *)query.value)[i] = binary ? us_binary_size(binary) : 0;
        else if (binary && ((void **)query.value)[i])
            us_binary_write(binary, ((void **)query.value)[i]);
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t answer_kernels(us_query query, ur_program_handle_t program, bool only_count)
{
    uint32_t home = US_ANY_HOME, count = 0;
    us_code *code;
    US_TRY(us_program_code(program, &home, &code));
    size_t size = 1;
    for (const char *name; (name = us_driver.code_kernel_name(code, count)); count++)
        size += strlen(name) + 1;
    if (only_count)
        return us_answer_u64(query, count);
    char *names = calloc(1, size), *end = names;
    if (!names)
        return us_out_of_memory();
    for (uint32_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i ? ";" : ""), us_driver.code_kernel_name(code, i));
    ur_result_t result = us_answer_text(query, names);
    free(names);
    return result;
}

static ur_result_t answer_il(us_query query, ur_program_handle_t program)
{
    us_bytes il =
        program->is_from_il ? program->states[0].given.sources->list->image : (us_bytes){0};
    if (!query.value && !query.size)
        return us_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "both outputs are NULL");
    return us_answer_bytes(query, il.data, il.size);
}

static ur_result_t answer(us_query query, ur_program_handle_t program, ur_program_info_t property)
{
    switch (property) {
    case UR_PROGRAM_INFO_REFERENCE_COUNT: return us_answer_references(query, &program->object);
    case UR_PROGRAM_INFO_CONTEXT: return us_answer_pointer(query, program->context);
    case UR_PROGRAM_INFO_NUM_DEVICES: return us_answer_u32(query, program->device_count);
    case UR_PROGRAM_INFO_DEVICES:
        return us_answer_bytes(query, (const void *)program->devices,
                               program->device_count * sizeof(ur_device_handle_t));
    case UR_PROGRAM_INFO_IL: return answer_il(query, program);
    case UR_PROGRAM_INFO_BINARY_SIZES: return answer_binaries(query, program, true);
    case UR_PROGRAM_INFO_BINARIES: return answer_binaries(query, program, false);
    case UR_PROGRAM_INFO_NUM_KERNELS: return answer_kernels(query, program, true);
    case UR_PROGRAM_INFO_KERNEL_NAMES: return answer_kernels(query, program, false);
    default: return us_no_answer(property);
    }
}

ur_result_t us_urProgramGetInfo(ur_program_handle_t program, ur_program_info_t property,
                                size_t capacity, void *value, size_t *size)
{
    pthread_mutex_lock(&program->lock);
    ur_result_t result = answer((us_query){capacity, value, size}, program, property);
    pthread_mutex_unlock(&program->lock);
    return result;
}

static ur_result_t answer_build(us_query query, const us_program_state *state,
                                ur_program_build_info_t property)
{
    const us_cached_build *built = state->built;
    switch (property) {
    case UR_PROGRAM_BUILD_INFO_STATUS:
        if (!built)
            return us_answer_u32(query, UR_PROGRAM_BUILD_STATUS_NONE);
        return us_answer_u32(query, built->code ? UR_PROGRAM_BUILD_STATUS_SUCCESS
                                                : UR_PROGRAM_BUILD_STATUS_ERROR);
    case UR_PROGRAM_BUILD_INFO_OPTIONS: return us_answer_text(query, state->asked_options);
    case UR_PROGRAM_BUILD_INFO_LOG: return us_answer_text(query, built ? built->log.text : NULL);
    case UR_PROGRAM_BUILD_INFO_BINARY_TYPE:
        return us_answer_u32(query, built ? state->made.type : state->given.type);
    default: return us_no_answer(property);
    }
}

ur_result_t us_urProgramGetBuildInfo(ur_program_handle_t program, ur_device_handle_t device,
                                     ur_program_build_info_t property, size_t capacity, void *value,
                                     size_t *size)
{
    uint32_t home;
    US_TRY(us_context_home(program->context, device, &home));
    pthread_mutex_lock(&program->lock);
    ur_result_t result =
        answer_build((us_query){capacity, value, size}, &program->states[home], property);
    pthread_mutex_unlock(&program->lock);
    return result;
}

/* Kernels are compiled one by one with all calls inlined, so no function has an address. */
ur_result_t us_urProgramGetFunctionPointer(ur_device_handle_t device, ur_program_handle_t program,
                                           const char *name, void **address)
{
    *address = NULL;
    uint32_t home, index;
    us_code *code = NULL;
    US_TRY(us_context_home(program->context, device, &home));
    pthread_mutex_lock(&program->lock);
    ur_result_t result = us_program_code(program, &home, &code);
    if (result == UR_RESULT_SUCCESS)
        result = us_find_kernel(code, name, &index);
    pthread_mutex_unlock(&program->lock);
    US_TRY(result);
    return us_fail(UR_RESULT_ERROR_FUNCTION_ADDRESS_NOT_AVAILABLE,
                   "the address of '%s' cannot be taken", name);
}
