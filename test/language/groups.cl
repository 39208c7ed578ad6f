#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#include "groups.h"

/* clang lowers these, but does not declare them. */
#define BUILT_IN __attribute__((overloadable, convergent))
int BUILT_IN intel_sub_group_shuffle_up(int previous, int current, uint delta);
int BUILT_IN intel_sub_group_shuffle_down(int current, int next, uint delta);
uint2 BUILT_IN intel_sub_group_block_read2(global const uint *from);
void BUILT_IN intel_sub_group_block_write2(global uint *to, uint2 values);

#define COMPUTE(value, expected) *out++ = (value);
#define KERNEL(lanes)                                                             \
    kernel __attribute__((intel_reqd_sub_group_size(lanes))) void groups_##lanes( \
        global long (*all)[64], global const int *in)                             \
    {                                                                             \
        size_t item = get_group_id(0) * GROUP_ITEMS + get_local_linear_id();      \
        global long *out = all[item];                                             \
        int x = in[item], lane = get_sub_group_local_id();                        \
        int whole = get_sub_group_size() == lanes;                                \
        GROUP_OPERATIONS(COMPUTE)                                                 \
        if (IS_ACTIVE(x)) {                                                       \
            PARTIAL_OPERATIONS(COMPUTE)                                           \
        }                                                                         \
    }
KERNEL(8)
KERNEL(16)
KERNEL(32)

/* Gathers every third pair, reverses them, and scatters them to every second place. */
kernel void copies(global int2 *out, global const int2 *in)
{
    local int2 tile[50], reversed[50];
    event_t done = async_work_group_strided_copy(tile, in, 50, 3, 0);
    wait_group_events(1, &done);
    for (size_t i = get_local_id(0); i < 50; i += get_local_size(0))
        reversed[i] = tile[49 - i];
    barrier(CLK_LOCAL_MEM_FENCE);
    done = async_work_group_strided_copy(out, reversed, 50, 2, 0);
    wait_group_events(1, &done);
}

kernel __attribute__((intel_reqd_sub_group_size(8))) void blocks(global uint *out,
                                                                 global const uint *in)
{
    size_t first = get_sub_group_id() * 16;
    intel_sub_group_block_write2(out + first, intel_sub_group_block_read2(in + first).yx);
}
