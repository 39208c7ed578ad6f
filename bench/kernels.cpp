// Kernels as people write them for GPUs.
#include "harness.hpp"

void triad(const char *name)
{
    const int n = (8 << 20) * scale;
    float *a = zeros(n), *b = randoms(n, 1), *c = randoms(n, 2);
    measure(name, a, n,
            [=] { for_each(n, 1, [=] DEVICE(int i, int) { a[i] = b[i] + 3.f * c[i]; }); });
}

void dot_grid_stride(const char *name)
{
    const int n = (4 << 20) * scale, groups = 256 * side, items = groups * 256;
    float *a = randoms(n, 1), *b = randoms(n, 2), *sums = zeros(groups);
    measure(name, sums, groups, [=] {
        for_groups<256>(items, 1, 256, 1, [=] DEVICE(Item it) {
            float sum = 0;
            for (int i = it.x(); i < n; i += items)
                sum += a[i] * b[i];
            it.local[it.lx()] = sum;
            for (int step = 128; step > 0; step /= 2) {
                it.barrier();
                if (it.lx() < step)
                    it.local[it.lx()] += it.local[it.lx() + step];
            }
            if (it.lx() == 0)
                sums[it.gx()] = it.local[0];
        });
    });
}

void gemm_naive(const char *name)
{
    const int n = 576 * side;
    float *a = randoms(n * n, 1), *b = randoms(n * n, 2), *c = zeros(n * n);
    measure(name, c, n * n, [=] {
        for_each(n, n, [=] DEVICE(int x, int y) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[y * n + k] * b[k * n + x];
            c[y * n + x] = sum;
        });
    });
}

void gemm_tiled(const char *name)
{
    const int n = 576 * side;
    float *a = randoms(n * n, 1), *b = randoms(n * n, 2), *c = zeros(n * n);
    measure(name, c, n * n, [=] {
        for_groups<512>(n, n, 16, 16, [=] DEVICE(Item it) {
            float *ta = it.local, *tb = it.local + 256, sum = 0;
            for (int t = 0; t < n; t += 16) {
                ta[it.ly() * 16 + it.lx()] = a[it.y() * n + t + it.lx()];
                tb[it.ly() * 16 + it.lx()] = b[(t + it.ly()) * n + it.x()];
                it.barrier();
                for (int k = 0; k < 16; k++)
                    sum += ta[it.ly() * 16 + k] * tb[k * 16 + it.lx()];
                it.barrier();
            }
            c[it.y() * n + it.x()] = sum;
        });
    });
}

void nbody(const char *name)
{
    const int n = 8192 * side;
    float *p = randoms(4 * n, 1), *force = zeros(3 * n);
    measure(name, force, 3 * n, [=] {
        for_each(n, 1, [=] DEVICE(int i, int) {
            float fx = 0, fy = 0, fz = 0;
            for (int j = 0; j < n; j++) {
                float dx = p[4 * j] - p[4 * i], dy = p[4 * j + 1] - p[4 * i + 1],
                      dz = p[4 * j + 2] - p[4 * i + 2];
                float r = m::rsqrt(dx * dx + dy * dy + dz * dz + 0.01f),
                      s = p[4 * j + 3] * r * r * r;
                fx += dx * s, fy += dy * s, fz += dz * s;
            }
            force[3 * i] = fx, force[3 * i + 1] = fy, force[3 * i + 2] = fz;
        });
    });
}

void stencil(const char *name)
{
    const int n = 1022 * side;
    float *in = randoms(n * n, 1), *out = zeros(n * n);
    measure(name, out, n * n, [=] {
        for (int step = 0; step < 10; step++)
            for_each(n, n, [=] DEVICE(int x, int y) {
                int i = y * n + x;
                if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
                    out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
            });
    });
}

void black_scholes(const char *name)
{
    const int n = (2 << 20) * scale;
    float *spot = randoms(n, 1), *strike = randoms(n, 2), *years = randoms(n, 3), *call = zeros(n);
    measure(name, call, n, [=] {
        for_each(n, 1, [=] DEVICE(int i, int) {
            float s = 10 + 20 * spot[i], k = 10 + 20 * strike[i], t = 0.25f + years[i],
                  v = 0.3f * m::sqrt(t);
            float d = (m::log(s / k) + 0.065f * t) / v;
            call[i] = 0.5f * (s * (1 + m::erf(d * 0.70710678f)) -
                              k * m::exp(-0.02f * t) * (1 + m::erf((d - v) * 0.70710678f)));
        });
    });
}

void mandelbrot(const char *name)
{
    const int n = 768 * side;
    int *out = zeros<int>(n * n);
    measure(name, out, n * n, [=] {
        for_each(n, n, [=] DEVICE(int x, int y) {
            float cr = 2.5f * x / n - 2, ci = 2.5f * y / n - 1.25f, r = 0, i = 0;
            int steps = 0;
            for (; steps < 256 && r * r + i * i < 4; steps++) {
                float next = r * r - i * i + cr;
                i = 2 * r * i + ci, r = next;
            }
            out[y * n + x] = steps;
        });
    });
}

void histogram(const char *name)
{
    const int n = (2 << 20) * scale;
    unsigned *keys = array<unsigned>(n, noise), *bins = zeros<unsigned>(256);
    measure(name, bins, 256, [=] {
        for_each(256, 1, [=] DEVICE(int i, int) { bins[i] = 0; });
        for_groups<256>(n / 16, 1, 256, 1, [=] DEVICE(Item it) {
            unsigned *mine = reinterpret_cast<unsigned *>(it.local);
            mine[it.lx()] = 0;
            it.barrier();
            for (int k = 0; k < 16; k++)
                add_local(&mine[keys[it.gx() * 4096 + k * 256 + it.lx()] % 256], 1);
            it.barrier();
            add_global(&bins[it.lx()], mine[it.lx()]);
        });
    });
}

void scan(const char *name)
{
    const int n = (2 << 20) * scale;
    float *in = randoms(n, 1), *out = zeros(n);
    measure(name, out, n, [=] {
        for_groups<256>(n, 1, 256, 1, [=] DEVICE(Item it) {
            it.local[it.lx()] = in[it.x()];
            for (int step = 1; step < 256; step *= 2) {
                it.barrier();
                float before = it.lx() >= step ? it.local[it.lx() - step] : 0;
                it.barrier();
                it.local[it.lx()] += before;
            }
            out[it.x()] = it.local[it.lx()];
        });
    });
}

void transpose(const char *name)
{
    const int n = 2000 * side;
    float *in = randoms(n * n, 1), *out = zeros(n * n);
    measure(name, out, n * n, [=] {
        for_groups<16 * 17>(n, n, 16, 16, [=] DEVICE(Item it) {
            it.local[it.ly() * 17 + it.lx()] = in[it.y() * n + it.x()];
            it.barrier();
            out[(it.gx() * 16 + it.ly()) * n + it.gy() * 16 + it.lx()] =
                it.local[it.lx() * 17 + it.ly()];
        });
    });
}

void spmv(const char *name)
{
    const int rows = 200000 * scale;
    int total = 0;
    int *start = array<int>(rows + 1, [&](size_t r) {
        int at = total;
        total += 4 + noise(r) % 24;
        return at;
    });
    int *column =
        array<int>(total, [=](size_t i) { return int((i / 16 + noise(i) % 4096) % rows); });
    double *value = array<double>(total, unit), *x = array<double>(rows, unit),
           *y = zeros<double>(rows);
    measure(name, y, rows, [=] {
        for_each(rows, 1, [=] DEVICE(int r, int) {
            double sum = 0;
            for (int i = start[r]; i < start[r + 1]; i++)
                sum += value[i] * x[column[i]];
            y[r] = sum;
        });
    });
}

int main(int argc, char **argv)
{
    const Benchmark all[] = {{"triad", triad},
                             {"dot_grid_stride", dot_grid_stride},
                             {"gemm_naive", gemm_naive},
                             {"gemm_tiled", gemm_tiled},
                             {"nbody", nbody},
                             {"stencil", stencil},
                             {"black_scholes", black_scholes},
                             {"mandelbrot", mandelbrot},
                             {"histogram", histogram},
                             {"scan", scan},
                             {"transpose", transpose},
                             {"spmv", spmv}};
    return run_all(all, argc, argv);
}
