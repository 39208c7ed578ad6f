#include "backends/cuda/driver.h"
#include "test/driver_faults/faults.h"

US_CUDA_CALLS(FAULT_WRAPPER)

const struct fault_vendor vendor = {
    .library = "driver_cuda",
    .error = CUDA_ERROR_UNKNOWN,
    .kinds = {{{"PrimaryCtxRetain"}, {"PrimaryCtxRelease"}},
              {{"MemAlloc", "MemHostAlloc"}, {"MemFree"}},
              {{"MemAddressReserve"}, {"MemAddressFree"}},
              {{"MemCreate"}, {"MemRelease"}},
              {{"MemMap"}, {"MemUnmap"}},
              {{"StreamCreate"}, {"StreamDestroy"}},
              {{"EventCreate"}, {"EventDestroy"}},
              {{"ModuleLoad"}, {"ModuleUnload"}},
              {{"LinkCreate"}, {"LinkDestroy"}},
              {{"GraphCreate"}, {"GraphDestroy"}},
              {{"GraphInstantiate"}, {"GraphExecDestroy"}}},
    .acts_first = {"Synchronize"},
    .query = "cuEventQuery",
    .wait_in_its_place = "cuEventSynchronize",
    .never_fails = "cuGetError",
};
