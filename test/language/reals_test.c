/* The real functions against MPFR. An argument multiplies the number of samples, and prints the
 * largest errors. */
#include "test/language/formats.h"
#include "test/language/launch.h"
#include "test/language/reals.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <mpfr.h>

#define RN MPFR_RNDN
#define IS(value) mpfr_set_d(r, value, RN)

enum { PRECISION = 80 };

static size_t samples = 768;
static bool prints_errors;

static double quotient_bits(mpfr_t x, mpfr_t y)
{
    MPFR_DECL_INIT(rest, PRECISION);
    long quotient = 0;
    mpfr_remquo(rest, &quotient, x, y, RN);
    return mpfr_nan_p(rest) ? 0 : (double)(quotient % 128);
}

static double next_after(const real_format *format, double a, double b)
{
    if (isnan(a) || isnan(b) || a == b)
        return isnan(a) ? a : b;
    int exponent = -2000;
    if (isinf(a))
        return copysign(ldexp(1 - ldexp(1, -format->digits), format->max_exponent), a);
    if (a != 0 && fabs(frexp(a, &exponent)) == 0.5 && (b < a) == (a > 0))
        exponent--;
    double next = a + ldexp(b > a ? 1 : -1, (int)last_place(format, exponent));
    return next == 0 ? copysign(0, a) : next;
}

static double fraction(const real_format *format, double a)
{
    if (a == 0 || !isfinite(a))
        return isnan(a) ? a : copysign(0, a);
    return fmin(a - floor(a), 1 - ldexp(1, -format->digits));
}

static double gamma_sign(double a)
{
    if (!isfinite(a) || (a <= 0 && a == floor(a)))
        return 0;
    return a < 0 && fmod(floor(a), 2) != 0 ? -1 : 1;
}

static bool is_normal(const real_format *format, double a)
{
    return isfinite(a) && fabs(a) >= ldexp(1, 2 - format->max_exponent);
}

/* Infinity counts as the number after the largest. */
static double error_in_ulps(const real_format *format, double got, mpfr_t exact)
{
    if (isnan(got) || mpfr_nan_p(exact))
        return isnan(got) && mpfr_nan_p(exact) ? 0 : INFINITY;
    if (!mpfr_regular_p(exact))
        return got == mpfr_get_d(exact, RN) && !signbit(got) == !mpfr_signbit(exact) ? 0 : INFINITY;
    MPFR_DECL_INIT(error, PRECISION);
    MPFR_DECL_INIT(value, PRECISION);
    mpfr_set_d(value, got, RN);
    if (isinf(got))
        mpfr_set_si_2exp(value, got > 0 ? 1 : -1, format->max_exponent, RN);
    if (isinf(got) && mpfr_cmpabs(exact, value) > 0 && (got > 0) == (mpfr_sgn(exact) > 0))
        return 0;
    mpfr_sub(error, value, exact, RN);
    mpfr_mul_2si(error, error, -last_place(format, mpfr_get_exp(exact)), RN);
    return fabs(mpfr_get_d(error, RN));
}

#define X(computed, half, single, twice, exact) {#computed, {half, single, twice}},
static const struct {
    const char *name;
    double bounds[FORMAT_COUNT];
} functions[] = {REAL_FUNCTIONS(X)};
#undef X

static void compute_exactly(const real_format *format, const double *operands, long n, mpfr_t *out)
{
    double a = operands[0], b = operands[1];
    MPFR_DECL_INIT(x, 53);
    MPFR_DECL_INIT(y, 53);
    MPFR_DECL_INIT(z, 53);
    mpfr_set_d(x, a, RN);
    mpfr_set_d(y, b, RN);
    mpfr_set_d(z, operands[2], RN);
    mpfr_ptr r;
#define X(computed, half, single, twice, exact) r = *out++, (void)(exact);
    REAL_FUNCTIONS(X)
#undef X
}

/* All pairs of edge values come first. */
static void fill_operands(const real_format *format, void *in, int *ns)
{
    static const int edges[EDGE_COUNT] = {
        0, 1, -1, 2, -2, 3, -3, 4, 7, -8, 30, 150, -150, 2000, -2100, 16777219, INT_MAX, INT_MIN};
    unsigned seed = 1;
    for (size_t i = 0; i < samples; i++) {
        bool at_edge = i < EDGE_COUNT * EDGE_COUNT;
        for (size_t j = 0; j < 3; j++)
            set_real(format, in, 3 * i + j,
                     at_edge && j < 2 ? edge_value(format, (j ? i : i / EDGE_COUNT) % EDGE_COUNT)
                                      : random_real(format, &seed));
        int magnitude = i % 4 ? 28 : 1 + rand_r(&seed) % 31;
        ns[i] = at_edge ? edges[i % EDGE_COUNT] : (int32_t)random_bits(&seed) >> magnitude;
    }
}

static void within_bounds(void **state)
{
    const real_format *format = *state;
    void *in = shared(3 * samples * format->size);
    void *out = shared(US_COUNT(functions) * samples * format->size);
    int *ns = shared(samples * sizeof *ns);
    fill_operands(format, in, ns);
    char kernel[32];
    (void)snprintf(kernel, sizeof kernel, "reals_%s", format->name);
    LAUNCH("reals", kernel, samples, 64, out, in, ns);

    mpfr_t exact[US_COUNT(functions)];
    double worst[US_COUNT(functions)] = {0};
    for (size_t f = 0; f < US_COUNT(functions); f++)
        mpfr_init2(exact[f], PRECISION);
    unsigned failures = 0;
    for (size_t i = 0; i < samples; i++) {
        double operands[3];
        for (size_t j = 0; j < 3; j++)
            operands[j] = get_real(format, in, 3 * i + j);
        compute_exactly(format, operands, ns[i], exact);
        for (size_t f = 0; f < US_COUNT(functions); f++) {
            double got = get_real(format, out, f * samples + i);
            double error = error_in_ulps(format, got, exact[f]);
            double bound = functions[f].bounds[format - formats];
            if (error > bound && worst[f] <= bound && ++failures)
                print_error("%s with x %a, y %a, z %a, n %d is %a, not %a: %g ulps\n",
                            functions[f].name, operands[0], operands[1], operands[2], ns[i], got,
                            mpfr_get_d(exact[f], RN), error);
            worst[f] = fmax(worst[f], error);
        }
    }
    for (size_t f = 0; f < US_COUNT(functions); f++) {
        if (prints_errors && worst[f] > 0.5)
            print_message("%s %s: %.2f\n", format->name, functions[f].name, worst[f]);
        mpfr_clear(exact[f]);
    }
    mpfr_free_cache();
    assert_int_equal(failures, 0);
}

/* The half_ functions may be off by 8192 ulps. The native ones have no bound; we keep to the same,
 * as an absolute error below 1. */
TEST(relaxed_functions_are_close)
{
    enum { COUNT = 256, MAX_FUNCTIONS = 32 };
    float *in = shared(2 * COUNT * sizeof *in), *out = shared(MAX_FUNCTIONS * COUNT * sizeof *out);
    unsigned seed = 1;
    for (size_t i = 0; i < 2 * COUNT; i++)
        in[i] = (float)(1 + rand_r(&seed) % 1400) / 1000;
    LAUNCH("reals", "relaxed", COUNT, 64, out, in);
    for (size_t i = 0; i < COUNT; i++) {
        double a = in[2 * i], b = in[2 * i + 1];
#define X(call, value) value,
        const double exact[] = {RELAXED_FUNCTIONS(X)};
#undef X
        for (size_t f = 0; f < 2 * US_COUNT(exact); f++)
            if (!(fabs(out[f * COUNT + i] - exact[f / 2]) <=
                  0x1p-11 * fmax(fabs(exact[f / 2]), f % 2)))
                fail_msg("function %zu of %g and %g is %g", f, a, b, out[f * COUNT + i]);
    }
}

int main(int argc, char **argv)
{
    prints_errors = argc > 1;
    if (prints_errors)
        samples *= strtoul(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        {"half", within_bounds, .initial_state = (void *)&formats[HALF]},
        {"float", within_bounds, .initial_state = (void *)&formats[FLOAT]},
        {"double", within_bounds, .initial_state = (void *)&formats[DOUBLE]},
        cmocka_unit_test(relaxed_functions_are_close),
    };
    return RUN_TESTS(tests);
}
