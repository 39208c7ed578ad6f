/* build.c: build, compile and link. All three ask the backend to build a list of sources; the
 * sources of a linked program are those of its inputs. */
#include "runtime/entry_points.h"
#include "runtime/programs/program.h"
#include "runtime/scheduler/held.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *options; /* may be NULL */
    ur_program_binary_type_t type;
    ur_result_t failure; /* the code for a fault in the program */
} request;

static bool has_words(const char *text, const char *words)
{
    size_t length = strlen(words);
    for (const char *at = text; length && (at = strstr(at, words)); at++)
        if ((at == text || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

/* Adds to a string that the caller frees, unless it holds the addition already. */
static ur_result_t add_options(char **options, const char *more)
{
    const char *before = *options ? *options : "";
    if (!more || has_words(before, more))
        more = "";
    char *joined;
    if (asprintf(&joined, "%s%s%s", before, *before && *more ? " " : "", more) < 0)
        return us_out_of_memory();
    free(*options);
    *options = joined;
    return UR_RESULT_SUCCESS;
}

typedef struct {
    us_instance *instance;
    us_cached_build *built;
} loaded_code;

static void end_loaded_code(void *thing)
{
    loaded_code *loaded = thing;
    us_driver.instance_unload(loaded->instance);
    us_cached_build_release(loaded->built);
    free(loaded);
}

/* Takes over `built` if it succeeds. */
static ur_result_t replace_code(ur_program_handle_t program, us_program_state *state,
                                us_cached_build *built)
{
    if (built == state->built) {
        us_cached_build_release(built);
        return UR_RESULT_SUCCESS;
    }
    if (program->kernel_count && state->made.type == UR_PROGRAM_BINARY_TYPE_EXECUTABLE)
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION,
                       "a program cannot be built differently while it has kernels");
    if (state->instance) {
        loaded_code *loaded = malloc(sizeof *loaded);
        if (!loaded)
            return us_out_of_memory();
        *loaded = (loaded_code){state->instance, state->built};
        us_retire(program->context, (us_retiree){end_loaded_code, loaded, 0, program->birth});
    } else {
        us_cached_build_release(state->built);
    }
    state->instance = NULL;
    state->built = built;
    state->made.type = UR_PROGRAM_BINARY_TYPE_NONE;
    return UR_RESULT_SUCCESS;
}

static ur_result_t build_from(ur_program_handle_t program, uint32_t home, request wanted,
                              us_binary input)
{
    us_program_state *state = &program->states[home];
    us_cached_build *built;
    US_TRY(us_cached_build_get(program->context->homes[home].device, input.sources, input.options,
                               wanted.type != UR_PROGRAM_BINARY_TYPE_EXECUTABLE, &built));
    ur_result_t result = replace_code(program, state, built);
    if (result != UR_RESULT_SUCCESS) {
        us_cached_build_release(built);
        return result;
    }
    free(state->asked_options);
    state->asked_options = NULL;
    US_TRY(add_options(&state->asked_options, wanted.options));

    built = state->built;
    if (built->code)
        return us_binary_assign(&state->made, (us_binary){us_sources_retain(input.sources),
                                                          input.options, wanted.type});
    bool is_not_the_programs_fault = built->result == UR_RESULT_ERROR_OUT_OF_HOST_MEMORY ||
                                     built->result == UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY ||
                                     built->result == UR_RESULT_ERROR_DEVICE_LOST;
    return us_fail(is_not_the_programs_fault ? built->result : wanted.failure, "%s",
                   built->log.text ? built->log.text : "the build failed");
}

static ur_result_t build_home(ur_program_handle_t program, uint32_t home, request wanted)
{
    us_program_state *state = &program->states[home];
    if (!state->is_member)
        return us_fail(UR_RESULT_ERROR_INVALID_DEVICE, "the program was not made for this device");
    if (!state->given.sources) /* from a native handle, and so built already */
        return wanted.type == state->made.type
                   ? UR_RESULT_SUCCESS
                   : us_fail(UR_RESULT_ERROR_INVALID_OPERATION, "the program has no sources");
    us_sources *sources = NULL;
    char *options = NULL;
    ur_result_t result = add_options(&options, state->given.options);
    if (result == UR_RESULT_SUCCESS)
        result = add_options(&options, wanted.options);
    if (result == UR_RESULT_SUCCESS)
        result = us_program_specialize(program, state->given.sources, &sources);
    if (result == UR_RESULT_SUCCESS)
        result = build_from(program, home, wanted, (us_binary){sources, options, wanted.type});
    us_sources_release(sources);
    free(options);
    return result;
}

/* Goes on after a failure, so that each device has its status and log. */
static ur_result_t build(ur_program_handle_t program, uint32_t count,
                         const ur_device_handle_t *devices, request wanted)
{
    if (!count)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "there are no devices to build for");
    ur_result_t failure = UR_RESULT_SUCCESS;
    pthread_mutex_lock(&program->lock);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t home;
        ur_result_t result = us_context_home(program->context, devices[i], &home);
        if (result == UR_RESULT_SUCCESS)
            result = build_home(program, home, wanted);
        if (result != UR_RESULT_SUCCESS)
            failure = result;
    }
    pthread_mutex_unlock(&program->lock);
    return failure;
}

ur_result_t us_urProgramBuildExp(ur_program_handle_t program, uint32_t count,
                                 ur_device_handle_t *devices, const char *options)
{
    return build(program, count, devices,
                 (request){options, UR_PROGRAM_BINARY_TYPE_EXECUTABLE,
                           UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE});
}

ur_result_t us_urProgramBuild(ur_context_handle_t context, ur_program_handle_t program,
                              const char *options)
{
    US_TRY(us_context_match(context, program->context, "program"));
    return us_urProgramBuildExp(program, program->device_count, program->devices, options);
}

ur_result_t us_urProgramCompileExp(ur_program_handle_t program, uint32_t count,
                                   ur_device_handle_t *devices, const char *options)
{
    return build(program, count, devices,
                 (request){options, UR_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                           UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE});
}

ur_result_t us_urProgramCompile(ur_context_handle_t context, ur_program_handle_t program,
                                const char *options)
{
    US_TRY(us_context_match(context, program->context, "program"));
    return us_urProgramCompileExp(program, program->device_count, program->devices, options);
}

/* What a link has gathered of its inputs, for one home. */
typedef struct {
    us_sources **kept; /* a reference for each input */
    us_source *list;
    uint32_t count;
    char *options;
} inputs;

static ur_result_t take_input(inputs *all, uint32_t index, const us_program_state *state)
{
    const us_binary *binary = us_program_binary(state);
    if (!binary)
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION,
                       "program %u of the link has not been compiled for every device", index);
    us_sources *sources = all->kept[index] = us_sources_retain(binary->sources);
    us_source *longer = reallocarray(all->list, all->count + sources->count, sizeof *longer);
    if (!longer)
        return us_out_of_memory();
    all->list = longer;
    memcpy(longer + all->count, sources->list, sources->count * sizeof *longer);
    all->count += sources->count;
    return add_options(&all->options, binary->options);
}

static ur_result_t gather(inputs *all, ur_program_handle_t linked, uint32_t home, uint32_t count,
                          const ur_program_handle_t *programs)
{
    for (uint32_t i = 0; i < count; i++) {
        US_TRY(us_context_match(linked->context, programs[i]->context, "program"));
        pthread_mutex_lock(&programs[i]->lock);
        ur_result_t result = take_input(all, i, &programs[i]->states[home]);
        pthread_mutex_unlock(&programs[i]->lock);
        US_TRY(result);
    }
    us_binary given = {.options = all->options};
    US_TRY(us_sources_create(all->list, all->count, &given.sources));
    return us_binary_assign(&linked->states[home].given, given);
}

static ur_result_t give_inputs(ur_program_handle_t linked, uint32_t home, uint32_t count,
                               const ur_program_handle_t *programs)
{
    inputs all = {.kept = (us_sources **)calloc(count, sizeof(us_sources *))};
    if (!all.kept)
        return us_out_of_memory();
    ur_result_t result = gather(&all, linked, home, count, programs);
    for (uint32_t i = 0; i < count; i++)
        us_sources_release(all.kept[i]);
    free((void *)all.kept);
    free(all.list);
    free(all.options);
    return result;
}

/* After a failure of the link itself there is a program, which holds the log. */
ur_result_t us_urProgramLinkExp(ur_context_handle_t context, uint32_t device_count,
                                ur_device_handle_t *devices, uint32_t count,
                                const ur_program_handle_t *programs, const char *options,
                                ur_program_handle_t *out)
{
    *out = NULL;
    if (!count)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "there are no programs to link");
    ur_program_handle_t linked;
    US_TRY(us_program_create(context, device_count, devices, &linked));
    ur_result_t result = UR_RESULT_SUCCESS;
    for (uint32_t home = 0; home < context->home_count && result == UR_RESULT_SUCCESS; home++)
        if (linked->states[home].is_member)
            result = give_inputs(linked, home, count, programs);
    bool is_library = options && strstr(options, "-create-library");
    if (result == UR_RESULT_SUCCESS)
        result = build(linked, device_count, devices,
                       (request){options,
                                 is_library ? UR_PROGRAM_BINARY_TYPE_LIBRARY
                                            : UR_PROGRAM_BINARY_TYPE_EXECUTABLE,
                                 UR_RESULT_ERROR_PROGRAM_LINK_FAILURE});
    if (result == UR_RESULT_SUCCESS || result == UR_RESULT_ERROR_PROGRAM_LINK_FAILURE)
        *out = linked;
    else
        us_program_release(linked);
    return result;
}

ur_result_t us_urProgramLink(ur_context_handle_t context, uint32_t count,
                             const ur_program_handle_t *programs, const char *options,
                             ur_program_handle_t *out)
{
    return us_urProgramLinkExp(context, context->device_count, context->devices, count, programs,
                               options, out);
}
