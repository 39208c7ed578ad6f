#include "simulator/drivers/level_zero/later_api.h"

#include "simulator/drivers/level_zero/list.h"

typedef void (*entry)(void);

static void extend(ze_api_version_t version, unsigned since, void *table, size_t slot, entry call)
{
    if (version >= ZE_MAKE_VERSION(1, since))
        ((entry *)table)[slot] = call;
}

typedef struct {
    ze_base_desc_t base;
    uint32_t flags;
} driver_type_desc;

static ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers,
                                const driver_type_desc *desc)
{
    enum { GPU = 1 << 0 };
    ZE_REQUIRE(count && desc, INVALID_NULL_POINTER);
    ZE_REQUIRE(desc->flags & GPU, UNINITIALIZED);
    US_TRY(zeInit(ZE_INIT_FLAG_GPU_ONLY));
    return zeDriverGet(count, drivers);
}

void ze_extend_global_table(ze_api_version_t version, void *table)
{
    extend(version, 10, table, 1, (entry)init_drivers);
}

static ze_result_t list_host_synchronize(ze_command_list_handle_t list, uint64_t timeout_ns)
{
    ZE_ENTER_AS("zeCommandListHostSynchronize", NULL, list, ZE_LIST);
    ZE_REQUIRE(list->sequence.stream, INVALID_ARGUMENT);
    return ze_sequence_wait(&list->sequence, timeout_ns);
}

void ze_extend_command_list_table(ze_api_version_t version, void *table)
{
    extend(version, 6, table, 28, (entry)list_host_synchronize);
}

static ze_result_t append_lists(ze_command_list_handle_t list, uint32_t count,
                                ze_command_list_handle_t *lists, ze_event_handle_t signal,
                                uint32_t wait_count, ze_event_handle_t *waits)
{
    ZE_ENTER_AS("zeCommandListImmediateAppendCommandListsExp", list, list, ZE_LIST);
    ZE_REQUIRE(lists, INVALID_NULL_POINTER);
    ZE_REQUIRE(list->sequence.stream, INVALID_ARGUMENT);
    US_TRY(ze_list_append(
        list, (ze_command){.action = ZE_DO_WAIT, .waits = waits, .wait_count = wait_count}));
    US_TRY(ze_lists_run(lists, count, &list->object, &list->sequence));
    return ze_list_append(list, (ze_command){.action = ZE_DO_SIGNAL, .signal = signal});
}

ZE_DLLEXPORT ze_result_t zeGetCommandListExpProcAddrTable(ze_api_version_t version, void *table)
{
    ZE_REQUIRE(table, INVALID_NULL_POINTER);
    extend(version, 9, table, 1, (entry)append_lists);
    return ZE_RESULT_SUCCESS;
}
