// Kernels of other kinds than those of kernels.cpp: narrow and wide types, sub-groups, group
// algorithms, private arrays and three dimensions.
#include "harness.hpp"

template <class T> T *bytes_of_noise(size_t n)
{
    return array<T>(n, [](size_t i) { return T(noise(i) % 256); });
}

void blur_8bit(const char *name)
{
    const int n = 2046;
    uint8_t *in = bytes_of_noise<uint8_t>(n * n), *out = zeros<uint8_t>(n * n);
    measure(name, out, n * n, [=] {
        for_each(n, n, [=](int x, int y) {
            int sum = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++)
                    sum += in[sycl::clamp(y + dy, 0, n - 1) * n + sycl::clamp(x + dx, 0, n - 1)];
            out[y * n + x] = sum / 9;
        });
    });
}

void rgb_to_gray(const char *name)
{
    const int n = 4 << 20;
    uint8_t *rgb = bytes_of_noise<uint8_t>(3 * n), *gray = zeros<uint8_t>(n);
    measure(name, gray, n, [=] {
        for_each(n, 1, [=](int i, int) {
            gray[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
        });
    });
}

void fir_16bit(const char *name)
{
    const int n = 1 << 20, taps = 31 * scale;
    int16_t *in = bytes_of_noise<int16_t>(n + taps), *weights = bytes_of_noise<int16_t>(taps);
    int16_t *out = zeros<int16_t>(n);
    measure(name, out, n, [=] {
        for_each(n, 1, [=](int i, int) {
            int sum = 0;
            for (int t = 0; t < taps; t++)
                sum += in[i + t] * weights[t];
            out[i] = sum >> 8;
        });
    });
}

void axpy_half(const char *name)
{
    const int n = 4 << 20;
    auto *x = array<sycl::half>(n, unit), *y = zeros<sycl::half>(n);
    measure(name, y, n,
            [=] { for_each(n, 1, [=](int i, int) { y[i] = x[i] * sycl::half(2) + y[i]; }); });
}

void heat_3d_double(const char *name)
{
    const size_t n = 126;
    double *in = array<double>(n * n * n, unit), *out = zeros<double>(n * n * n);
    measure(name, out, n * n * n, [=] {
        queue().parallel_for(sycl::range<3>(n - 2, n - 2, n - 2), [=](sycl::id<3> at) {
            size_t i = ((at[0] + 1) * n + at[1] + 1) * n + at[2] + 1;
            out[i] = 0.4 * in[i] + 0.1 * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] +
                                          in[i - n * n] + in[i + n * n]);
        });
    });
}

void math_double(const char *name)
{
    const int n = 1 << 19;
    double *in = array<double>(n, unit), *out = zeros<double>(n);
    measure(name, out, n, [=] {
        for_each(n, 1, [=](int i, int) {
            out[i] = m::exp(-in[i]) * m::sin(9 * in[i]) + m::log(1 + in[i]);
        });
    });
}

void matrix_vector(const char *name)
{
    const int n = 2000 * side;
    float *a = randoms(n * n, 1), *x = randoms(n, 2), *y = zeros(n);
    measure(name, y, n, [=] {
        for_each(n, 1, [=](int row, int) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[row * n + k] * x[k];
            y[row] = sum;
        });
    });
}

void softmax_sub_groups(const char *name)
{
    const int rows = 4096, columns = 512 * scale;
    float *in = randoms(rows * columns, 1), *out = zeros(rows * columns);
    measure(name, out, rows * columns, [=] {
        queue().parallel_for(sycl::nd_range<1>(rows * 16, 64),
                             [=](sycl::nd_item<1> it) [[sycl::reqd_sub_group_size(16)]] {
                                 sycl::sub_group lanes = it.get_sub_group();
                                 int begin = it.get_global_id(0) / 16 * columns,
                                     end = begin + columns;
                                 int first = begin + lanes.get_local_linear_id();
                                 float top = 0, sum = 0;
                                 for (int i = first; i < end; i += 16)
                                     top = m::fmax(top, in[i]);
                                 top = sycl::reduce_over_group(lanes, top, sycl::maximum<>());
                                 for (int i = first; i < end; i += 16)
                                     sum += m::exp(in[i] - top);
                                 for (int step = 8; step; step /= 2)
                                     sum += sycl::permute_group_by_xor(lanes, sum, step);
                                 for (int i = first; i < end; i += 16)
                                     out[i] = m::exp(in[i] - top) / sum;
                             });
    });
}

void group_algorithms(const char *name)
{
    const int n = 2 << 20;
    int *in = bytes_of_noise<int>(n), *out = zeros<int>(n);
    measure(name, out, n, [=] {
        queue().parallel_for(sycl::nd_range<1>(n, 128), [=](sycl::nd_item<1> it) {
            int value = in[it.get_global_id(0)];
            out[it.get_global_id(0)] =
                sycl::exclusive_scan_over_group(it.get_group(), value, sycl::plus<>()) +
                sycl::reduce_over_group(it.get_group(), value, sycl::maximum<>());
        });
    });
}

void bitonic_sort(const char *name)
{
    const int n = 1 << 19;
    float *in = randoms(n, 1), *out = zeros(n);
    measure(name, out, n, [=] {
        for_groups<256>(n, 1, 256, 1, [=](Item it) {
            int me = it.lx();
            it.local[me] = in[it.x()];
            for (int size = 2; size <= 256; size *= 2)
                for (int step = size / 2; step; step /= 2) {
                    it.barrier();
                    int other = me ^ step;
                    if (other > me && (it.local[me] > it.local[other]) == !(me & size))
                        std::swap(it.local[me], it.local[other]);
                }
            it.barrier();
            out[it.x()] = it.local[me];
        });
    });
}

void binary_search(const char *name)
{
    const int n = 1 << 16, queries = 1 << 19;
    int *sorted = array<int>(n, [](size_t i) { return int(3 * i); }), *found = zeros<int>(queries);
    int *keys = array<int>(queries, [](size_t i) { return int(noise(i) % (3 * n)); });
    measure(name, found, queries, [=] {
        for_each(queries, 1, [=](int i, int) {
            int low = 0, high = n;
            while (low < high) {
                int middle = (low + high) / 2;
                if (sorted[middle] < keys[i])
                    low = middle + 1;
                else
                    high = middle;
            }
            found[i] = low;
        });
    });
}

void median_of_nine(const char *name)
{
    const int n = 1 << 19;
    float *in = randoms(n + 8, 1), *out = zeros(n);
    measure(name, out, n, [=] {
        for_each(n, 1, [=](int i, int) {
            float window[9];
            for (int k = 0; k < 9; k++) {
                int at = k;
                for (; at > 0 && window[at - 1] > in[i + k]; at--)
                    window[at] = window[at - 1];
                window[at] = in[i + k];
            }
            out[i] = window[4];
        });
    });
}

void monte_carlo(const char *name)
{
    const int n = 1 << 14, samples = 500 * scale;
    unsigned *hits = zeros<unsigned>(1);
    measure(name, hits, 1, [=] {
        for_each(n, 1, [=](int i, int) {
            uint64_t state = i + 1;
            unsigned inside = 0;
            for (int s = 0; s < samples; s++) {
                state = state * 6364136223846793005u + 1442695040888963407u;
                float x = (state >> 40) / 16777216.f, y = (state >> 16 & 0xffffff) / 16777216.f;
                inside += x * x + y * y < 1;
            }
            add_global(hits, inside);
        });
    });
}

void particles(const char *name)
{
    const int n = 1 << 19;
    auto *position = reinterpret_cast<sycl::float4 *>(randoms(4 * n, 1));
    auto *velocity = reinterpret_cast<sycl::float4 *>(randoms(4 * n, 2));
    measure(name, reinterpret_cast<float *>(position), 4 * n, [=] {
        for_each(n, 1, [=](int i, int) { position[i] += 0.1f * sycl::normalize(velocity[i]); });
    });
}

int main(int argc, char **argv)
{
    const Benchmark all[] = {
        {"blur_8bit", blur_8bit},
        {"rgb_to_gray", rgb_to_gray},
        {"fir_16bit", fir_16bit},
        {"axpy_half", axpy_half},
        {"heat_3d_double", heat_3d_double},
        {"math_double", math_double},
        {"matrix_vector", matrix_vector},
        {"softmax_sub_groups", softmax_sub_groups},
        {"group_algorithms", group_algorithms},
        {"bitonic_sort", bitonic_sort},
        {"binary_search", binary_search},
        {"median_of_nine", median_of_nine},
        {"monte_carlo", monte_carlo},
        {"particles", particles},
    };
    return run_all(all, argc, argv);
}
