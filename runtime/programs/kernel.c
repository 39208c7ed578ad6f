#include "runtime/programs/kernel.h"

#include "runtime/entry_points.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

ur_result_t us_find_kernel(us_code *code, const char *name, uint32_t *index)
{
    const char *each;
    for (*index = 0; (each = us_driver.code_kernel_name(code, *index)); ++*index)
        if (!strcmp(each, name))
            return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_INVALID_KERNEL_NAME, "the program has no kernel '%s'", name);
}

/* With the program's lock held. */
static ur_result_t look_up(ur_program_handle_t program, uint32_t home, const char *name,
                           us_binding *out)
{
    us_code *code;
    uint32_t index;
    US_TRY(us_program_code(program, &home, &code));
    US_TRY(us_find_kernel(code, name, &index));
    return us_driver.code_function(code, index, &out->function, &out->info);
}

static ur_result_t check_needs(const us_kernel_info *kernel, const us_unit_info *unit)
{
    const char *lacking = NULL;
    if ((kernel->needs & US_NEEDS_FP16) && !unit->fp16)
        lacking = "half precision";
    if ((kernel->needs & US_NEEDS_FP64) && !unit->fp64)
        lacking = "double precision";
    if ((kernel->needs & US_NEEDS_ATOMIC64) && !unit->atomic64)
        lacking = "64-bit atomics";
    bool has_size = !kernel->required_sub_group_size;
    for (size_t i = 0; i < US_COUNT(unit->sub_group_sizes); i++)
        has_size |= unit->sub_group_sizes[i] == kernel->required_sub_group_size;
    if (!has_size)
        lacking = "a sub-group size";
    if (!lacking)
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "%s needs %s that %s does not have",
                   kernel->name, lacking, unit->name);
}

static bool have_same_parameters(const us_kernel_info *a, const us_kernel_info *b)
{
    return a->param_count == b->param_count && a->args_size == b->args_size &&
           (!a->param_count || !memcmp(a->params, b->params, a->param_count * sizeof *a->params));
}

ur_result_t us_kernel_bind(ur_kernel_handle_t kernel, uint32_t home, const us_binding **out)
{
    *out = &kernel->bindings[home];
    if (kernel->bindings[home].info)
        return UR_RESULT_SUCCESS;
    ur_program_handle_t program = kernel->variant ? kernel->variant : kernel->program;
    us_binding binding;
    pthread_mutex_lock(&program->lock);
    ur_result_t result = look_up(program, home, kernel->info->name, &binding);
    pthread_mutex_unlock(&program->lock);
    US_TRY(result);
    if (!have_same_parameters(binding.info, kernel->info))
        return us_fail(UR_RESULT_ERROR_INVALID_KERNEL, "%s has other parameters on this device",
                       kernel->info->name);
    US_TRY(check_needs(binding.info, program->context->homes[home].device->info));
    US_TRY(us_program_instance(program, home, &binding.instance));
    kernel->bindings[home] = binding;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_kernel_bind_to(ur_kernel_handle_t kernel, ur_device_handle_t device,
                              const us_binding **out)
{
    uint32_t home;
    US_TRY(us_context_home(kernel->program->context, device, &home));
    pthread_mutex_lock(&kernel->lock);
    ur_result_t result = us_kernel_bind(kernel, home, out);
    pthread_mutex_unlock(&kernel->lock);
    return result;
}

uint32_t us_kernel_max_group_items(const us_kernel_info *kernel, const us_unit_info *unit)
{
    return kernel->max_group_items
               ? (uint32_t)us_min(kernel->max_group_items, unit->max_group_items)
               : unit->max_group_items;
}

void us_kernel_release(ur_kernel_handle_t kernel)
{
    if (!kernel || !us_object_release(&kernel->object))
        return;
    ur_program_handle_t program = kernel->program;
    while (kernel->variant) {
        ur_program_handle_t variant = kernel->variant;
        kernel->variant = variant->older;
        us_program_release(variant);
    }
    us_arguments_free(&kernel->arguments);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel);
    pthread_mutex_lock(&program->lock);
    program->kernel_count--;
    pthread_mutex_unlock(&program->lock);
    us_program_release(program);
}

ur_result_t us_urKernelCreate(ur_program_handle_t program, const char *name,
                              ur_kernel_handle_t *out)
{
    ur_kernel_handle_t kernel =
        calloc(1, sizeof *kernel + (program->context->home_count * sizeof(us_binding)));
    if (!kernel)
        return us_out_of_memory();
    us_object_init(&kernel->object, US_KIND_KERNEL);
    pthread_mutex_init(&kernel->lock, NULL);
    us_program_retain(program);
    kernel->program = program;

    us_binding first;
    pthread_mutex_lock(&program->lock);
    program->kernel_count++;
    ur_result_t result = look_up(program, US_ANY_HOME, name, &first);
    pthread_mutex_unlock(&program->lock);
    if (result == UR_RESULT_SUCCESS)
        result = us_arguments_init(&kernel->arguments, first.info);
    if (result != UR_RESULT_SUCCESS) {
        us_kernel_release(kernel);
        return result;
    }
    kernel->info = first.info;
    const uint32_t *required = first.info->required_group_size;
    for (const us_group_size_note *note = program->notes; note && !*required; note = note->next)
        if (!strcmp(note->kernel, name))
            required = note->size;
    memcpy(kernel->required_group_size, required, sizeof kernel->required_group_size);
    *out = kernel;
    return UR_RESULT_SUCCESS;
}

US_COUNTED(Kernel, ur_kernel_handle_t, kernel)

ur_result_t us_urKernelSetArgValue(ur_kernel_handle_t kernel, uint32_t index, size_t size,
                                   const ur_kernel_arg_value_properties_t *properties,
                                   const void *value)
{
    (void)properties;
    pthread_mutex_lock(&kernel->lock);
    ur_result_t result = us_arguments_set_value(&kernel->arguments, index, (us_bytes){value, size});
    pthread_mutex_unlock(&kernel->lock);
    return result;
}

ur_result_t us_urKernelSetArgPointer(ur_kernel_handle_t kernel, uint32_t index,
                                     const ur_kernel_arg_pointer_properties_t *properties,
                                     const void *pointer)
{
    (void)properties;
    return us_urKernelSetArgValue(kernel, index, sizeof pointer, NULL, (const void *)&pointer);
}

ur_result_t us_urKernelSetArgLocal(ur_kernel_handle_t kernel, uint32_t index, size_t size,
                                   const ur_kernel_arg_local_properties_t *properties)
{
    (void)properties;
    pthread_mutex_lock(&kernel->lock);
    ur_result_t result = us_arguments_set_local(&kernel->arguments, index, size);
    pthread_mutex_unlock(&kernel->lock);
    return result;
}

ur_result_t us_urKernelSetArgMemObj(ur_kernel_handle_t kernel, uint32_t index,
                                    const ur_kernel_arg_mem_obj_properties_t *properties,
                                    ur_mem_handle_t buffer)
{
    pthread_mutex_lock(&kernel->lock);
    ur_result_t result = us_arguments_set_buffer(&kernel->arguments, index, buffer, properties);
    pthread_mutex_unlock(&kernel->lock);
    return result;
}

ur_result_t us_urKernelSetSpecializationConstants(ur_kernel_handle_t kernel, uint32_t count,
                                                  const ur_specialization_constant_info_t *list)
{
    ur_program_handle_t variant;
    pthread_mutex_lock(&kernel->lock);
    ur_result_t result =
        us_program_vary(kernel->variant ? kernel->variant : kernel->program, count, list, &variant);
    if (result == UR_RESULT_SUCCESS) {
        variant->older = kernel->variant;
        kernel->variant = variant;
        memset(kernel->bindings, 0, variant->context->home_count * sizeof(us_binding));
    }
    pthread_mutex_unlock(&kernel->lock);
    return result;
}

/* A kernel may always reach all USM, and the cache's configuration is a preference. */
ur_result_t us_urKernelSetExecInfo(ur_kernel_handle_t kernel, ur_kernel_exec_info_t property,
                                   size_t size, const ur_kernel_exec_info_properties_t *properties,
                                   const void *value)
{
    (void)kernel, (void)property, (void)size, (void)properties, (void)value;
    return UR_RESULT_SUCCESS;
}
