// What only icpx emits: its device libraries, extensions and lowered LLVM intrinsics.
// With no argument it runs every case; "assert" and "print" run kernels whose output is checked.
#include <sycl/sycl.hpp>

#include <sycl/ext/intel/math.hpp>
#include <sycl/ext/oneapi/dot_product.hpp>
#include <sycl/ext/oneapi/experimental/alloca.hpp>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstring>
#include <string>

namespace oneapi = sycl::ext::oneapi;
namespace syclex = sycl::ext::oneapi::experimental;

constexpr sycl::specialization_id<int> Length{3};
class Ring;
constexpr int Items = 96;
static const char *const words[] = {"zero", "one", "two"};

static int failures;

// Compares what each item computes, in one group, with `expected` on the host.
template <int Lanes = 16, class Kernel, class Expected>
void check(sycl::queue &q, const char *name, Kernel kernel, Expected expected, double tolerance = 0)
{
    double *out = sycl::malloc_shared<double>(Items, q);
    q.parallel_for(sycl::nd_range<1>(Items, Items),
                   [=](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(Lanes)]] {
                       int i = item.get_local_id(0);
                       out[i] = kernel(item, i);
                   })
        .wait();
    for (int i = 0; i < Items; i++) {
        double want = expected(i);
        if (!(std::abs(out[i] - want) <= tolerance * std::abs(want))) {
            std::printf("%s: item %d has %.17g, not %.17g\n", name, i, out[i], want);
            failures++;
            break;
        }
    }
    sycl::free(out, q);
}

template <class F> void as_on_host(sycl::queue &q, const char *name, F f, double tolerance = 0)
{
    check(q, name, [=](sycl::nd_item<1>, int i) { return f(i); }, f, tolerance);
}

template <class F> int sum(int begin, int end, F term)
{
    int total = 0;
    for (int i = begin; i < end; i++)
        total += term(i);
    return total;
}

static void intrinsics(sycl::queue &q)
{
    as_on_host(q, "bits", [](int i) {
        unsigned x = i * 0x9e3779b9U, y = x >> 3 ^ 0x80001234U;
        unsigned long wide = x * 0x100000001b3UL;
        unsigned funnel = i % 32 ? x << i % 32 | y >> (32 - i % 32) : x;
        return __builtin_bswap32(x) ^ __builtin_bitreverse32(y) ^ funnel ^ (x > y ? x - y : 0) ^
               unsigned(__builtin_bswap64(wide)) ^ __builtin_popcountl(wide) ^ (x > y) - (x < y);
    });
    as_on_host(q, "overflow", [](int i) {
        int a, b = i * 22369621;
        unsigned u;
        unsigned long w;
        return __builtin_add_overflow(b, b, &a) + 2 * __builtin_mul_overflow(unsigned(b), 3U, &u) +
               4 * __builtin_mul_overflow(1UL << 58, (unsigned long)i, &w) +
               8 * __builtin_sub_overflow(unsigned(i), 40U, &u) + 16.0 * a;
    });
    as_on_host(q, "closed form", [](int i) {
        unsigned long total = 0;
        for (unsigned long k = 0; k < (unsigned long)i * 1000; k++)
            total += k * k;
        return total;
    });
    as_on_host(q, "memory", [](int i) {
        char text[64];
        std::memset(text, i, sizeof text);
        std::memcpy(text + i % 9, words[i % 3], 4);
        __builtin_memmove(text + 2, text, i % 40);
        __builtin_memset(text + 30, 7, i % 20);
        return sum(0, 64, [&](int k) { return text[k] * (k + 1); });
    });
    as_on_host(q, "table", [](int i) {
        switch (i % 7) {
        case 0: return 1.5;
        case 1:
        case 4: return 2.5 * i;
        case 2: return double(words[i % 3][1]);
        default: return -1.0;
        }
    });
    as_on_host(q, "vectors", [](int i) {
        sycl::int4 v{i, -i, 300 * i, 7};
        auto narrow = v.convert<sycl::half, sycl::rounding_mode::rtz>().convert<float>();
        sycl::int4 less = v < sycl::int4{40};
        sycl::uchar4 bytes = sycl::vec<int, 1>{i * 0x01020304}.as<sycl::uchar4>();
        return narrow.z() + (less.x() != 0) + bytes.w() + sycl::any(v > 20000) +
               sycl::all(v > -50) + oneapi::dot_acc(i * 0x00fe0304, 0x7f80ff02, 5);
    });
}

static void libraries(sycl::queue &q)
{
    as_on_host(
        q, "cmath",
        [](int i) {
            int exponent;
            double x = 0.37 * i + 0.1, whole;
            return std::lgamma(x) + std::frexp(x, &exponent) + exponent + std::modf(x, &whole) +
                   std::hypot(x, 2.0) + std::scalbn(x, 3) + std::div(i, 7).rem + std::rint(x) +
                   std::isnormal(x) + std::pow(x, 2) + std::pow(x, 1.25);
        },
        1e-13);
    as_on_host(
        q, "complex",
        [](int i) {
            std::complex<double> z(0.1 * i, 1 - 0.05 * i);
            return std::abs(std::exp(z) / (z * z + 3.0) + std::sqrt(z));
        },
        1e-12);
    as_on_host(q, "bfloat16", [](int i) {
        oneapi::bfloat16 x = 1.0f + i / 512.0f;
        sycl::vec<oneapi::bfloat16, 4> v{x};
        return float(x) + v.convert<float>()[2];
    });
    check(
        q, "imf",
        [](sycl::nd_item<1>, int i) { return sycl::ext::intel::math::float2int_ru(i * 0.3f); },
        [](int i) { return std::ceil(i * 0.3f); });
}

template <int Lanes> void partitions(sycl::queue &q)
{
    constexpr auto plus = sycl::plus<int>();
    auto itself = [](int k) { return k; };
    check<Lanes>(
        q, "ballot group",
        [=](sycl::nd_item<1> item, int i) {
            auto part = syclex::get_ballot_group(item.get_sub_group(), i % 3 == 0);
            if (i % 3 == 0)
                return sycl::reduce_over_group(part, i, plus);
            return -sycl::inclusive_scan_over_group(part, i, plus);
        },
        [](int i) {
            int first = i / Lanes * Lanes;
            return i % 3 ? -sum(first, i + 1, [](int k) { return k % 3 ? k : 0; })
                         : sum(first, first + Lanes, [](int k) { return k % 3 ? 0 : k; });
        });
    check<Lanes>(
        q, "fixed-size group",
        [=](sycl::nd_item<1> item, int i) {
            auto four = syclex::get_fixed_size_group<4>(item.get_sub_group());
            return sycl::reduce_over_group(four, i, plus) +
                   1000 * sycl::exclusive_scan_over_group(four, i, plus) +
                   sycl::group_broadcast(four, i, 2) / 128.0;
        },
        [=](int i) {
            int first = i & ~3;
            return sum(first, first + 4, itself) + 1000 * sum(first, i, itself) +
                   (first + 2) / 128.0;
        });
    check<Lanes>(
        q, "mask",
        [](sycl::nd_item<1> item, int i) {
            auto mask = oneapi::group_ballot(item.get_sub_group(), i % 5 == 1);
            return mask.count() + 100 * mask.find_low()[0];
        },
        [](int i) {
            int first = i / Lanes * Lanes;
            return sum(first, first + Lanes, [](int k) { return k % 5 == 1; }) +
                   100 * ((6 - first % 5) % 5);
        });
}

static void groups(sycl::queue &q)
{
    partitions<8>(q);
    partitions<32>(q);
    int *in = sycl::malloc_shared<int>(2 * Items, q);
    for (int i = 0; i < 2 * Items; i++)
        in[i] = i * i;
    check(
        q, "group load",
        [=](sycl::nd_item<1> item, int i) {
            sycl::int2 pair;
            syclex::group_load(item.get_sub_group(), in + i / 16 * 32, pair,
                               syclex::properties{syclex::data_placement_striped,
                                                  syclex::full_group, syclex::contiguous_memory,
                                                  syclex::alignment<16>});
            return pair.x() - 2 * pair.y();
        },
        [=](int i) { return in[i / 16 * 32 + i % 16] - 2 * in[i / 16 * 32 + 16 + i % 16]; });
    check(
        q, "group memory",
        [=](sycl::nd_item<1> item, int i) {
            auto group = item.get_group();
            auto &tile = *oneapi::group_local_memory_for_overwrite<int[Items]>(group);
            using sycl::access::address_space, sycl::access::decorated;
            item.async_work_group_copy(
                    sycl::address_space_cast<address_space::local_space, decorated::yes>(tile + 0),
                    sycl::address_space_cast<address_space::global_space, decorated::yes>(in),
                    Items, 2)
                .wait();
            std::complex<float> z(i, 1);
            return tile[Items - 1 - i] +
                   sycl::reduce_over_group(group, i == 7 ? 2 : 1, sycl::multiplies<>()) +
                   sycl::reduce_over_group(group, z, sycl::plus<std::complex<float>>()).imag();
        },
        [=](int i) { return in[2 * (Items - 1 - i)] + 2 + Items; });
    sycl::free(in, q);
}

static void specialized_array(sycl::queue &q)
{
    int *out = sycl::malloc_shared<int>(1, q);
    q.submit([&](sycl::handler &h) {
         h.set_specialization_constant<Length>(50);
         h.single_task([=](sycl::kernel_handler k) {
             int length = k.get_specialization_constant<Length>();
             auto array = syclex::private_alloca<int, Length, sycl::access::decorated::no>(k);
             for (int i = 0; i < length; i++)
                 array[i] = i;
             *out = sum(0, length, [=](int i) { return array[i * 7 % length]; });
         });
     }).wait();
    if (*out != 49 * 50 / 2) {
        std::printf("specialized array: %d\n", *out);
        failures++;
    }
    sycl::free(out, q);
}

// In each round every item takes the value of its twin in the next group.
static void whole_launch(sycl::queue &q)
{
    constexpr size_t Group = 32, Rounds = 5;
    auto id = sycl::get_kernel_id<Ring>();
    auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(q.get_context(), {id});
    size_t groups = std::min<size_t>(
        bundle.get_kernel(id)
            .ext_oneapi_get_info<syclex::info::kernel_queue_specific::max_num_work_groups>(
                q, sycl::range<1>(Group), 0),
        4);
    size_t items = groups * Group, *ring = sycl::malloc_shared<size_t>(items, q);
    q.parallel_for<Ring>(sycl::nd_range<1>(items, Group), syclex::properties{syclex::use_root_sync},
                         [=](sycl::nd_item<1> item) {
                             size_t i = item.get_global_id(0), value = i;
                             for (size_t round = 0; round < Rounds; round++) {
                                 ring[i] = value;
                                 sycl::group_barrier(item.ext_oneapi_get_root_group());
                                 value = ring[(i + Group) % items];
                                 sycl::group_barrier(item.ext_oneapi_get_root_group());
                             }
                             ring[i] = value;
                         })
        .wait();
    for (size_t i = 0; i < items; i++)
        failures += ring[i] != (i + Rounds * Group) % items && std::printf("ring: item %zu\n", i);
    sycl::free(ring, q);
}

static void print(sycl::queue &q, short small)
{
    q.single_task([=] {
         syclex::printf("%d %u %s %.2f %ld %c\n", small, (unsigned short)small, words[-small % 3],
                        1.5f, -5000000000L, 'x');
     }).wait();
    q.submit([&](sycl::handler &h) {
         sycl::stream out(256, 128, h);
         h.single_task([=] { out << "stream " << small << ' ' << 2.5f << sycl::endl; });
     }).wait();
}

int main(int argc, char **argv)
{
    sycl::queue q;
    std::string only = argc > 1 ? argv[1] : "";
    if (only == "print") {
        print(q, -argc);
    } else if (only == "assert") {
        try {
            q.parallel_for(64, [](sycl::id<1> i) {
                 assert(i != 37 && "a message");
             }).wait_and_throw();
        } catch (const sycl::exception &) {
            std::puts("the launch failed");
        }
    } else {
        intrinsics(q);
        libraries(q);
        groups(q);
        specialized_array(q);
        whole_launch(q);
    }
    return failures != 0;
}
