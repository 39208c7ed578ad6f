/* Integer functions against 128-bit arithmetic, and conversions against MPFR. */
#include "test/language/formats.h"
#include "test/language/integers.h"
#include "test/language/launch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <mpfr.h>

enum { SAMPLES = 512, MAX_RESULTS = 256 };

typedef __int128 wide;

#define X(type, bits, is_signed) {#type, bits, is_signed},
static const struct integer_type {
    const char *name;
    int bits;
    bool is_signed;
} types[] = {INTEGER_TYPES(X)};
#undef X
typedef struct integer_type integer_type;

#define X(suffix, mode, ...) mode,
static const mpfr_rnd_t modes[] = {ROUNDINGS(X, )};
#undef X

static wide highest(const integer_type *t)
{
    return ((wide)1 << (t->bits - t->is_signed)) - 1;
}

static wide cut(const integer_type *t, wide x)
{
    x &= ((wide)1 << t->bits) - 1;
    return x > highest(t) ? x - ((wide)1 << t->bits) : x;
}

static wide saturate(const integer_type *t, wide x)
{
    wide lowest = t->is_signed ? -highest(t) - 1 : 0;
    return x < lowest ? lowest : x > highest(t) ? highest(t) : x;
}

static wide high_half(const integer_type *t, wide x, wide y)
{
    return (wide)((unsigned __int128)x * y >> t->bits);
}

static wide saturated_mad(const integer_type *t, wide x, wide y, wide z)
{
    wide result;
    if (__builtin_mul_overflow(x, y, &result) || __builtin_add_overflow(result, z, &result))
        return highest(t);
    return saturate(t, result);
}

static wide rotated(const integer_type *t, wide x, wide count)
{
    count &= t->bits - 1;
    return x << count | x >> (t->bits - count);
}

/* Any bits, or a number next to a power of two. */
static int64_t *random_integers(size_t count)
{
    int64_t *values = shared(count * sizeof *values);
    unsigned seed = 1;
    for (size_t i = 0; i < count; i++) {
        int power = rand_r(&seed) % 2 ? rand_r(&seed) % 64 : (8 << rand_r(&seed) % 4) - 1;
        uint64_t near = (UINT64_C(1) << power) + rand_r(&seed) % 5 - 2;
        values[i] = rand_r(&seed) % 3 ? (int64_t)(rand_r(&seed) % 2 ? near : -near)
                                      : (int64_t)random_bits(&seed) >> (63 - power);
    }
    return values;
}

static void check_functions(const integer_type *t, const int64_t *operands, const int64_t **got)
{
    wide x = cut(t, operands[0]), y = cut(t, operands[1]), z = cut(t, operands[2]);
    uint64_t u = x & (((wide)1 << t->bits) - 1);
#define X(computed, exact) {#computed, exact},
    const struct {
        const char *name;
        wide value;
    } expected[] = {INTEGER_FUNCTIONS(X)};
#undef X
    for (size_t f = 0; f < US_COUNT(expected); f++, *got += SAMPLES)
        if (**got != (int64_t)cut(t, expected[f].value))
            fail_msg("%s %s of %ld, %ld, %ld is %ld", t->name, expected[f].name, (long)x, (long)y,
                     (long)z, **got);
}

TEST(integer_functions_are_exact)
{
    int64_t *in = random_integers(3 * SAMPLES), *out = shared(MAX_RESULTS * SAMPLES * sizeof *out);
    LAUNCH("integers", "functions", SAMPLES, 64, out, in);
    for (size_t i = 0; i < SAMPLES; i++) {
        const int64_t *got = out + i;
        for (size_t t = 0; t < US_COUNT(types); t++)
            check_functions(&types[t], in + 3 * i, &got);
    }
}

typedef struct {
    int64_t *integers;
    double *reals;
} results;

static double round_to(const real_format *format, mpfr_t x, mpfr_rnd_t mode)
{
    if (!mpfr_regular_p(x))
        return mpfr_get_d(x, mode);
    MPFR_DECL_INIT(units, 64);
    int place = (int)last_place(format, mpfr_get_exp(x));
    mpfr_mul_2si(units, x, -place, mode);
    mpfr_rint(units, units, mode);
    double value = ldexp(mpfr_get_d(units, mode), place);
    double largest = ldexp(1 - ldexp(1, -format->digits), format->max_exponent);
    if (fabs(value) <= largest)
        return value;
    bool outward = mode == MPFR_RNDN || mode == (value > 0 ? MPFR_RNDU : MPFR_RNDD);
    return copysign(outward ? INFINITY : largest, value);
}

/* `integer` is the source type, or NULL for a real. */
static void check_conversions(const char *from, const integer_type *integer, mpfr_t x, results *got)
{
    size_t mode_count = integer ? 1 : US_COUNT(modes);
    double shown = mpfr_get_d(x, MPFR_RNDN);
    for (size_t t = 0; t < US_COUNT(types); t++) {
        for (size_t m = 0; m < mode_count; m++, got->integers += SAMPLES) {
            /* clang 22 always takes the other signedness for the source; core.spvasm has these. */
            if (integer && integer->is_signed == types[t].is_signed)
                continue;
            /* These saturate, and give 0 for NaN. */
            wide whole = shown < 0 ? mpfr_get_si(x, modes[m]) : (wide)mpfr_get_ui(x, modes[m]);
            if (*got->integers != (int64_t)saturate(&types[t], whole))
                fail_msg("%s %a to %s in mode %zu is %ld", from, shown, types[t].name, m,
                         *got->integers);
        }
    }
    for (size_t f = 0; f < FORMAT_COUNT; f++) {
        for (size_t m = 0; m < US_COUNT(modes); m++, got->reals += SAMPLES) {
            double expected = round_to(&formats[f], x, modes[m]), value = *got->reals;
            if (isnan(expected) ? !isnan(value)
                                : value != expected || !signbit(value) != !signbit(expected))
                fail_msg("%s %a to %s in mode %zu is %a, not %a", from, shown, formats[f].name, m,
                         value, expected);
        }
    }
}

static results convert(const char *kernel, void *in)
{
    results all = {shared(MAX_RESULTS * SAMPLES * 8), shared(MAX_RESULTS * SAMPLES * 8)};
    LAUNCH("integers", kernel, SAMPLES, 64, all.integers, all.reals, in);
    return all;
}

TEST(integers_convert_in_every_mode)
{
    int64_t *in = random_integers(SAMPLES);
    results all = convert("from_integers", in);
    MPFR_DECL_INIT(x, 64);
    for (size_t i = 0; i < SAMPLES; i++) {
        results got = {all.integers + i, all.reals + i};
        for (size_t t = 0; t < US_COUNT(types); t++) {
            wide value = cut(&types[t], in[i]);
            mpfr_set_ld(x, (long double)value, MPFR_RNDN);
            check_conversions(types[t].name, &types[t], x, &got);
        }
    }
}

TEST(reals_convert_in_every_mode)
{
    const int64_t *integers = random_integers(SAMPLES);
    double *in = shared(SAMPLES * sizeof *in);
    unsigned seed = 1;
    for (size_t i = 0; i < SAMPLES; i++) {
        const real_format *format = &formats[i % FORMAT_COUNT];
        in[i] = i < EDGE_COUNT * FORMAT_COUNT ? edge_value(format, i / FORMAT_COUNT)
                : i % 2                       ? random_real(format, &seed)
                                              : (double)integers[i] / 2;
    }
    /* Just above a tie between two halves, which rounding through a float would lose. */
    in[SAMPLES - 1] = 1 + 0x1p-11 + 0x1p-40;
    results all = convert("from_reals", in);
    MPFR_DECL_INIT(x, 64);
    for (size_t i = 0; i < SAMPLES; i++) {
        results got = {all.integers + i, all.reals + i};
        for (size_t f = 0; f < FORMAT_COUNT; f++) {
            mpfr_set_d(x, in[i], MPFR_RNDN);
            mpfr_set_d(x, round_to(&formats[f], x, MPFR_RNDN), MPFR_RNDN);
            check_conversions(formats[f].name, NULL, x, &got);
        }
    }
}

static int32_t dot_of_bytes(int32_t a, int32_t b, bool b_is_signed)
{
    int32_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8)
        sum += (int8_t)(a >> shift) * (b_is_signed ? (int8_t)(b >> shift) : (uint8_t)(b >> shift));
    return sum;
}

TEST(rare_core_instructions_are_exact)
{
    const integer_type *int32 = &types[4], *uint8 = &types[1], int24 = {"", 24, true};
    const int64_t *random = random_integers(2 * SAMPLES);
    int32_t *as = shared(SAMPLES * sizeof *as), *bs = shared(SAMPLES * sizeof *bs);
    int32_t (*out)[18] = shared(SAMPLES * sizeof *out);
    for (size_t i = 0; i < SAMPLES; i++) {
        as[i] = (int32_t)random[i];
        bs[i] = (int32_t)random[SAMPLES + i];
        bs[i] = bs[i] == 0 || bs[i] == -1 ? 77 : bs[i];
    }
    LAUNCH("core", "rare", SAMPLES, 64, as, bs, out);
    for (size_t i = 0; i < SAMPLES; i++) {
        int64_t a = as[i], b = bs[i], low = a & 3;
        uint32_t x = a, y = b;
        const int64_t expected[18] = {
            low == 1 || low == 2 ? 7 : 2 * b,
            (a % b + b) % b,
            (x & ~0x3fe0) | (y << 5 & 0x3fe0),
            (int32_t)(x << 18) >> 23,
            x >> 5 & ((1 << low) - 1),
            x + y < x,
            a < b ? (x < y) : (a * b) >> 32,
            y < 32 ? x << y : 0,
            dot_of_bytes(as[i], bs[i], false),
            saturate(int32, a + dot_of_bytes(as[i], bs[i], true)),
            saturate(uint8, b),
            cut(&int24, a * a),
            ((a >> 12) % 7 + 7) % 7,
            (int[]){2, 3, 5, 7}[low],
            as[(i & ~3) | ((i + 3) & 3)],
            i,
            saturate(&types[2], a),
            us_min(y, UINT8_MAX),
        };
        for (size_t r = 0; r < US_COUNT(expected); r++)
            if (out[i][r] != (int32_t)expected[r])
                fail_msg("result %zu for %ld and %ld is %d", r, a, b, out[i][r]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_functions_are_exact),
        cmocka_unit_test(integers_convert_in_every_mode),
        cmocka_unit_test(reals_convert_in_every_mode),
        cmocka_unit_test(rare_core_instructions_are_exact),
    };
    return RUN_TESTS(tests);
}
