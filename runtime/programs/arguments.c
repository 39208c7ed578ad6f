#include "runtime/programs/arguments.h"

#include "runtime/memory/buffer.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

ur_result_t us_arguments_init(us_arguments *out, const us_kernel_info *info)
{
    *out = (us_arguments){.info = info, .unplaced = info->param_count};
    if (info->args_size > US_ARGS_LIMIT)
        return us_fail(UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
                       "the arguments of %s take %u bytes; the limit is %d", info->name,
                       info->args_size, US_ARGS_LIMIT);
    out->each = calloc(1, (info->param_count * sizeof *out->each) + info->args_size + 1);
    if (!out->each)
        return us_out_of_memory();
    out->block = (unsigned char *)(out->each + info->param_count);
    return UR_RESULT_SUCCESS;
}

static void replace(us_arguments *arguments, uint32_t index, us_argument argument)
{
    us_argument *old = &arguments->each[index];
    arguments->unplaced += (argument.kind != US_ARGUMENT_BYTES) - (old->kind != US_ARGUMENT_BYTES);
    if (arguments->retains_buffers && argument.buffer)
        us_buffer_retain(argument.buffer);
    if (arguments->retains_buffers && old->buffer)
        us_buffer_release(old->buffer);
    *old = argument;
}

static ur_result_t check_buffer(const us_arguments *arguments, uint32_t index)
{
    if (us_object_is(arguments->each[index].buffer, US_KIND_MEM))
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_INVALID_MEM_OBJECT,
                   "argument %u of %s is a buffer that has been released", index,
                   arguments->info->name);
}

ur_result_t us_arguments_copy(us_arguments *out, const us_arguments *from)
{
    US_TRY(us_arguments_init(out, from->info));
    out->retains_buffers = true;
    memcpy(out->block, from->block, from->info->args_size);
    for (uint32_t i = 0; i < from->info->param_count; i++)
        if (!from->each[i].buffer || us_object_is(from->each[i].buffer, US_KIND_MEM))
            replace(out, i, from->each[i]);
    return UR_RESULT_SUCCESS;
}

void us_arguments_free(us_arguments *arguments)
{
    for (uint32_t i = 0; arguments->each && i < arguments->info->param_count; i++)
        replace(arguments, i, (us_argument){0});
    free(arguments->each);
    arguments->each = NULL;
}

static ur_result_t check_index(const us_kernel_info *info, uint32_t index)
{
    if (index < info->param_count)
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
                   "%s has %u parameters, so there is no argument %u", info->name,
                   info->param_count, index);
}

static size_t value_offset(const us_param *param)
{
    return param->kind == US_PARAM_SIZED ? sizeof(us_sized_slot) : 0;
}

/* Zeroes the rest of the slot. */
static void write_slot(us_arguments *arguments, const us_param *param, us_bytes value)
{
    unsigned char *slot = arguments->block + param->offset;
    if (value.size < param->size || !value.data)
        memset(slot, 0, param->size);
    if (param->kind == US_PARAM_SIZED)
        memcpy(slot, &(us_sized_slot){(uint32_t)value.size, !value.data}, sizeof(us_sized_slot));
    if (value.data)
        memcpy(slot + value_offset(param), value.data, value.size);
}

static ur_result_t check_size(const us_kernel_info *info, uint32_t index, size_t size)
{
    US_TRY(check_index(info, index));
    const us_param *param = &info->params[index];
    if (param->kind == US_PARAM_LOCAL)
        return us_fail(UR_RESULT_ERROR_INVALID_ARGUMENT, "parameter %u of %s takes local memory",
                       index, info->name);
    size_t room = param->size - value_offset(param);
    bool may_be_less = param->kind == US_PARAM_UNTYPED || param->kind == US_PARAM_SIZED;
    if (size == room || (may_be_less && size && size < room))
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
                   "parameter %u of %s takes %u bytes, not %zu", index, info->name, param->size,
                   size);
}

ur_result_t us_arguments_set_value(us_arguments *arguments, uint32_t index, us_bytes value)
{
    US_TRY(check_size(arguments->info, index, value.size));
    write_slot(arguments, &arguments->info->params[index], value);
    replace(arguments, index, (us_argument){.kind = US_ARGUMENT_BYTES});
    return UR_RESULT_SUCCESS;
}

ur_result_t us_arguments_set_local(us_arguments *arguments, uint32_t index, size_t size)
{
    const us_kernel_info *info = arguments->info;
    US_TRY(check_index(info, index));
    const us_param *param = &info->params[index];
    if (param->kind != US_PARAM_LOCAL && param->kind != US_PARAM_SIZED &&
        (param->kind != US_PARAM_UNTYPED || param->size < sizeof(uint32_t)))
        return us_fail(UR_RESULT_ERROR_INVALID_ARGUMENT,
                       "parameter %u of %s does not take local memory", index, info->name);
    if (!size || size > UINT32_MAX)
        return us_fail(UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
                       "argument %u of %s cannot be %zu bytes of local memory", index, info->name,
                       size);
    write_slot(arguments, param, (us_bytes){NULL, size});
    replace(arguments, index, (us_argument){.kind = US_ARGUMENT_LOCAL, .local_size = size});
    return UR_RESULT_SUCCESS;
}

ur_result_t us_arguments_set_buffer(us_arguments *arguments, uint32_t index, ur_mem_handle_t buffer,
                                    const ur_kernel_arg_mem_obj_properties_t *properties)
{
    const void *none = NULL;
    US_TRY(us_arguments_set_value(arguments, index, (us_bytes){(const void *)&none, sizeof none}));
    if (!buffer)
        return UR_RESULT_SUCCESS;
    bool only_reads = (buffer->flags & UR_MEM_FLAG_READ_ONLY) ||
                      (properties && properties->memoryAccess == UR_MEM_FLAG_READ_ONLY);
    replace(arguments, index,
            (us_argument){.kind = US_ARGUMENT_BUFFER, .writes = !only_reads, .buffer = buffer});
    return UR_RESULT_SUCCESS;
}

/* Aligned for the largest type that could fill it, so that small ones pack closely. */
static us_local_slot next_local(uint64_t *end, size_t size)
{
    size_t alignment = US_LOCAL_ALIGN;
    while (alignment > size && alignment > US_ARGS_ALIGN)
        alignment /= 2;
    uint64_t start = us_round_up(*end, alignment);
    *end = start + size;
    return (us_local_slot){(uint32_t)start, (uint32_t)size};
}

uint64_t us_arguments_local_bytes(const us_arguments *arguments)
{
    uint64_t end = 0;
    for (uint32_t i = 0; i < arguments->info->param_count; i++)
        if (arguments->each[i].kind == US_ARGUMENT_LOCAL)
            next_local(&end, arguments->each[i].local_size);
    return end;
}

ur_result_t us_arguments_place(const us_arguments *arguments, us_site site, unsigned char *block,
                               uint64_t *local_bytes, us_operation *operation)
{
    const us_kernel_info *info = arguments->info;
    memcpy(block, arguments->block, info->args_size);
    for (uint32_t i = 0; arguments->unplaced && i < info->param_count; i++) {
        const us_argument *argument = &arguments->each[i];
        const us_param *param = &info->params[i];
        if (argument->kind == US_ARGUMENT_UNSET)
            return us_fail(UR_RESULT_ERROR_INVALID_KERNEL_ARGS,
                           "argument %u of %s has not been set", i, info->name);
        if (argument->kind == US_ARGUMENT_LOCAL) {
            us_local_slot slot = next_local(local_bytes, argument->local_size);
            if (param->kind != US_PARAM_SIZED)
                memcpy(block + param->offset, &slot,
                       param->kind == US_PARAM_LOCAL ? sizeof slot : sizeof slot.offset);
        } else if (argument->kind == US_ARGUMENT_BUFFER) {
            US_TRY(check_buffer(arguments, i));
            char *address;
            US_TRY(us_buffer_use(argument->buffer, site,
                                 (us_use){0, argument->buffer->size, true, argument->writes},
                                 &address, operation));
            memcpy(block + param->offset + value_offset(param), (const void *)&address,
                   sizeof address);
        }
    }
    return UR_RESULT_SUCCESS;
}
