#include "backends/cuda/unit.h"

#include "backends/cuda/marker.h"
#include "backends/cuda/switches.h"
#include "compiler/nvptx/abi.h"
#include "support/numbers.h"
#include "support/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NVIDIA = 0x10de, CACHE_LINE = 128 };

static us_unit *units[US_MAX_DEVICES];
static uint32_t unit_count;

static ur_result_t read_attributes(us_unit *unit)
{
    us_unit_info *info = &unit->info;
    uint32_t major, minor, kilohertz, cache_bytes, managed;
    const struct {
        CUdevice_attribute attribute;
        uint32_t *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &kilohertz},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &cache_bytes},
        {CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, &managed},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &info->compute_units},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &unit->resident_threads},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &info->local_bytes},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &info->max_group_items},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, &info->max_group_size[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, &info->max_group_size[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, &info->max_group_size[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_PITCH, &unit->max_pitch},
    };
    for (size_t i = 0; i < US_COUNT(wanted); i++)
        US_TRY(US_CUDA(cuDeviceGetAttribute, (int *)wanted[i].value, wanted[i].attribute,
                       unit->device));
    unit->architecture = 10 * major + minor;
    unit->resident_threads *= info->compute_units;
    unit->concurrent_managed = managed;
    info->clock_mhz = kilohertz / 1000;
    info->cache_bytes = cache_bytes;
    info->local_bytes -= US_PTX_OWN_LOCAL_BYTES;
    return UR_RESULT_SUCCESS;
}

static ur_result_t describe(us_unit *unit, int ordinal)
{
    us_unit_info *info = &unit->info;
    *info = (us_unit_info){.vendor = "NVIDIA Corporation",
                           .vendor_id = NVIDIA,
                           .type = UR_DEVICE_TYPE_GPU,
                           .cache_line_bytes = CACHE_LINE,
                           .sub_group_sizes = {US_WARP, US_WARP / 2, US_WARP / 4},
                           .fp16 = true,
                           .fp64 = true,
                           .atomic64 = true};
    int version;
    size_t bytes;
    CUuuid uuid;
    US_TRY(US_CUDA(cuDriverGetVersion, &version));
    US_TRY(US_CUDA(cuDeviceGet, &unit->device, ordinal));
    US_TRY(US_CUDA(cuDeviceGetName, info->name, sizeof info->name, unit->device));
    US_TRY(US_CUDA(cuDeviceGetUuid_v2, &uuid, unit->device));
    US_TRY(US_CUDA(cuDeviceGetPCIBusId, info->pci_address, sizeof info->pci_address, unit->device));
    US_TRY(US_CUDA(cuDeviceTotalMem, &bytes, unit->device));
    US_TRY(read_attributes(unit));
    memcpy(info->uuid, uuid.bytes, sizeof info->uuid);
    info->memory_bytes = info->max_allocation_bytes = bytes;
    snprintf(info->driver_version, sizeof info->driver_version, "CUDA %d.%d", version / 1000,
             version % 1000 / 10);
    snprintf(info->target, sizeof info->target, "sm_%u", unit->architecture);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_cuda_find_units(void)
{
    int count;
    US_TRY(US_CUDA(cuDeviceGetCount, &count));
    while (unit_count < us_min((uint64_t)count * us_cuda_switch.repeat, US_MAX_DEVICES)) {
        us_unit *unit = calloc(1, sizeof *unit);
        if (!unit)
            return us_core_no_memory("a device");
        pthread_mutex_init(&unit->lock, NULL);
        units[unit_count] = unit;
        US_TRY(describe(unit, (int)(unit_count % count)));
        unit->info.uuid[sizeof unit->info.uuid - 1] ^= unit_count / count;
        unit_count++;
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_cuda_enumerate(us_unit *const **out, uint32_t *count)
{
    *out = units;
    *count = unit_count;
    return UR_RESULT_SUCCESS;
}

us_unit *us_cuda_unit_of(CUdevice device)
{
    for (uint32_t i = 0; i < unit_count; i++)
        if (units[i]->device == device)
            return units[i];
    return NULL;
}

/* Opening leaves the thread's current context as it was. */
ur_result_t us_cuda_open(us_unit *unit)
{
    CUcontext before = NULL;
    US_TRY(US_CUDA(cuCtxGetCurrent, &before));
    US_TRY(US_CUDA(cuDevicePrimaryCtxRetain, &unit->context, unit->device));
    ur_result_t result = us_cuda_use(unit);
    if (result == UR_RESULT_SUCCESS)
        result = US_CUDA(cuStreamCreateWithPriority, &unit->own_stream, CU_STREAM_NON_BLOCKING, 0);
    if (result == UR_RESULT_SUCCESS)
        unit->doorbells = us_cuda_doorbells_create(unit);
    us_cuda.cuCtxSetCurrent(before);
    if (result != UR_RESULT_SUCCESS)
        us_cuda.cuDevicePrimaryCtxRelease(unit->device);
    return result;
}

void us_cuda_close(us_unit *unit)
{
    CUcontext before = NULL;
    us_cuda.cuCtxGetCurrent(&before);
    us_cuda_use_quietly(unit);
    us_cuda_forget_markers(unit);
    if (unit->fill_module)
        us_cuda.cuModuleUnload(unit->fill_module);
    unit->fill_module = NULL;
    us_cuda_doorbells_destroy(unit->doorbells);
    us_cuda.cuStreamDestroy(unit->own_stream);
    us_cuda.cuCtxSetCurrent(before);
    us_cuda.cuDevicePrimaryCtxRelease(unit->device);
}

static us_link link_between(us_unit *from, us_unit *to)
{
    int access = from->device == to->device, atomics = access;
    if (!access &&
        us_cuda.cuDeviceCanAccessPeer(&access, from->device, to->device) == CUDA_SUCCESS && access)
        us_cuda.cuDeviceGetP2PAttribute(&atomics, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
                                        from->device, to->device);
    return (us_link){access, atomics};
}

/* The program may have made the same change itself. */
static ur_result_t set_access(us_unit *from, us_unit *to, bool enabled)
{
    if (from->device == to->device)
        return UR_RESULT_SUCCESS;
    US_TRY(us_cuda_use(from));
    CUresult result = enabled ? us_cuda.cuCtxEnablePeerAccess(to->context, 0)
                              : us_cuda.cuCtxDisablePeerAccess(to->context);
    if (result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
        result == CUDA_ERROR_PEER_ACCESS_NOT_ENABLED)
        return UR_RESULT_SUCCESS;
    return us_cuda_check(result, enabled ? "cuCtxEnablePeerAccess" : "cuCtxDisablePeerAccess");
}

const us_peer_ops us_cuda_peer_ops = {link_between, set_access};
