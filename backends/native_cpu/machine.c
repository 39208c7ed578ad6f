/* This runs at the start of every process, so it reads a few small files; a topology library
 * would take longer than all the rest of the way to a first result. */
#include "backends/native_cpu/machine.h"

#include "backends/native_cpu/cgroup.h"
#include "backends/native_cpu/switches.h"
#include "support/numbers.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

enum { MAX_CPUS = 8192 };

typedef struct {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
} cpu_mask;

static us_machine_info machine = {.name = "CPU", .vendor = "Unknown", .cache_line_bytes = 64};

static void set_vendor(const char *code)
{
    static const struct {
        const char *code, *name;
        uint32_t pci_id;
    } vendors[] = {
        {"GenuineIntel", "Intel", 0x8086}, {"AuthenticAMD", "AMD", 0x1022}, {"0x41", "Arm", 0x13b5},
        {"0x4e", "NVIDIA", 0x10de},        {"0x61", "Apple", 0x106b},
    };
    snprintf(machine.vendor, sizeof machine.vendor, "%s", code);
    for (size_t i = 0; i < US_COUNT(vendors); i++) {
        if (strcmp(code, vendors[i].code) == 0) {
            snprintf(machine.vendor, sizeof machine.vendor, "%s", vendors[i].name);
            machine.vendor_id = vendors[i].pci_id;
        }
    }
}

static void note_field(const char *name, const char *value)
{
    static const char *const identifying[] = {"vendor_id",       "cpu family", "model",   "flags",
                                              "CPU implementer", "CPU part",   "Features"};
    for (size_t i = 0; i < US_COUNT(identifying); i++)
        if (strcmp(name, identifying[i]) == 0)
            machine.identity = XXH3_64bits_withSeed(value, strlen(value), machine.identity);

    if (strcmp(name, "model name") == 0)
        snprintf(machine.name, sizeof machine.name, "%s", value);
    else if (strcmp(name, "vendor_id") == 0 || strcmp(name, "CPU implementer") == 0)
        set_vendor(value);
    else if (strcmp(name, "cpu MHz") == 0)
        machine.clock_mhz = strtoul(value, NULL, 10);
}

static void read_first_processor(void)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 1) {
        char *rest = line, *name = strsep(&rest, ":");
        if (!rest)
            continue;
        rest += strspn(rest, " ");
        note_field(strsep(&name, "\t"), strsep(&rest, "\n"));
    }
    free(line);
    fclose(file);
}

/* LLVM asks CPUID, which under Valgrind or an emulator offers less than /proc/cpuinfo lists. */
static void note_offered_instructions(void)
{
#ifdef __x86_64__
    unsigned features[2] = {0}, other;
    __get_cpuid(1, &other, &other, &features[0], &other);
    __get_cpuid_count(7, 0, &other, &features[1], &other, &other);
    machine.identity = XXH3_64bits_withSeed(features, sizeof features, machine.identity);
#endif
}

/* sysconf would give the whole package's on AMD, of which a core reaches only its own part. */
static uint64_t last_level_cache(void)
{
    for (int index = 3; index >= 0; index--) {
        char path[64], kilobytes[32];
        snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/size", index);
        FILE *file = fopen(path, "re");
        if (!file)
            continue;
        bool found = fgets(kilobytes, sizeof kilobytes, file);
        fclose(file);
        if (found)
            return strtoull(kilobytes, NULL, 10) << 10;
    }
    return 8 << 20;
}

/* The main thread's mask: the caller may have been pinned to one processor. */
static bool read_process_mask(cpu_mask *mask)
{
    return sched_getaffinity(getpid(), sizeof *mask, mask->sets) == 0;
}

static unsigned allowed_cpus(void)
{
    cpu_mask mask;
    return read_process_mask(&mask) ? CPU_COUNT_S(sizeof mask, mask.sets) : 1;
}

void us_cpu_unpin_thread(void)
{
    cpu_mask mask;
    if (read_process_mask(&mask))
        sched_setaffinity(0, sizeof mask, mask.sets);
}

static void describe_machine(void)
{
    read_first_processor();
    note_offered_instructions();
    us_cgroup_limits limits = us_cgroup_read("/proc/self/cgroup", "/sys/fs/cgroup");
    unsigned asked = us_cpu_switches_get()->threads;
    machine.cores = asked ? asked : us_min(allowed_cpus(), limits.cores);
    machine.memory_bytes =
        us_min((uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), limits.memory_bytes);
    machine.cache_bytes = last_level_cache();
}

const us_machine_info *us_this_machine(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_machine);
    return &machine;
}
