/* Timestamps of few bits become times that never go back. */
#include "backends/level_zero/timer.h"
#include "test/common/unit.h"

/* As on Intel's GPUs: 52.08 ns a tick, so that 32 bits last 224 s and 36 bits an hour. */
enum { HERTZ = 19200000 };
static const uint64_t second = 1000000000, period = UINT64_C(1) << 36;

static us_ze_timer started_at(uint64_t ticks)
{
    us_ze_timer timer = {.hertz = HERTZ, .global_bits = 36, .kernel_bits = 32};
    us_ze_timer_read(&timer, ticks, 5 * second);
    return timer;
}

static void a_tick_is_not_rounded_to_whole_nanoseconds(void **state)
{
    (void)state;
    us_ze_timer timer = started_at(1);
    assert_int_equal(us_ze_timer_ns(&timer, UINT64_C(1000) * HERTZ), 1000 * second);
}

static void the_clock_goes_on_past_any_number_of_wraps(void **state)
{
    (void)state;
    uint64_t start = period - HERTZ;
    const uint64_t pauses[] = {0, 2, 3000, 4000, 100000};
    for (size_t i = 0; i < sizeof pauses / sizeof *pauses; i++) {
        us_ze_timer timer = started_at(start);
        uint64_t ticks = start + pauses[i] * HERTZ;
        uint64_t host = 5 * second + pauses[i] * (second + 100000); /* 100 ppm fast */
        assert_int_equal(us_ze_timer_read(&timer, ticks % period, host),
                         us_ze_timer_ns(&timer, ticks));
    }
}

static void a_kernel_may_span_a_wrap_and_be_asked_about_much_later(void **state)
{
    (void)state;
    uint64_t submitted = (UINT64_C(3) << 32) - HERTZ, began = submitted + HERTZ / 2;
    us_ze_timer timer = started_at(submitted);
    us_ze_timer_read(&timer, submitted + UINT64_C(1000) * HERTZ, 1005 * second);
    uint64_t start = (uint32_t)began, end = (uint32_t)(began + 2 * HERTZ);
    assert_true(end < start);
    us_ze_timer_span(&timer, 5 * second, &start, &end);
    assert_int_equal(start, us_ze_timer_ns(&timer, began));
    assert_int_equal(end - start, 2 * second);
}

static void a_timer_of_64_bits_is_taken_as_it_is(void **state)
{
    (void)state;
    us_ze_timer timer = {.hertz = second, .global_bits = 64, .kernel_bits = 64};
    assert_int_equal(us_ze_timer_read(&timer, UINT64_C(1) << 62, second), UINT64_C(1) << 62);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tick_is_not_rounded_to_whole_nanoseconds),
        cmocka_unit_test(the_clock_goes_on_past_any_number_of_wraps),
        cmocka_unit_test(a_kernel_may_span_a_wrap_and_be_asked_about_much_later),
        cmocka_unit_test(a_timer_of_64_bits_is_taken_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
