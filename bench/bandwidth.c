/* bandwidth.c: the best rate at which plain native code on every core moves bytes, as the ceiling
 * for kernels that are bound by memory. Prints "name gigabytes-per-second". */
#include "backends/native_cpu/machine.h"
#include "backends/native_cpu/pool.h"
#include "support/clock.h"
#include "support/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

typedef float vector __attribute__((vector_size(16)));

enum { PER_LINE = 4, STAGGER = 20, HUGE_PAGE = 2 << 20, RUNS = 12 };

static vector *a, *b, *c;

static void dot(void *context, unsigned seat, uint64_t begin, uint64_t end)
{
    (void)context;
    vector even = {0}, odd = {0};
    for (uint64_t i = begin * PER_LINE; i < end * PER_LINE; i += PER_LINE) {
        even += b[i] * c[i] + b[i + 1] * c[i + 1];
        odd += b[i + 2] * c[i + 2] + b[i + 3] * c[i + 3];
    }
    a[seat * PER_LINE] = even + odd;
}

static void triad(void *streaming, unsigned seat, uint64_t begin, uint64_t end)
{
    (void)streaming, (void)seat;
    vector *to = a;
    const vector *left = b, *right = c;
#ifdef __SSE__
    for (uint64_t i = begin * PER_LINE; streaming && i < end * PER_LINE; i++)
        _mm_stream_ps((float *)&to[i], left[i] + 3 * right[i]);
    if (streaming)
        return;
#endif
    for (uint64_t i = begin * PER_LINE; i < end * PER_LINE; i++)
        to[i] = left[i] + 3 * right[i];
}

/* With and without streaming stores, whichever is faster. */
static void measure(const char *name, us_pool_loop_body *body, unsigned arrays, size_t bytes_each)
{
    const uint64_t lines = bytes_each / (PER_LINE * sizeof(vector));
    uint64_t best = UINT64_MAX;
    for (int run = 0; run < 2 * RUNS; run++) {
        uint64_t start = us_nanoseconds();
        us_pool_run(
            &(us_pool_loop){.body = body, .context = run < RUNS ? a : NULL, .count = lines});
        best = us_min(best, us_nanoseconds() - start);
    }
    printf("%s %.1f\n", name, (double)(arrays * bytes_each) / best);
}

int main(void)
{
    size_t cache = us_this_machine()->cache_bytes, count = cache / sizeof(vector) + STAGGER;
    size_t size = us_round_up(3 * count * sizeof(vector), HUGE_PAGE);
    a = aligned_alloc(HUGE_PAGE, size);
    if (!a) {
        perror("bandwidth");
        return 1;
    }
    madvise(a, size, MADV_HUGEPAGE);
    memset(a, 0x3c, size);
    b = a + count;
    c = b + count;
    measure("memory_read", dot, 2, cache);
    measure("memory_triad", triad, 3, cache);
    measure("cache_read", dot, 2, cache / 8);
    measure("cache_triad", triad, 3, cache / 8);
    free(a);
    return 0;
}
