#include "test/driver_faults/faults.h"

#include "support/numbers.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

static void *library;
static _Atomic unsigned calls, failing;
static _Atomic bool fails_for_good;
static const char *_Atomic first;
static _Atomic int live[FAULT_KINDS];

__attribute__((visibility("default"))) void *dlopen(const char *file, int mode)
{
    __typeof__(&dlopen) real = (__typeof__(&dlopen))dlsym(RTLD_NEXT, "dlopen");
    void *opened = real(file, mode);
    Dl_info caller;
    if (!opened || !file || !strstr(file, vendor.library) ||
        !dladdr(__builtin_return_address(0), &caller) || !strstr(caller.dli_fname, "backend_"))
        return opened;
    library = opened;
    return real(NULL, mode);
}

void faults_plan(unsigned nth, bool for_good)
{
    fails_for_good = for_good;
    failing = nth ? calls + nth : 0;
}

const char *faults_first(void)
{
    return first;
}

int faults_live(size_t kind)
{
    return live[kind];
}

static bool is_among(const char *name, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count && parts[i]; i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

#define IS_AMONG(name, parts) is_among(name, parts, US_COUNT(parts))

/* A driver that cannot be waited for may refuse to destroy things; it is enough to have asked. */
static bool is_dead(void)
{
    return first && failing && fails_for_good;
}

static unsigned forward(const char *name, fault_arguments arguments)
{
    const uintptr_t *a = arguments.at;
    unsigned (*call)(FAULT_PARAMETERS) = (unsigned (*)(FAULT_PARAMETERS))dlsym(library, name);
    unsigned result = call(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
    for (size_t i = 0; i < FAULT_KINDS && (!result || is_dead()); i++)
        live[i] +=
            IS_AMONG(name, vendor.kinds[i].creates) - IS_AMONG(name, vendor.kinds[i].destroys);
    return result;
}

static bool acts_before_it_fails(const char *name)
{
    for (size_t i = 0; i < FAULT_KINDS; i++)
        if (IS_AMONG(name, vendor.kinds[i].destroys))
            return true;
    return IS_AMONG(name, vendor.acts_first);
}

unsigned faults_call(const char *name, fault_arguments arguments)
{
    if (vendor.never_fails && strstr(name, vendor.never_fails))
        return forward(name, arguments);
    unsigned number = ++calls, nth = failing;
    if (!nth || number < nth || (number > nth && !fails_for_good))
        return forward(name, arguments);
    atomic_compare_exchange_strong(&first, &(const char *){NULL}, name);
    if (!strcmp(name, vendor.query))
        forward(vendor.wait_in_its_place, (fault_arguments){{arguments.at[0], UINT64_MAX}});
    else if (acts_before_it_fails(name))
        forward(name, arguments);
    return vendor.error;
}
