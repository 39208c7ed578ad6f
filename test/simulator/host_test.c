/* What the host and its copies do wrong, and what only looks wrong. */
#include "simulator/simulator.h"
#include "test/simulator/child.h"
#include "test/simulator/engine.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define BYTES(pointer) ((volatile uint8_t *)(pointer))
enum { PAGE = 4096, LARGE = 1 << 20 };

static void copy_past_the_end(void)
{
    uint8_t result[100] = {0};
    uint8_t *device = allocate(1, US_MEMORY_DEVICE, 96);
    us_stream *stream = new_stream(1, false);
    submit(stream, fill_work(device, 96), NULL);
    OK(wait_for(submit(stream, copy_work(result, device, 100), NULL)));
    REQUIRE(result[95] == 7 && result[96] == 0);
}

static void fill_before_the_start(void)
{
    submit(new_stream(0, false), fill_work((uint8_t *)allocate(0, US_MEMORY_HOST, 64) - 8, 16),
           NULL);
}

static void last_row_past_the_end(void)
{
    us_work work = fill_work(allocate(0, US_MEMORY_DEVICE, 1000), 10);
    work.fill.rows = 11;
    work.fill.pitch = 100;
    submit(new_stream(0, false), work, NULL);
}

static void fill_after_free(void)
{
    void *device = allocate(0, US_MEMORY_DEVICE, 64);
    release(device);
    REQUIRE(allocate(0, US_MEMORY_DEVICE, 64) != device);
    submit(new_stream(0, false), fill_work(device, 64), NULL);
}

static void copy_from_nowhere(void)
{
    OK(wait_for(submit(new_stream(0, false),
                       copy_work(allocate(0, US_MEMORY_DEVICE, 64), (void *)16, 8), NULL)));
}

static void fill_plain_memory(void)
{
    static uint8_t plain[8];
    submit(new_stream(0, false), fill_work(plain, 8), NULL);
}

static void bad_ranges_of_transfers(void **state)
{
    (void)state;
    expect_text(expect_finding(copy_past_the_end, "", "out-of-bounds",
                               "read of bytes 0..99 by memcpy on device 1, queue 1"),
                "in a device allocation of 96 bytes on device 1");
    expect_finding(fill_before_the_start, "", "out-of-bounds", "write of bytes -8..7 by fill");
    expect_finding(last_row_past_the_end, "", "out-of-bounds", "bytes 0..1009");
    expect_finding(fill_after_free, "", "use-after-free", ", freed at ");
    expect_finding(copy_from_nowhere, "", "invalid-pointer", "from address 0x10");
    expect_finding(fill_plain_memory, "", "invalid-pointer", "plain host memory");
    expect_silence(copy_past_the_end, "CHECK=none");
}

static void sum_device_memory(void)
{
    uint8_t *device = allocate(2, US_MEMORY_DEVICE, LARGE);
    OK(wait_for(submit(new_stream(2, false), fill_work(device, LARGE), NULL)));
    size_t sum = 0;
    for (size_t i = 0; i < LARGE; i++)
        sum += BYTES(device)[i];
    REQUIRE(sum == 7 * LARGE);
}

static void write_device_memory(void)
{
    uint8_t result = 0;
    uint8_t *device = allocate(0, US_MEMORY_DEVICE, 8);
    BYTES(device)[5] = 9;
    OK(wait_for(submit(new_stream(0, false), copy_work(&result, device + 5, 1), NULL)));
    REQUIRE(result == 9);
}

static void read_freed_memory(void)
{
    void *shared = allocate(0, US_MEMORY_SHARED, 8);
    release(shared);
    (void)BYTES(shared)[3];
}

static void the_host_goes_on_after_a_bad_access(void **state)
{
    (void)state;
    expect_finding(sum_device_memory, "", "host-access", "read of byte 0 by the host at ");
    expect_finding(write_device_memory, "", "host-access", "write of byte 5 by the host");
    expect_finding(read_freed_memory, "", "use-after-free", "the host reads freed memory");
    expect_silence(sum_device_memory, "CHECK=-host-access");
}

static size_t bytes_read;

static void read_beside_a_fill(void)
{
    uint8_t *shared = allocate(0, US_MEMORY_SHARED, PAGE);
    us_marker *done = submit(new_stream(0, false), fill_work(shared + 100, 100), NULL);
    for (size_t i = 0; i < bytes_read; i++)
        (void)BYTES(shared)[i];
    OK(wait_for(done));
}

static us_sync look;

static void read_after_looking(void)
{
    uint8_t *shared = allocate(0, US_MEMORY_SHARED, 64);
    us_marker *done = submit(new_stream(0, false), fill_work(shared, 64), NULL);
    size_t looks = 0;
    for (ur_event_status_t status = UR_EVENT_STATUS_QUEUED; status != UR_EVENT_STATUS_COMPLETE;
         looks++)
        OK(sim->marker_sync(done, look, &status));
    REQUIRE(BYTES(shared)[0] == 7 && (look != US_SYNC_POLL || looks > 1));
}

static void free_before_wait(void)
{
    void *device = allocate(0, US_MEMORY_DEVICE, LARGE);
    us_marker *done = submit(new_stream(0, false), fill_work(device, LARGE), NULL);
    release(device);
    OK(wait_for(done));
}

static bool free_follows;

static void free_in_stream_order(void)
{
    void *device = allocate(0, US_MEMORY_DEVICE, 64);
    us_stream *stream = new_stream(0, true);
    us_marker *used = submit(stream, fill_work(device, 64), NULL);
    sim->free_after(units[0], US_MEMORY_DEVICE, device, 64,
                    submit(stream, (us_work){0}, free_follows ? used : NULL), here());
}

static void host_races_are_exact(void **state)
{
    (void)state;
    const char *schedules[] = {"", "SEED=1", "SEED=2", "SEED=3"};
    for (size_t i = 0; i < 4; i++) {
        bytes_read = 100;
        expect_silence(read_beside_a_fill, schedules[i]);
        bytes_read = 101;
        expect_finding(read_beside_a_fill, schedules[i], "host-race",
                       "read of byte 100 by the host");
        expect_finding(free_before_wait, schedules[i], "host-race", "free by the host");
        look = US_SYNC_POLL;
        expect_silence(read_after_looking, schedules[i]);
    }
    look = US_SYNC_PEEK;
    expect_finding(read_after_looking, "", "host-race", "read of byte 0");
    free_follows = true;
    expect_silence(free_in_stream_order, "");
    free_follows = false;
    expect_finding(free_in_stream_order, "", "command-race", "make the free depend");
}

static void change_a_source(void)
{
    static uint8_t source[16];
    us_marker *done = submit(new_stream(0, false),
                             copy_work(allocate(0, US_MEMORY_DEVICE, 16), source, 16), NULL);
    BYTES(source)[15] = 1;
    OK(wait_for(done));
}

static void unmap_a_source(void)
{
    void *source = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    us_marker *done = submit(new_stream(0, false),
                             copy_work(allocate(0, US_MEMORY_DEVICE, PAGE), source, PAGE), NULL);
    munmap(source, PAGE);
    OK(wait_for(done));
}

static void read_a_download_early(void)
{
    static uint8_t result[4 * PAGE];
    us_marker *done =
        submit(new_stream(0, false),
               copy_work(result, allocate(0, US_MEMORY_HOST, sizeof result), sizeof result), NULL);
    (void)BYTES(result)[2 * PAGE];
    OK(wait_for(done));
}

static void round_trips_through_one_buffer(void)
{
    static uint8_t buffer[4 * PAGE];
    uint8_t *device = allocate(0, US_MEMORY_DEVICE, sizeof buffer);
    us_stream *stream = new_stream(0, false);
    for (size_t round = 1; round < 4; round++) {
        submit(stream, copy_work(device, buffer, sizeof buffer), NULL);
        submit(stream, fill_work(device, round * PAGE), NULL);
        submit(stream, copy_work(buffer, device, sizeof buffer), NULL);
    }
    finish(stream);
    REQUIRE(buffer[3 * PAGE - 1] == 7 && buffer[3 * PAGE] == 0);
}

static void write_before_opening_a_gate(void)
{
    static uint8_t plain[8];
    uint8_t *shared = allocate(0, US_MEMORY_SHARED, 16);
    us_stream *stream = new_stream(0, false);
    us_marker *gate = NULL;
    OK(us_gate_create("an event", &gate));
    submit(stream, copy_work(shared, plain, 8), gate);
    submit(stream, copy_work(shared + 8, shared, 8), NULL);
    BYTES(plain)[0] = 3;
    BYTES(shared)[0] = 4;
    OK(us_gate_open(gate, NULL));
    finish(stream);
    REQUIRE(shared[8] == 3);
}

static void plain_memory_of_copies_is_watched(void **state)
{
    (void)state;
    const char *schedules[] = {"", "SEED=1", "SEED=2", "SEED=3"};
    for (size_t i = 0; i < 4; i++) {
        expect_finding(change_a_source, schedules[i], "host-race", "in plain host memory");
        expect_finding(unmap_a_source, schedules[i], "host-race", "frees what a copy uses");
        expect_silence(round_trips_through_one_buffer, schedules[i]);
        expect_silence(write_before_opening_a_gate, schedules[i]);
        expect_finding(read_a_download_early, schedules[i], "host-race",
                       "read of byte 8192 by the host");
    }
}

static void system_calls_beside_copies(void)
{
    enum { CHUNK = LARGE + 100 };
    uint8_t *staging = allocate(0, US_MEMORY_HOST, 2 * CHUNK);
    us_marker *done = submit(new_stream(0, false),
                             copy_work(allocate(0, US_MEMORY_DEVICE, CHUNK), staging, CHUNK), NULL);
    REQUIRE(read(open("/dev/zero", O_RDONLY), staging + CHUNK, CHUNK) == CHUNK);
    REQUIRE(write(memfd_create("sink", 0), staging, CHUNK) == CHUNK);
    OK(wait_for(done));
}

enum { HALF = 2 * PAGE + 100 };

static int file_of_nines(size_t size)
{
    int file = memfd_create("nines", 0);
    REQUIRE(file >= 0);
    for (size_t i = 0; i < size; i++)
        REQUIRE(pwrite(file, "\11", 1, (off_t)i) == 1);
    return file;
}

/* The halves share a page, and a seed that holds the kernel back has all of both protected. */
static void system_calls_beside_a_kernel(void)
{
    uint8_t *to = allocate(0, US_MEMORY_SHARED, 2 * HALF);
    uint8_t *from = allocate(0, US_MEMORY_HOST, HALF);
    int file = file_of_nines(HALF);
    FILE *stream = fdopen(file_of_nines(HALF), "r+");
    REQUIRE(stream);
    us_marker *done =
        submit(new_stream(0, false), launch_work(0, "add_one", HALF / 4, 1, to, from), NULL);
    REQUIRE(read(file, to + HALF, HALF) == HALF);
    REQUIRE(read(file, to, HALF) == 0);
    REQUIRE(write(file, from, HALF) == HALF);
    REQUIRE(fread(to + HALF, 1, HALF, stream) == HALF);
    REQUIRE(fseek(stream, 0, SEEK_SET) == 0);
    REQUIRE(fwrite(to + HALF, 1, HALF, stream) == HALF && fclose(stream) == 0);
    REQUIRE(writev(file, (struct iovec[]){{from, 10}, {to + HALF, 20}}, 2) == 30);
    REQUIRE(preadv(file, (struct iovec[]){{to + HALF, 10}, {to + HALF + 10, 20}}, 2, 2 * HALF) ==
            30);
    OK(wait_for(done));
    REQUIRE(to[0] == 1 && to[HALF] == 0 && to[HALF + 10] == 9 && to[2 * HALF - 1] == 9);
}

static void save_a_result_early(void)
{
    uint8_t *shared = allocate(0, US_MEMORY_SHARED, 2 * HALF);
    us_marker *done = submit(new_stream(0, false), fill_work(shared + HALF, HALF), NULL);
    REQUIRE(write(file_of_nines(0), shared, HALF + 1) == HALF + 1);
    OK(wait_for(done));
}

static void load_over_a_source(void)
{
    uint8_t *staging = allocate(0, US_MEMORY_HOST, 64);
    us_marker *done = submit(new_stream(0, false),
                             copy_work(allocate(0, US_MEMORY_DEVICE, 32), staging + 32, 32), NULL);
    REQUIRE(read(file_of_nines(33), staging, 64) == 33);
    OK(wait_for(done));
}

static void save_a_download_early(void)
{
    static uint8_t result[4 * PAGE];
    us_marker *done =
        submit(new_stream(0, false),
               copy_work(result, allocate(0, US_MEMORY_HOST, sizeof result), sizeof result), NULL);
    FILE *stream = tmpfile();
    REQUIRE(stream && fwrite(result, 1, sizeof result, stream) < sizeof result);
    (void)fclose(stream);
    OK(wait_for(done));
}

static void save_device_memory(void)
{
    REQUIRE(write(file_of_nines(0), allocate(0, US_MEMORY_DEVICE, 8), 8) < 0 && errno == EFAULT);
}

static void system_calls_are_judged_by_their_bytes(void **state)
{
    (void)state;
    const char *schedules[] = {"", "SEED=1", "SEED=2", "SEED=3"};
    for (size_t i = 0; i < 4; i++) {
        expect_silence(system_calls_beside_a_kernel, schedules[i]);
        expect_finding(save_a_result_early, schedules[i], "host-race",
                       "read of byte 8292 by the host");
        expect_finding(load_over_a_source, schedules[i], "host-race",
                       "write of byte 32 by the host");
        expect_finding(save_a_download_early, schedules[i], "host-race", "in plain host memory");
    }
    expect_finding(save_device_memory, "", "host-access", "the host reads device memory");
}

/* By the time of the flag, its page is no longer watched. */
static void post_to_a_waiting_kernel(void)
{
    _Atomic int *flag = allocate(0, US_MEMORY_SHARED, 8);
    volatile int *data = (int *)flag + 1;
    us_marker *done = submit(new_stream(0, false),
                             launch_work(0, "wait_for_flag", 1, 1, flag, (void *)data), NULL);
    while (*data < 100)
        *data += 1;
    *flag = 1;
    OK(wait_for(done));
    REQUIRE(*data == 101);
}

static void an_unseen_signal_is_no_race(void **state)
{
    (void)state;
    expect_silence(post_to_a_waiting_kernel, "");
}

static void *own_page;
static struct sigaction displaced;

static void open_own_page(int number, siginfo_t *info, void *context)
{
    if (info->si_addr == own_page)
        mprotect(own_page, PAGE, PROT_READ); // NOLINT(bugprone-signal-handler)
    else
        displaced.sa_sigaction(number, info, context);
}

/* The program installs its handler after ours, and chains to ours in turn. */
static void fault_on_own_page(void)
{
    uint8_t *shared = allocate(0, US_MEMORY_SHARED, 64);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_own_page, .sa_flags = SA_SIGINFO},
              &displaced);
    us_marker *done = submit(new_stream(0, false), fill_work(shared, 32), NULL);
    own_page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(BYTES(own_page)[0] == 0 && BYTES(shared)[40] == 0);
    OK(wait_for(done));
}

static void crash(void)
{
    fault_on_own_page();
    BYTES(own_page)[PAGE / 2] = 1;
}

static void signals_and_system_calls_still_work(void **state)
{
    (void)state;
    expect_silence(system_calls_beside_copies, "");
    expect_silence(fault_on_own_page, "");
    assert_int_equal(in_child(crash, "")->status, 128 + SIGSEGV);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_ranges_of_transfers),
        cmocka_unit_test(the_host_goes_on_after_a_bad_access),
        cmocka_unit_test(host_races_are_exact),
        cmocka_unit_test(plain_memory_of_copies_is_watched),
        cmocka_unit_test(system_calls_are_judged_by_their_bytes),
        cmocka_unit_test(an_unseen_signal_is_no_race),
        cmocka_unit_test(signals_and_system_calls_still_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
