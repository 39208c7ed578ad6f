// Correct SYCL programs that cover what real applications use.
// Understudy must compute the right result for each and report nothing.
//
//   features --list   prints the case names
//   features CASE     exits 0 if the result matches the host's reference, 1 if not,
//                     77 if the device lacks what the case needs, 2 on usage
#include <sycl/sycl.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <numeric>
#include <string>
#include <thread>
#include <unistd.h>
#include <utility>
#include <vector>

namespace syclex = sycl::ext::oneapi::experimental;

constexpr sycl::specialization_id<int> Taps{2};
struct Affine {
    float scale;
    int offset;
};
constexpr sycl::specialization_id<Affine> Transform{Affine{1.0f, 0}};
syclex::device_global<int[8]> coefficients;
syclex::device_global<int> launches;
class BundledKernel;

SYCL_EXTERNAL __attribute__((noinline)) unsigned gcd(unsigned a, unsigned b)
{
    while (b)
        a = std::exchange(b, a % b);
    return a;
}

namespace
{

constexpr int N = 1024, WG = 64;
using Item = sycl::nd_item<1>;
using sycl::aspect;
template <class T, int D = 1> using Local = sycl::local_accessor<T, D>;
template <class T, sycl::memory_scope Scope = sycl::memory_scope::device>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, Scope>;
const sycl::nd_range<1> Grid(N, WG);

struct Skip {
    const char *reason;
};
struct Mismatch {
    int line;
};
#define CHECK(...) ((__VA_ARGS__) ? void() : throw Mismatch{__LINE__})
#define NEED(...) ((__VA_ARGS__) ? void() : throw Skip{#__VA_ARGS__})

// Every device of the default platform in one context, and an out-of-order queue on the first.
struct Node {
    std::vector<sycl::device> devices = sycl::device().get_platform().get_devices();
    sycl::context context{devices};
    sycl::device device = devices[0];
    sycl::queue q{context, device};
    std::vector<void *> owned;

    ~Node()
    {
        q.wait();
        for (void *p : owned)
            sycl::free(p, context);
    }
    template <class T> T *own(T *p)
    {
        return owned.push_back(p), p;
    }
    // Shared memory that holds f(0) .. f(n - 1), or zeros.
    template <class F> auto *shared(int n, F f)
    {
        NEED(device.has(aspect::usm_shared_allocations));
        auto *p = own(sycl::malloc_shared<decltype(f(0))>(n, q));
        for (int i = 0; i < n; i++)
            p[i] = f(i);
        return p;
    }
    template <class T = int> T *zeros(int n)
    {
        return shared(n, [](int) { return T{}; });
    }
};

int identity(int i)
{
    return i;
}
unsigned mix(unsigned x)
{
    return x = (x + 1) * 2654435761u, x ^ x >> 15;
}
int noise(int i)
{
    return int(mix(i) % 2001) - 1000;
}

// Runs f(i) on the device and on the host; the results must be equal.
template <class F> void sameAsHost(Node &n, F f)
{
    auto *out = n.zeros<decltype(f(0))>(N);
    n.q.parallel_for(N, [=](size_t i) { out[i] = f(int(i)); }).wait();
    for (int i = 0; i < N; i++)
        CHECK(out[i] == f(i));
}

// Returns what run() writes to standard output.
template <class F> std::string captured(F run)
{
    std::FILE *file = std::tmpfile();
    CHECK(file);
    std::fflush(stdout);
    int saved = dup(1);
    dup2(fileno(file), 1);
    run();
    std::fflush(stdout);
    dup2(saved, 1);
    close(saved);
    CHECK(std::fseek(file, 0, SEEK_SET) == 0);
    std::string text;
    for (int c; (c = std::fgetc(file)) != EOF;)
        text += char(c);
    std::fclose(file);
    return text;
}

// ---- buffers ----

void buffers(Node &n)
{
    std::vector<int> data(N, 1), copy(N);
    {
        sycl::buffer<int> a(data.data(), N), b{sycl::range<1>(N)};
        b.set_final_data(copy.data());
        n.q.submit([&](sycl::handler &h) {
            sycl::accessor in(a, h, sycl::read_only);
            sycl::accessor out(b, h, sycl::write_only, sycl::no_init);
            h.parallel_for(N, [=](size_t i) { out[i] = in[i] + i; });
        });
        {
            sycl::host_accessor view(b);
            CHECK(view[9] == 10);
            view[0] = 50;
        }
        n.q.submit([&](sycl::handler &h) {
            sycl::accessor io(a, h);
            sycl::accessor in(b, h, sycl::read_only);
            h.parallel_for(N, [=](size_t i) { io[i] += in[i]; });
        });
    }
    for (int i = 0; i < N; i++)
        CHECK(copy[i] == (i ? i + 1 : 50) && data[i] == copy[i] + 1);
}

void rangedAccessors(Node &n)
{
    std::vector<int> data(20 * 30, -1), window(4 * 6);
    {
        sycl::buffer<int, 2> b(data.data(), {20, 30});
        n.q.submit([&](sycl::handler &h) {
            sycl::accessor part(b, h, sycl::range(5, 7), sycl::id(3, 11));
            h.parallel_for(sycl::range(5, 7), [=](sycl::id<2> i) { part[i] = 10 * i[0] + i[1]; });
        });
        n.q.submit([&](sycl::handler &h) {
               sycl::accessor part(b, h, sycl::range(4, 6), sycl::id(4, 12), sycl::read_only);
               h.copy(part, window.data());
           })
            .wait();
    }
    for (int r = -3; r < 17; r++)
        for (int c = -11; c < 19; c++)
            CHECK(data[(r + 3) * 30 + c + 11] ==
                  (r >= 0 && r < 5 && c >= 0 && c < 7 ? 10 * r + c : -1));
    for (int i = 0; i < 4 * 6; i++)
        CHECK(window[i] == 10 * (i / 6 + 1) + i % 6 + 1);
}

void subBuffers(Node &n)
{
    size_t bits = n.device.get_info<sycl::info::device::mem_base_addr_align>();
    size_t part = std::max<size_t>(N, bits / 8);
    std::vector<int> data(3 * part, 1);
    {
        sycl::buffer<int> whole(data.data(), data.size());
        sycl::buffer<int> first(whole, 0, part), last(whole, 2 * part, part);
        for (auto *sub : {&first, &last})
            n.q.submit([&](sycl::handler &h) {
                sycl::accessor io(*sub, h);
                h.parallel_for(part, [=](size_t i) { io[i] += i; });
            });
        n.q.submit([&](sycl::handler &h) {
            sycl::accessor io(whole, h);
            h.parallel_for(3 * part, [=](size_t i) { io[i] *= 2; });
        });
    }
    for (size_t i = 0; i < 3 * part; i++)
        CHECK(data[i] == int(i / part == 1 ? 2 : 2 + i % part * 2));
}

// ---- reductions and group algorithms ----

void reductions(Node &n)
{
    constexpr int Count = 10007;
    int *in = n.shared(Count, noise), *sum = n.shared(1, [](int) { return 5; });
    int *low = n.zeros(1), *high = n.zeros(1), *bits = n.zeros(1), parity = 0;
    n.q.parallel_for(sycl::range<1>(Count), sycl::reduction(sum, sycl::plus<>()),
                     sycl::reduction(low, sycl::minimum<>()),
                     sycl::reduction(high, sycl::maximum<>()),
                     sycl::reduction(bits, sycl::bit_xor<>()),
                     [=](sycl::id<1> i, auto &s, auto &lo, auto &hi, auto &x) {
                         s += in[i], lo.combine(in[i]), hi.combine(in[i]), x ^= in[i];
                     })
        .wait();
    for (int i = 0; i < Count; i++)
        parity ^= in[i];
    CHECK(*sum == std::accumulate(in, in + Count, 5) && *bits == parity);
    CHECK(*low == *std::min_element(in, in + Count) && *high == *std::max_element(in, in + Count));
}

void reductionForms(Node &n)
{ // into a buffer, into a span, and with a user's operator
    struct Best {
        int value, at;
    };
    int *in = n.shared(N, noise), *bins = n.zeros(4), want[4] = {};
    Best none{INT_MIN, N}, *best = n.shared(1, [&](int) { return none; });
    auto better = [](Best a, Best b) {
        return a.value > b.value || (a.value == b.value && a.at < b.at) ? a : b;
    };
    sycl::buffer<float> total{sycl::range<1>(1)};
    n.q.submit([&](sycl::handler &h) {
        auto sum = sycl::reduction(total, h, sycl::plus<>(),
                                   sycl::property::reduction::initialize_to_identity());
        h.parallel_for(Grid, sum, [=](Item it, auto &s) { s += in[it.get_global_id(0)] * 0.5f; });
    });
    n.q.parallel_for(Grid, sycl::reduction(sycl::span<int, 4>(bins, 4), sycl::plus<>()),
                     [=](Item it, auto &b) { b[in[it.get_global_id(0)] & 3] += 1; });
    n.q.parallel_for(sycl::range<1>(N), sycl::reduction(best, none, better),
                     [=](sycl::id<1> i, auto &b) { b.combine({in[i], int(i)}); });
    n.q.wait();
    for (int i = 0; i < N; i++)
        want[in[i] & 3]++;
    CHECK(sycl::host_accessor(total)[0] == std::accumulate(in, in + N, 0) * 0.5f);
    CHECK(std::equal(want, want + 4, bins) && best->at == std::max_element(in, in + N) - in);
}

void groupAlgorithms(Node &n)
{
    int *in = n.shared(N, noise);
    auto *out = n.zeros<std::array<int, 8>>(N);
    n.q.parallel_for(Grid,
                     [=](Item it) {
                         auto g = it.get_group();
                         int i = it.get_global_id(0), v = in[i];
                         out[i] = {sycl::reduce_over_group(g, v, sycl::plus<>()),
                                   int(sycl::reduce_over_group(g, float(v), sycl::maximum<>())),
                                   sycl::inclusive_scan_over_group(g, v, sycl::plus<>()),
                                   sycl::exclusive_scan_over_group(g, v, 9, sycl::plus<>()),
                                   sycl::group_broadcast(g, v, 5),
                                   sycl::any_of_group(g, v > 980),
                                   sycl::all_of_group(g, v > -980),
                                   sycl::none_of_group(g, v > 980)};
                     })
        .wait();
    for (int i = 0; i < N; i++) {
        int *b = in + i / WG * WG, *e = b + WG, before = std::accumulate(b, in + i, 0);
        int low = *std::min_element(b, e), high = *std::max_element(b, e);
        CHECK(out[i] == std::array<int, 8>{std::accumulate(b, e, 0), high, before + in[i],
                                           before + 9, b[5], high > 980, low > -980, high <= 980});
    }
}

void jointAlgorithms(Node &n)
{
    constexpr int Rows = N / WG, Width = 150;
    int *in = n.shared(Rows * Width, noise), *sums = n.zeros(Rows), *any = n.zeros(Rows);
    int *inclusive = n.zeros(Rows * Width), *exclusive = n.zeros(Rows * Width);
    auto large = [](int v) { return v > 990; };
    n.q.parallel_for(Grid,
                     [=](Item it) {
                         auto g = it.get_group();
                         int r = it.get_group(0), *b = in + r * Width, *e = b + Width;
                         int sum = sycl::joint_reduce(g, b, e, sycl::plus<>());
                         bool found = sycl::joint_any_of(g, b, e, large);
                         sycl::joint_inclusive_scan(g, b, e, inclusive + r * Width, sycl::plus<>());
                         sycl::joint_exclusive_scan(g, b, e, exclusive + r * Width, sycl::plus<>());
                         if (g.leader())
                             sums[r] = sum, any[r] = found;
                     })
        .wait();
    for (int r = 0; r < Rows; r++) {
        int sum = 0;
        for (int i = r * Width; i < (r + 1) * Width; i++) {
            CHECK(exclusive[i] == sum && inclusive[i] == sum + in[i]);
            sum += in[i];
        }
        CHECK(sums[r] == sum && any[r] == std::any_of(in + r * Width, in + (r + 1) * Width, large));
    }
}

template <int Size> void subGroups(Node &n)
{
    auto sizes = n.device.get_info<sycl::info::device::sub_group_sizes>();
    NEED(std::count(sizes.begin(), sizes.end(), Size));
    auto *out = n.zeros<std::array<int, 8>>(N);
    n.q.parallel_for(
           Grid,
           [=](Item it) [[sycl::reqd_sub_group_size(Size)]] {
               auto g = it.get_sub_group();
               int lane = g.get_local_linear_id();
               int i = it.get_group(0) * WG + g.get_group_linear_id() * Size + lane, v = noise(i);
               int left = sycl::shift_group_left(g, v, 1), right = sycl::shift_group_right(g, v, 2);
               out[i] = {
                   int(g.get_local_linear_range()),
                   lane + 1 < Size ? left : 0, // lanes shifted in from outside are unspecified
                   lane >= 2 ? right : 0,
                   int(sycl::select_from_group(g, int64_t(v) * (1LL << 32), lane * 3 % Size) >> 32),
                   int(sycl::permute_group_by_xor(g, float(v), 5)),
                   sycl::group_broadcast(g, v, 3),
                   sycl::reduce_over_group(g, v, sycl::plus<>()),
                   sycl::exclusive_scan_over_group(g, 2, sycl::plus<>())};
           })
        .wait();
    for (int i = 0; i < N; i++) {
        int lane = i % Size, base = i - lane, sum = 0;
        for (int k = 0; k < Size; k++)
            sum += noise(base + k);
        CHECK(out[i] == std::array<int, 8>{Size, lane + 1 < Size ? noise(i + 1) : 0,
                                           lane >= 2 ? noise(i - 2) : 0,
                                           noise(base + lane * 3 % Size), noise(i ^ 5),
                                           noise(base + 3), sum, 2 * lane});
    }
}

// ---- atomics ----

void atomics(Node &n)
{
    int *in = n.shared(N, noise), *r = n.zeros(5), *tickets = n.zeros(N);
    float *f = n.zeros<float>(2);
    unsigned *product = n.shared(1, [](int) { return 1u; }), want = 1;
    n.q.parallel_for(N,
                     [=](size_t i) {
                         int v = in[i];
                         tickets[Atomic<int>(r[0])++] = 1;
                         Atomic<int>(r[1]).fetch_sub(v);
                         Atomic<int>(r[2]).fetch_min(v);
                         Atomic<int>(r[3]).fetch_max(v);
                         Atomic<int>(r[4]).fetch_or(1 << i % 20);
                         Atomic<float>(f[0]).fetch_add(v * 0.25f); // exact in any order
                         Atomic<float>(f[1]).fetch_max(float(v));
                         Atomic<unsigned> p(*product);
                         for (unsigned old = p.load();
                              !p.compare_exchange_weak(old, old * (v | 1));) {
                         }
                     })
        .wait();
    int sum = std::accumulate(in, in + N, 0), high = *std::max_element(in, in + N);
    for (int i = 0; i < N; i++)
        want *= in[i] | 1;
    CHECK(r[0] == N && std::count(tickets, tickets + N, 1) == N && r[1] == -sum);
    CHECK(r[2] == *std::min_element(in, in + N) && r[3] == high && r[4] == 0xfffff);
    CHECK(f[0] == sum * 0.25f && f[1] == high && *product == want);
}

void localAndWideAtomics(Node &n)
{
    NEED(n.device.has(aspect::atomic64));
    int64_t *wide = n.zeros<int64_t>(8), want[8] = {};
    n.q.submit([&](sycl::handler &h) {
           Local<int> bins(8, h);
           h.parallel_for(Grid, [=](Item it) {
               int l = it.get_local_id(0);
               if (l < 8)
                   bins[l] = 0;
               sycl::group_barrier(it.get_group());
               Atomic<int, sycl::memory_scope::work_group>(bins[mix(it.get_global_id(0)) % 8])
                   .fetch_add(1);
               sycl::group_barrier(it.get_group());
               if (l < 8)
                   Atomic<int64_t>(wide[l]).fetch_add(int64_t(bins[l]) << 31);
           });
       })
        .wait();
    for (int i = 0; i < N; i++)
        want[mix(i) % 8] += int64_t(1) << 31;
    CHECK(std::equal(want, want + 8, wide));
}

// ---- arithmetic ----

void halfPrecision(Node &n)
{
    NEED(n.device.has(aspect::fp16));
    using sycl::half;
    half *in = n.shared(N, [](int i) { return half(i % 64 - 32); }), *out = n.zeros<half>(N);
    half *rounded = n.zeros<half>(N);
    n.q.parallel_for(N,
                     [=](size_t i) {
                         out[i] = sycl::fma(in[i], in[i], half(3)) + sycl::fabs(in[i]) * half(2);
                         rounded[i] = float(2048 + i); // halves are 2 apart here; ties go to even
                     })
        .wait();
    for (int i = 0; i < N; i++) {
        int v = i % 64 - 32;
        CHECK(float(out[i]) == v * v + 3 + 2 * std::abs(v));
        CHECK(float(rounded[i]) == 2048 + (i % 4 == 3 ? i + 1 : i & ~1));
    }
}

void vectors(Node &n)
{
    auto *in = n.shared(N, [](int i) { return sycl::float4(i, i + 0.25f, -i - 0.75f, 2); });
    auto *out = n.zeros<sycl::int8>(N);
    float *dots = n.zeros<float>(N);
    n.q.parallel_for(N,
                     [=](size_t i) {
                         sycl::float4 v = in[i], reversed = v.swizzle<3, 2, 1, 0>();
                         sycl::int4 down = reversed.convert<int, sycl::rounding_mode::rtn>();
                         sycl::int4 up = v.convert<int, sycl::rounding_mode::rtp>();
                         up.swizzle<0, 3>() = sycl::int2(down.x() * 4, (v > 1.0f).w());
                         out[i] = sycl::int8(down, up);
                         sycl::marray<float, 3> m(v.x(), v.y(), v.z());
                         m = sycl::fabs(m * 2.0f) + 1.0f;
                         dots[i] = sycl::dot(v, sycl::float4(1, 2, 4, 8)) + m[2];
                     })
        .wait();
    for (int i = 0; i < N; i++) {
        int want[8] = {2, -i - 1, i, i, 8, i + 1, -i, -1};
        for (int k = 0; k < 8; k++)
            CHECK(out[i][k] == want[k]);
        CHECK(dots[i] == i + 16);
    }
}

template <class T> bool withinUlp(T got, long double want, int ulps)
{
    T size = std::fabs(T(want));
    return std::fabs(got - want) <= ulps * (std::nextafter(size, T(INFINITY)) - size);
}

// Tolerances are OpenCL's full-profile bounds.
template <class T> void math(Node &n)
{
    if (sizeof(T) == 8)
        NEED(n.device.has(aspect::fp64));
    T *in = n.shared(N, [](int i) { return T(0.013) * (i + 1); });
    auto *out = n.zeros<std::array<T, 14>>(N);
    n.q.parallel_for(N,
                     [=](size_t i) {
                         T x = in[i];
                         out[i] = {sycl::sin(x),         sycl::cos(x),         sycl::exp(x),
                                   sycl::log(x),         sycl::sqrt(x),        sycl::rsqrt(x),
                                   sycl::tanh(x),        sycl::erf(x),         sycl::cbrt(x),
                                   sycl::pow(x, T(2.5)), sycl::atan2(x, T(3)), sycl::hypot(x, T(2)),
                                   sycl::floor(x),       sycl::fmod(x, T(1.5))};
                     })
        .wait();
    const int ulps[] = {4, 4, 3, 3, 3, 2, 5, 16, 2, 16, 6, 4, 0, 0};
    for (int i = 0; i < N; i++) {
        long double x = in[i];
        long double want[] = {sinl(x),      cosl(x),      expl(x),   logl(x),      sqrtl(x),
                              1 / sqrtl(x), tanhl(x),     erfl(x),   cbrtl(x),     powl(x, 2.5),
                              atan2l(x, 3), hypotl(x, 2), floorl(x), fmodl(x, 1.5)};
        for (int k = 0; k < 14; k++)
            CHECK(withinUlp(out[i][k], want[k], ulps[k]));
    }
}

void integerBuiltins(Node &n)
{
    unsigned *in = n.shared(N + 1, [](int i) { return i % 50 ? mix(i) >> i % 3 * 9 : 0u; });
    auto *out = n.zeros<std::array<unsigned, 9>>(N);
    n.q.parallel_for(N,
                     [=](size_t i) {
                         unsigned a = in[i], b = in[i + 1];
                         out[i] = {sycl::clz(a),
                                   sycl::ctz(a),
                                   sycl::popcount(a),
                                   sycl::mul_hi(a, b),
                                   sycl::rotate(a, b),
                                   sycl::sub_sat(a, b),
                                   sycl::hadd(a, b),
                                   sycl::add_sat(uint8_t(a), uint8_t(b)),
                                   unsigned(sycl::add_sat(int(a), int(b)))};
                     })
        .wait();
    for (int i = 0; i < N; i++) {
        uint64_t a = in[i], b = in[i + 1];
        int64_t sum = std::clamp<int64_t>(int64_t(int(a)) + int(b), INT_MIN, INT_MAX);
        int64_t want[] = {a ? __builtin_clz(a) : 32,
                          a ? __builtin_ctz(a) : 32,
                          __builtin_popcount(a),
                          int64_t(a * b >> 32),
                          int64_t((a << 32 | a) << b % 32 >> 32),
                          int64_t(a > b ? a - b : 0),
                          int64_t((a + b) / 2),
                          std::min<int64_t>(255, a % 256 + b % 256),
                          sum};
        for (int k = 0; k < 9; k++)
            CHECK(out[i][k] == unsigned(want[k]));
    }
}

void standardLibrary(Node &n)
{
    using Complex = std::complex<float>;
    auto f = [](Complex z) {
        Complex w = std::exp(z) * std::conj(z) / (z + Complex(3, 1)) + std::sqrt(z);
        return w + std::abs(z) + std::sin(z.real()) * std::log1p(std::max(z.imag(), 0.5f));
    };
    Complex *in = n.shared(N, [](int i) { return Complex(0.1f + i * 0.002f, noise(i) * 0.001f); });
    Complex *out = n.zeros<Complex>(N);
    n.q.parallel_for(N, [=](size_t i) { out[i] = f(in[i]); }).wait();
    for (int i = 0; i < N; i++)
        CHECK(std::abs(out[i] - f(in[i])) < 1e-4f * std::abs(f(in[i])));
}

// ---- programs and launches ----

void specializationConstants(Node &n)
{
    int *out = n.zeros(N);
    for (int taps : {0, 5, 9}) { // 0 keeps the defaults
        n.q.submit([&](sycl::handler &h) {
               if (taps)
                   h.set_specialization_constant<Taps>(taps);
               if (taps)
                   h.set_specialization_constant<Transform>({2.0f, -taps});
               h.parallel_for(sycl::range<1>(N), [=](sycl::item<1> it, sycl::kernel_handler k) {
                   int i = it[0], sum = 0;
                   for (int t = 0; t < k.get_specialization_constant<Taps>(); t++)
                       sum += i;
                   Affine a = k.get_specialization_constant<Transform>();
                   out[i] = sum * a.scale + a.offset;
               });
           })
            .wait();
        for (int i = 0; i < N; i++)
            CHECK(out[i] == (taps ? 2 * taps * i - taps : 2 * i));
    }
}

void kernelBundles(Node &n)
{
    NEED(n.device.has(aspect::online_compiler));
    auto id = sycl::get_kernel_id<BundledKernel>();
    auto input = sycl::get_kernel_bundle<sycl::bundle_state::input>(n.context, {n.device}, {id});
    input.set_specialization_constant<Taps>(7);
    auto built = sycl::build(input);
    using Limit = sycl::info::kernel_device_specific::work_group_size;
    size_t limit = built.get_kernel(id).get_info<Limit>(n.device);
    CHECK(limit >= 1);
    int *out = n.zeros(N);
    n.q.submit([&](sycl::handler &h) {
           h.use_kernel_bundle(built);
           sycl::nd_range<1> grid(N, limit >= WG ? WG : 1);
           h.parallel_for<BundledKernel>(grid, [=](Item it, sycl::kernel_handler k) {
               out[it.get_global_id(0)] =
                   it.get_global_id(0) * k.get_specialization_constant<Taps>();
           });
       })
        .wait();
    for (int i = 0; i < N; i++)
        CHECK(out[i] == 7 * i);
}

void hierarchical(Node &n)
{
    int *out = n.zeros(N);
    n.q.submit([&](sycl::handler &h) {
           h.parallel_for_work_group(sycl::range(N / WG), sycl::range(WG), [=](sycl::group<1> g) {
               int tile[WG], base = g.get_group_id(0) * WG;
               sycl::private_memory<int> mine(g);
               g.parallel_for_work_item([&](sycl::h_item<1> it) {
                   int l = it.get_local_id(0);
                   tile[l] = mine(it) = noise(base + l);
               });
               g.parallel_for_work_item([&](sycl::h_item<1> it) {
                   int l = it.get_local_id(0);
                   out[base + l] = mine(it) - tile[WG - 1 - l];
               });
           });
       })
        .wait();
    for (int i = 0; i < N; i++)
        CHECK(out[i] == noise(i) - noise(i ^ (WG - 1)));
}

void oddNdRange(Node &n)
{
    constexpr int X = 9, Y = 10, Z = 21;
    int *out = n.zeros(X * Y * Z);
    n.q.submit([&](sycl::handler &h) {
           Local<int, 3> tile({3, 5, 7}, h);
           h.parallel_for(sycl::nd_range<3>({X, Y, Z}, {3, 5, 7}), [=](sycl::nd_item<3> it) {
               auto l = it.get_local_id();
               tile[l] = it.get_group_linear_id() * 1000 + it.get_local_linear_id();
               sycl::group_barrier(it.get_group());
               out[it.get_global_linear_id()] = tile[2 - l[0]][l[1]][6 - l[2]];
           });
       })
        .wait();
    for (int i = 0; i < X * Y * Z; i++) {
        int x = i / (Y * Z), y = i / Z % Y, z = i % Z, group = (x / 3 * 2 + y / 5) * 3 + z / 7;
        CHECK(out[i] == group * 1000 + ((2 - x % 3) * 5 + y % 5) * 7 + 6 - z % 7);
    }
}

void primeRange(Node &n)
{
    constexpr int Count = 100003;
    int *line = n.zeros(Count), *plane = n.zeros(131 * 17);
    n.q.parallel_for(Count, [=](sycl::item<1> it) { line[it[0]] += it.get_range(0) - it[0]; });
    n.q.parallel_for(sycl::range(131, 17),
                     [=](sycl::item<2> it) { plane[it.get_linear_id()] += it[0] * 100 + it[1]; });
    n.q.wait();
    for (int i = 0; i < Count; i++)
        CHECK(line[i] == Count - i);
    for (int i = 0; i < 131 * 17; i++)
        CHECK(plane[i] == i / 17 * 100 + i % 17);
}

// ---- kernel language ----

void privateArrays(Node &n)
{
    sameAsHost(n, [](int i) {
        static constexpr int weights[] = {3, 1, 4, 1, 5, 9, 2};
        int sorted[24], counts[16] = {}, used = 5 + i % 20;
        for (int k = 0; k < used; k++) {
            int v = noise(i * 24 + k), at = k;
            for (; at > 0 && sorted[at - 1] > v; at--)
                sorted[at] = sorted[at - 1];
            sorted[at] = v;
            counts[v & 15]++;
        }
        return sorted[used / 2] * weights[i % 7] + counts[i & 15];
    });
}

void controlFlow(Node &n)
{
    sameAsHost(n, [](int i) {
        unsigned acc = i;
        for (int a = 0; a < i % 13; a++) {
            if (mix(acc) % 7 == 0)
                continue;
            for (int b = 0; b < 20; b++) {
                switch (mix(acc + b) % 9) {
                case 0: acc += 3; [[fallthrough]];
                case 1: acc ^= b; break;
                case 2: continue;
                case 5: acc = acc * 5 + a; break;
                case 7:
                    if (acc % 31 == 0)
                        return ~acc;
                    break;
                default: acc -= acc >> 3;
                }
                if (acc % 11 == 0)
                    break;
            }
            do
                acc /= 3;
            while (acc > 5000);
        }
        return acc;
    });
}

void barrierLoops(Node &n)
{ // even work-groups scan, odd ones reverse
    int *data = n.shared(N, noise), *want = n.shared(N, noise);
    n.q.submit([&](sycl::handler &h) {
           Local<int> tile(WG, h);
           h.parallel_for(Grid, [=](Item it) {
               int i = it.get_global_id(0), l = it.get_local_id(0), size = it.get_local_range(0);
               tile[l] = data[i];
               if (it.get_group(0) % 2 == 0) {
                   for (int step = 1; step < size; step *= 2) {
                       sycl::group_barrier(it.get_group());
                       int left = l >= step ? tile[l - step] : 0;
                       sycl::group_barrier(it.get_group());
                       tile[l] += left;
                   }
                   data[i] = tile[l];
               } else {
                   it.barrier(sycl::access::fence_space::local_space);
                   data[i] = tile[size - 1 - l];
               }
           });
       })
        .wait();
    for (int *b = want; b < want + N; b += 2 * WG) {
        std::partial_sum(b, b + WG, b);
        std::reverse(b + WG, b + 2 * WG);
    }
    CHECK(std::equal(want, want + N, data));
}

__attribute__((noinline)) void addTo(int *target, int value)
{
    *target += value;
}
__attribute__((noinline)) std::array<int, 5> multiples(int v)
{
    return {0, v, 2 * v, 3 * v, 4 * v};
}
__attribute__((noinline)) int neighbour(Item it, int *tile)
{
    sycl::group_barrier(it.get_group());
    return tile[it.get_local_id(0) ^ 1];
}

void functionCalls(Node &n)
{ // addTo sees private, local and global pointers
    int *out = n.zeros(N);
    n.q.submit([&](sycl::handler &h) {
           Local<int> tile(WG, h);
           h.parallel_for(Grid, [=](Item it) {
               int i = it.get_global_id(0), l = it.get_local_id(0), mine = 1;
               tile[l] = i;
               addTo(&mine, gcd(i, 360));
               addTo(&tile[l], multiples(mine)[i % 5]);
               addTo(&out[i], neighbour(it, &tile[0]));
           });
       })
        .wait();
    for (int i = 0; i < N; i++)
        CHECK(out[i ^ 1] == i + (1 + std::gcd(i, 360)) * (i % 5));
}

void structArguments(Node &n)
{
    struct View {
        char tag;
        int *data;
        short stride;
    };
    struct Arguments {
        bool negate;
        View in[2], *indirect;
        int64_t bias;
    };
    int *out = n.zeros(N);
    Arguments args{true,
                   {{'a', n.shared(N, noise), 1}, {'b', n.shared(2 * N, identity), 2}},
                   n.shared(1, [&](int) { return View{'o', out, 1}; }),
                   40};
    n.q.parallel_for(N,
                     [=](size_t i) {
                         const View &view = args.in[i % 2];
                         int v = view.data[i * view.stride] + view.tag + args.bias;
                         args.indirect->data[i] = args.negate ? -v : v;
                     })
        .wait();
    for (int i = 0; i < N; i++)
        CHECK(-out[i] == 40 + (i % 2 ? 2 * i + 'b' : noise(i) + 'a'));
}

void pointerChasing(Node &n)
{ // each link is its own allocation
    struct Link {
        int value;
        Link *next;
    };
    Link *tail = nullptr;
    Link **heads = n.shared(
        100, [&](int i) { return tail = n.shared(1, [&](int) { return Link{i, tail}; }); });
    int *sums = n.zeros(100);
    Link **ends = n.zeros<Link *>(100);
    n.q.parallel_for(100,
                     [=](size_t i) {
                         for (Link *p = heads[i]; p; p = p->next)
                             sums[i] += p->value, ends[i] = p;
                     })
        .wait();
    for (int i = 0; i < 100; i++)
        CHECK(sums[i] == i * (i + 1) / 2 && ends[i] == heads[0]);
}

void deviceGlobals(Node &n)
{
    int values[8] = {2, 3, 5, 7, 11, 13, 17, 19}, *out = n.zeros(N), count = -1;
    n.q.copy(values, coefficients).wait();
    for (int k = 0; k < 3; k++)
        n.q.single_task([] { launches.get()++; }).wait();
    n.q.parallel_for(N, [=](size_t i) { out[i] = coefficients[i % 8] * launches.get(); }).wait();
    n.q.copy(launches, &count).wait();
    CHECK(count == 3);
    for (int i = 0; i < N; i++)
        CHECK(out[i] == 3 * values[i % 8]);
}

#ifdef __SYCL_DEVICE_ONLY__
#define CONSTANT __attribute__((opencl_constant))
#else
#define CONSTANT
#endif

void devicePrintf(Node &n)
{
    auto text = captured([&] {
        n.q.single_task([] {
               static const CONSTANT char format[] = "%d %04x %.2f %c %ld%%\n";
               syclex::printf(format, -42, 255u, 1.5f, 'z', 1L << 40);
           })
            .wait();
    });
    CHECK(text == "-42 00ff 1.50 z 1099511627776%\n");
}

void stream(Node &n)
{
    auto text = captured([&] {
        sycl::queue q(n.context, n.device);
        q.submit([&](sycl::handler &h) {
            sycl::stream out(1024, 64, h);
            h.parallel_for(4, [=](size_t i) { out << "item " << i << ' ' << 2.5f << sycl::endl; });
        });
        q.wait();
    });
    CHECK(std::count(text.begin(), text.end(), '\n') == 4);
    for (int i = 0; i < 4; i++)
        CHECK(text.find("item " + std::to_string(i) + " 2.5\n") != text.npos);
}

// ---- queues and events ----

void memoryCommands(Node &n)
{
    struct Triple {
        int a, b, c;
    };
    constexpr int Pitch = 32;
    int *source = n.shared(N, identity), *grid = n.own(sycl::malloc_device<int>(N, n.q));
    Triple *triples = n.zeros<Triple>(10);
    std::vector<int> host(N);
    sycl::queue q(n.context, n.device, sycl::property::queue::in_order());
    q.prefetch(source, N * sizeof(int));
    q.memset(grid, 0xff, N * sizeof(int));
    q.fill(grid + N / 2, 7, N / 2);
    q.fill(triples + 1, Triple{1, 2, 3}, 8);
    q.ext_oneapi_memcpy2d(grid + Pitch + 2, Pitch * sizeof(int), source, 10 * sizeof(int),
                          5 * sizeof(int), 3);
    q.memcpy(host.data(), grid, N * sizeof(int));
    q.wait();
    for (int i = 0; i < N; i++) {
        int r = i / Pitch - 1, c = i % Pitch - 2;
        CHECK(host[i] == (r >= 0 && r < 3 && c >= 0 && c < 5 ? 10 * r + c : i < N / 2 ? -1 : 7));
    }
    for (int i = 0; i < 10; i++)
        CHECK(triples[i].a + 10 * triples[i].c == (i % 9 ? 31 : 0));
}

void profiling(Node &n)
{
    NEED(n.device.has(aspect::queue_profiling));
    namespace when = sycl::info::event_profiling;
    sycl::queue q(n.context, n.device, sycl::property::queue::enable_profiling());
    int *a = n.zeros(N), *b = n.zeros(N);
    auto kernel = q.parallel_for(N, [=](size_t i) { a[i] = noise(i); });
    auto copy = q.copy(a, b, N, kernel);
    q.wait();
    for (auto &e : {kernel, copy}) {
        auto start = e.get_profiling_info<when::command_start>();
        CHECK(e.get_profiling_info<when::command_submit>() <= start);
        CHECK(start <= e.get_profiling_info<when::command_end>());
        CHECK(e.get_info<sycl::info::event::command_execution_status>() ==
              sycl::info::event_command_status::complete);
    }
    CHECK(kernel.get_profiling_info<when::command_end>() <=
          copy.get_profiling_info<when::command_start>());
    for (int i = 0; i < N; i++)
        CHECK(b[i] == noise(i));
}

void hostTasks(Node &n)
{
    int *a = n.zeros(N);
    sycl::event last;
    for (int round = 0; round < 5; round++) {
        last = n.q.parallel_for(N, last, [=](size_t i) { a[i] += i; });
        last = n.q.submit([&](sycl::handler &h) {
            h.depends_on(last);
            h.host_task([=] { std::for_each(a, a + N, [](int &v) { v *= 2; }); });
        });
    }
    last.wait();
    for (int i = 0; i < N; i++)
        CHECK(a[i] == 62 * i);
}

void queueBarriers(Node &n)
{
    sycl::queue other(n.context, n.device);
    int *a = n.zeros(N), *b = n.zeros(N), *c = n.zeros(N);
    n.q.parallel_for(N, [=](size_t i) { a[i] = i; });
    n.q.fill(b, 4, N);
    n.q.ext_oneapi_submit_barrier();
    auto first = n.q.parallel_for(N, [=](size_t i) { a[i] += b[i]; });
    auto second = n.q.parallel_for(N, [=](size_t i) { c[i] = 2 * b[i]; });
    other.ext_oneapi_submit_barrier({first, second});
    other.parallel_for(N, [=](size_t i) { b[i] = a[i] * c[i]; }).wait();
    for (int i = 0; i < N; i++)
        CHECK(b[i] == (i + 4) * 8);
}

void graphReplay(Node &n)
{
    NEED(n.device.has(aspect::ext_oneapi_limited_graph));
    sycl::queue q(n.context, n.device, sycl::property::queue::in_order());
    int *a = n.zeros(N), *b = n.zeros(N);
    syclex::command_graph graph(n.context, n.device);
    graph.begin_recording(q);
    q.parallel_for(N, [=](size_t i) { b[i] = 2 * a[i] + i; });
    q.copy(b, a, N);
    graph.end_recording();
    auto executable = graph.finalize();
    CHECK(a[1] == 0); // recording runs nothing
    for (int k = 0; k < 4; k++)
        q.ext_oneapi_graph(executable);
    q.wait();
    for (int i = 0; i < N; i++)
        CHECK(a[i] == 15 * i);
}

void hostThreads(Node &n)
{
    std::vector<std::vector<int>> results(5, std::vector<int>(N));
    auto work = [&](int t) {
        int *a = sycl::malloc_device<int>(N, n.q);
        auto last = n.q.fill(a, t, N);
        for (int k = 0; k < 20; k++)
            last = n.q.parallel_for(N, last, [=](size_t i) { a[i] += i; });
        n.q.copy(a, results[t].data(), N, last).wait();
        sycl::free(a, n.q);
    };
    work(0); // warm up: Intel's CPU stack can crash when threads make the first launch together
    std::vector<std::thread> threads;
    for (int t = 1; t < 5; t++)
        threads.emplace_back(work, t);
    for (auto &thread : threads)
        thread.join();
    for (int t = 0; t < 5; t++)
        for (int i = 0; i < N; i++)
            CHECK(results[t][i] == t + 20 * i);
}

// ---- several devices ----

void multiDeviceUsm(Node &n)
{ // device 0 gathers the parts, directly where peers allow it
    constexpr int Parts = 4, Size = N / Parts;
    std::vector<int> host(N), direct(n.devices.size(), true);
    for (size_t d = 1; d < std::min<size_t>(Parts, n.devices.size()); d++)
        if ((direct[d] = n.device.ext_oneapi_can_access_peer(n.devices[d])))
            n.device.ext_oneapi_enable_peer_access(n.devices[d]);
    int *all = n.own(sycl::malloc_device<int>(N, n.q));
    std::vector<sycl::event> gathered;
    for (int p = 0; p < Parts; p++) {
        size_t d = p % n.devices.size();
        sycl::queue q(n.context, n.devices[d]);
        int *part = n.own(sycl::malloc_device<int>(Size, q));
        auto ready = q.parallel_for(Size, [=](size_t i) { part[i] = noise(p * Size + i); });
        int *from = direct[d] ? part : &host[p * Size];
        if (!direct[d])
            ready = q.copy(part, from, Size, ready);
        gathered.push_back(n.q.copy(from, all + p * Size, Size, ready));
    }
    auto doubled = n.q.parallel_for(N, gathered, [=](size_t i) { all[i] *= 2; });
    n.q.copy(all, host.data(), N, doubled).wait();
    for (int i = 0; i < N; i++)
        CHECK(host[i] == 2 * noise(i));
}

void multiDeviceBuffer(Node &n)
{ // one buffer migrates from device to device
    std::vector<int> data(N, 0);
    {
        sycl::buffer<int> b(data.data(), N);
        for (int step = 0; step < 4; step++)
            sycl::queue(n.context, n.devices[step % n.devices.size()])
                .submit([&](sycl::handler &h) {
                    sycl::accessor io(b, h);
                    h.parallel_for(N, [=](size_t i) { io[i] = 2 * io[i] + i; });
                });
    }
    for (int i = 0; i < N; i++)
        CHECK(data[i] == 15 * i);
}

const struct {
    const char *name;
    void (*run)(Node &);
} cases[] = {
    {"buffers", buffers},
    {"ranged-accessors", rangedAccessors},
    {"sub-buffers", subBuffers},
    {"reductions", reductions},
    {"reduction-forms", reductionForms},
    {"group-algorithms", groupAlgorithms},
    {"joint-algorithms", jointAlgorithms},
    {"sub-groups-16", subGroups<16>},
    {"sub-groups-32", subGroups<32>},
    {"atomics", atomics},
    {"local-and-wide-atomics", localAndWideAtomics},
    {"half", halfPrecision},
    {"vectors", vectors},
    {"math-float", math<float>},
    {"math-double", math<double>},
    {"integer-builtins", integerBuiltins},
    {"standard-library", standardLibrary},
    {"specialization-constants", specializationConstants},
    {"kernel-bundles", kernelBundles},
    {"hierarchical", hierarchical},
    {"odd-nd-range", oddNdRange},
    {"prime-range", primeRange},
    {"private-arrays", privateArrays},
    {"control-flow", controlFlow},
    {"barrier-loops", barrierLoops},
    {"function-calls", functionCalls},
    {"struct-arguments", structArguments},
    {"pointer-chasing", pointerChasing},
    {"device-globals", deviceGlobals},
    {"printf", devicePrintf},
    {"stream", stream},
    {"memory-commands", memoryCommands},
    {"profiling", profiling},
    {"host-tasks", hostTasks},
    {"queue-barriers", queueBarriers},
    {"graph-replay", graphReplay},
    {"host-threads", hostThreads},
    {"multi-device-usm", multiDeviceUsm},
    {"multi-device-buffer", multiDeviceBuffer},
};

} // namespace

int main(int argc, char **argv)
{
    std::string name = argc == 2 ? argv[1] : "";
    if (name == "--list") {
        for (auto &c : cases)
            std::puts(c.name);
        return 0;
    }
    for (auto &c : cases) {
        if (name != c.name)
            continue;
        try {
            Node node;
            c.run(node);
            return 0;
        } catch (const Skip &skip) {
            std::fprintf(stderr, "%s: skipped, needs %s\n", c.name, skip.reason);
            return 77;
        } catch (const Mismatch &mismatch) {
            std::fprintf(stderr, "%s: wrong result at line %d\n", c.name, mismatch.line);
        } catch (const sycl::exception &e) {
            std::fprintf(stderr, "%s: %s\n", c.name, e.what());
        }
        return 1;
    }
    std::fprintf(stderr, "usage: features --list | features CASE\n");
    return 2;
}
