#include "simulator/simulator.h"

#include "backends/common/defaults.h"
#include "backends/native_cpu/pool.h"
#include "backends/native_cpu/print.h"
#include "compiler/build_gate.h"
#include "simulator/hazard/trap.h"
#include "simulator/memory/address_space.h"
#include "simulator/memory/memory.h"
#include "simulator/report/findings.h"
#include "simulator/run/launch.h"
#include "simulator/run/program.h"
#include "simulator/schedule/progress.h"
#include "simulator/schedule/scheduler.h"
#include "simulator/schedule/stream.h"
#include "simulator/state.h"
#include "support/numbers.h"
#include "support/run_folder.h"

#include <stdlib.h>

static us_unit *unit_list[US_MAX_DEVICES];
static bool started;

const us_machine *us_simulator_machine(void)
{
    return &us_sim.settings.machine;
}

static ur_result_t enumerate(us_unit *const **units, uint32_t *count)
{
    *units = unit_list;
    *count = us_sim.settings.machine.device_count;
    return UR_RESULT_SUCCESS;
}

static us_link link_between(us_unit *from, us_unit *to)
{
    return us_sim.settings.machine.links[from->index][to->index];
}

static ur_result_t set_access(us_unit *from, us_unit *to, bool enabled)
{
    if (!link_between(from, to).access)
        return us_sim.host.fail(UR_RESULT_ERROR_INVALID_OPERATION, 0,
                                "this machine gives device %u no peer access to device %u",
                                from->index, to->index);
    uint64_t bit = UINT64_C(1) << to->index;
    us_sim_lock();
    from->peers = enabled ? from->peers | bit : from->peers & ~bit;
    us_sim_unlock();
    return UR_RESULT_SUCCESS;
}

static const us_peer_ops peers = {link_between, set_access};

static const us_backend backend = {
    .platform_name = "Understudy simulator",
    .id = UR_BACKEND_NATIVE_CPU,
    .unordered_streams = true,
    .exact_allocations = true,
    .survives_fork = true,
    .splits_compute_units = true, /* the simulator does not model how long work takes */
    .enumerate = enumerate,
    .open = us_default_open,
    .close = us_default_close,
    .allocate = us_sim_allocate,
    .free = us_sim_free,
    .free_after = us_sim_free_after,
    .free_bytes = us_sim_free_bytes,
    .stream_create = us_sim_stream_create,
    .stream_destroy = us_sim_stream_destroy,
    .submit = us_sim_submit,
    .marker_sync = us_sim_marker_sync,
    .marker_times = us_sim_marker_times,
    .marker_release = us_sim_marker_release,
    .clock = us_default_clock,
    .code_build = us_sim_code_build,
    .code_destroy = us_sim_code_destroy,
    .code_kernel_name = us_sim_code_kernel_name,
    .code_function = us_sim_code_function,
    .suggest_local_size = us_sim_suggest_local_size,
    .max_cooperative_groups = us_sim_max_cooperative_groups,
    .instance_load = us_sim_instance_load,
    .instance_unload = us_sim_instance_unload,
    .instance_variable = us_sim_instance_variable,
    .peers = &peers,
    .origins = &us_sim_origins,
    .virtual_memory = &us_sim_virtual_memory,
};

/* The seed picks the default for the whole run, so that queries agree with what kernels get. */
static void pick_sub_group_size(us_unit_info *device)
{
    uint32_t *sizes = device->sub_group_sizes;
    size_t count = 1;
    while (count < US_COUNT(device->sub_group_sizes) && sizes[count])
        count++;
    size_t picked = us_seeded(UINT64_MAX) % count;
    uint32_t size = sizes[picked];
    sizes[picked] = sizes[0];
    sizes[0] = size;
}

static void before_fork(void)
{
    us_sim_lock();
    us_findings_before_fork();
    us_slots_before_fork();
}

static void after_fork_in_parent(void)
{
    us_slots_after_fork(false);
    us_findings_after_fork(false);
    us_sim_unlock();
}

static void after_fork_in_child(void)
{
    us_slots_after_fork(true);
    us_findings_after_fork(true);
    us_scheduler_after_fork();
    us_trap_after_fork();
    us_watchdog_after_fork();
    us_sim_unlock();
}

static void finish(int status, void *unused)
{
    (void)status, (void)unused;
    us_sim_lock();
    us_scheduler_drain();
    us_sim_unlock();
    us_findings_finish();
}

/* An exit handler that is added while libraries are being finalized runs after them all. So static
 * destructors and libsycl's own shutdown are still checked, and nothing of theirs is skipped. */
__attribute__((destructor)) static void at_exit(void)
{
    if (started)
        on_exit(finish, NULL);
}

static ur_result_t start(const us_host *host)
{
    us_settings *settings = &us_sim.settings;
    us_log log = {0};
    us_sim.host = *host;
    us_core = &us_sim.host;
    if (!us_settings_read(settings, &log))
        return us_core_report(UR_RESULT_ERROR_INVALID_VALUE, &log);
    /* Such an MPI reads device memory from the host, through system calls too. */
    if (settings->machine.gpu_aware_mpi)
        settings->checks &= ~US_CHECK(HOST_ACCESS);
    for (uint32_t i = 0; i < settings->machine.device_count; i++) {
        us_sim.units[i] = (us_unit){.index = i, .info = settings->machine.devices[i]};
        if (settings->seed)
            pick_sub_group_size(&us_sim.units[i].info);
        unit_list[i] = &us_sim.units[i];
    }
    us_print_find_text = us_launch_find_text;
    us_run_note(US_RUN_USED);
    us_pool_seats(); /* registers the engine's handlers */
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    us_gate_watch_fork();
    started = true;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_simulator_start(const us_host *host, const us_backend **out)
{
    us_sim_lock();
    ur_result_t result = started ? UR_RESULT_SUCCESS : start(host);
    us_sim_unlock();
    *out = result == UR_RESULT_SUCCESS ? &backend : NULL;
    return result;
}
