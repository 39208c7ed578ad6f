#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#include "integers.h"

#define STORE(to, value) *to = (value), to += get_global_size(0);
#define COMPUTE(value, exact) STORE(out, (T)(value))
#define FUNCTIONS(type, ...)                                   \
    {                                                          \
        typedef type T;                                        \
        T x = in[3 * i], y = in[3 * i + 1], z = in[3 * i + 2]; \
        INTEGER_FUNCTIONS(COMPUTE)                             \
    }
kernel void functions(global long *out, global const long *in)
{
    size_t i = get_global_id(0);
    out += i;
    INTEGER_TYPES(FUNCTIONS)
}

/* Each source is converted to every integer type, and to every real one in each mode. */
#define TO_INTEGER(mode, name, type) STORE(integers, convert_##type##_sat_##mode(x))
#define ROUNDED(type, ...) ROUNDINGS(TO_INTEGER, type)
#define SATURATED(type, ...) STORE(integers, convert_##type##_sat(x))
#define TO_REAL(mode, name, type) STORE(reals, convert_##type##_##mode(x))
#define CONVERT(type, TO_INTEGERS) \
    {                              \
        type x = in[i];            \
        INTEGER_TYPES(TO_INTEGERS) \
        ROUNDINGS(TO_REAL, half)   \
        ROUNDINGS(TO_REAL, float)  \
        ROUNDINGS(TO_REAL, double) \
    }

kernel void from_integers(global long *integers, global double *reals, global const long *in)
{
    size_t i = get_global_id(0);
    integers += i, reals += i;
    CONVERT(char, SATURATED)
    CONVERT(uchar, SATURATED)
    CONVERT(short, SATURATED)
    CONVERT(ushort, SATURATED)
    CONVERT(int, SATURATED)
    CONVERT(uint, SATURATED) CONVERT(long, SATURATED) CONVERT(ulong, SATURATED)
}

kernel void from_reals(global long *integers, global double *reals, global const double *in)
{
    size_t i = get_global_id(0);
    integers += i, reals += i;
    CONVERT(half, ROUNDED) CONVERT(float, ROUNDED) CONVERT(double, ROUNDED)
}
