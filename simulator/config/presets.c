/* The figures are the vendors' own, for the H100 SXM5, the A100 PCIe 40 GB and the Arc A770. */
#include "simulator/config/presets.h"

#include "support/numbers.h"

#include <string.h>

#define JSON(...) #__VA_ARGS__

// clang-format off
static const struct {
    const char *name, *text;
} presets[] = {
    {"h100x8", JSON({
        "version": 1,
        "devices": [{
            "count": 8, "name": "NVIDIA H100 80GB HBM3 (simulated)", "architecture": "sm_90",
            "memory_bytes": 85899345920, "cache_bytes": 52428800, "local_bytes": 232448,
            "compute_units": 132, "clock_mhz": 1980,
            "max_group_items": 1024, "max_group_size": [1024, 1024, 64], "sub_group_sizes": [32]
        }],
        "peer_access": true,
        "peer_atomics": true
    })},
    {"pcie4", JSON({
        "version": 1,
        "devices": [{
            "count": 4, "name": "NVIDIA A100-PCIE-40GB (simulated)", "architecture": "sm_80",
            "memory_bytes": 42949672960, "cache_bytes": 41943040, "local_bytes": 166912,
            "compute_units": 108, "clock_mhz": 1410,
            "max_group_items": 1024, "max_group_size": [1024, 1024, 64], "sub_group_sizes": [32]
        }],
        "peer_access": [[1], [0], [3], [2]],
        "peer_atomics": false
    })},
    {"consumer2", JSON({
        "version": 1,
        "devices": [{
            "count": 2, "name": "Intel Arc A770 (simulated)",
            "memory_bytes": 17179869184, "max_allocation_bytes": 4294967296,
            "cache_bytes": 16777216, "cache_line_bytes": 64, "local_bytes": 65536,
            "compute_units": 512, "clock_mhz": 2100,
            "max_group_items": 1024, "sub_group_sizes": [16, 8, 32], "fp64": false
        }],
        "peer_access": false
    })},
};
// clang-format on

const char *us_machine_preset(const char *name)
{
    for (size_t i = 0; i < US_COUNT(presets); i++)
        if (strcmp(presets[i].name, name) == 0)
            return presets[i].text;
    return NULL;
}
