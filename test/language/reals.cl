#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#include "reals.h"

#define STORE(value) *out = (value), out += get_global_size(0);
#define COMPUTE(value, ...) STORE(value)
#define KERNEL(type)                                                                  \
    kernel void reals_##type(global type *out, global const type *in, global int *ns) \
    {                                                                                 \
        typedef type T;                                                               \
        size_t i = get_global_id(0);                                                  \
        T x = in[3 * i], y = in[3 * i + 1], z = in[3 * i + 2], second;                \
        int n = ns[i], count;                                                         \
        out += i;                                                                     \
        REAL_FUNCTIONS(COMPUTE)                                                       \
    }
KERNEL(half)
KERNEL(float)
KERNEL(double)

#define BOTH(call, value) STORE(half_##call) STORE(native_##call)
kernel void relaxed(global float *out, global const float *in)
{
    size_t i = get_global_id(0);
    float x = in[2 * i], y = in[2 * i + 1];
    out += i;
    RELAXED_FUNCTIONS(BOTH)
}
