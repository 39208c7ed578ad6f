#include "tools/survey.h"

#include "support/numbers.h"
#include "support/plugin.h"
#include "support/run_folder.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The library is opened here, so that `run` does not pay for it. */
#define CALLS(X)             \
    X(urAdapterGet)          \
    X(urAdapterGetLastError) \
    X(urPlatformGet)         \
    X(urPlatformGetInfo)     \
    X(urDeviceGet)           \
    X(urDeviceGetInfo)       \
    X(urDevicePartition)     \
    X(urUsmP2PPeerAccessGetInfoExp)

#define X(function) __typeof__(function) *(function);
static struct {
    CALLS(X)
} api;
#undef X

static bool open_library(us_log *log)
{
    char path[PATH_MAX];
    if (!us_library_path("libur_loader.so.0", path, log))
        return false;
    void *library = dlopen(path, RTLD_NOW);
    bool complete = library != NULL;
#define X(function) complete = complete && (api.function = dlsym(library, #function));
    CALLS(X)
#undef X
    if (!complete)
        us_log_add(log, "%s", dlerror());
    return complete;
}

/* What a device cannot answer stays zero. */
#define QUERY(name, to) api.urDeviceGetInfo(device, UR_DEVICE_INFO_##name, sizeof(to), &(to), NULL)

static uint32_t count_tiles(ur_device_handle_t device)
{
    ur_device_partition_property_t by_domain = {
        UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
        {.affinity_domain = UR_DEVICE_AFFINITY_DOMAIN_FLAG_NUMA}};
    ur_device_partition_properties_t request = {.pProperties = &by_domain, .PropCount = 1};
    uint32_t count = 1;
    api.urDevicePartition(device, &request, 0, NULL, &count);
    return count;
}

static void describe(ur_device_handle_t device, us_unit_info *unit)
{
    uint64_t local_bytes = 0;
    size_t group_items = 0, group_size[3] = {0};
    ur_device_fp_capability_flags_t fp16 = 0, fp64 = 0;
    QUERY(NAME, unit->name);
    QUERY(VENDOR, unit->vendor);
    QUERY(VERSION, unit->target);
    QUERY(TYPE, unit->type);
    QUERY(MAX_COMPUTE_UNITS, unit->compute_units);
    QUERY(MAX_CLOCK_FREQUENCY, unit->clock_mhz);
    QUERY(GLOBAL_MEM_SIZE, unit->memory_bytes);
    QUERY(MAX_MEM_ALLOC_SIZE, unit->max_allocation_bytes);
    QUERY(GLOBAL_MEM_CACHE_SIZE, unit->cache_bytes);
    QUERY(GLOBAL_MEM_CACHELINE_SIZE, unit->cache_line_bytes);
    QUERY(SUB_GROUP_SIZES_INTEL, unit->sub_group_sizes);
    QUERY(ATOMIC_64, unit->atomic64);
    QUERY(LOCAL_MEM_SIZE, local_bytes);
    QUERY(MAX_WORK_GROUP_SIZE, group_items);
    QUERY(MAX_WORK_ITEM_SIZES, group_size);
    QUERY(HALF_FP_CONFIG, fp16);
    QUERY(DOUBLE_FP_CONFIG, fp64);

    unit->tiles = count_tiles(device);
    unit->local_bytes = (uint32_t)local_bytes;
    unit->max_group_items = (uint32_t)group_items;
    for (int i = 0; i < 3; i++)
        unit->max_group_size[i] = (uint32_t)group_size[i];
    unit->fp16 = fp16 != 0;
    unit->fp64 = fp64 != 0;
}

static bool link_has(ur_device_handle_t from, ur_device_handle_t to, ur_exp_peer_info_t feature)
{
    int answer = 0;
    if (from != to)
        api.urUsmP2PPeerAccessGetInfoExp(from, to, feature, sizeof answer, &answer, NULL);
    return answer != 0;
}

bool us_survey_take(us_survey *survey, us_log *log)
{
    if (!open_library(log))
        return false;
    ur_adapter_handle_t adapter = NULL;
    ur_platform_handle_t platform = NULL;
    ur_device_handle_t devices[US_MAX_DEVICES];
    uint32_t count = 0;
    if (api.urAdapterGet(1, &adapter, NULL) != UR_RESULT_SUCCESS ||
        api.urPlatformGet(adapter, 1, &platform, NULL) != UR_RESULT_SUCCESS || !platform ||
        api.urDeviceGet(platform, UR_DEVICE_TYPE_ALL, US_MAX_DEVICES, devices, &count) !=
            UR_RESULT_SUCCESS ||
        !count) {
        const char *cause = "";
        int32_t code = 0;
        if (adapter)
            api.urAdapterGetLastError(adapter, &cause, &code);
        us_log_add(log, "%s", *cause ? cause : "there are no devices");
        return false;
    }

    api.urPlatformGetInfo(platform, UR_PLATFORM_INFO_NAME, sizeof survey->platform,
                          survey->platform, NULL);
    us_machine *machine = &survey->machine;
    machine->device_count = (uint32_t)us_min(count, US_MAX_DEVICES);
    for (uint32_t i = 0; i < machine->device_count; i++) {
        describe(devices[i], &machine->devices[i]);
        for (uint32_t j = 0; j < machine->device_count; j++)
            machine->links[i][j] = (us_link){
                link_has(devices[i], devices[j], UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT),
                link_has(devices[i], devices[j], UR_EXP_PEER_INFO_UR_PEER_ATOMICS_SUPPORT)};
    }
    return true;
}

enum { ANSWER_SIZE = 1024 };

static _Noreturn void probe(const char *backend, char *answer)
{
    static us_survey survey;
    us_log log = {0};
    if (backend)
        setenv(us_options[US_OPTION_BACKEND].variable, backend, 1);
    unsetenv(us_options[US_OPTION_TRACE].variable);
    unsetenv(US_RUN_VARIABLE);
    freopen("/dev/null", "w", stderr);

    bool found = us_survey_take(&survey, &log);
    if (found)
        us_log_add(&log, "%u x %s", survey.machine.device_count, survey.machine.devices[0].name);
    if (log.text)
        snprintf(answer, ANSWER_SIZE, "%s", us_log_message(&log));
    _exit(found ? EXIT_SUCCESS : EXIT_FAILURE);
}

bool us_survey_probe(const char *backend, us_log *log)
{
    char *answer =
        mmap(NULL, ANSWER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = answer == MAP_FAILED ? -1 : fork();
    if (child == 0)
        probe(backend, answer);

    int status = EXIT_FAILURE;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        us_log_add(log, "%s", strerror(errno));
    else
        us_log_add(log, "%s", WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : answer);
    if (answer != MAP_FAILED)
        munmap(answer, ANSWER_SIZE);
    return status == 0;
}
