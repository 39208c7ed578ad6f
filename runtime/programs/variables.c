/* variables.c: the program-scope variables of a program on a device. */
#include "runtime/enqueue.h"
#include "runtime/entry_points.h"
#include "runtime/memory/blocks.h"
#include "runtime/programs/program.h"
#include "support/numbers.h"

#include <string.h>

static ur_result_t find_variable(ur_program_handle_t program, uint32_t home, const char *name,
                                 void **address, size_t *size)
{
    us_instance *instance;
    US_TRY(us_program_instance(program, home, &instance));
    ur_result_t result = us_driver.instance_variable(instance, name, address, size);
    if (result == UR_RESULT_ERROR_INVALID_VALUE)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "the program has no variable '%s'", name);
    return result;
}

ur_result_t us_urProgramGetGlobalVariablePointer(ur_device_handle_t device,
                                                 ur_program_handle_t program, const char *name,
                                                 size_t *size, void **address)
{
    uint32_t home;
    size_t unused;
    US_TRY(us_context_home(program->context, device, &home));
    return find_variable(program, home, name, address, size ? size : &unused);
}

static ur_result_t locate_in_variable(ur_queue_handle_t queue, ur_program_handle_t program,
                                      const char *name, size_t offset, size_t count, char **out)
{
    US_TRY(us_context_match(queue->context, program->context, "program"));
    void *address;
    size_t size;
    US_TRY(find_variable(program, queue->home, name, &address, &size));
    *out = (char *)address + us_min(offset, size);
    if (count && offset <= size && count <= size - offset)
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_INVALID_VALUE,
                   "%zu bytes at offset %zu are not a part of '%s', which has %zu", count, offset,
                   name, size);
}

/* libsycl sets up a device_global by filling new USM and writing its address to the variable. It
 * polls the events of both until they are complete, and if it finds only some of them complete, it
 * releases the wrong ones and goes on to use them. So all must be complete at its first look.
 * A backend that checks sees to that itself, without a wait that could hide a race. */
static bool is_libsycl_setting_up(const void *from, size_t count, uint32_t wait_count)
{
    const void *address;
    if (count != sizeof address || wait_count || us_block_find(from) || us_backend_checks() ||
        !us_has_libsycl)
        return false;
    memcpy((void *)&address, from, sizeof address);
    us_block *block = us_block_find(address);
    return block && block->base == address;
}

ur_result_t us_urEnqueueDeviceGlobalVariableWrite(ur_queue_handle_t queue,
                                                  ur_program_handle_t program, const char *name,
                                                  bool blocking, size_t count, size_t offset,
                                                  const void *from, uint32_t wait_count,
                                                  const ur_event_handle_t *waits,
                                                  ur_event_handle_t *out)
{
    char *to = NULL;
    US_TRY(locate_in_variable(queue, program, name, offset, count, &to));
    if (is_libsycl_setting_up(from, count, wait_count)) {
        US_TRY(us_urQueueFinish(queue));
        blocking = true;
    }
    us_operation operation = {
        .command.work = us_linear_copy(UR_COMMAND_DEVICE_GLOBAL_VARIABLE_WRITE, to, from, count)};
    return us_enqueue_blocking(queue, &operation, blocking, (us_waits){wait_count, waits}, out);
}

ur_result_t us_urEnqueueDeviceGlobalVariableRead(ur_queue_handle_t queue,
                                                 ur_program_handle_t program, const char *name,
                                                 bool blocking, size_t count, size_t offset,
                                                 void *to, uint32_t wait_count,
                                                 const ur_event_handle_t *waits,
                                                 ur_event_handle_t *out)
{
    char *from = NULL;
    US_TRY(locate_in_variable(queue, program, name, offset, count, &from));
    us_operation operation = {
        .command.work = us_linear_copy(UR_COMMAND_DEVICE_GLOBAL_VARIABLE_READ, to, from, count)};
    return us_enqueue_blocking(queue, &operation, blocking, (us_waits){wait_count, waits}, out);
}
