/* integers.h: integer functions and conversions, for integers.cl and its test. */
#pragma once

/* X(type, bits, whether it is signed) */
#define INTEGER_TYPES(X) \
    X(char, 8, 1)        \
    X(uchar, 8, 0)       \
    X(short, 16, 1) X(ushort, 16, 0) X(int, 32, 1) X(uint, 32, 0) X(long, 64, 1) X(ulong, 64, 0)

/* X(what the kernel computes from x, y and z, the same in 128 bits before it is cut to size) */
#define INTEGER_FUNCTIONS(X)                                            \
    X(abs(x), x < 0 ? -x : x)                                           \
    X(abs_diff(x, y), x < y ? y - x : x - y)                            \
    X(add_sat(x, y), saturate(t, x + y))                                \
    X(sub_sat(x, y), saturate(t, x - y))                                \
    X(hadd(x, y), (x + y) >> 1)                                         \
    X(rhadd(x, y), (x + y + 1) >> 1)                                    \
    X(min(x, y), x < y ? x : y)                                         \
    X(max(x, y), x < y ? y : x)                                         \
    X(clamp(x, (T)3, (T)100), x < 3 ? 3 : x > 100 ? 100 : x)            \
    X(clz(x), u ? __builtin_clzll(u) - 64 + t->bits : t->bits)          \
    X(ctz(x), u ? __builtin_ctzll(u) : t->bits)                         \
    X(popcount(x), __builtin_popcountll(u))                             \
    X(mul_hi(x, y), high_half(t, x, y))                                 \
    X(mad_hi(x, y, z), high_half(t, x, y) + z)                          \
    X(mad_sat(x, y, z), saturated_mad(t, x, y, z))                      \
    X(rotate(x, y), rotated(t, u, y))                                   \
    X(bitselect(x, y, z), (x & ~z) | (y & z))                           \
    X(select(x, y, (T)(z & 1)), z & 1 ? y : x)                          \
    X(upsample((short)x, (ushort)y), (int16_t)x * 65536 + (uint16_t)y)  \
    X(mad24((int)(short)x, (int)(char)y, 5), (int16_t)x *(int8_t)y + 5) \
    X(mul24((uint)(ushort)x, (uint)(uchar)y), (uint16_t)x *(uint8_t)y)

/* X(suffix, MPFR's name for it) */
#define ROUNDINGS(X, ...)          \
    X(rte, MPFR_RNDN, __VA_ARGS__) \
    X(rtz, MPFR_RNDZ, __VA_ARGS__) X(rtp, MPFR_RNDU, __VA_ARGS__) X(rtn, MPFR_RNDD, __VA_ARGS__)
