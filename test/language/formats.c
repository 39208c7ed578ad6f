#include "test/language/formats.h"

#include <math.h>
#include <stdlib.h>

const real_format formats[FORMAT_COUNT] = {
    {"half", 2, 11, 16}, {"float", 4, 24, 128}, {"double", 8, 53, 1024}};

double get_real(const real_format *format, const void *array, size_t index)
{
    switch (format->size) {
    case 2: return ((const _Float16 *)array)[index];
    case 4: return ((const float *)array)[index];
    default: return ((const double *)array)[index];
    }
}

void set_real(const real_format *format, void *array, size_t index, double value)
{
    switch (format->size) {
    case 2: ((_Float16 *)array)[index] = (_Float16)value; break;
    case 4: ((float *)array)[index] = (float)value; break;
    default: ((double *)array)[index] = value;
    }
}

long last_place(const real_format *format, long exponent)
{
    long lowest = 3 - format->max_exponent;
    return (exponent > lowest ? exponent : lowest) - format->digits;
}

uint64_t random_bits(unsigned *seed)
{
    uint64_t bits = 0;
    for (int i = 0; i < 4; i++)
        bits = bits << 16 | (rand_r(seed) >> 8 & 0xffff);
    return bits;
}

double edge_value(const real_format *format, unsigned index)
{
    double least = ldexp(1, (int)last_place(format, -2000));
    double largest = ldexp(1 - ldexp(1, -format->digits), format->max_exponent);
    const double sizes[] = {0, least, 0.5, 1, 2, 3, largest, INFINITY};
    if (index >= EDGE_COUNT - 2)
        return index % 2 ? NAN : -2.5;
    return index % 2 ? -sizes[index / 2] : sizes[index / 2];
}

double random_real(const real_format *format, unsigned *seed)
{
    double unit = ldexp((double)(int64_t)random_bits(seed), -63);
    double nudge = 1 + ldexp(unit, -(rand_r(seed) % format->digits));
    switch (rand_r(seed) % 10) {
    case 0:
    case 1:
        return ldexp(unit, rand_r(seed) % (2 * format->max_exponent + format->digits) -
                               format->max_exponent - format->digits + 1);
    case 2: return unit;
    case 3: return 4 * unit;
    case 4: return 40 * unit;
    case 5: return ldexp(unit, rand_r(seed) % 48 - 8);
    case 6: return copysign(nudge, unit);
    case 7: return rint(20 * unit) / 2;
    case 8: return rint(ldexp(unit, rand_r(seed) % 20)) * M_PI_2;
    default: return copysign(format->max_exponent * M_LN2 * nudge, unit);
    }
}
