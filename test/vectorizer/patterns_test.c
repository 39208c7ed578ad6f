/* Runs patterns.cl; CMakeLists.txt repeats it for several widths and processors. */
#include "support/numbers.h"
#include "test/common/fixture.h"

enum { ITEMS = 1024, GROUP = 64, N = 1000 };

static uint32_t input(uint32_t i)
{
    return i * 2654435761U;
}

static uint32_t sum_of_inputs(uint32_t first, uint32_t end)
{
    uint32_t sum = 0;
    for (uint32_t i = first; i < end; i++)
        sum += input(i);
    return sum;
}

static uint32_t load_then_overwrite(uint32_t i)
{
    return i % 3 ? input(i) : 5;
}

static uint32_t index_wraps_in_idle_lanes(uint32_t i)
{
    return i - 5 < N ? input(i - 5) : 0;
}

static uint32_t grid_stride(uint32_t i)
{
    return i < N ? input(i) + 1 : 0;
}

static uint32_t divisions_that_would_trap(uint32_t i)
{
    return (((uint64_t)i << 55) + 12345) / (i + N);
}

static uint32_t once_each(uint32_t i)
{
    return i < ITEMS;
}

static uint32_t return_before_barrier(uint32_t i)
{
    return i % GROUP < 41 ? input(i - i % GROUP + (i % GROUP + 3) % 41) : 0;
}

static uint32_t scan_in_registers(uint32_t i)
{
    return sum_of_inputs(i - i % GROUP, i + 1);
}

static uint32_t leader_sums(uint32_t i)
{
    return sum_of_inputs(i - i % GROUP, i - i % GROUP + GROUP);
}

static uint32_t private_records(uint32_t i)
{
    uint32_t tag = (i + N) % 9 == input(i) % 9 ? i % 9 : (i + N) % 9;
    return tag + (uint32_t[]){i, tag, 7}[i % 3] + i / 2;
}

static uint32_t packed_vectors(uint32_t i)
{
    return (i % 5 ? __builtin_bswap32(input(i)) : input(i)) + i % 4 + 1;
}

static uint32_t tangled_loop(uint32_t i)
{
    uint32_t value = (i & 1 ? i : 3 * i) + N;
    for (uint32_t round = 0; round < i % 5; round++)
        value = 3 * value + N;
    return value;
}

static uint32_t sub_group_in_a_branch(uint32_t i)
{
    return i / 16 % 2;
}

static uint32_t division_behind_a_test(uint32_t i)
{
    uint32_t divisor = input(i % GROUP / 16);
    return divisor ? ~(uint32_t)N / divisor : 0;
}

static uint32_t address_chosen_per_vector(uint32_t i)
{
    return input(i % GROUP < 16 ? i % GROUP : i);
}

static uint32_t phase_that_wraps(uint32_t i)
{
    return input((uint64_t)((i << 28) + N * 0x1234567U) * 48 >> 32);
}

static uint32_t promise_hoisted_from_a_branch(uint32_t i)
{
    return i % 2 ? (i + N + 2) * sum_of_inputs(0, 3) : 0;
}

static uint32_t position_that_goes_back(uint32_t i)
{
    return i < 3 ? input(ITEMS + i - 3) : 0;
}

static uint32_t nothing_but_undefined(uint32_t i)
{
    (void)i;
    return 0;
}

static uint32_t butterflies_in_local_memory(uint32_t i)
{
    uint32_t tile[2 * GROUP];
    for (uint32_t me = 0; me < GROUP; me++) {
        tile[me] = input(i - i % GROUP + me);
        tile[me + GROUP] = me;
    }
    for (uint32_t span = 8; span; span /= 2) {
        for (uint32_t me = 0; me < GROUP; me++) {
            uint32_t at = 2 * me - me % span, low = tile[at], high = tile[at + span];
            tile[at] = low + high;
            tile[at + span] = me % 3 ? low - 3 * high : high;
        }
    }
    return tile[i % GROUP] ^ tile[i % GROUP + GROUP];
}

typedef struct {
    const char *name;
    uint32_t (*expected)(uint32_t i);
    size_t items;
} pattern;

#define PATTERN(name, items) {#name, name, items}
static const pattern patterns[] = {
    PATTERN(load_then_overwrite, ITEMS),
    PATTERN(index_wraps_in_idle_lanes, ITEMS),
    PATTERN(grid_stride, ITEMS),
    PATTERN(grid_stride, ITEMS / 4),
    PATTERN(divisions_that_would_trap, ITEMS),
    {"spin_lock", once_each, ITEMS},
    {"read_under_a_lock", once_each, ITEMS},
    PATTERN(division_behind_a_test, ITEMS),
    PATTERN(address_chosen_per_vector, ITEMS),
    PATTERN(phase_that_wraps, ITEMS),
    PATTERN(promise_hoisted_from_a_branch, ITEMS),
    PATTERN(position_that_goes_back, ITEMS),
    PATTERN(nothing_but_undefined, ITEMS),
    PATTERN(butterflies_in_local_memory, ITEMS),
    PATTERN(return_before_barrier, ITEMS),
    PATTERN(scan_in_registers, ITEMS),
    PATTERN(leader_sums, ITEMS),
    PATTERN(private_records, ITEMS),
    PATTERN(packed_vectors, ITEMS),
    PATTERN(tangled_loop, ITEMS),
    PATTERN(sub_group_in_a_branch, ITEMS),
};

static void gives_its_results(void **state)
{
    const pattern *p = *state;
    ur_program_handle_t program = fixture_program(US_KERNEL_DIR "/patterns.spv");
    ur_kernel_handle_t kernel = fixture_kernel(program, p->name);
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    uint32_t *out = fixture_shared(0, ITEMS, 0), *in = fixture_shared(0, ITEMS, 0), n = N;
    for (uint32_t i = 0; i < ITEMS; i++)
        in[i] = input(i);
    OK(urKernelSetArgPointer(kernel, 0, NULL, out));
    OK(urKernelSetArgPointer(kernel, 1, NULL, in));
    OK(urKernelSetArgValue(kernel, 2, sizeof n, NULL, &n));
    OK(urEnqueueKernelLaunch(queue, kernel, 1, &(size_t){0}, &p->items, &(size_t){GROUP}, 0, NULL,
                             0, NULL, NULL));
    fixture_end_queue(queue);
    for (uint32_t i = 0; i < ITEMS; i++)
        assert_int_equal(out[i], p->expected(i));
    if (p->expected == once_each)
        assert_int_equal(in[1], input(1) + ITEMS);
    fixture_free(in);
    fixture_free(out);
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(program));
}

int main(void)
{
    struct CMUnitTest tests[US_COUNT(patterns)];
    for (size_t i = 0; i < US_COUNT(patterns); i++)
        tests[i] = (struct CMUnitTest){patterns[i].name, gives_its_results,
                                       .initial_state = (void *)&patterns[i]};
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
