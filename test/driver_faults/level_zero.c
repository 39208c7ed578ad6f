#include "backends/level_zero/loader.h"
#include "test/driver_faults/faults.h"

#define X(name) FAULT_WRAPPER(ze##name)
US_ZE_FUNCTIONS(X)
#undef X

/* Events are not counted: the backend keeps as many as it has ever needed at once. */
const struct fault_vendor vendor = {
    .library = "libze_loader",
    .error = ZE_RESULT_ERROR_UNKNOWN,
    .kinds = {{{"MemAlloc"}, {"zeMemFree"}},
              {{"VirtualMemReserve"}, {"VirtualMemFree"}},
              {{"PhysicalMemCreate"}, {"PhysicalMemDestroy"}},
              {{"VirtualMemMap"}, {"VirtualMemUnmap"}},
              {{"CommandQueueCreate"}, {"CommandQueueDestroy"}},
              {{"CommandListCreate"}, {"CommandListDestroy"}},
              {{"FenceCreate"}, {"FenceDestroy"}},
              {{"ModuleCreate"}, {"ModuleDestroy"}},
              {{"KernelCreate"}, {"KernelDestroy"}}},
    .acts_first = {"Synchronize", "Destroy"},
    .query = "zeEventQueryStatus",
    .wait_in_its_place = "zeEventHostSynchronize",
};
