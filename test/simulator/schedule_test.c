/* Devices and their limits, schedules, faults, and the memory that the simulator itself takes. */
#include "simulator/simulator.h"
#include "support/numbers.h"
#include "test/simulator/child.h"
#include "test/simulator/engine.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define GIB (UINT64_C(1) << 30)

static ur_result_t try_allocate(uint32_t device, size_t size)
{
    return sim->allocate(units[device],
                         &(us_allocation_request){.kind = US_MEMORY_DEVICE, .size = size},
                         &(void *){0});
}

static ur_result_t try_submit(us_stream *stream, us_work work)
{
    return sim->submit(stream, &work, NULL);
}

static size_t resident_bytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fgets(text, sizeof text, file));
    (void)fclose(file);
    return strtoull(strchr(text, ' '), NULL, 10) * (size_t)getpagesize();
}

static void fill_eight_large_devices(void)
{
    size_t before = resident_bytes();
    for (uint32_t device = 0; device < 8; device++) {
        uint8_t *memory = allocate(device, US_MEMORY_DEVICE, 79 * GIB);
        OK(wait_for(submit(new_stream(device, false), fill_work(memory + 78 * GIB, 4096), NULL)));
        REQUIRE(sim->free_bytes(units[device]) == GIB);
        REQUIRE(try_allocate(device, GIB + 1) == UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
        if (device == 7) {
            release(memory);
            OK(try_allocate(device, 80 * GIB));
        }
    }
    REQUIRE(resident_bytes() - before < 20 << 20);
}

static void exceed_a_consumer_card(void)
{
    us_stream *stream = new_stream(0, false);
    void *memory = allocate(0, US_MEMORY_SHARED, 64);
    REQUIRE(try_allocate(0, 5 * GIB) == UR_RESULT_ERROR_INVALID_USM_SIZE);
    REQUIRE(sim->peers->set_access(units[0], units[1], true) == UR_RESULT_ERROR_INVALID_OPERATION);
    REQUIRE(try_submit(stream, launch_work(0, "divide_double", 1, 1, memory, memory)) ==
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
    REQUIRE(strstr(last_error, "fp64"));
    REQUIRE(try_submit(stream, launch_work(0, "much_local_memory", 1, 1, memory, memory)) ==
            UR_RESULT_ERROR_OUT_OF_RESOURCES);
    REQUIRE(try_submit(stream, launch_work(0, "add_one", 2048, 2048, memory, memory)) ==
            UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE);
}

static void limits_hold_and_memory_is_lazy(void **state)
{
    (void)state;
    expect_silence(fill_eight_large_devices, "MACHINE=h100x8");
    expect_silence(exceed_a_consumer_card, "MACHINE=consumer2");
}

static size_t heap_after(size_t steps, us_stream *ordered, us_stream *unordered, uint8_t *memory)
{
    static size_t next;
    for (size_t i = 0; i < steps; i++, next++) {
        OK(try_submit(ordered, fill_work(memory, 8)));
        OK(try_submit(unordered, fill_work(memory + 4096 + next, 1)));
    }
    return mallinfo2().uordblks;
}

static void never_wait(void)
{
    us_stream *ordered = new_stream(0, false);
    us_stream *unordered = new_stream(1, true);
    uint8_t *memory = allocate(0, US_MEMORY_DEVICE, 1 << 20);
    size_t before = heap_after(6000, ordered, unordered, memory);
    REQUIRE(heap_after(20000, ordered, unordered, memory) < before + (256 << 10));
}

static void allocate_many(void)
{
    for (size_t i = 0; i < 80000; i++)
        OK(try_allocate(0, 16));
    for (size_t i = 0; i < 10000; i++)
        release(allocate(0, US_MEMORY_SHARED, 16));
}

static void finished_commands_cost_no_memory(void **state)
{
    (void)state;
    expect_silence(never_wait, "");
    expect_silence(allocate_many, "");
}

static void scatter_bytes(void)
{
    enum { SIZE = 16 << 20, ALLOWANCE = 50 << 20 };
    us_work work =
        launch_work(0, "scatter_bytes", SIZE, 256, allocate(0, US_MEMORY_DEVICE, SIZE), NULL);
    us_stream *stream = new_stream(0, false);
    work.launch.range.global_size[0] /= 64; /* enough to have it compiled */
    OK(wait_for(submit(stream, work, NULL)));
    size_t before = resident_bytes();
    work.launch.range.global_size[0] = SIZE;
    OK(wait_for(submit(stream, work, NULL)));
    struct rusage usage;
    REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
    REQUIRE((size_t)usage.ru_maxrss * 1024 < before + 3 * (size_t)SIZE + ALLOWANCE);
}

static void race_records_are_bounded(void **state)
{
    (void)state;
    expect_silence(scatter_bytes, "");
}

static void print_schedule(void)
{
    enum { GROUPS = 13, KERNELS = 4 };
    us_stream *stream = new_stream(0, true);
    int *counter = allocate(0, US_MEMORY_SHARED, sizeof(int));
    int *tickets = allocate(0, US_MEMORY_SHARED, (KERNELS * GROUPS + 1) * sizeof(int));
    for (size_t i = 0; i < KERNELS; i++)
        submit(stream,
               launch_work(0, "take_ticket", GROUPS * 2, 2, counter, tickets + 1 + i * GROUPS),
               NULL);
    submit(stream, launch_work(0, "sub_group_size", 64, 64, tickets, NULL), NULL);
    finish(stream);
    REQUIRE(*counter == KERNELS * GROUPS &&
            tickets[0] == (int)us_describe_unit(units[0])->sub_group_sizes[0]);
    /* The sub-group size, the first kernel's turn, its first group's turn, and then all. */
    printf("%d %d %d ", tickets[0], tickets[1] / GROUPS, tickets[1] % GROUPS);
    for (size_t i = 1; i <= KERNELS * GROUPS; i++)
        printf("%d,", tickets[i]);
}

static void a_seed_is_one_schedule(void **state)
{
    (void)state;
    uint64_t values[3] = {0};
    for (unsigned seed = 1; seed <= 10; seed++) {
        char options[32];
        (void)snprintf(options, sizeof options, "SEED=%u", seed);
        outcome first = *in_child(print_schedule, options);
        assert_string_equal(first.output, in_child(print_schedule, options)->output);
        assert_int_equal(first.status, 0);
        char *at = first.output;
        for (size_t i = 0; i < US_COUNT(values); i++)
            values[i] |= UINT64_C(1) << strtoul(at, &at, 10);
    }
    for (size_t i = 0; i < US_COUNT(values); i++)
        assert_false(us_is_power_of_two(values[i]));
}

static void host_raises_the_flag(void)
{
    atomic_int *flag = allocate(0, US_MEMORY_HOST, sizeof *flag);
    int *data = allocate(0, US_MEMORY_SHARED, sizeof *data);
    us_marker *done =
        submit(new_stream(0, false), launch_work(0, "wait_for_flag", 1, 1, flag, data), NULL);
    *data = 41;
    *flag = 1;
    OK(wait_for(done));
    REQUIRE(*data == 42);
}

static void kernel_raises_the_flag(void)
{
    atomic_int *flag = allocate(0, US_MEMORY_HOST, sizeof *flag);
    int *data = allocate(0, US_MEMORY_SHARED, sizeof *data);
    us_marker *waiter =
        submit(new_stream(0, false), launch_work(0, "wait_for_flag", 1, 1, flag, data), NULL);
    us_marker *raiser =
        submit(new_stream(1, false), launch_work(1, "raise_flag", 1, 1, flag, data), NULL);
    OK(wait_for(waiter));
    OK(wait_for(raiser));
    REQUIRE(*data == 42);
}

static void host_polls_the_flag(void)
{
    atomic_int *flag = allocate(0, US_MEMORY_HOST, sizeof *flag);
    int *data = allocate(0, US_MEMORY_SHARED, sizeof *data);
    submit(new_stream(0, false), launch_work(0, "raise_flag", 1, 1, flag, data), NULL);
    while (!*flag)
        usleep(1000);
    REQUIRE(*data == 41);
}

static void kernels_run_beside_the_host_and_each_other(void **state)
{
    (void)state;
    expect_silence(host_raises_the_flag, "");
    expect_silence(kernel_raises_the_flag, "");
    expect_silence(host_polls_the_flag, "");
    expect_silence(kernel_raises_the_flag, "CHECK=none");
}

static size_t second_start;

static void interleave_two_kernels(void)
{
    us_stream *stream = new_stream(0, true);
    int *device = allocate(0, US_MEMORY_DEVICE, 8192 * sizeof(int));
    submit(stream, launch_work(0, "every_other", 4000, 40, device, NULL), NULL);
    submit(stream, launch_work(0, "every_other", 64, 64, device + second_start, NULL), NULL);
}

static void read_what_a_kernel_reached_indirectly(void)
{
    volatile int *target = allocate(0, US_MEMORY_SHARED, 64);
    volatile int **table = allocate(0, US_MEMORY_SHARED, sizeof *table);
    *table = target;
    us_marker *done = submit(new_stream(0, false),
                             launch_work(0, "through_pointer", 4, 4, (void *)table, NULL), NULL);
    for (ur_event_status_t status = UR_EVENT_STATUS_QUEUED; status != UR_EVENT_STATUS_COMPLETE;
         usleep(100))
        OK(sim->marker_sync(done, US_SYNC_PEEK, &status));
    (void)target[4];
    (void)target[3];
}

static void footprints_of_kernels_are_exact(void **state)
{
    (void)state;
    second_start = 7001;
    expect_silence(interleave_two_kernels, "");
    second_start = 7998;
    expect_finding(interleave_two_kernels, "", "command-race",
                   "write of bytes 31992..31995 by kernel every_other");
    expect_finding(read_what_a_kernel_reached_indirectly, "", "host-race",
                   "read of byte 12 by the host");
}

static void wait_behind_a_gate(void)
{
    us_marker *gate = NULL;
    OK(us_gate_create("an event that was never signalled", &gate));
    wait_for(submit(new_stream(2, false), fill_work(allocate(2, US_MEMORY_DEVICE, 8), 8), gate));
}

/* The queue's order keeps the flag from being raised. */
static void spin_for_ever(void)
{
    void *flag = allocate(0, US_MEMORY_HOST, 8);
    us_stream *stream = new_stream(0, false);
    submit(stream, launch_work(0, "wait_for_flag", 1, 1, flag, (int *)flag + 1), NULL);
    wait_for(submit(stream, launch_work(0, "raise_flag", 1, 1, flag, (int *)flag + 1), NULL));
}

static void count_for_a_while(void)
{
    uint32_t *words = allocate(0, US_MEMORY_DEVICE, 8);
    us_stream *stream = new_stream(0, false);
    submit(stream, fill_work(words, 8), NULL);
    OK(wait_for(submit(stream, launch_work(0, "count_slowly", 1, 1, words, words + 1), NULL)));
}

static void no_progress_is_reported(void **state)
{
    (void)state;
    expect_text(
        expect_finding(wait_behind_a_gate, "", "no-progress", "held: fill on device 2, queue 1"),
        "which waits for an event that was never signalled");
    expect_finding(spin_for_ever, "", "no-progress", "nothing changes: kernel wait_for_flag");
    expect_silence(count_for_a_while, "CHECK=no-progress");
}

static void second_allocation_fails(void)
{
    OK(try_allocate(0, 8));
    REQUIRE(try_allocate(1, 8) == UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    REQUIRE(sim->free_bytes(units[1]) == us_describe_unit(units[1])->memory_bytes);
    OK(try_allocate(1, 8));
}

static void second_launch_fails(void)
{
    int *value = allocate(0, US_MEMORY_SHARED, sizeof *value);
    us_stream *stream = new_stream(0, false);
    for (size_t i = 1; i <= 3; i++)
        REQUIRE(try_submit(stream, launch_work(0, "add_one", 1, 1, value, value)) ==
                (i == 2 ? UR_RESULT_ERROR_OUT_OF_RESOURCES : UR_RESULT_SUCCESS));
    finish(stream);
    REQUIRE(*value == 2);
}

static void first_build_fails(void)
{
    us_log log = {0};
    REQUIRE(sim->code_build(units[0], &(us_build){.options = ""}, &log, &(us_code *){0}) ==
            UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE);
    REQUIRE(strstr(log.text, "--fail") &&
            launch_work(0, "add_one", 1, 1, NULL, NULL).launch.function);
}

static void device_1_is_lost(void)
{
    uint8_t *bytes = allocate(0, US_MEMORY_HOST, 4);
    us_stream *lost = new_stream(1, false);
    us_stream *other = new_stream(0, false);
    us_marker *first = submit(lost, fill_work(bytes, 1), NULL);
    us_marker *dependent =
        submit(other, fill_work(bytes + 2, 1), submit(lost, fill_work(bytes + 1, 1), NULL));
    OK(wait_for(first));
    REQUIRE(wait_for(dependent) == UR_RESULT_ERROR_DEVICE_LOST && strstr(last_error, "device 1"));
    REQUIRE(try_submit(lost, fill_work(bytes, 1)) == UR_RESULT_ERROR_DEVICE_LOST);
    REQUIRE(try_allocate(1, 8) == UR_RESULT_ERROR_DEVICE_LOST);
    OK(wait_for(submit(other, fill_work(bytes + 3, 1), NULL)));
    REQUIRE(memcmp(bytes, "\7\0\0\7", 4) == 0);
}

static void link_is_slow(void)
{
    uint64_t start = 0;
    uint64_t end = 0;
    us_marker *done = submit(
        new_stream(0, false),
        copy_work(allocate(0, US_MEMORY_DEVICE, 8), allocate(1, US_MEMORY_DEVICE, 8), 8), NULL);
    OK(wait_for(done));
    OK(sim->marker_times(done, &start, &end));
    REQUIRE(end - start >= 30000000);
}

static void faults_leave_the_rest_working(void **state)
{
    (void)state;
    expect_silence(second_allocation_fails, "FAIL=oom=2");
    expect_silence(second_launch_fails, "FAIL=launch=2");
    expect_silence(first_build_fails, "FAIL=build=1");
    expect_silence(device_1_is_lost, "FAIL=lost=1@2");
    expect_silence(device_1_is_lost, "FAIL=lost=1@2 SEED=5");
    expect_silence(link_is_slow, "FAIL=slow=0-1@30");
}

static void fork_with_work_in_flight(void)
{
    uint8_t *shared = allocate(0, US_MEMORY_SHARED, 1 << 20);
    us_stream *stream = new_stream(0, false);
    submit(stream, fill_work(shared, 1 << 20), NULL);
    finish(stream);
    submit(stream, fill_work(allocate(0, US_MEMORY_DEVICE, 1 << 24), 1 << 24), NULL);
    if (fork() == 0) {
        release(shared);
        uint8_t *own = allocate(0, US_MEMORY_SHARED, 1 << 20);
        OK(wait_for(submit(new_stream(0, false), fill_work(own, 1 << 20), NULL)));
        exit(own[0]);
    }
    int status = 0;
    REQUIRE(wait(&status) > 0 && WEXITSTATUS(status) == 7);
    REQUIRE(shared[0] == 7 && *(uint8_t *)allocate(0, US_MEMORY_SHARED, 1 << 20) == 0);
}

static void a_forked_child_leaves_the_parent_alone(void **state)
{
    (void)state;
    expect_silence(fork_with_work_in_flight, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_hold_and_memory_is_lazy),
        cmocka_unit_test(finished_commands_cost_no_memory),
        cmocka_unit_test(race_records_are_bounded),
        cmocka_unit_test(a_seed_is_one_schedule),
        cmocka_unit_test(kernels_run_beside_the_host_and_each_other),
        cmocka_unit_test(footprints_of_kernels_are_exact),
        cmocka_unit_test(no_progress_is_reported),
        cmocka_unit_test(faults_leave_the_rest_working),
        cmocka_unit_test(a_forked_child_leaves_the_parent_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
