/* constants.c: the values that a program gives to SPIR-V's specialization constants. */
#include "runtime/entry_points.h"
#include "runtime/programs/program.h"
#include "runtime/programs/spirv_scan.h"

#include <stdlib.h>
#include <string.h>

static ur_result_t check(ur_program_handle_t program,
                         const ur_specialization_constant_info_t *given)
{
    size_t size = us_spirv_constant_size(program->states[0].given.sources->list->image, given->id);
    if (!size || size > sizeof program->constants->value)
        return us_fail(UR_RESULT_ERROR_INVALID_SPEC_ID,
                       "the program has no specialization constant %u", given->id);
    if (!given->pValue || given->size != size)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE,
                       "specialization constant %u needs a value of %zu bytes", given->id, size);
    return UR_RESULT_SUCCESS;
}

/* They are kept in the order of their ids, so that equal values make an equal program. */
static ur_result_t set(ur_program_handle_t program, const ur_specialization_constant_info_t *given)
{
    uint32_t at = 0;
    while (at < program->constant_count && program->constants[at].id < given->id)
        at++;
    if (at == program->constant_count || program->constants[at].id != given->id) {
        us_constant_value *longer =
            reallocarray(program->constants, program->constant_count + 1, sizeof *longer);
        if (!longer)
            return us_out_of_memory();
        program->constants = longer;
        memmove(longer + at + 1, longer + at, (program->constant_count++ - at) * sizeof *longer);
    }
    program->constants[at] = (us_constant_value){.id = given->id, .size = (uint32_t)given->size};
    memcpy(program->constants[at].value, given->pValue, given->size);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urProgramSetSpecializationConstants(ur_program_handle_t program, uint32_t count,
                                                   const ur_specialization_constant_info_t *list)
{
    if (!count)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "there are no constants to set");
    if (!program->is_from_il)
        return us_fail(UR_RESULT_ERROR_INVALID_PROGRAM, "the program was not made from IL");
    for (uint32_t i = 0; i < count; i++)
        US_TRY(check(program, &list[i]));
    ur_result_t result = UR_RESULT_SUCCESS;
    pthread_mutex_lock(&program->lock);
    for (uint32_t i = 0; i < count && result == UR_RESULT_SUCCESS; i++)
        result = set(program, &list[i]);
    pthread_mutex_unlock(&program->lock);
    return result;
}

/* With the base's lock held. */
static ur_result_t build_variant(ur_program_handle_t variant, ur_program_handle_t base,
                                 uint32_t count, const ur_specialization_constant_info_t *list)
{
    for (uint32_t i = 0; i < base->constant_count; i++) {
        const us_constant_value *old = &base->constants[i];
        US_TRY(set(variant, &(ur_specialization_constant_info_t){old->id, old->size, old->value}));
    }
    US_TRY(us_urProgramSetSpecializationConstants(variant, count, list));
    for (uint32_t i = 0; i < base->context->home_count; i++)
        if (base->states[i].made.type == UR_PROGRAM_BINARY_TYPE_EXECUTABLE)
            US_TRY(us_urProgramBuildExp(variant, 1, &base->context->homes[i].device,
                                        base->states[i].made.options));
    return UR_RESULT_SUCCESS;
}

ur_result_t us_program_vary(ur_program_handle_t base, uint32_t count,
                            const ur_specialization_constant_info_t *list, ur_program_handle_t *out)
{
    if (!base->is_from_il)
        return us_fail(UR_RESULT_ERROR_INVALID_PROGRAM, "the program was not made from IL");
    us_bytes image = base->states[0].given.sources->list->image;
    if (us_spirv_has_writable_variable(image))
        return us_fail(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "the kernel would not share the program's variables: set the constants on the program");
    US_TRY(us_urProgramCreateWithIL(base->context, image.data, image.size, NULL, out));
    pthread_mutex_lock(&base->lock);
    ur_result_t result = build_variant(*out, base, count, list);
    pthread_mutex_unlock(&base->lock);
    if (result != UR_RESULT_SUCCESS)
        us_program_release(*out);
    return result;
}

ur_result_t us_program_specialize(ur_program_handle_t program, us_sources *sources,
                                  us_sources **out)
{
    if (!program->constant_count) {
        *out = us_sources_retain(sources);
        return UR_RESULT_SUCCESS;
    }
    us_spec_constant *list = calloc(program->constant_count, sizeof *list);
    if (!list)
        return us_out_of_memory();
    for (uint32_t i = 0; i < program->constant_count; i++) {
        const us_constant_value *constant = &program->constants[i];
        list[i] = (us_spec_constant){constant->id, {constant->value, constant->size}};
    }
    ur_result_t result = us_sources_create(
        &(us_source){sources->list->image, list, program->constant_count}, 1, out);
    free(list);
    return result;
}
