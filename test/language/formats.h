/* formats.h: half, float and double on the host, and samples that probe them. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name;
    size_t size;
    int digits, max_exponent; /* as FLT_MANT_DIG and FLT_MAX_EXP */
} real_format;

enum { HALF, FLOAT, DOUBLE, FORMAT_COUNT };
extern const real_format formats[FORMAT_COUNT];

double get_real(const real_format *format, const void *array, size_t index);
void set_real(const real_format *format, void *array, size_t index, double value); /* rounds */
/* The power of two that the last digit has in a number below 2^exponent. */
long last_place(const real_format *format, long exponent);

uint64_t random_bits(unsigned *seed);

enum { EDGE_COUNT = 18 };
double edge_value(const real_format *format, unsigned index);
/* Any bits, a moderate number, or one next to where functions change their ways. */
double random_real(const real_format *format, unsigned *seed);
