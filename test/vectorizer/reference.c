#include "test/vectorizer/reference.h"

#include <stdbool.h>
#include <ucontext.h>

enum { STACK_BYTES = 32 << 10 };

static struct {
    const reference_kernel *kernel;
    const launch_shape *shape;
    const launch_arguments *arguments;
    size_t group[3];
    unsigned size, item;
    ucontext_t scheduler, fibers[MAX_GROUP];
    bool ended[MAX_GROUP];
    uint32_t tile[MAX_GROUP], bins[MAX_GROUP], offered[MAX_GROUP];
} now;

static void yield(void)
{
    swapcontext(&now.fibers[now.item], &now.scheduler);
}

static size_t get_local_id(unsigned d)
{
    const size_t *size = now.shape->local;
    return now.item / (d == 0 ? 1 : d == 1 ? size[0] : size[0] * size[1]) % size[d];
}

/* Folds what the items from `first` to before `end` offer, by sum or by maximum. */
static uint32_t collect(uint32_t value, unsigned first, unsigned end, bool maximum)
{
    now.offered[now.item] = value;
    yield();
    uint32_t result = 0;
    for (unsigned i = first; i < end && i < now.size; i++)
        result = !maximum                  ? result + now.offered[i]
                 : result > now.offered[i] ? result
                                           : now.offered[i];
    yield();
    return result;
}

typedef uint8_t uchar;
typedef uint16_t ushort;
typedef uint32_t uint;
typedef uint64_t ulong;

#define get_global_id(d) \
    (get_global_offset(d) + get_group_id(d) * get_local_size(d) + get_local_id(d))
#define get_global_offset(d) now.shape->offset[d]
#define get_global_size(d) global_size(d)
#define get_local_size(d) local_size(d)
#define get_group_id(d) now.group[d]
#define get_sub_group_id() (now.item / lanes())
#define get_sub_group_local_id() (now.item % lanes())
#define FIRST_LANE (get_sub_group_id() * lanes())
#define barrier(flags) yield()
#define atomic_add(at, value) add_to(at, value)
#define work_group_reduce_add(value) collect(value, 0, now.size, false)
#define work_group_scan_inclusive_add(value) collect(value, 0, now.item + 1, false)
#define work_group_broadcast(value, x, y, z) collect(value, 0, 1, false)
#define sub_group_reduce_add(value) collect(value, FIRST_LANE, FIRST_LANE + lanes(), false)
#define sub_group_scan_exclusive_add(value) collect(value, FIRST_LANE, now.item, false)
#define sub_group_scan_inclusive_max(value) collect(value, FIRST_LANE, now.item + 1, true)
#define sub_group_broadcast(value, lane) collect(value, FIRST_LANE, FIRST_LANE + 1, false)

static size_t global_size(unsigned d)
{
    return now.shape->global[d];
}

static size_t local_size(unsigned d)
{
    return now.shape->local[d];
}

static unsigned lanes(void)
{
    return now.kernel->lanes;
}

static void add_to(uint32_t *at, uint32_t value)
{
    *at += value;
}

static void run_item(void)
{
    const launch_arguments *a = now.arguments;
    now.kernel->run(a->out, a->in, a->again, a->counters, now.tile, now.bins, a->n, a->m);
    now.ended[now.item] = true;
}

static void start_fiber(unsigned item)
{
    static char stacks[MAX_GROUP][STACK_BYTES];
    getcontext(&now.fibers[item]);
    now.fibers[item].uc_stack = (stack_t){.ss_sp = stacks[item], .ss_size = STACK_BYTES};
    now.fibers[item].uc_link = &now.scheduler;
    makecontext(&now.fibers[item], run_item, 0);
    now.ended[item] = false;
}

static void run_group(void)
{
    for (unsigned item = 0; item < now.size; item++)
        start_fiber(item);
    while (!now.ended[0])
        for (now.item = 0; now.item < now.size; now.item++)
            swapcontext(&now.scheduler, &now.fibers[now.item]);
}

void reference_run(const reference_kernel *kernel, const launch_shape *shape,
                   const launch_arguments *arguments)
{
    now.kernel = kernel;
    now.shape = shape;
    now.arguments = arguments;
    now.size = local_size(0) * local_size(1) * local_size(2);
    for (now.group[2] = 0; now.group[2] < global_size(2) / local_size(2); now.group[2]++)
        for (now.group[1] = 0; now.group[1] < global_size(1) / local_size(1); now.group[1]++)
            for (now.group[0] = 0; now.group[0] < global_size(0) / local_size(0); now.group[0]++)
                run_group();
}

#define kernel static
#define global
#define local
#define LANES(n)
#include "random.cl"
