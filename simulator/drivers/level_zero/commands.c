/* commands.c: the calls that append to a list, but for launches. */
#include "simulator/drivers/level_zero/list.h"
#include "support/numbers.h"

/* The last three parameters of most of these calls. */
#define EVENT_PARAMETERS \
    ze_event_handle_t hSignalEvent, uint32_t numWaitEvents, ze_event_handle_t *phWaitEvents
#define WITH_EVENTS(...) \
    ((ze_command){       \
        .signal = hSignalEvent, .waits = phWaitEvents, .wait_count = numWaitEvents, __VA_ARGS__})

static ze_result_t check_reach(ze_command_list_handle_t list, const void *pointer)
{
    ZE_REQUIRE(pointer, INVALID_NULL_POINTER);
    return ze_check_reach(list->object.context, list->sequence.device, pointer);
}

ze_result_t zeCommandListAppendBarrier(ze_command_list_handle_t hCommandList, EVENT_PARAMETERS)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    return ze_list_append(hCommandList, WITH_EVENTS(.action = ZE_DO_BARRIER));
}

ze_result_t zeCommandListAppendMemoryRangesBarrier(ze_command_list_handle_t hCommandList,
                                                   uint32_t numRanges, const size_t *pRangeSizes,
                                                   const void **pRanges, EVENT_PARAMETERS)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    ZE_REQUIRE(!numRanges || (pRangeSizes && pRanges), INVALID_NULL_POINTER);
    return ze_list_append(hCommandList, WITH_EVENTS(.action = ZE_DO_BARRIER));
}

ze_result_t zeCommandListAppendSignalEvent(ze_command_list_handle_t hCommandList,
                                           ze_event_handle_t hEvent)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    ZE_REQUIRE(hEvent, INVALID_NULL_HANDLE);
    return ze_list_append(hCommandList, (ze_command){.action = ZE_DO_SIGNAL, .signal = hEvent});
}

ze_result_t zeCommandListAppendEventReset(ze_command_list_handle_t hCommandList,
                                          ze_event_handle_t hEvent)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    ZE_REQUIRE(hEvent, INVALID_NULL_HANDLE);
    return ze_list_append(hCommandList, (ze_command){.action = ZE_DO_RESET, .subject = hEvent});
}

ze_result_t zeCommandListAppendWaitOnEvents(ze_command_list_handle_t hCommandList,
                                            uint32_t numEvents, ze_event_handle_t *phEvents)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    ZE_REQUIRE(phEvents, INVALID_NULL_POINTER);
    return ze_list_append(
        hCommandList,
        (ze_command){.action = ZE_DO_WAIT, .waits = phEvents, .wait_count = numEvents});
}

static ze_result_t append_copy(ze_command_list_handle_t list, ze_context_handle_t source,
                               us_copy copy, ze_command command)
{
    ZE_REQUIRE(copy.from, INVALID_NULL_POINTER);
    US_TRY(check_reach(list, copy.to));
    US_TRY(ze_check_reach(source, list->sequence.device, copy.from));
    command.work = (us_work){.kind = US_WORK_COPY, .copy = copy, .command = UR_COMMAND_USM_MEMCPY};
    command.writes_for_host = ze_is_host_readable(copy.to);
    return ze_list_append(list, command);
}

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t hCommandList, void *dstptr,
                                          const void *srcptr, size_t size, EVENT_PARAMETERS)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    return append_copy(hCommandList, hCommandList->object.context,
                       (us_copy){dstptr, srcptr, .extent = {size, 1, 1}}, WITH_EVENTS());
}

ze_result_t zeCommandListAppendMemoryCopyFromContext(ze_command_list_handle_t hCommandList,
                                                     void *dstptr, ze_context_handle_t hContextSrc,
                                                     const void *srcptr, size_t size,
                                                     EVENT_PARAMETERS)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    US_TRY(ze_check_handle(hContextSrc, ZE_CONTEXT));
    return append_copy(hCommandList, hContextSrc, (us_copy){dstptr, srcptr, .extent = {size, 1, 1}},
                       WITH_EVENTS());
}

static uintptr_t row_at(const us_copy *copy, const void *start, const size_t pitch[2], size_t row)
{
    return (uintptr_t)start + row / copy->extent[1] * pitch[1] + row % copy->extent[1] * pitch[0];
}

/* Walks the rows of both sides upwards. */
static bool overlaps_itself(const us_copy *copy)
{
    size_t rows = copy->extent[0] ? copy->extent[1] * copy->extent[2] : 0;
    for (size_t written = 0, read = 0; written < rows && read < rows;) {
        uintptr_t to = row_at(copy, copy->to, copy->to_pitch, written);
        uintptr_t from = row_at(copy, copy->from, copy->from_pitch, read);
        if (to < from + copy->extent[0] && from < to + copy->extent[0])
            return true;
        ++*(to < from ? &written : &read);
    }
    return false;
}

static size_t offset_of(const ze_copy_region_t *region, size_t pitch, size_t slice_pitch)
{
    return region->originX + region->originY * pitch +
           (region->depth ? region->originZ * slice_pitch : 0);
}

ze_result_t zeCommandListAppendMemoryCopyRegion(
    ze_command_list_handle_t hCommandList, void *dstptr, const ze_copy_region_t *dstRegion,
    uint32_t dstPitch, uint32_t dstSlicePitch, const void *srcptr,
    const ze_copy_region_t *srcRegion, uint32_t srcPitch, uint32_t srcSlicePitch, EVENT_PARAMETERS)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    ZE_REQUIRE(dstptr && dstRegion && srcptr && srcRegion, INVALID_NULL_POINTER);
    if (dstRegion->width != srcRegion->width || dstRegion->height != srcRegion->height ||
        dstRegion->depth != srcRegion->depth)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT, "only the origins may differ",
                         "the two regions have different sizes");
    us_copy copy = {(char *)dstptr + offset_of(dstRegion, dstPitch, dstSlicePitch),
                    (const char *)srcptr + offset_of(srcRegion, srcPitch, srcSlicePitch),
                    {srcRegion->width, srcRegion->height, us_max(srcRegion->depth, 1)},
                    {dstPitch, dstSlicePitch},
                    {srcPitch, srcSlicePitch}};
    ZE_REQUIRE(!overlaps_itself(&copy), OVERLAPPING_REGIONS);
    return append_copy(hCommandList, hCommandList->object.context, copy, WITH_EVENTS());
}

ze_result_t zeCommandListAppendMemoryFill(ze_command_list_handle_t hCommandList, void *ptr,
                                          const void *pattern, size_t pattern_size, size_t size,
                                          EVENT_PARAMETERS)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    ZE_REQUIRE(pattern, INVALID_NULL_POINTER);
    US_TRY(check_reach(hCommandList, ptr));
    size_t largest = ze_queue_groups[hCommandList->sequence.ordinal].largest_pattern;
    if (!us_is_power_of_two(pattern_size) || pattern_size > largest)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_SIZE, "copy such a pattern, or use a kernel",
                         "a pattern of %zu bytes is not a power of two up to this engine's %zu",
                         pattern_size, largest);
    if (((uintptr_t)ptr | size) % pattern_size)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_SIZE, "use a smaller pattern",
                         "the address or the size is not a multiple of the pattern's %zu bytes",
                         pattern_size);
    us_work work = {.kind = US_WORK_FILL,
                    .fill = {ptr, {pattern, pattern_size}, size, 1, size},
                    .command = UR_COMMAND_USM_FILL};
    return ze_list_append(hCommandList,
                          WITH_EVENTS(.work = work, .writes_for_host = ze_is_host_readable(ptr)));
}

/* Hints change nothing here. */
ze_result_t zeCommandListAppendMemoryPrefetch(ze_command_list_handle_t hCommandList,
                                              const void *ptr, size_t size)
{
    (void)size;
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    return check_reach(hCommandList, ptr);
}

ze_result_t zeCommandListAppendMemAdvise(ze_command_list_handle_t hCommandList,
                                         ze_device_handle_t hDevice, const void *ptr, size_t size,
                                         ze_memory_advice_t advice)
{
    (void)size, (void)advice;
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    US_TRY(ze_check_handle(hDevice, ZE_DEVICE));
    return check_reach(hCommandList, ptr);
}

ze_result_t zeCommandListAppendWriteGlobalTimestamp(ze_command_list_handle_t hCommandList,
                                                    uint64_t *dstptr, EVENT_PARAMETERS)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    US_TRY(check_reach(hCommandList, dstptr));
    return ze_list_append(hCommandList,
                          WITH_EVENTS(.action = ZE_DO_WRITE_TIME, .work.fill.to = dstptr));
}

ze_result_t zeCommandListAppendQueryKernelTimestamps(ze_command_list_handle_t hCommandList,
                                                     uint32_t numEvents,
                                                     ze_event_handle_t *phEvents, void *dstptr,
                                                     const size_t *pOffsets, EVENT_PARAMETERS)
{
    ZE_ENTER_ALONE(hCommandList, ZE_LIST);
    ZE_REQUIRE(phEvents, INVALID_NULL_POINTER);
    US_TRY(check_reach(hCommandList, dstptr));
    for (uint32_t i = 0; i < numEvents; i++) {
        US_TRY(ze_check_handle(phEvents[i], ZE_EVENT));
        US_TRY(ze_event_check_timed(phEvents[i]));
        size_t offset = pOffsets ? pOffsets[i] : i * sizeof(ze_kernel_timestamp_result_t);
        US_TRY(ze_list_append(hCommandList, (ze_command){.action = ZE_DO_WRITE_TIMES,
                                                         .work.fill.to = (char *)dstptr + offset,
                                                         .subject = phEvents[i],
                                                         .waits = phWaitEvents,
                                                         .wait_count = numWaitEvents}));
    }
    return ze_list_append(hCommandList, WITH_EVENTS(.action = ZE_DO_SIGNAL));
}
