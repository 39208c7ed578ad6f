#include "test/vectorizer/reference.h"

#include <tgmath.h>
#include <ucontext.h>

enum { STACK_BYTES = 32 << 10 };

typedef enum { FOR_GROUP, FOR_SUB_GROUP } waiting;

static struct {
    const reference_kernel *kernel;
    const launch_shape *shape;
    const launch_arguments *arguments;
    size_t group[3];
    unsigned size, item, running;
    waiting waits;
    ucontext_t scheduler, fibers[MAX_GROUP];
    bool ended[MAX_GROUP];
    uint32_t tile[MAX_GROUP], bins[2 * MAX_GROUP], offered[2][MAX_GROUP];
} now;

typedef uint8_t uchar;
typedef uint16_t ushort;
typedef uint32_t uint;
typedef uint64_t ulong;
typedef uint uint4 __attribute__((vector_size(16)));
typedef uchar uchar4 __attribute__((vector_size(4)));

static void yield(waiting waits)
{
    now.waits = waits;
    swapcontext(&now.fibers[now.item], &now.scheduler);
}

static size_t get_global_size(unsigned d)
{
    return now.shape->global[d];
}

static size_t get_local_size(unsigned d)
{
    return now.shape->local[d];
}

static size_t get_local_id(unsigned d)
{
    const size_t *size = now.shape->local;
    return now.item / (d == 0 ? 1 : d == 1 ? size[0] : size[0] * size[1]) % size[d];
}

static uint get_sub_group_id(void)
{
    return now.item / now.kernel->lanes;
}

static uint get_sub_group_local_id(void)
{
    return now.item % now.kernel->lanes;
}

static uint get_sub_group_size(void)
{
    unsigned left = now.size - get_sub_group_id() * now.kernel->lanes;
    return left < now.kernel->lanes ? left : now.kernel->lanes;
}

typedef enum { SUM, MAXIMUM } fold;

/* Folds what `count` items of the group or sub-group offer, from its item `first` on. */
static uint collect(waiting among, uint value, unsigned first, unsigned count, fold how)
{
    uint *offered = now.offered[among], result = 0;
    offered[now.item] = value;
    first += among == FOR_SUB_GROUP ? now.item - get_sub_group_local_id() : 0;
    yield(among);
    for (unsigned i = first; i < first + count; i++)
        result = how == SUM ? result + offered[i] : result > offered[i] ? result : offered[i];
    yield(among);
    return result;
}

static uint collect_one(waiting among, uint value, unsigned from)
{
    return collect(among, value, from, 1, SUM);
}

#define get_global_id(d) \
    (get_global_offset(d) + get_group_id(d) * get_local_size(d) + get_local_id(d))
#define get_global_offset(d) now.shape->offset[d]
#define get_group_id(d) now.group[d]
#define get_local_linear_id() now.item
#define barrier(flags) yield(FOR_GROUP)
#define sub_group_barrier(flags) yield(FOR_SUB_GROUP)
#define mem_fence(flags)

#define work_group_reduce_add(v) collect(FOR_GROUP, v, 0, now.size, SUM)
#define work_group_reduce_max(v) collect(FOR_GROUP, v, 0, now.size, MAXIMUM)
#define work_group_any work_group_reduce_max
/* The grammar's floats here are small integers, whose sums are exact. */
#define work_group_scan_inclusive_add(v) (__typeof__(v))collect(FOR_GROUP, v, 0, now.item + 1, SUM)
#define work_group_scan_exclusive_max(v) collect(FOR_GROUP, v, 0, now.item, MAXIMUM)
#define work_group_broadcast(v, x, y, z) collect_one(FOR_GROUP, v, x)
#define sub_group_reduce_add(v) collect(FOR_SUB_GROUP, v, 0, get_sub_group_size(), SUM)
#define sub_group_reduce_max(v) collect(FOR_SUB_GROUP, v, 0, get_sub_group_size(), MAXIMUM)
#define sub_group_any sub_group_reduce_max
#define sub_group_scan_exclusive_add(v) collect(FOR_SUB_GROUP, v, 0, get_sub_group_local_id(), SUM)
#define sub_group_scan_inclusive_max(v) \
    collect(FOR_SUB_GROUP, v, 0, get_sub_group_local_id() + 1, MAXIMUM)
#define sub_group_broadcast(v, lane) collect_one(FOR_SUB_GROUP, v, lane)
#define sub_group_shuffle sub_group_broadcast

#define atomic_add(at, v) __sync_fetch_and_add(at, v)
#define atomic_sub(at, v) __sync_fetch_and_sub(at, v)
#define atomic_xor(at, v) __sync_fetch_and_xor(at, v)
#define atomic_or(at, v) __sync_fetch_and_or(at, v)
#define atomic_inc(at) atomic_add(at, 1)
#define atomic_xchg(at, v) __sync_lock_test_and_set(at, v)
#define atomic_cmpxchg(at, old, v) __sync_val_compare_and_swap(at, old, v)
#define atomic_max(at, v) (*(at) = max(*(at), v))
#define atomic_min(at, v) (*(at) = min(*(at), v))

/* The grammar has no integer that a long cannot hold, where it calls these. */
static long least(long a, long b)
{
    return a < b ? a : b;
}

#define min(a, b) ((__typeof__(b))least(a, b))
#define max(a, b) ((__typeof__(b))-least(-(long)(a), -(long)(b)))
#define clamp(v, low, high) min(max(v, low), high)
#define abs(v) __builtin_labs(v)
#define popcount(v) (uint) __builtin_popcount(v)
#define clz(v) (uint) __builtin_clzl((ulong)(v) << 32 | 1U << 31)
#define rotate(v, by) (uint)(0x100000001 * (ulong)(v) << (by) % 32 >> 32)
#define mul_hi(a, b) (uint)((ulong)(a) * (b) >> 32)
#define add_sat(a, b) (uint) least((long)(a) + (b), UINT32_MAX)
#define REINTERPRET(type, v) \
    ((union {                \
        __typeof__(v) from;  \
        type to;             \
    }){v})                   \
        .to
#define as_uint(v) REINTERPRET(uint, v)
#define as_ulong(v) REINTERPRET(ulong, v)
#define as_uchar4(v) REINTERPRET(uchar4, v)

static void run_item(void)
{
    uint32_t *const *p = now.arguments->pointers;
    const uint32_t *s = now.arguments->scalars;
    now.kernel->run(p[OUT], p[AGAIN], p[RESULTS], p[SUMS], p[CELLS], p[IN], p[MIDDLE], now.tile,
                    now.bins, (int)s[N], (int)s[M], s[BIG], s[SAME]);
    now.ended[now.item] = true;
    now.running--;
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

/* Until its items end, or wait for the group. */
static void run_sub_group(unsigned first)
{
    do {
        now.waits = FOR_GROUP;
        for (now.item = first; now.item < first + now.kernel->lanes; now.item++)
            if (now.item < now.size && !now.ended[now.item])
                swapcontext(&now.scheduler, &now.fibers[now.item]);
    } while (now.waits == FOR_SUB_GROUP);
}

static void run_group(void)
{
    now.running = now.size;
    for (now.item = 0; now.item < now.size; now.item++)
        now.kernel->waits ? start_fiber(now.item) : run_item();
    while (now.running)
        for (unsigned first = 0; first < now.size; first += now.kernel->lanes)
            run_sub_group(first);
}

void reference_run(const reference_kernel *kernel, const launch_shape *shape,
                   const launch_arguments *arguments)
{
    const size_t *all = shape->global, *size = shape->local;
    now.kernel = kernel;
    now.shape = shape;
    now.arguments = arguments;
    now.size = size[0] * size[1] * size[2];
    for (now.group[2] = 0; now.group[2] < all[2] / size[2]; now.group[2]++)
        for (now.group[1] = 0; now.group[1] < all[1] / size[1]; now.group[1]++)
            for (now.group[0] = 0; now.group[0] < all[0] / size[0]; now.group[0]++)
                run_group();
}

#define kernel static
#define global
#define local
#define LANES(n)
#include "random.cl"
