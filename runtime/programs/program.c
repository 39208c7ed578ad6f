#include "runtime/programs/program.h"

#include "runtime/entry_points.h"
#include "runtime/scheduler/held.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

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
        us_cached_build_release(state->built);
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

const us_binary *us_program_binary(const us_program_state *state)
{
    const us_binary *binary =
        state->made.type != UR_PROGRAM_BINARY_TYPE_NONE ? &state->made : &state->given;
    return binary->type != UR_PROGRAM_BINARY_TYPE_NONE && binary->sources ? binary : NULL;
}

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
