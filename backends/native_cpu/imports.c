#include "backends/native_cpu/imports.h"

#include "compiler/cpu_abi.h"
#include "compiler/turns_abi.h"
#include "support/numbers.h"

#include <dlfcn.h>
#include <string.h>

static const struct {
    const char *name;
    void *address;
} host_calls[] = {
    {"us_host_printf", (void *)us_host_printf},
    {"us_host_assert_fail", (void *)us_host_assert_fail},
    {"us_host_trap", (void *)us_host_trap},
    {"us_host_begin_turns", (void *)us_host_begin_turns},
    {"us_host_next_turn", (void *)us_host_next_turn},
    {"us_host_end_sweep", (void *)us_host_end_sweep},
};

/* The first whose prefix fits and that has the name. libm brings libc with it. */
static const struct {
    const char *prefix, *file;
} libraries[] = {
    {"Sleef_", "libsleef.so.3"},
    {"", "libm.so.6"},
    {"__", "libgcc_s.so.1"},
};

void *us_cpu_import(const char *name, us_log *log)
{
    for (size_t i = 0; i < US_COUNT(host_calls); i++)
        if (strcmp(name, host_calls[i].name) == 0)
            return host_calls[i].address;

    for (size_t i = 0; i < US_COUNT(libraries); i++) {
        if (strncmp(name, libraries[i].prefix, strlen(libraries[i].prefix)) != 0)
            continue;
        void *library = dlopen(libraries[i].file, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
        if (!library) {
            us_log_add(log, "a kernel needs %s: %s", name, dlerror());
            return NULL;
        }
        void *address = dlsym(library, name);
        dlclose(library);
        if (address)
            return address;
    }
    us_log_add(log, "a kernel needs %s, which no library defines", name);
    return NULL;
}
