#include "test/vectorizer/launches.h"

#include "support/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The bounds on indices in grammar.c rest on these. */
enum { MAX_WIDTH = 512, MAX_HEIGHT = 64, MAX_ITEMS = 3000, MIN_ITEMS = 32 };

#define PICK(d, ...) ((uint64_t[]){__VA_ARGS__})[roll(d, US_COUNT(((uint64_t[]){__VA_ARGS__})))]

static uint32_t choose_scalar(dice *d, unsigned parameter, size_t width)
{
    if (parameter == N)
        return us_max(PICK(d, width, width, width - 1, width + 2, width / 2, width * 3 / 4), 2);
    if (parameter == M)
        return 1 + roll(d, 19);
    return PICK(d, 0x7fffffff, 0xffffffff, 0x7fffffff, 0xffffffff, 300) - roll(d, 200);
}

launch_family choose_family(dice *d)
{
    static const size_t groups[][3] = {{128, 1, 1}, {64, 1, 1}, {256, 1, 1}, {32, 4, 1}, {64, 2, 1},
                                       {16, 16, 1}, {16, 2, 2}, {32, 1, 1},  {8, 8, 1},  {7, 3, 2},
                                       {37, 1, 1},  {1, 20, 1}, {48, 2, 1},  {2, 32, 1}, {1, 1, 1}};
    launch_family family = {0};
    memcpy(family.local, groups[roll(d, US_COUNT(groups))], sizeof family.local);
    family.aliased = roll(d, 2);
    family.aligned = roll(d, 2);
    if (!roll(d, 3)) {
        family.offset[0] =
            PICK(d, 1, 3, 16, INT32_MAX - MAX_WIDTH, INT32_MAX - 40, UINT32_MAX - 70);
        family.offset[1] = roll(d, 3);
    }
    for (unsigned p = N; p <= BIG; p++)
        family.scalars[p] = roll(d, 3) ? 0 : choose_scalar(d, p, 100 + roll(d, 200));
    return family;
}

us_specialization facts_of(dice *d, const launch_family *family, const us_kernel_info *info)
{
    us_specialization known = {0};
    known.facts |= family->offset[0] <= INT32_MAX - MAX_WIDTH ? US_FACT_IDS_FIT_INT : 0;
    known.facts |= family->offset[0] ? 0 : US_FACT_NO_OFFSET;
    known.facts |= roll(d, 8) ? US_FACT_SMALL_ALLOCATIONS : 0;
    known.facts |= roll(d, 4) ? US_FACT_MANY_ROWS : 0; /* a hint, so it need not be true */
    for (int i = 0; i < 3; i++)
        known.local_size[i] = family->local[i];
    for (unsigned p = OUT; p <= MIDDLE; p++) {
        unsigned word = info->params[p].offset / 8;
        unsigned owner = p == MIDDLE ? IN : p == AGAIN && family->aliased ? OUT : p;
        known.allocation[word] = roll(d, 16) ? 1 + owner : 0;
        known.pointer_facts[word] = (p == SUMS ? US_POINTER_TINY : US_POINTER_HUGE) |
                                    (family->aligned ? US_POINTER_ALIGNED : 0);
    }
    for (unsigned p = N; p <= BIG; p++) {
        unsigned word = info->params[p].offset / 4;
        known.constant_words |= (uint64_t)(family->scalars[p] != 0) << word;
        known.words[word] = family->scalars[p];
    }
    return known;
}

static size_t items_of(const size_t size[3])
{
    return size[0] * size[1] * size[2];
}

static launch_shape choose_shape(dice *d, const launch_family *family)
{
    const size_t limits[3] = {MAX_WIDTH, MAX_HEIGHT, 2};
    launch_shape shape;
    memcpy(shape.local, family->local, sizeof shape.local);
    memcpy(shape.offset, family->offset, sizeof shape.offset);
    do {
        for (int i = 0; i < 3; i++)
            shape.global[i] = shape.local[i] * (1 + roll(d, limits[i] / shape.local[i]));
    } while (items_of(shape.global) > MAX_ITEMS || items_of(shape.global) < MIN_ITEMS);
    return shape;
}

typedef struct {
    char *mapping;
    size_t size, words;
    uint32_t *data;
} fenced;

/* Memory with a page that faults right before it, or else right after it. */
static fenced fence(size_t words, bool aligned)
{
    size_t page = sysconf(_SC_PAGESIZE), bytes = 4 * words, inside = us_round_up(bytes, page);
    fenced block = {mmap(NULL, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                    .size = inside + 2 * page, .words = words};
    if (mprotect(block.mapping + page, inside, PROT_READ | PROT_WRITE) != 0)
        abort();
    block.data = (uint32_t *)(block.mapping + page + (aligned ? 0 : inside - bytes));
    return block;
}

/* Numbers of all sizes, none of which is all ones or, as a float, a NaN. */
static fenced filled(size_t words, bool aligned)
{
    fenced block = fence(words, aligned);
    for (uint32_t i = 0; i < words; i++)
        block.data[i] = (i * 2654435761U & ~(1U << 23)) >> (i * 40503 >> 4) % 32;
    return block;
}

typedef struct {
    fenced written[IN];
    launch_arguments values;
} buffers;

static buffers make_buffers(const launch_family *family, size_t items, launch_arguments values)
{
    static uint32_t *in;
    in = in ? in : filled(INPUTS, true).data;
    const size_t words[IN] = {PLANES * items, PLANES * items, items, COUNTERS, COUNTERS};
    buffers made = {.values = values};
    for (unsigned p = 0; p < IN; p++) {
        made.values.words[p] = words[p];
        made.written[p] = filled(words[p], family->aligned);
        made.values.pointers[p] = made.written[p == AGAIN && family->aliased ? OUT : p].data;
    }
    made.values.pointers[IN] = in;
    made.values.pointers[MIDDLE] = in + INPUTS / 2;
    return made;
}

static void pack(const us_kernel_info *info, const launch_arguments *a, char *args)
{
    enum { ARRAY_BYTES = MAX_GROUP * sizeof(uint32_t) };
    const us_local_slot slots[] = {{0, ARRAY_BYTES}, {ARRAY_BYTES, 2 * ARRAY_BYTES}};
    for (unsigned p = 0; p < PARAMETERS; p++)
        memcpy(args + info->params[p].offset,
               p < TILE ? (const void *)&a->pointers[p]
               : p < N  ? (const void *)&slots[p - TILE]
                        : &a->scalars[p],
               info->params[p].size);
}

/* In up to eight boxes, which may meet inside a vector or a unit. */
static void run_code(dice *d, us_cpu_entry *entry, const us_cpu_traits *traits, const char *args,
                     const launch_shape *shape)
{
    us_cpu_grid grid = {.range.dimensions = 3};
    uint64_t cuts[3][3] = {0};
    for (int i = 0; i < 3; i++) {
        grid.range.global_size[i] = shape->global[i];
        grid.range.global_offset[i] = shape->offset[i];
        grid.range.local_size[i] = shape->local[i];
        grid.group_count[i] = shape->global[i] / shape->local[i];
        cuts[i][2] = traits->flat ? shape->global[i] : grid.group_count[i];
        cuts[i][1] = roll(d, 2) ? roll(d, cuts[i][2]) : 0;
    }
    uint64_t scratch_bytes =
        traits->scratch_fixed + traits->scratch_per_item * us_round_up(items_of(shape->local), 64);
    fenced local = filled(3 * (size_t)MAX_GROUP + 2 * US_LOCAL_MARGIN / 4, true),
           scratch = filled(us_round_up(scratch_bytes, US_LOCAL_ALIGN) / 4, roll(d, 2));
    us_cpu_worker worker = {.local = (char *)local.data + US_LOCAL_MARGIN,
                            .local_bytes = 4 * local.words - (size_t)2 * US_LOCAL_MARGIN,
                            .scratch = scratch.data,
                            .scratch_bytes = scratch_bytes};
    for (unsigned corner = 0; corner < 8; corner++) {
        us_cpu_box box;
        bool empty = false;
        for (int i = 0; i < 3; i++) {
            box.begin[i] = cuts[i][corner >> i & 1];
            box.end[i] = cuts[i][(corner >> i & 1) + 1];
            empty |= box.begin[i] == box.end[i];
        }
        if (!empty)
            entry(args, &grid, &box, &worker);
    }
    munmap(local.mapping, local.size);
    munmap(scratch.mapping, scratch.size);
}

static bool agrees(const char *name, const fenced *got, const fenced *wanted)
{
    for (size_t i = 0; i < got->words; i++) {
        if (got->data[i] != wanted->data[i]) {
            printf("%s[%zu] of %zu is %#x, not %#x\n", name, i, got->words, got->data[i],
                   wanted->data[i]);
            return false;
        }
    }
    return true;
}

bool launch_agrees_in(dice *d, const launch_family *family, const reference_kernel *reference,
                      launch_runner *run, void *context)
{
    static const char *const names[IN] = {"out", "again", "results", "counters", "cells"};
    launch_shape shape = choose_shape(d, family);
    launch_arguments values = {0};
    uint32_t *scalars = values.scalars;
    for (unsigned p = N; p <= BIG; p++)
        scalars[p] = family->scalars[p] ? family->scalars[p] : choose_scalar(d, p, shape.global[0]);
    scalars[SAME] = scalars[BIG];

    buffers wanted = make_buffers(family, items_of(shape.global), values),
            got = make_buffers(family, items_of(shape.global), values);
    reference_run(reference, &shape, &wanted.values);
    run(context, &shape, &got.values);

    bool right = true;
    for (unsigned p = 0; p < IN; p++) {
        right &= agrees(names[p], &got.written[p], &wanted.written[p]);
        munmap(got.written[p].mapping, got.written[p].size);
        munmap(wanted.written[p].mapping, wanted.written[p].size);
    }
    if (!right)
        printf("in %zux%zux%zu items from %zu, groups of %zux%zux%zu, n = %u, m = %u, big = %#x\n",
               shape.global[0], shape.global[1], shape.global[2], shape.offset[0], shape.local[0],
               shape.local[1], shape.local[2], scalars[N], scalars[M], scalars[BIG]);
    return right;
}

typedef struct {
    dice *d;
    const us_kernel_info *info;
    us_cpu_entry *entry;
    const us_cpu_traits *traits;
} cpu_code;

static void run_on_cpu(void *context, const launch_shape *shape, const launch_arguments *values)
{
    const cpu_code *code = context;
    _Alignas(US_ARGS_ALIGN) char args[US_ARGS_LIMIT] = {0};
    pack(code->info, values, args);
    run_code(code->d, code->entry, code->traits, args, shape);
}

bool launch_agrees(dice *d, const launch_family *family, const reference_kernel *reference,
                   const us_kernel_info *info, us_cpu_entry *entry, const us_cpu_traits *traits)
{
    return launch_agrees_in(d, family, reference, run_on_cpu, &(cpu_code){d, info, entry, traits});
}
