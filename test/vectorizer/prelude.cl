/* What the random kernels are written with, in what OpenCL C and C (with reference.c) share. */
#include "test/vectorizer/layout.h"

#ifdef __OPENCL_C_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
#define LANES(n) __attribute__((intel_reqd_sub_group_size(n)))
#endif

#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define LANE_SYNC sub_group_barrier(CLK_LOCAL_MEM_FENCE)
#define ID(d) (num)(get_global_id(d) - get_global_offset(d))
#define AS(type, array) ((global type *)(array))
#define SPARE (bins + MAX_GROUP) /* for sub-groups, which do not wait for each other */

/* The parts of `out` in which each item has words of its own. */
#define RECORDS out
#define LONGS AS(ulong, out + 8 * total)
#define BYTES AS(uchar, out + 10 * total)
#define SHORTS AS(ushort, out + 11 * total)
#define FLOATS AS(float, out + 12 * total)
#define MIXED (out + 13 * total)
#define PLAIN(array) (array + 15 * total)

typedef struct {
    uint a, b, c;
} triple;

typedef struct {
    uchar tag;
    ushort parts[3];
    uint count;
} record;

static uint float_bits(float value)
{
    return value == value ? as_uint(value) : 1;
}

static uint double_bits(double value)
{
    return value == value ? as_ulong(value) ^ as_ulong(value) >> 32 : 1;
}

static uint truncated(float value)
{
    return value > -1e9f && value < 1e9f ? (int)value : 2;
}

/* Order is not fixed, so a ticket may go only into a sum over all tickets. */
static uint take_ticket(global uint *cells)
{
    while (atomic_cmpxchg(&cells[0], 0u, 1u) != 0) {
    }
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    uint ticket = cells[1]++;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(&cells[0], 0u);
    return ticket;
}

static void add_by_swaps(global uint *cell, uint value)
{
    for (uint guess = 0, found; (found = atomic_cmpxchg(cell, guess, guess + value)) != guess;)
        guess = found;
}

static uint scramble(uint value)
{
    return (value ^ value >> 3) * (value | 0x9e3779b1u);
}
