#include "simulator/drivers/level_zero/list.h"

#include "simulator/drivers/level_zero/kernel.h"
#include "simulator/drivers/level_zero/later_api.h"

#include <string.h>

/* It holds a reference to each object that it names. */
typedef struct ze_recorded {
    struct ze_recorded *next;
    ze_command command;
} recorded;

static bool is_immediate(ze_command_list_handle_t list)
{
    return list->sequence.stream != NULL;
}

static ze_result_t create(ze_context_handle_t context, ze_sequence sequence, bool in_order,
                          ze_command_list_handle_t *out)
{
    ze_command_list_handle_t list = *out =
        ze_object_create(ZE_LIST, sizeof *list, &context->object);
    if (!list && sequence.stream)
        ze_sequence_close(&sequence);
    ZE_REQUIRE(list, OUT_OF_HOST_MEMORY);
    list->sequence = sequence;
    list->in_order = in_order;
    list->last = &list->first;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                const ze_command_list_desc_t *desc,
                                ze_command_list_handle_t *phCommandList)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    US_TRY(ze_check_device(hContext, hDevice));
    ZE_REQUIRE(desc && phCommandList, INVALID_NULL_POINTER);
    ZE_REQUIRE(desc->commandQueueGroupOrdinal < ZE_GROUP_COUNT, INVALID_ARGUMENT);
    return create(hContext,
                  (ze_sequence){.device = hDevice, .ordinal = desc->commandQueueGroupOrdinal},
                  desc->flags & ZE_LIST_IN_ORDER, phCommandList);
}

ze_result_t zeCommandListCreateImmediate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                         const ze_command_queue_desc_t *altdesc,
                                         ze_command_list_handle_t *phCommandList)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    ZE_REQUIRE(altdesc && phCommandList, INVALID_NULL_POINTER);
    ze_sequence sequence;
    US_TRY(ze_sequence_open(&sequence, hContext, hDevice, altdesc));
    return create(hContext, sequence, altdesc->flags & ZE_QUEUE_IN_ORDER, phCommandList);
}

/* The command's objects in turn, of which some are NULL. */
static size_t object_count(const ze_command *command)
{
    return 3 + (size_t)command->wait_count;
}

static ze_object *object_at(const ze_command *command, size_t index)
{
    void *const fixed[] = {command->kernel, command->signal, command->subject};
    return index < 3 ? fixed[index] : (void *)command->waits[index - 3];
}

static void forget_commands(ze_command_list_handle_t list)
{
    for (const recorded *at = list->first; at; at = at->next)
        for (size_t i = 0; i < object_count(&at->command); i++)
            ze_object_release(object_at(&at->command, i));
    us_arena_free(&list->arena);
    list->arena = (us_arena){0};
    list->first = NULL;
    list->last = &list->first;
    list->closed = false;
}

ze_result_t zeCommandListDestroy(ze_command_list_handle_t hCommandList)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    US_TRY(ze_object_destroy(&hCommandList->object));
    forget_commands(hCommandList);
    if (is_immediate(hCommandList))
        ze_sequence_close(&hCommandList->sequence);
    ze_object_release(&hCommandList->object);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListClose(ze_command_list_handle_t hCommandList)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    hCommandList->closed = true;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListReset(ze_command_list_handle_t hCommandList)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    US_TRY(ze_object_check_idle(&hCommandList->object));
    forget_commands(hCommandList);
    return ZE_RESULT_SUCCESS;
}

static const void *keep(ze_command_list_handle_t list, const void *data, size_t size, bool *kept)
{
    void *copy = size ? us_arena_alloc(&list->arena, 1, size) : NULL;
    *kept &= copy || !size;
    return copy ? memcpy(copy, data, size) : NULL;
}

static ze_result_t record(ze_command_list_handle_t list, ze_command command)
{
    bool kept = true;
    us_work *work = &command.work;
    command.waits =
        keep(list, command.waits, command.wait_count * sizeof(ze_event_handle_t), &kept);
    if (work->kind == US_WORK_LAUNCH)
        work->launch.args = keep(list, work->launch.args, command.kernel->info->args_size, &kept);
    if (work->kind == US_WORK_FILL)
        work->fill.pattern.data =
            keep(list, work->fill.pattern.data, work->fill.pattern.size, &kept);
    recorded *added = (recorded *)keep(list, &(recorded){NULL, command}, sizeof *added, &kept);
    ZE_REQUIRE(kept, OUT_OF_HOST_MEMORY);
    for (size_t i = 0; i < object_count(&command); i++)
        if (object_at(&command, i))
            object_at(&command, i)->references++;
    *list->last = added;
    list->last = &added->next;
    return ZE_RESULT_SUCCESS;
}

ze_result_t ze_list_append(ze_command_list_handle_t list, ze_command command)
{
    ze_sequence *sequence = &list->sequence;
    ZE_REQUIRE(command.waits || !command.wait_count, INVALID_SIZE);
    if (list->closed)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT, "reset the list first",
                         "the command list is closed");
    for (uint32_t i = 0; i < command.wait_count; i++)
        US_TRY(ze_event_check(command.waits[i], &list->object, sequence->device));
    if (command.signal)
        US_TRY(ze_event_check(command.signal, &list->object, sequence->device));
    if (command.subject)
        US_TRY(ze_event_check(command.subject, &list->object, sequence->device));
    if (command.work.kind != US_WORK_NONE || command.action == ZE_DO_WAIT)
        command.work.origin = us_engine_origin();
    if (!is_immediate(list))
        return record(list, command);
    US_TRY(ze_sequence_run(sequence, &command, &list->object, list->in_order));
    return sequence->synchronous ? ze_sequence_wait(sequence, UINT64_MAX) : ZE_RESULT_SUCCESS;
}

static ze_result_t check_runnable(ze_command_list_handle_t list, const ze_object *queue,
                                  const ze_sequence *sequence)
{
    US_TRY(ze_check_handle(list, ZE_LIST));
    US_TRY(ze_check_same_context(queue, &list->object));
    if (is_immediate(list) || list->sequence.ordinal != sequence->ordinal ||
        list->sequence.device->unit != sequence->device->unit)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE,
                         "pass a regular list with the queue's device and group ordinal",
                         "the command list does not fit the queue");
    if (!list->closed)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT, "call zeCommandListClose first",
                         "the command list is not closed");
    for (const recorded *at = list->first; at; at = at->next)
        for (size_t i = 0; i < object_count(&at->command); i++) {
            const ze_object *object = object_at(&at->command, i);
            if (object)
                US_TRY(ze_check_handle(object, object->kind));
        }
    return ze_object_check_idle(&list->object);
}

ze_result_t ze_lists_run(ze_command_list_handle_t *lists, uint32_t count, ze_object *queue,
                         ze_sequence *sequence)
{
    for (uint32_t i = 0; i < count; i++)
        US_TRY(check_runnable(lists[i], queue, sequence));
    ze_result_t result = ZE_RESULT_SUCCESS;
    for (ze_command_list_handle_t *list = lists; list < lists + count; list++) {
        for (const recorded *at = (*list)->first; at && result == ZE_RESULT_SUCCESS; at = at->next)
            result = ze_sequence_run(sequence, &at->command, &(*list)->object, (*list)->in_order);
        us_uses_join(&queue->uses, &(*list)->object.uses);
    }
    return result;
}
