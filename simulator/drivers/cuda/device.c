#include "simulator/drivers/cuda/device.h"

#include "support/numbers.h"

#include <stdio.h>

enum { DEFAULT_ARCHITECTURE = 90 };

static us_unit *const *units;
static uint32_t unit_count;

static const char *const hints[US_FINDING_KIND_COUNT] = {
    [US_FINDING_COMMAND_RACE] =
        "order them with cuEventRecord and cuStreamWaitEvent, one stream, or a graph's edge",
    [US_FINDING_HOST_RACE] = "first call cuStreamSynchronize or cuEventSynchronize",
    [US_FINDING_HOST_ACCESS] =
        "copy it with cuMemcpyDtoH or cuMemcpyHtoD, or use cuMemAllocManaged",
    [US_FINDING_PEER_ACCESS] =
        "call cuCtxEnablePeerAccess, or copy the data with cuMemcpyPeerAsync",
    [US_FINDING_INVALID_POINTER] =
        "use cuMemAlloc, cuMemAllocManaged or cuMemAllocHost, or call cuMemHostRegister",
    [US_FINDING_KERNEL_RACE] = "put __syncthreads() between the two accesses, or use atomics",
    [US_FINDING_BARRIER_DIVERGENCE] =
        "every thread of the block that has not exited must reach the same __syncthreads()",
};

CUresult cuInit(unsigned Flags)
{
    US_CU_REQUIRE(!Flags, INVALID_VALUE);
    US_CU_REQUIRE(us_engine_start(), NO_DEVICE);
    us_cu_lock();
    if (!us_cu_is_initialized) {
        us_engine.enumerate(&units, &unit_count);
        us_engine_offer_hints(hints, "backend_cuda");
    }
    us_cu_is_initialized = true;
    us_cu_unlock(NULL);
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    US_CU_REQUIRE(driverVersion, INVALID_VALUE);
    *driverVersion = CUDA_VERSION;
    return CUDA_SUCCESS;
}

bool us_cu_is_device(CUdevice device)
{
    return (uint32_t)device < unit_count;
}

us_unit *us_cu_unit(CUdevice device)
{
    return units[device];
}

const us_unit_info *us_cu_info(CUdevice device)
{
    return us_describe_unit(units[device]);
}

int us_cu_architecture(CUdevice device)
{
    const char *target = us_cu_info(device)->target;
    return strncmp(target, "sm_", 3) ? DEFAULT_ARCHITECTURE : (int)strtol(target + 3, NULL, 10);
}

#define ENTER_DEVICE(output, device)      \
    US_CU_ENTER();                        \
    US_CU_REQUIRE(output, INVALID_VALUE); \
    US_CU_REQUIRE(us_cu_is_device(device), INVALID_DEVICE)

CUresult cuDeviceGetCount(int *count)
{
    ENTER_DEVICE(count, 0);
    *count = (int)unit_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER_DEVICE(device, ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    ENTER_DEVICE(name && len > 0, dev);
    (void)snprintf(name, len, "%s", us_cu_info(dev)->name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    ENTER_DEVICE(uuid, dev);
    memcpy(uuid->bytes, us_cu_info(dev)->uuid, sizeof uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    ENTER_DEVICE(bytes, dev);
    *bytes = us_cu_info(dev)->memory_bytes;
    return CUDA_SUCCESS;
}

typedef struct {
    int domain, bus, slot;
} pci_address;

/* From [DOMAIN:]BUS:SLOT[.FUNCTION] */
static pci_address parse_address(const char *text)
{
    pci_address address = {0};
    char *end;
    do {
        address = (pci_address){address.bus, address.slot, (int)strtol(text, &end, 16)};
        text = end + 1;
    } while (*end == ':');
    return address;
}

static pci_address address_of(CUdevice device)
{
    const char *text = us_cu_info(device)->pci_address;
    return *text ? parse_address(text) : (pci_address){0, device + 1, 0};
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    ENTER_DEVICE(pciBusId && len > 0, dev);
    pci_address address = address_of(dev);
    (void)snprintf(pciBusId, len, "%04X:%02X:%02X.0", address.domain, address.bus, address.slot);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetByPCIBusId(CUdevice *dev, const char *pciBusId)
{
    ENTER_DEVICE(dev && pciBusId, 0);
    pci_address wanted = parse_address(pciBusId);
    for (*dev = 0; us_cu_is_device(*dev); ++*dev) {
        pci_address own = address_of(*dev);
        if (!memcmp(&own, &wanted, sizeof own))
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_INVALID_DEVICE;
}

#define ATTRIBUTE(name) CU_DEVICE_ATTRIBUTE_##name

/* What is the same on all recent GPUs. All else, such as the sizes of textures, is 0. */
static const int fixed_attributes[ATTRIBUTE(MAX)] = {
    [ATTRIBUTE(MAX_GRID_DIM_X)] = INT32_MAX,
    [ATTRIBUTE(MAX_GRID_DIM_Y)] = UINT16_MAX,
    [ATTRIBUTE(MAX_GRID_DIM_Z)] = UINT16_MAX,
    [ATTRIBUTE(TOTAL_CONSTANT_MEMORY)] = 64 << 10,
    [ATTRIBUTE(WARP_SIZE)] = US_CU_WARP,
    [ATTRIBUTE(MAX_PITCH)] = INT32_MAX,
    [ATTRIBUTE(MAX_REGISTERS_PER_BLOCK)] = 64 << 10,
    [ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR)] = 64 << 10,
    [ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR)] = 1,
    [ATTRIBUTE(TEXTURE_ALIGNMENT)] = 512,
    [ATTRIBUTE(TEXTURE_PITCH_ALIGNMENT)] = 32,
    [ATTRIBUTE(SURFACE_ALIGNMENT)] = 512,
    [ATTRIBUTE(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)] = 2,
    [ATTRIBUTE(MEM_SYNC_DOMAIN_COUNT)] = 1,
    [ATTRIBUTE(ASYNC_ENGINE_COUNT)] = 2,
    [ATTRIBUTE(GPU_OVERLAP)] = 1,
    [ATTRIBUTE(CAN_MAP_HOST_MEMORY)] = 1,
    [ATTRIBUTE(CONCURRENT_KERNELS)] = 1,
    [ATTRIBUTE(UNIFIED_ADDRESSING)] = 1,
    [ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED)] = 1,
    [ATTRIBUTE(MANAGED_MEMORY)] = 1,
    [ATTRIBUTE(CONCURRENT_MANAGED_ACCESS)] = 1,
    [ATTRIBUTE(COOPERATIVE_LAUNCH)] = 1,
    [ATTRIBUTE(HOST_REGISTER_SUPPORTED)] = 1,
    [ATTRIBUTE(READ_ONLY_HOST_REGISTER_SUPPORTED)] = 1,
    [ATTRIBUTE(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM)] = 1,
    [ATTRIBUTE(CAN_USE_64_BIT_STREAM_MEM_OPS)] = 1,
    [ATTRIBUTE(CAN_USE_STREAM_WAIT_VALUE_NOR)] = 1,
    [ATTRIBUTE(MEMORY_POOLS_SUPPORTED)] = 1,
    [ATTRIBUTE(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)] = 1,
    [ATTRIBUTE(NUMA_ID)] = -1,
    [ATTRIBUTE(HOST_NUMA_ID)] = -1,
};

static int attribute_of(CUdevice device, CUdevice_attribute attribute)
{
    const us_unit_info *info = us_cu_info(device);
    switch (attribute) {
    case ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR):
    case ATTRIBUTE(MAX_THREADS_PER_BLOCK): return (int)info->max_group_items;
    case ATTRIBUTE(MAX_BLOCK_DIM_X):
    case ATTRIBUTE(MAX_BLOCK_DIM_Y):
    case ATTRIBUTE(MAX_BLOCK_DIM_Z):
        return (int)info->max_group_size[attribute - ATTRIBUTE(MAX_BLOCK_DIM_X)];
    case ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK):
        return (int)us_min(info->local_bytes, US_CU_USUAL_SHARED_BYTES);
    case ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN):
    case ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR): return (int)info->local_bytes;
    case ATTRIBUTE(CLOCK_RATE): return (int)info->clock_mhz * 1000;
    case ATTRIBUTE(MULTIPROCESSOR_COUNT): return (int)info->compute_units;
    case ATTRIBUTE(L2_CACHE_SIZE): return (int)us_min(info->cache_bytes, INT32_MAX);
    case ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR): return us_cu_architecture(device) / 10;
    case ATTRIBUTE(COMPUTE_CAPABILITY_MINOR): return us_cu_architecture(device) % 10;
    case ATTRIBUTE(PCI_DOMAIN_ID): return address_of(device).domain;
    case ATTRIBUTE(PCI_BUS_ID): return address_of(device).bus;
    case ATTRIBUTE(PCI_DEVICE_ID): return address_of(device).slot;
    default: return fixed_attributes[attribute];
    }
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    ENTER_DEVICE(pi, dev);
    US_CU_REQUIRE(attrib > 0 && attrib < ATTRIBUTE(MAX), INVALID_VALUE);
    *pi = attribute_of(dev, attrib);
    return CUDA_SUCCESS;
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice dev)
{
    US_TRY(cuDeviceGetAttribute(major, ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR), dev));
    return cuDeviceGetAttribute(minor, ATTRIBUTE(COMPUTE_CAPABILITY_MINOR), dev);
}

CUresult cuDeviceGetProperties(CUdevprop *prop, CUdevice dev)
{
    ENTER_DEVICE(prop, dev);
#define OF(name) attribute_of(dev, ATTRIBUTE(name))
    *prop = (CUdevprop){OF(MAX_THREADS_PER_BLOCK),
                        {OF(MAX_BLOCK_DIM_X), OF(MAX_BLOCK_DIM_Y), OF(MAX_BLOCK_DIM_Z)},
                        {OF(MAX_GRID_DIM_X), OF(MAX_GRID_DIM_Y), OF(MAX_GRID_DIM_Z)},
                        OF(MAX_SHARED_MEMORY_PER_BLOCK),
                        OF(TOTAL_CONSTANT_MEMORY),
                        OF(WARP_SIZE),
                        OF(MAX_PITCH),
                        OF(MAX_REGISTERS_PER_BLOCK),
                        OF(CLOCK_RATE),
                        OF(TEXTURE_ALIGNMENT)};
#undef OF
    return CUDA_SUCCESS;
}

static us_link link_between(CUdevice from, CUdevice to)
{
    return us_engine.peers->link(units[from], units[to]);
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev)
{
    ENTER_DEVICE(canAccessPeer, dev);
    US_CU_REQUIRE(us_cu_is_device(peerDev), INVALID_DEVICE);
    *canAccessPeer = link_between(dev, peerDev).access;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attrib, CUdevice srcDevice,
                                 CUdevice dstDevice)
{
    ENTER_DEVICE(value, srcDevice);
    US_CU_REQUIRE(us_cu_is_device(dstDevice) && srcDevice != dstDevice, INVALID_DEVICE);
    us_link link = link_between(srcDevice, dstDevice);
    *value = (attrib == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED && link.access) ||
             (attrib == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED && link.atomics);
    return CUDA_SUCCESS;
}

static unsigned grants[US_MAX_DEVICES][US_MAX_DEVICES];

bool us_cu_reaches(CUdevice from, CUdevice to)
{
    return from == to || grants[from][to];
}

CUresult us_cu_allow_peer(CUdevice from, CUdevice to, bool allowed)
{
    US_CU_REQUIRE(link_between(from, to).access, PEER_ACCESS_UNSUPPORTED);
    grants[from][to] += allowed ? 1 : -1;
    us_engine.peers->set_access(units[from], units[to], grants[from][to] > 0);
    return CUDA_SUCCESS;
}
