/* Runs seeded random scripts of accesses through compiled checks, and compares races, undefined
 * reads, bounds and footprints with a brute-force oracle. The allocation table and the reports are
 * stand-ins. */
#include "backends/native_cpu/program.h"
#include "simulator/kernel/checks.h"
#include "support/numbers.h"
#include "support/plugin.h"
#include "test/checks/script.h"
#include "test/common/files.h"
#include "test/common/modules.h"
#include "test/simulator/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SEEDS = 1500,
    MAX_STEPS = 12,
    MAX_GROUPS = 4,
    MAX_ITEMS = 128,
    SUB_GROUP = 8,
    GLOBAL_BYTES = 5003, /* over a page, and not whole lines */
    LOCAL_BYTES = 700,
    SLOT_BYTES = 1 << 20,
};

enum { STEPS, MEMORY, SUMS, ALLOCATION_COUNT };

typedef struct {
    const char *kernel;
    bool has_groups, has_sub_groups;
} dialect;

typedef struct {
    script_step steps[MAX_STEPS + 1];
    int count, group_size, items;
    us_extent filled;
} script;

typedef struct {
    bool races, undefined, outside;
    bool touched[US_ACCESS_ATOMIC_WRITE + 1][GLOBAL_BYTES];
} verdict;

typedef struct {
    us_jit_kernel *kernel;
    us_cpu_code code;
    uint32_t checks;
} build;

static us_cpu_program *program;
static us_allocation allocations[ALLOCATION_COUNT];
static _Atomic uint32_t reported;

/* The program's addresses are not mapped, so an access that misses the alias crashes. */
static uintptr_t slot_of(unsigned index)
{
    return (UINT64_C(1) << 60) + (uintptr_t)index * SLOT_BYTES;
}

us_allocation *us_allocation_find(uintptr_t address)
{
    uint64_t index = (address - slot_of(0)) / SLOT_BYTES;
    return index < ALLOCATION_COUNT ? &allocations[index] : NULL;
}

us_allocation *us_registered_find(__attribute__((unused)) uintptr_t address)
{
    return NULL;
}

void us_report(const us_finding *finding)
{
    reported |= 1u << finding->kind;
}

static void allocate(unsigned index, void *alias, uint64_t size, bool defined)
{
    us_checks_release(&allocations[index]);
    allocations[index] = (us_allocation){
        .base = slot_of(index) + SLOT_BYTES / 2,
        .size = size,
        .alias = alias,
        .kind = US_MEMORY_DEVICE,
        .starts_defined = defined,
        .freed_after = US_NEVER,
    };
}

static int any_below(int limit)
{
    return (int)below(limit);
}

/* ---- the oracle ---- */

static bool is_access(const script_step *step)
{
    return step->action <= ATOMIC_ADD;
}

static int offset_of(const script *s, const script_step *step, int item)
{
    return step->base + step->stride * (step->is_local ? item % s->group_size : item);
}

static bool is_inside(const script *s, const script_step *step, int item)
{
    int offset = offset_of(s, step, item);
    return offset >= 0 && offset + step->size <= (step->is_local ? LOCAL_BYTES : GLOBAL_BYTES);
}

static bool lies_between(const script *s, int action, int first, int second)
{
    for (int i = first; i < second; i++)
        if (s->steps[i].action == action)
            return true;
    return false;
}

static bool steps_race(const script *s, int first, int second)
{
    const script_step *a = &s->steps[first], *b = &s->steps[second];
    if (!is_access(a) || !is_access(b) || a->is_local != b->is_local ||
        (a->action == b->action && a->action != WRITE))
        return false;
    bool barrier = lies_between(s, BARRIER, first, second);
    bool sub_group_barrier = lies_between(s, SUB_GROUP_BARRIER, first, second);
    for (int i = a->first; i < a->end; i++) {
        for (int j = b->first; j < b->end; j++) {
            int distance = offset_of(s, b, j) - offset_of(s, a, i);
            if (i == j || distance >= a->size || -distance >= b->size || !is_inside(s, a, i) ||
                !is_inside(s, b, j))
                continue;
            bool same_group = i / s->group_size == j / s->group_size;
            bool same_sub_group = i % s->group_size / SUB_GROUP == j % s->group_size / SUB_GROUP;
            if (same_group ? !barrier && !(same_sub_group && sub_group_barrier) : !a->is_local)
                return true;
        }
    }
    return false;
}

static bool races_with_earlier(const script *s, int step)
{
    for (int i = 0; i <= step; i++)
        if (steps_race(s, i, step))
            return true;
    return false;
}

static void judge(const script *s, verdict *v)
{
    static const us_access_mode modes[] = {US_ACCESS_READ, US_ACCESS_WRITE, US_ACCESS_ATOMIC_WRITE};
    static bool defined[1 + MAX_GROUPS][GLOBAL_BYTES];
    memset(defined, 0, sizeof defined);
    memset(&defined[0][s->filled.begin], true, s->filled.end - s->filled.begin);
    *v = (verdict){0};
    for (int i = 0; i < s->count; i++) {
        const script_step *step = &s->steps[i];
        v->races |= races_with_earlier(s, i);
        for (int item = step->first; is_access(step) && item < step->end; item++) {
            v->outside |= !is_inside(s, step, item);
            for (int k = 0; is_inside(s, step, item) && k < step->size; k++) {
                int byte = offset_of(s, step, item) + k;
                bool *bit = &defined[step->is_local ? 1 + item / s->group_size : 0][byte];
                v->undefined |= step->action != WRITE && !*bit;
                *bit |= step->action == WRITE;
                v->touched[modes[step->action]][byte] |= !step->is_local;
            }
        }
    }
}

/* ---- scripts ---- */

static script_step random_step(const script *s, const dialect *d)
{
    if (d->has_groups && !any_below(4))
        return (script_step){.action =
                                 d->has_sub_groups && any_below(2) ? SUB_GROUP_BARRIER : BARRIER};
    script_step step = {
        .action = any_below(8) ? any_below(2) : ATOMIC_ADD,
        .form = any_below(2) ? CONSECUTIVE : any_below(4),
        .is_local = d->has_groups && any_below(2),
        .end = s->items,
    };
    step.size = step.action == ATOMIC_ADD ? 4 : (int[]){1, 4, 4, 8}[any_below(4)];
    step.stride = step.size * (step.form == STRIDED ? any_below(9) - 2 : step.form == CONSECUTIVE);
    if (step.form == FIELD)
        step.stride = 3 * step.size;
    step.base =
        (step.is_local ? 0 : 3584) + (any_below(2) ? 64 * any_below(5) : step.size * any_below(40));
    if (step.size == 8 && !any_below(4))
        step.base += 4;
    if (any_below(2)) {
        step.first = any_below(s->items);
        step.end = step.first + 1 + any_below(any_below(2) ? 1 : s->items - step.first);
    }
    return step;
}

/* Free of races, but for one step that half of the scripts get. */
static void random_script(script *s, const dialect *d)
{
    *s = (script){.group_size = (int[]){8, 16, 20, 32}[any_below(4)]};
    s->items = s->group_size * (1 + any_below(MAX_GROUPS));
    s->filled = any_below(2) ? (us_extent){0, GLOBAL_BYTES}
                             : (us_extent){any_below(3700), 3700 + any_below(900)};
    for (int tries = 0, wanted = 1 + any_below(MAX_STEPS); s->count < wanted && tries < 50;
         tries++) {
        s->steps[s->count] = random_step(s, d);
        s->count += !races_with_earlier(s, s->count);
    }
    if (any_below(2)) {
        int at = any_below(s->count + 1);
        memmove(&s->steps[at + 1], &s->steps[at], (s->count++ - at) * sizeof *s->steps);
        s->steps[at] = random_step(s, d);
    }
}

static void run(script *s, const build *b, us_footprint *footprint)
{
    _Alignas(64) static uint8_t memory[GLOBAL_BYTES];
    static float sums[MAX_ITEMS];
    allocate(STEPS, s->steps, sizeof s->steps, true);
    allocate(MEMORY, memory, sizeof memory, false);
    allocate(SUMS, sums, sizeof sums, false);
    us_checks_fill(&allocations[MEMORY], s->filled.begin, s->filled.end - s->filled.begin);

    _Alignas(US_ARGS_ALIGN) struct {
        uintptr_t pointers[ALLOCATION_COUNT];
        us_local_slot tile;
        int count;
    } args = {.tile = {0, LOCAL_BYTES}, .count = s->count};
    for (unsigned i = 0; i < ALLOCATION_COUNT; i++)
        args.pointers[i] = allocations[i].base;
    us_cpu_launch launch = {
        .kernel = b->kernel,
        .code = &b->code,
        .grid.range = {{s->items, 1, 1}, {0}, {s->group_size, 1, 1}, 1},
        .grid.group_count = {s->items / s->group_size, 1, 1},
        .args = &args,
        .dynamic_local_bytes = LOCAL_BYTES,
    };
    const us_actor actor = {.number = 1, .peers = 1, .peer_atomics = 1};
    us_log log = {0};
    reported = 0;
    if (us_checks_run(&launch, b->checks, &actor, NULL, footprint, &log))
        fail_msg("%s", log.text);
    us_log_free(&log);
}

static void expect_footprint(const us_footprint *footprint, const verdict *want)
{
    static verdict got;
    got = (verdict){0};
    for (uint32_t i = 0; i < footprint->count; i++) {
        const us_touch *touch = &footprint->touches[i];
        for (us_extent run = {0}; touch->allocation == &allocations[MEMORY] &&
                                  us_byte_set_next(&touch->bytes, run.end, UINT64_MAX, &run);) {
            assert_true(run.end <= GLOBAL_BYTES);
            memset(&got.touched[touch->mode][run.begin], true, run.end - run.begin);
        }
    }
    assert_memory_equal(got.touched, want->touched, sizeof got.touched);
}

static void expect_finding(const script *s, uint32_t check, const char *name, bool wanted)
{
    if (!(reported & check) != wanted)
        return;
    print_error("%d items in groups of %d\n", s->items, s->group_size);
    for (const script_step *step = s->steps; step < s->steps + s->count; step++)
        print_error("action %d, form %d, local %d: %d bytes at %d + %d * id, for items %d to %d\n",
                    step->action, step->form, step->is_local, step->size, step->base, step->stride,
                    step->first, step->end - 1);
    fail_msg("%s was %s", name, wanted ? "missed" : "a false alarm");
}

/* The engine would choose the width by itself, and change it as the kernel grows hot. */
static build compile(const char *name, uint32_t checks, uint32_t width)
{
    us_module *module = us_cpu_program_module(program);
    uint32_t index = find_kernel(module, name);
    const us_cpu_variant variant = {
        .tier = width > 1 ? US_TIER_OPTIMIZED : US_TIER_QUICK,
        .sub_group_size = SUB_GROUP,
        .checks = checks,
        .width = width,
    };
    const us_cpu_settings settings = {.checks = checks, .sub_group_size = SUB_GROUP};
    build made = {.checks = checks};
    us_log log = {0};
    void *image = NULL;
    size_t size = 0;
    __typeof__(us_compile_cpu) *compile_cpu = us_plugin_symbol("compiler", "us_compile_cpu", &log);
    if (!compile_cpu || compile_cpu(module, index, &variant, &log, &image, &size) ||
        !(made.code.object =
              us_object_load((us_bytes){image, size}, name, us_checks_resolve, &log)) ||
        us_cpu_program_kernel(program, index, &settings, &log, &made.kernel))
        fail_msg("%s", log.text);
    free(image);
    made.code.entry = us_object_symbol(made.code.object, US_CPU_ENTRY, NULL);
    made.code.traits = us_object_symbol(made.code.object, US_CPU_TRAITS, NULL);
    return made;
}

static void agree_with_oracle(const dialect *d, uint32_t checks, uint32_t width)
{
    build b = compile(d->kernel, checks, width);
    int races = 0, undefined = 0, outside = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        static script s;
        static verdict want;
        us_footprint footprint = {0};
        random_state = (uint64_t)seed << 32;
        random_script(&s, d);
        judge(&s, &want);
        run(&s, &b, &footprint);

        expect_finding(&s, US_CHECK(OUT_OF_BOUNDS), "out-of-bounds", want.outside);
        expect_finding(&s, US_CHECK(KERNEL_RACE), "a race",
                       want.races && checks & US_CHECK(KERNEL_RACE));
        if (!want.races)
            expect_finding(&s, US_CHECK(UNINITIALIZED_READ), "an undefined read",
                           want.undefined && checks & US_CHECK(UNINITIALIZED_READ));
        if (checks & US_CHECKS_FOOTPRINT)
            expect_footprint(&footprint, &want);
        us_footprint_free(&footprint);
        races += want.races;
        undefined += want.undefined && !want.races;
        outside += want.outside;
    }
    us_object_unload(b.code.object);
    /* The scripts must try both sides of each question. */
    assert_in_range(races, SEEDS / 20, SEEDS * 9 / 10);
    assert_in_range(undefined, SEEDS / 20, SEEDS * 9 / 10);
    assert_in_range(outside, SEEDS / 50, SEEDS * 9 / 10);
}

static void without_groups(void **state)
{
    (void)state;
    agree_with_oracle(&(dialect){"flat", false, false}, US_CHECKS_ALL, 1);
    agree_with_oracle(&(dialect){"flat", false, false}, US_CHECKS_ALL, 16);
}

static void with_barriers(void **state)
{
    (void)state;
    agree_with_oracle(&(dialect){"with_groups", true, false}, US_CHECKS_ALL, 1);
    agree_with_oracle(&(dialect){"with_groups", true, false}, US_CHECKS_ALL, 16);
}

static void with_sub_group_barriers(void **state)
{
    (void)state;
    agree_with_oracle(&(dialect){"with_sub_groups", true, true}, US_CHECKS_ALL, SUB_GROUP);
}

/* Without the race check, writes too go through windows. */
static void with_some_checks(void **state)
{
    (void)state;
    agree_with_oracle(&(dialect){"with_groups", true, false},
                      US_CHECKS_ALL & ~US_CHECK(KERNEL_RACE), 16);
    agree_with_oracle(&(dialect){"flat", false, false}, US_CHECKS_MEMORY, 16);
}

static int load_program(void **state)
{
    (void)state;
    const us_source source = {.image = read_whole_file(US_KERNEL_DIR "/script.spv")};
    us_log log = {0};
    ur_result_t result = us_cpu_program_create(&(us_build){&source, 1, "", false}, &log, &program);
    free((void *)source.image.data);
    if (result)
        print_error("%s", log.text);
    us_log_free(&log);
    return (int)result;
}

static int unload_program(void **state)
{
    (void)state;
    us_cpu_program_destroy(program);
    for (unsigned i = 0; i < ALLOCATION_COUNT; i++)
        us_checks_release(&allocations[i]);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_groups),
        cmocka_unit_test(with_barriers),
        cmocka_unit_test(with_sub_group_barriers),
        cmocka_unit_test(with_some_checks),
    };
    return cmocka_run_group_tests(tests, load_program, unload_program);
}
