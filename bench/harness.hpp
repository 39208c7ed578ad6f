// One kernel source for two compilers: `icpx -fsycl` and `nvcc -x cu --extended-lambda`.
// Each benchmark prints "name microseconds checksum". Dimension x is the fastest.
#pragma once
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#ifdef __CUDACC__
#define DEVICE __device__
inline void check(cudaError_t e)
{
    if (e != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(e));
        std::exit(1);
    }
}
struct Item {
    float *local;
    DEVICE int x() const
    {
        return blockIdx.x * blockDim.x + threadIdx.x;
    }
    DEVICE int y() const
    {
        return blockIdx.y * blockDim.y + threadIdx.y;
    }
    DEVICE int lx() const
    {
        return threadIdx.x;
    }
    DEVICE int ly() const
    {
        return threadIdx.y;
    }
    DEVICE int gx() const
    {
        return blockIdx.x;
    }
    DEVICE int gy() const
    {
        return blockIdx.y;
    }
    DEVICE void barrier() const
    {
        __syncthreads();
    }
};
template <class F> __global__ void each_kernel(int nx, int ny, F f)
{
    Item it{nullptr};
    if (it.x() < nx && it.y() < ny)
        f(it.x(), it.y());
}
template <int Local, class F> __global__ void group_kernel(F f)
{
    __shared__ float local[Local];
    f(Item{local});
}
template <class F> void for_each(int nx, int ny, F f)
{
    dim3 b = ny > 1 ? dim3(32, 8) : dim3(256);
    each_kernel<<<dim3((nx + b.x - 1) / b.x, (ny + b.y - 1) / b.y), b>>>(nx, ny, f);
}
template <int Local, class F> void for_groups(int nx, int ny, int lx, int ly, F f)
{
    group_kernel<Local><<<dim3(nx / lx, ny / ly), dim3(lx, ly)>>>(f);
}
inline void finish()
{
    check(cudaGetLastError()), check(cudaDeviceSynchronize());
}
inline void *device_alloc(size_t n)
{
    void *p;
    return check(cudaMalloc(&p, n)), p;
}
inline void device_free(void *p)
{
    check(cudaFree(p));
}
inline void copy(void *to, const void *from, size_t n)
{
    check(cudaMemcpy(to, from, n, cudaMemcpyDefault));
}
DEVICE inline void add_global(unsigned *p, unsigned v)
{
    atomicAdd(p, v);
}
DEVICE inline void add_local(unsigned *p, unsigned v)
{
    atomicAdd(p, v);
}
namespace m
{
using ::cos, ::erf, ::exp, ::fabs, ::fmax, ::fmin, ::log, ::rsqrt, ::sin, ::sqrt, ::tanh;
}
#else
#include <sycl/sycl.hpp>
#define DEVICE
inline sycl::queue &queue()
{
    static sycl::queue q{sycl::property::queue::in_order{}};
    return q;
}
struct Item {
    sycl::nd_item<2> it;
    float *local;
    int x() const
    {
        return it.get_global_id(1);
    }
    int y() const
    {
        return it.get_global_id(0);
    }
    int lx() const
    {
        return it.get_local_id(1);
    }
    int ly() const
    {
        return it.get_local_id(0);
    }
    int gx() const
    {
        return it.get_group(1);
    }
    int gy() const
    {
        return it.get_group(0);
    }
    void barrier() const
    {
        sycl::group_barrier(it.get_group());
    }
};
template <class F> void for_each(int nx, int ny, F f)
{
    if (ny == 1)
        queue().parallel_for(sycl::range<1>(nx), [=](sycl::id<1> i) { f(int(i), 0); });
    else
        queue().parallel_for(sycl::range<2>(ny, nx),
                             [=](sycl::id<2> i) { f(int(i[1]), int(i[0])); });
}
template <int Local, class F> void for_groups(int nx, int ny, int lx, int ly, F f)
{
    queue().submit([&](sycl::handler &h) {
        sycl::local_accessor<float> local(Local, h);
        sycl::nd_range<2> range(sycl::range<2>(ny, nx), sycl::range<2>(ly, lx));
        h.parallel_for(range, [=](sycl::nd_item<2> it) { f(Item{it, &local[0]}); });
    });
}
inline void finish()
{
    queue().wait_and_throw();
}
inline void *device_alloc(size_t n)
{
    return sycl::malloc_device(n, queue());
}
inline void device_free(void *p)
{
    sycl::free(p, queue());
}
inline void copy(void *to, const void *from, size_t n)
{
    queue().memcpy(to, from, n).wait();
}
inline void add_global(unsigned *p, unsigned v)
{
    sycl::atomic_ref<unsigned, sycl::memory_order::relaxed, sycl::memory_scope::device>(*p) += v;
}
inline void add_local(unsigned *p, unsigned v)
{
    sycl::atomic_ref<unsigned, sycl::memory_order::relaxed, sycl::memory_scope::work_group>(*p) +=
        v;
}
namespace m = sycl;
#endif

inline int env_int(const char *name, int fallback)
{
    const char *text = std::getenv(name);
    return text ? int(std::strtol(text, nullptr, 10)) : fallback;
}
// BENCH_SCALE multiplies the work: 1 suits a CPU, 16 a large GPU.
inline const int scale = env_int("BENCH_SCALE", 1);
inline const int side = int(std::lround(std::sqrt(scale)));

inline uint32_t noise(size_t i)
{
    uint64_t z = (i + 1) * 0x9e3779b97f4a7c15ull;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
    return uint32_t((z ^ z >> 27) >> 20);
}
inline float unit(size_t i)
{
    return noise(i) % 65536 / 65536.f;
}

inline std::vector<void *> live_arrays;
template <class T, class Init> T *array(size_t n, Init init)
{
    std::vector<T> host(n);
    for (size_t i = 0; i < n; i++)
        host[i] = init(i);
    T *p = static_cast<T *>(device_alloc(n * sizeof(T)));
    copy(p, host.data(), n * sizeof(T));
    live_arrays.push_back(p);
    return p;
}
template <class T = float> T *zeros(size_t n)
{
    return array<T>(n, [](size_t) { return T(); });
}
inline float *randoms(size_t n, size_t seed)
{
    return array<float>(n, [=](size_t i) { return unit(i + (seed << 32)); });
}

template <class F> double microseconds(F f)
{
    auto start = std::chrono::steady_clock::now();
    f();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
        .count();
}

// Prints the median of BENCH_RUNS timed runs after one warm-up, and a position-weighted sum of
// `out`.
template <class T, class F> void measure(const char *name, const T *out, size_t n, F run)
{
    std::vector<double> times;
    for (int i = -1; i < env_int("BENCH_RUNS", 7); i++) {
        double t = microseconds([&] { run(), finish(); });
        if (i >= 0)
            times.push_back(t);
    }
    std::sort(times.begin(), times.end());
    std::vector<T> host(n);
    copy(host.data(), out, n * sizeof(T));
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += std::fabs(double(host[i])) * (1 + noise(i) % 7);
    std::printf("%s %.1f %.8e\n", name, times[times.size() / 2], sum);
    std::fflush(stdout);
    for (void *p : live_arrays)
        device_free(p);
    live_arrays.clear();
}

struct Benchmark {
    const char *name;
    void (*run)(const char *);
};
// Runs the benchmarks named on the command line, or all of them.
template <size_t N> int run_all(const Benchmark (&all)[N], int argc, char **argv)
{
    for (const Benchmark &b : all)
        if (argc == 1 ||
            std::any_of(argv + 1, argv + argc, [&](char *a) { return !std::strcmp(a, b.name); }))
            b.run(b.name);
    return 0;
}
