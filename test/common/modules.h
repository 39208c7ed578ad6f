/* modules.h: for tests that use the compiler without the runtime. */
#pragma once
#include "compiler/module.h"
#include "test/common/unit.h"

static inline uint32_t find_kernel(const us_module *module, const char *name)
{
    uint32_t count = us_module_kernel_count(module), index = 0;
    while (index < count && strcmp(us_module_kernel_name(module, index), name) != 0)
        index++;
    if (index == count)
        fail_msg("there is no kernel %s", name);
    return index;
}
