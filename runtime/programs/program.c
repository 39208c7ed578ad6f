/* program.c: making programs, and what can be asked of them. */
#include "runtime/programs/program.h"

#include "runtime/entry_points.h"
#include "runtime/programs/kernel.h"
#include "runtime/query.h"
#include "runtime/scheduler/held.h"
#include "support/numbers.h"

#include <stdlib.h>

static void free_binary(us_binary *binary)
{
    us_sources_release(binary->sources);
    free((void *)binary->options);
}

ur_result_t us_binary_assign(us_binary *to, us_binary binary)
{
    binary.options = strdup(binary.options);
    if (!binary.options) {
        us_sources_release(binary.sources);
        return us_out_of_memory();
    }
    free_binary(to);
    *to = binary;
    return UR_RESULT_SUCCESS;
}

static void end_program(void *thing)
{
    ur_program_handle_t program = thing;
    for (uint32_t i = 0; i < program->context->home_count; i++) {
        us_program_state *state = &program->states[i];
        if (state->instance)
            us_driver.instance_unload(state->instance);
        us_built_release(state->built);
        free_binary(&state->given);
        free_binary(&state->made);
        free(state->asked_options);
    }
    while (program->notes) {
        us_group_size_note *note = program->notes;
        program->notes = note->next;
        free(note);
    }
    for (uint32_t i = 0; i < program->device_count; i++)
        us_device_release(program->devices[i]);
    free((void *)program->devices);
    free(program->constants);
    pthread_mutex_destroy(&program->lock);
    free(program);
}

void us_program_release(ur_program_handle_t program)
{
    if (!us_object_release(&program->object))
        return;
    ur_context_handle_t context = program->context;
    bool is_loaded = false;
    for (uint32_t i = 0; i < context->home_count; i++)
        is_loaded |= program->states[i].instance != NULL;
    if (is_loaded)
        us_retire(context, (us_retiree){end_program, program, 0, program->birth});
    else
        end_program(program);
    us_context_release(context);
}

static ur_result_t add_devices(ur_program_handle_t program, uint32_t count,
                               const ur_device_handle_t *devices)
{
    program->devices = (ur_device_handle_t *)calloc(count, sizeof(ur_device_handle_t));
    if (!program->devices)
        return us_out_of_memory();
    for (uint32_t i = 0; i < count; i++) {
        uint32_t home;
        US_TRY(us_context_home(program->context, devices[i], &home));
        program->states[home].is_member = true;
        us_device_retain(devices[i]);
        program->devices[program->device_count++] = devices[i];
    }
    return UR_RESULT_SUCCESS;
}

/* Gives the program to the caller if all went well. */
static ur_result_t hand_over(ur_program_handle_t program, ur_result_t result,
                             ur_program_handle_t *out)
{
    if (result == UR_RESULT_SUCCESS)
        *out = program;
    else
        us_program_release(program);
    return result;
}

ur_result_t us_program_create(ur_context_handle_t context, uint32_t device_count,
                              const ur_device_handle_t *devices, ur_program_handle_t *out)
{
    if (!device_count)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "a program needs a device");
    ur_program_handle_t program =
        calloc(1, sizeof *program + (context->home_count * sizeof(us_program_state)));
    if (!program)
        return us_out_of_memory();
    us_object_init(&program->object, US_KIND_PROGRAM);
    us_context_retain(context);
    program->context = context;
    program->birth = us_held_serial();
    pthread_mutex_init(&program->lock, NULL);
    return hand_over(program, add_devices(program, device_count, devices), out);
}

/* KERNEL@reqd_work_group_size holds a size in bits, in 8 bytes, and then up to three uint32. */
static ur_result_t read_note(ur_program_handle_t program, const ur_program_metadata_t *metadata)
{
    const char *tag = metadata->pName ? strrchr(metadata->pName, '@') : NULL;
    if (!tag || strcmp(tag, "@reqd_work_group_size") != 0)
        return UR_RESULT_SUCCESS;
    size_t bytes = metadata->size - sizeof(uint64_t), length = (size_t)(tag - metadata->pName);
    if (metadata->type != UR_PROGRAM_METADATA_TYPE_BYTE_ARRAY || !metadata->value.pData ||
        (bytes != 4 && bytes != 8 && bytes != 12))
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE,
                       "the metadata %s must be a byte array of 12, 16 or 20 bytes",
                       metadata->pName);
    us_group_size_note *note = calloc(1, sizeof *note + length + 1);
    if (!note)
        return us_out_of_memory();
    memcpy(note->size, (const char *)metadata->value.pData + sizeof(uint64_t), bytes);
    for (int i = 0; i < 3; i++)
        note->size[i] = (uint32_t)us_max(note->size[i], 1);
    memcpy(note->kernel, metadata->pName, length);
    note->next = program->notes;
    program->notes = note;
    return UR_RESULT_SUCCESS;
}

static ur_result_t read_metadata(ur_program_handle_t program,
                                 const ur_program_properties_t *properties)
{
    if (!properties)
        return UR_RESULT_SUCCESS;
    if (properties->count && !properties->pMetadatas)
        return us_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "pProperties->pMetadatas is NULL");
    if (!properties->count && properties->pMetadatas)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "there is metadata, but its count is 0");
    for (uint32_t i = 0; i < properties->count; i++)
        US_TRY(read_note(program, &properties->pMetadatas[i]));
    return UR_RESULT_SUCCESS;
}

static ur_result_t give_il(ur_program_handle_t program, us_bytes il)
{
    if (!il.size)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "the IL is empty");
    if (!us_is_spirv(il))
        return us_fail(UR_RESULT_ERROR_INVALID_BINARY,
                       "the IL does not start with SPIR-V's magic number");
    us_sources *sources;
    US_TRY(us_sources_create(&(us_source){.image = il}, 1, &sources));
    program->is_from_il = true;
    ur_result_t result = UR_RESULT_SUCCESS;
    for (uint32_t i = 0; i < program->context->home_count && result == UR_RESULT_SUCCESS; i++)
        result =
            us_binary_assign(&program->states[i].given, (us_binary){us_sources_retain(sources), "",
                                                                    UR_PROGRAM_BINARY_TYPE_NONE});
    us_sources_release(sources);
    return result;
}

ur_result_t us_urProgramCreateWithIL(ur_context_handle_t context, const void *il, size_t size,
                                     const ur_program_properties_t *properties,
                                     ur_program_handle_t *out)
{
    ur_program_handle_t program = NULL;
    US_TRY(us_program_create(context, context->device_count, context->devices, &program));
    ur_result_t result = read_metadata(program, properties);
    if (result == UR_RESULT_SUCCESS)
        result = give_il(program, (us_bytes){il, size});
    return hand_over(program, result, out);
}

static ur_result_t give_binaries(ur_program_handle_t program, const size_t *sizes,
                                 const uint8_t **binaries)
{
    for (uint32_t i = 0; i < program->device_count; i++) {
        if (!binaries[i] || !sizes[i])
            return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "binary %u is empty", i);
        uint32_t home;
        us_binary binary;
        US_TRY(us_context_home(program->context, program->devices[i], &home));
        US_TRY(us_binary_read((us_bytes){binaries[i], sizes[i]}, &binary));
        US_TRY(us_binary_assign(&program->states[home].given, binary));
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urProgramCreateWithBinary(ur_context_handle_t context, uint32_t count,
                                         ur_device_handle_t *devices, size_t *sizes,
                                         const uint8_t **binaries,
                                         const ur_program_properties_t *properties,
                                         ur_program_handle_t *out)
{
    ur_program_handle_t program = NULL;
    US_TRY(us_program_create(context, count, devices, &program));
    ur_result_t result = read_metadata(program, properties);
    if (result == UR_RESULT_SUCCESS)
        result = give_binaries(program, sizes, binaries);
    return hand_over(program, result, out);
}

US_COUNTED(Program, ur_program_handle_t, program)

ur_result_t us_program_code(ur_program_handle_t program, uint32_t *home, us_code **out)
{
    for (uint32_t i = 0; i < program->context->home_count; i++) {
        us_program_state *state = &program->states[i];
        if ((*home == i || *home == US_ANY_HOME) &&
            state->made.type == UR_PROGRAM_BINARY_TYPE_EXECUTABLE) {
            *home = i;
            *out = state->built->code;
            return UR_RESULT_SUCCESS;
        }
    }
    return us_fail(UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE, "the program has not been built%s",
                   *home == US_ANY_HOME ? "" : " for this device");
}

static ur_result_t load(ur_program_handle_t program, uint32_t home)
{
    if (program->states[home].instance)
        return UR_RESULT_SUCCESS;
    us_code *code;
    us_instance *instance;
    US_TRY(us_program_code(program, &home, &code));
    US_TRY(us_driver.instance_load(program->context->homes[home].device->unit, code, &instance));
    program->states[home].instance = instance;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_program_instance(ur_program_handle_t program, uint32_t home, us_instance **out)
{
    pthread_mutex_lock(&program->lock);
    ur_result_t result = load(program, home);
    *out = program->states[home].instance;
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

/* ---- Queries, with the lock held ---- */

static us_program_state *state_of(ur_program_handle_t program, uint32_t device_index)
{
    uint32_t home = 0;
    us_context_home(program->context, program->devices[device_index], &home);
    return &program->states[home];
}

/* NULL if there is none yet. */
static const us_binary *binary_of(const us_program_state *state)
{
    const us_binary *binary =
        state->made.type != UR_PROGRAM_BINARY_TYPE_NONE ? &state->made : &state->given;
    return binary->type != UR_PROGRAM_BINARY_TYPE_NONE && binary->sources ? binary : NULL;
}

/* The answer is an array of sizes, or the caller's array of places for the binaries. */
static ur_result_t answer_binaries(us_query query, ur_program_handle_t program, bool only_sizes)
{
    size_t size = program->device_count * sizeof(size_t);
    US_TRY(us_answer_size(query, size));
    for (uint32_t i = 0; query.value && i < program->device_count; i++) {
        const us_binary *binary = binary_of(state_of(program, i));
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
    const us_built *built = state->built;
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
