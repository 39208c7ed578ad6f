/* bandwidth.c: the best rate at which plain native code on every core moves memory, as the ceiling
 * for kernels that are bound by it. Prints "read GB/s" and "triad GB/s". */
#include "backends/native_cpu/pool.h"
#include "support/clock.h"
#include "support/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef float line __attribute__((vector_size(64)));

enum { LINES = (96 << 20) / sizeof(line), STAGGER = 5, HUGE_PAGE = 2 << 20, RUNS = 10 };

static line *a, *b, *c;

static void read_lines(void *context, unsigned seat, uint64_t begin, uint64_t end)
{
    (void)context;
    line sums[2] = {0};
    for (uint64_t i = begin; i < end; i++) {
        sums[0] += b[i];
        sums[1] += c[i];
    }
    a[seat] = sums[0] + sums[1];
}

static void triad(void *context, unsigned seat, uint64_t begin, uint64_t end)
{
    (void)context, (void)seat;
    for (uint64_t i = begin; i < end; i++) {
        line sum = b[i] + 3 * c[i];
#ifdef __SSE__
        typedef float quarter __attribute__((vector_size(16), may_alias));
        for (int k = 0; k < 4; k++)
            __builtin_ia32_movntps((float *)&a[i] + 4 * k, ((quarter *)&sum)[k]);
#else
        a[i] = sum;
#endif
    }
}

static void measure(const char *name, us_loop_body *body, double arrays)
{
    uint64_t best = UINT64_MAX;
    for (int run = 0; run < RUNS; run++) {
        uint64_t start = us_nanoseconds();
        us_pool_run(&(us_loop){.body = body, .count = LINES});
        best = us_min(best, us_nanoseconds() - start);
    }
    printf("%s %.1f\n", name, arrays * LINES * sizeof(line) / best);
}

int main(void)
{
    size_t size = us_round_up(3 * (LINES + STAGGER) * sizeof(line), HUGE_PAGE);
    a = aligned_alloc(HUGE_PAGE, size);
    if (!a) {
        perror("bandwidth");
        return 1;
    }
    madvise(a, size, MADV_HUGEPAGE);
    memset(a, 0x3c, size);
    b = a + LINES + STAGGER;
    c = b + LINES + STAGGER;
    measure("read", read_lines, 2);
    measure("triad", triad, 3);
    free(a);
    return 0;
}
