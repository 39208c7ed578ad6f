#include "script.h"

/* Each item stores bytes that no other item stores. */
#define ACCESS(space, type, address)                                              \
    do {                                                                          \
        if (now.action == READ)                                                   \
            sum += (float)*(space type *)(address);                               \
        else                                                                      \
            *(space type *)(address) = (type)(0x0101010101010101ul * (item + 1)); \
    } while (0)

#define SIZED(space, type, memory, id)                                      \
    do {                                                                    \
        if (now.form == CONSECUTIVE)                                        \
            ACCESS(space, type, memory + now.base + id * sizeof(type));     \
        else if (now.form == FIELD)                                         \
            ACCESS(space, type, memory + now.base + id * 3 * sizeof(type)); \
        else if (now.form == UNIFORM)                                       \
            ACCESS(space, type, memory + now.base);                         \
        else                                                                \
            ACCESS(space, type, memory + now.base + (long)id * now.stride); \
    } while (0)

#define PERFORM(space, memory, id)                                                          \
    do {                                                                                    \
        if (now.action == ATOMIC_ADD)                                                       \
            atomic_add((space int *)(memory + now.base + (long)id * now.stride), now.zero); \
        else if (now.size == 1)                                                             \
            SIZED(space, uchar, memory, id);                                                \
        else if (now.size == 4)                                                             \
            SIZED(space, uint, memory, id);                                                 \
        else                                                                                \
            SIZED(space, ulong, memory, id);                                                \
    } while (0)

#define SCRIPT(name, sub_group_order)                                                           \
    kernel void name(global const script_step *steps, global uchar *memory, global float *sums, \
                     local uchar *tile, int count)                                              \
    {                                                                                           \
        size_t item = get_global_id(0), lane = get_local_id(0);                                 \
        float sum = 0;                                                                          \
        for (int i = 0; i < count; i++) {                                                       \
            script_step now = steps[i];                                                         \
            if (now.action == BARRIER)                                                          \
                barrier(CLK_LOCAL_MEM_FENCE);                                                   \
            else if (now.action == SUB_GROUP_BARRIER)                                           \
                sub_group_order;                                                                \
            else if (item < now.first || item >= now.end)                                       \
                continue;                                                                       \
            else if (now.is_local)                                                              \
                PERFORM(local, tile, lane);                                                     \
            else                                                                                \
                PERFORM(global, memory, item);                                                  \
        }                                                                                       \
        sums[item] = sum;                                                                       \
    }

/* clang's SPIR-V back end does not lower sub_group_barrier. */
enum { SUB_GROUP_SCOPE = 3 };
__attribute__((overloadable, convergent)) void __spirv_ControlBarrier(int, int, int);

SCRIPT(with_sub_groups, __spirv_ControlBarrier(SUB_GROUP_SCOPE, SUB_GROUP_SCOPE, 0))
SCRIPT(with_groups, (void)0)

/* Has no barrier and no local memory, so each item is a group of its own to the checks. */
kernel void flat(global const script_step *steps, global uchar *memory, global float *sums,
                 ulong unused, int count)
{
    size_t item = get_global_id(0);
    float sum = 0;
    for (int i = 0; i < count; i++) {
        script_step now = steps[i];
        if (item >= now.first && item < now.end)
            PERFORM(global, memory, item);
    }
    sums[item] = sum;
}
