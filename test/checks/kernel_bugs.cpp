// Kernels with one bug each, and a correct twin that looks as much like it as possible.
//
//   kernel_bugs --list           prints one "CASE KIND" line per case
//   kernel_bugs CASE bug|fixed   exits 0 if the result is right, 1 if wrong, 2 on usage
//
// A trailing marker names a line that the report must give.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

namespace syclex = sycl::ext::oneapi::experimental;
syclex::device_global<int[8], decltype(syclex::properties{syclex::device_image_scope})> table;

namespace
{

constexpr int N = 1024, WG = 64;
using Item = sycl::nd_item<1>;
using Order = sycl::memory_order;
using Scope = sycl::memory_scope;
template <class T> using Local = sycl::local_accessor<T, 1>;
template <Order O = Order::relaxed, Scope S = Scope::device>
using Atomic = sycl::atomic_ref<int, O, S>;
const sycl::nd_range<1> Grid(N, WG);

struct Node {
    std::vector<sycl::device> devices = sycl::device().get_platform().get_devices();
    sycl::context context{devices};
    sycl::queue q = queue(0);
    std::vector<void *> owned;

    ~Node()
    {
        q.wait();
        for (void *p : owned)
            sycl::free(p, context);
    }
    sycl::queue queue(size_t i)
    {
        return {context, devices[i % devices.size()], sycl::property::queue::in_order()};
    }
    template <class T = int> T *fresh(size_t n)
    {
        owned.push_back(sycl::malloc_device<T>(n, q));
        return static_cast<T *>(owned.back());
    }
    template <class F> auto *upload(int n, F f)
    {
        std::vector<decltype(f(0))> host;
        for (int i = 0; i < n; i++)
            host.push_back(f(i));
        auto *p = fresh<decltype(f(0))>(n);
        q.copy(host.data(), p, n).wait();
        return p;
    }
    int *zeros(int n)
    {
        return upload(n, [](int) { return 0; });
    }
    int *iota(int n)
    {
        return upload(n, [](int i) { return i; });
    }
    template <class T, class F> bool holds(const T *p, int n, F want)
    {
        std::vector<T> host(n);
        q.copy(p, host.data(), n).wait();
        for (int i = 0; i < n; i++)
            if (host[i] != want(i))
                return false;
        return true;
    }
    // Runs f(item, tile) over the grid.
    template <class T = int, class F> void tiled(int size, F f)
    {
        q.submit([&](sycl::handler &h) {
            Local<T> tile(size, h);
            h.parallel_for(Grid, [=](Item it) [[sycl::reqd_sub_group_size(16)]] { f(it, tile); });
        });
    }
};

#define CASE(name) template <bool Fixed> bool name(Node &n)

// ---- out-of-bounds ----

CASE(beforeStart)
{
    int *in = n.iota(N), *out = n.fresh(N);
    n.q.parallel_for(N, [=](size_t id) {
        int i = id;
        out[i] = Fixed && i == 0 ? -1 : in[i - 1]; // BUG:beforeStart
    });
    return n.holds(out, N, [](int i) { return i - 1; });
}

// The index is so far off that it may land in another allocation.
CASE(farIndex)
{
    int *a = n.zeros(N), *b = n.zeros(N);
    ptrdiff_t jump = Fixed ? 0 : b - a;
    n.q.parallel_for(N, [=](size_t i) { a[i + jump] = 1; }); // BUG:farIndex
    return n.holds(b, N, [](int) { return 0; });
}

CASE(gatherIndex)
{
    int *index = n.upload(N, [](int i) { return i == 700 && !Fixed ? 100 : i % 100; });
    int *values = n.iota(100), *out = n.fresh(N);
    n.q.parallel_for(N, [=](size_t i) { out[i] = values[index[i]]; }); // BUG:gatherIndex
    return n.holds(out, N, [](int i) { return i % 100; });
}

// Only the last bytes of the last vector lie outside.
CASE(wideTail)
{
    float *a = n.upload(Fixed ? 64 : 62, [](int) { return 1.0f; }), *out = n.fresh<float>(16);
    n.q.parallel_for(16, [=](size_t i) {
        sycl::float4 v = reinterpret_cast<sycl::float4 *>(a)[i]; // BUG:wideTail
        out[i] = v.x() + v.y() + v.z() + v.w();                  // BUG:wideTail
    });
    return n.holds(out, 16, [](int) { return 4.0f; });
}

CASE(loadedPointer)
{
    int **rows = n.upload(8, [&](int r) { return n.zeros(r == 5 && !Fixed ? 31 : 32); });
    n.q.parallel_for(8 * 32, [=](size_t i) { rows[i % 8][i / 8] = 1; }); // BUG:loadedPointer
    return true;
}

CASE(swappedBuffers)
{
    int *a = n.iota(N), *b = n.zeros(Fixed ? N : N - 1);
    int *rounds = n.upload(1, [](int) { return 4; });
    n.q.parallel_for(N, [=](size_t i) {
        int *from = a, *to = b;
        for (int k = 0; k < *rounds; k++) {
            to[i] = from[i] + 1; // BUG:swappedBuffers
            std::swap(from, to);
        }
    });
    return n.holds(a, N, [](int i) { return i + 4; });
}

// A pointer just past the end is legal, and still belongs to its allocation.
CASE(endPointer)
{
    int *end = n.iota(N) + N, *out = n.fresh(N);
    n.q.parallel_for(N, [=](size_t i) { out[i] = *(end - i - Fixed); }); // BUG:endPointer
    return n.holds(out, N, [](int i) { return N - 1 - i; });
}

CASE(atomicBin)
{
    int *in = n.iota(N), *bins = n.zeros(16);
    n.q.parallel_for(N, [=](size_t i) {
        Atomic<>(bins[in[i] % (Fixed ? 16 : 17)]) += 1; // BUG:atomicBin
    });
    return n.holds(bins, 16, [](int) { return N / 16; });
}

CASE(copyInKernel)
{
    char *in = n.upload(N * 10, [](int i) { return char(i); }),
         *out = n.fresh<char>(N * 10 - !Fixed);
    size_t size = 10;
    n.q.parallel_for(N, [=](size_t i) {
        std::memcpy(out + i * size, in + i * size, size); // BUG:copyInKernel
    });
    return n.holds(out, N * 10 - 1, [](int i) { return char(i); });
}

CASE(privateArray)
{
    int *in = n.iota(N), *out = n.fresh(N);
    n.q.parallel_for(N, [=](size_t i) {
        int counts[8] = {};
        for (int k = 0; k < 9; k++)
            counts[(in[i] + k) % (Fixed ? 8 : 9)]++; // BUG:privateArray
        out[i] = counts[in[i] % 8];
    });
    return n.holds(out, N, [](int) { return 2; });
}

CASE(constantTable)
{
    int *in = n.iota(N), *out = n.fresh(N);
    n.q.parallel_for(N, [=](size_t i) {
        static constexpr int primes[] = {2, 3, 5, 7, 11};
        out[i] = primes[in[i] % (Fixed ? 5 : 6)]; // BUG:constantTable
    });
    return n.holds(out, 3, [](int i) { return i == 2 ? 5 : i + 2; });
}

// Only one kernel may use the variable.
void fillTable(Node &n, int count)
{
    n.q.parallel_for(sycl::nd_range<1>(count, 1), [=](Item it) {
        table[it.get_global_id(0)] = 1; // BUG:deviceGlobal
    });
}

CASE(deviceGlobal)
{
    fillTable(n, Fixed ? 8 : 9);
    return true;
}

// The overflow would land in the next array, which the kernel may touch.
CASE(nextLocalArray)
{
    int *out = n.fresh(N);
    n.q.submit([&](sycl::handler &h) {
        Local<int> first(WG, h), second(WG, h);
        h.parallel_for(Grid, [=](Item it) {
            int l = it.get_local_id(0);
            first[l] = second[l] = l;
            sycl::group_barrier(it.get_group());
            int right = first[Fixed ? (l + 1) % WG : l + 1]; // BUG:nextLocalArray
            out[it.get_global_id(0)] = right - second[l];
        });
    });
    return n.holds(out, N, [](int i) { return i % WG == WG - 1 ? 1 - WG : 1; });
}

// ---- use-after-free, invalid-pointer and peer-access ----

CASE(danglingLink)
{
    struct Link {
        int value;
        Link *next;
    };
    Link *tail = sycl::malloc_device<Link>(1, n.q), last{2, nullptr};
    n.q.copy(&last, tail, 1).wait();
    Link *head = n.upload(1, [&](int) { return Link{1, tail}; });
    int *sum = n.zeros(1);
    if (!Fixed)
        sycl::free(tail, n.q);
    n.q.single_task([=] {
           for (Link *p = head; p; p = p->next) // BUG:danglingLink
               *sum += p->value;                // BUG:danglingLink
       })
        .wait();
    if (Fixed)
        sycl::free(tail, n.q);
    return n.holds(sum, 1, [](int) { return 3; });
}

// Holding a stale or a host pointer is legal as long as nothing is read through it.
CASE(staleArgument)
{
    int *stale = sycl::malloc_device<int>(N, n.q), *out = n.fresh(N);
    sycl::free(stale, n.q);
    int *successor = n.iota(N);
    bool use = !Fixed;
    n.q.parallel_for(N, [=](size_t i) {
        out[i] = (use ? stale : successor)[i]; // BUG:staleArgument
    });
    return n.holds(out, N, [](int i) { return i; });
}

CASE(nullPointer)
{
    int *out = Fixed ? n.fresh(N) : nullptr;
    n.q.parallel_for(N, [=](size_t i) { out[i] = 1; }); // BUG:nullPointer
    return true;
}

CASE(hostPointerInStruct)
{
    struct View {
        const int *data;
    };
    int host[4] = {0, 1, 2, 3}, *out = n.fresh(N);
    View *view = n.upload(1, [&](int) { return View{Fixed ? n.iota(4) : host}; });
    n.q.parallel_for(N, [=](size_t i) { out[i] = view->data[i % 4]; }); // BUG:hostPointerInStruct
    return n.holds(out, N, [](int i) { return i % 4; });
}

// Peer access has a direction.
CASE(peerBackwards)
{
    sycl::queue other = n.queue(1);
    sycl::device owner = n.q.get_device(), writer = other.get_device();
    if (owner == writer)
        return true;
    (Fixed ? writer : owner).ext_oneapi_enable_peer_access(Fixed ? owner : writer);
    int *remote = n.zeros(N);
    other.parallel_for(N, [=](size_t i) { remote[i] = i; }).wait(); // BUG:peerBackwards
    return n.holds(remote, N, [](int i) { return i; });
}

// ---- uninitialized-read ----

CASE(accumulator)
{
    int *in = n.iota(N), *sums = Fixed ? n.zeros(N) : n.fresh(N);
    n.q.parallel_for(N, [=](size_t i) { sums[i] += in[i]; }); // BUG:accumulator
    return n.holds(sums, N, [](int i) { return i; });
}

// The hole survives a kernel's copy and a queue's.
CASE(copiedHole)
{
    int *a = n.fresh(N), *b = n.fresh(N), *c = n.fresh(N + 1), *out = n.fresh(N);
    n.q.parallel_for(N, [=](size_t i) {
        if (Fixed || i != 333)
            a[i] = i;
    });
    n.q.parallel_for(N, [=](size_t i) { b[N - 1 - i] = a[i]; });
    n.q.copy(b, c + 1, N);
    n.q.parallel_for(N, [=](size_t i) { out[i] = c[i + 1] * 2; }); // BUG:copiedHole
    return n.holds(out, N, [](int i) { return 2 * (N - 1 - i); });
}

CASE(shortMemset)
{
    int *a = n.fresh(N), *out = n.fresh(N);
    n.q.memset(a, 0, N * sizeof(int) - !Fixed);
    n.q.parallel_for(N, [=](size_t i) { out[i] = a[i] + 1; }); // BUG:shortMemset
    return n.holds(out, N, [](int) { return 1; });
}

CASE(optionalField)
{
    struct Optional {
        bool present;
        int value;
    };
    Optional *a = n.fresh<Optional>(N);
    int *out = n.fresh(N);
    n.q.parallel_for(N, [=](size_t i) {
        a[i].present = i % 2;
        if (i % 2)
            a[i].value = i;
    });
    n.q.parallel_for(N, [=](size_t i) {
        Optional copy = a[i]; // BUG:optionalField
        bool use = !Fixed || copy.present;
        out[i] = use && copy.value > 0 ? 3 * copy.value : 0; // BUG:optionalField
    });
    return n.holds(out, N, [](int i) { return i % 2 ? 3 * i : 0; });
}

// A record that was defined is overwritten by one with a hole, which the same kernel then fills.
CASE(refilledHole)
{
    struct Pair {
        int key, value;
    };
    constexpr int Count = 64 * N;
    Pair *halves = n.fresh<Pair>(Count), *pairs = n.upload(Count, [](int) { return Pair{}; });
    int *fill = n.upload(Count, [](int i) { return int(Fixed || i != Count - 5); });
    int *out = n.fresh(Count);
    n.q.parallel_for(Count, [=](size_t i) { halves[i].key = 1; });
    n.q.parallel_for(Count, [=](size_t i) {
        pairs[i] = halves[i];
        if (fill[i])
            pairs[i].value = 2;
    });
    n.q.parallel_for(Count, [=](size_t i) {
        out[i] = pairs[i].key + pairs[i].value; // BUG:refilledHole
    });
    return n.holds(out, Count, [](int) { return 3; });
}

// The optimiser loads such a pair as one integer, and tests its upper half by comparing the whole.
CASE(upperField)
{
    struct alignas(8) Pair {
        int low, high;
    };
    Pair *a = n.fresh<Pair>(N), *b = n.fresh<Pair>(N);
    int *out = n.fresh(N);
    n.q.parallel_for(N, [=](size_t i) { (Fixed ? a[i].high : a[i].low) = -int(i % 2); });
    n.q.parallel_for(N, [=](size_t i) {
        Pair copy = a[i]; // BUG:upperField
        b[i] = copy;
        out[i] = copy.high < 0; // BUG:upperField
    });
    return n.holds(out, N, [](int i) { return i % 2; });
}

// A reduction adds to what the variable holds.
CASE(reductionTarget)
{
    int *in = n.iota(N), *sum = Fixed ? n.zeros(1) : n.fresh(1);
    auto add = sycl::reduction(sum, 0, [](int a, int b) { return a + b; });
    n.q.parallel_for(Grid, add, [=](Item it, auto &s) { // BUG:reductionTarget
        s.combine(in[it.get_global_id(0)]);
    });
    return n.holds(sum, 1, [](int) { return N * (N - 1) / 2; });
}

CASE(vectorLanes)
{
    sycl::int8 *a = n.fresh<sycl::int8>(N);
    int *out = n.fresh(N);
    for (int lane = 0; lane < (Fixed ? 8 : 7); lane++)
        n.q.parallel_for(N, [=](size_t i) { a[i][lane] = lane; });
    n.q.parallel_for(N, [=](size_t i) {
        sycl::int8 v = a[i] * 2;     // BUG:vectorLanes
        out[i] = v[0] + v[3] + v[7]; // BUG:vectorLanes
    });
    return n.holds(out, N, [](int) { return 20; });
}

// A vector of three has a fourth lane, which arithmetic may drag along.
CASE(vectorPadding)
{
    sycl::float3 *a = n.fresh<sycl::float3>(N);
    float *raw = reinterpret_cast<float *>(a), *out = n.fresh<float>(N);
    n.q.parallel_for(N, [=](size_t i) {
        for (int k = 0; k < (Fixed ? 3 : 2); k++)
            raw[4 * i + k] = k;
    });
    n.q.parallel_for(N, [=](size_t i) { a[i] = a[i] * 2.0f + 1.0f; }); // BUG:vectorPadding
    n.q.parallel_for(N, [=](size_t i) { out[i] = a[i].x() + a[i].z(); });
    return n.holds(out, N, [](int) { return 6.0f; });
}

CASE(bitFields)
{
    struct Packed {
        unsigned low : 3, flag : 1, spare : 12, high : 16;
    };
    Packed *a = n.fresh<Packed>(N);
    int *out = n.fresh(N);
    n.q.parallel_for(N, [=](size_t i) { a[i].low = i % 8; });
    n.q.parallel_for(N, [=](size_t i) { a[i].flag = 1; });
    n.q.parallel_for(N, [=](size_t i) {
        out[i] = a[i].low + (Fixed ? a[i].flag : a[i].high); // BUG:bitFields
    });
    return n.holds(out, N, [](int i) { return i % 8 + 1; });
}

CASE(unsetIndex)
{
    int *index = n.fresh(N), *values = n.iota(N), *out = n.fresh(N);
    n.q.parallel_for(Fixed ? N : N / 2, [=](size_t i) { index[i] = i; });
    n.q.parallel_for(N, [=](size_t i) { out[i] = values[index[i] & (N - 1)]; }); // BUG:unsetIndex
    return n.holds(out, N, [](int i) { return i; });
}

CASE(noInitBuffer)
{
    int *out = n.fresh(N);
    sycl::buffer<int> scratch{sycl::range<1>(N)};
    n.q.submit([&](sycl::handler &h) {
        sycl::accessor a(scratch, h, sycl::write_only, sycl::no_init);
        h.parallel_for(Fixed ? N : N - 1, [=](size_t i) { a[i] = i; });
    });
    n.q.submit([&](sycl::handler &h) {
        sycl::accessor a(scratch, h, sycl::read_only);
        h.parallel_for(N, [=](size_t i) { out[i] = a[i] + 1; }); // BUG:noInitBuffer
    });
    return n.holds(out, N, [](int i) { return i + 1; });
}

// Only the first group writes the last cell; what it leaves behind must not serve the others.
CASE(leftoverLocal)
{
    int *out = n.fresh(N);
    n.tiled(WG + 1, [=](Item it, auto tile) {
        int l = it.get_local_id(0);
        tile[l] = l;
        if (l == 0 && (Fixed || it.get_group(0) == 0))
            tile[WG] = WG;
        sycl::group_barrier(it.get_group());
        out[it.get_global_id(0)] = tile[l + 1] - l; // BUG:leftoverLocal
    });
    return n.holds(out, N, [](int) { return 1; });
}

// Items past the end compute with cells that nobody wrote, which is harmless if they drop the
// result.
CASE(droppedGarbage)
{
    constexpr int Count = N - 10;
    int *in = n.iota(Count), *out = n.zeros(N);
    n.tiled(WG, [=](Item it, auto tile) {
        int i = it.get_global_id(0), l = it.get_local_id(0);
        if (i < Count)
            tile[l] = in[i];
        int doubled = 2 * tile[l]; // BUG:droppedGarbage
        int sum = sycl::inclusive_scan_over_group(it.get_sub_group(), doubled, sycl::plus<>());
        if (!Fixed || i < Count)
            out[i] = sum - doubled * (i % 16 + 1); // BUG:droppedGarbage
    });
    return n.holds(out, Count, [](int i) { return -(i % 16) * (i % 16 + 1); });
}

CASE(privateCounts)
{
    int *in = n.iota(N), *out = n.fresh(N);
    n.q.parallel_for(N, [=](size_t i) {
        int counts[8];
        for (int k = 0; k < in[Fixed ? 8 : 7]; k++)
            counts[k] = 0;
        for (int k = 0; k < 8; k++)
            counts[in[k]] += k;     // BUG:privateCounts
        out[i] = counts[in[i] % 8]; // BUG:privateCounts
    });
    return n.holds(out, N, [](int i) { return i % 8; });
}

// ---- kernel-race ----

CASE(inPlaceStencil)
{
    int *a = n.iota(N + 1), *out = Fixed ? n.fresh(N) : a;
    n.q.parallel_for(N, [=](size_t i) { out[i] = a[i] + a[i + 1]; }); // BUG:inPlaceStencil
    return n.holds(out, N, [](int i) { return 2 * i + 1; });
}

// Many may store the same value.
CASE(sharedFlag)
{
    int *in = n.iota(N), *found = n.zeros(1);
    n.q.parallel_for(N, [=](size_t i) {
        if (in[i] % 100 == 7)
            *found = Fixed ? 1 : i; // BUG:sharedFlag
    });
    return n.holds(found, 1, [](int) { return 1; });
}

// Neighbouring bytes are different variables.
CASE(byteScatter)
{
    int *index = n.upload(N, [](int i) { return i == 900 && !Fixed ? 7 : i * 7 % N; });
    char *out = n.fresh<char>(N);
    n.q.parallel_for(N, [=](size_t i) { out[index[i]] = char(i); }); // BUG:byteScatter
    return n.holds(out + 7, 1, [](int) { return 1; });
}

CASE(treeReduction)
{
    int *in = n.iota(N), *out = n.fresh(N / WG);
    n.tiled(WG, [=](Item it, auto tile) {
        int l = it.get_local_id(0);
        tile[l] = in[it.get_global_id(0)];
        for (int step = WG / 2; step; step /= 2) {
            if (Fixed || step > 4)
                sycl::group_barrier(it.get_group());
            if (l < step)
                tile[l] += tile[l + step]; // BUG:treeReduction
        }
        if (l == 0)
            out[it.get_group(0)] = tile[0];
    });
    return n.holds(out, N / WG, [](int g) { return g * WG * WG + WG * (WG - 1) / 2; });
}

// A barrier orders global memory too, but only within the group.
CASE(acrossGroups)
{
    int *a = n.zeros(N), *out = n.fresh(N);
    n.q.parallel_for(Grid, [=](Item it) {
        int i = it.get_global_id(0);
        a[i] = i; // BUG:acrossGroups
        sycl::group_barrier(it.get_group());
        out[i] = a[i ^ (Fixed ? WG / 2 : WG)]; // BUG:acrossGroups
    });
    return n.holds(out, N, [](int i) { return i ^ WG / 2; });
}

CASE(acrossSubGroups)
{
    int *out = n.fresh(N);
    n.tiled(WG, [=](Item it, auto tile) {
        int l = it.get_local_id(0);
        tile[l] = l; // BUG:acrossSubGroups
        sycl::group_barrier(it.get_sub_group());
        out[it.get_global_id(0)] = tile[l ^ (Fixed ? 8 : 16)]; // BUG:acrossSubGroups
    });
    return n.holds(out, N, [](int i) { return i % WG ^ 8; });
}

CASE(collectiveOrders)
{
    int *out = n.fresh(N);
    n.tiled(WG, [=](Item it, auto tile) {
        int l = it.get_local_id(0);
        tile[l] = l; // BUG:collectiveOrders
        int total = Fixed ? sycl::reduce_over_group(it.get_group(), 1, sycl::plus<>()) : WG;
        out[it.get_global_id(0)] = tile[total - 1 - l]; // BUG:collectiveOrders
    });
    return n.holds(out, N, [](int i) { return WG - 1 - i % WG; });
}

// All have read the cell, the writer too, when one writes it.
CASE(overwrittenBroadcast)
{
    int *out = n.fresh(N);
    n.tiled(1, [=](Item it, auto cell) {
        int sum = 0;
        for (int round = 0; round < 3; round++) {
            if (it.get_local_id(0) == WG - 1)
                cell[0] = round; // BUG:overwrittenBroadcast
            sycl::group_barrier(it.get_group());
            sum += cell[0]; // BUG:overwrittenBroadcast
            if (Fixed)
                sycl::group_barrier(it.get_group());
        }
        out[it.get_global_id(0)] = sum;
    });
    return n.holds(out, N, [](int) { return 3; });
}

// DPC++ shares a hierarchical kernel's variables by stores of its own, which are not the user's
// bug.
CASE(hierarchical)
{
    int *in = n.iota(N), *out = n.fresh(N / WG), size = WG;
    n.q.submit([&](sycl::handler &h) {
        Local<int> tile(WG, h);
        h.parallel_for_work_group(sycl::range(N / WG), sycl::range(WG), [=](sycl::group<1> g) {
            g.parallel_for_work_item(
                [&](sycl::h_item<1> it) { tile[it.get_local_id(0)] = in[it.get_global_id(0)]; });
            for (int step = size / 2; step > 0; step /= 2)
                g.parallel_for_work_item([&](sycl::h_item<1> it) {
                    int l = it.get_local_id(0);
                    if (l < step)
                        tile[l] += tile[l + (Fixed ? step : 1)]; // BUG:hierarchical
                });
            out[g.get_group_id(0)] = tile[0];
        });
    });
    return n.holds(out, N / WG, [](int g) { return g * WG * WG + WG * (WG - 1) / 2; });
}

CASE(plainReadOfAtomic)
{
    int *count = n.zeros(1), *out = n.fresh(N);
    n.q.parallel_for(N, [=](size_t i) {
        Atomic<>(count[0]) += 1;                                   // BUG:plainReadOfAtomic
        out[i] = (Fixed ? Atomic<>(count[0]).load() : *count) > 0; // BUG:plainReadOfAtomic
    });
    return n.holds(out, N, [](int) { return 1; });
}

CASE(narrowScope)
{
    int *count = n.zeros(1);
    n.q.parallel_for(Grid, [=](Item) {
        constexpr Scope Reach = Fixed ? Scope::device : Scope::work_group;
        Atomic<Order::relaxed, Reach>(count[0]) += 1; // BUG:narrowScope
    });
    return n.holds(count, 1, [](int) { return N; });
}

// The last group to finish sums what all the others wrote.
CASE(lastGroup)
{
    int *parts = n.zeros(N), *done = n.zeros(1), *out = n.fresh(WG);
    n.q.parallel_for(Grid, [=](Item it) {
        auto g = it.get_group();
        parts[it.get_global_id(0)] = 1; // BUG:lastGroup
        sycl::group_barrier(g);
        int ticket = g.leader() ? Atomic<Fixed ? Order::acq_rel : Order::relaxed>(*done)++ : 0;
        if (sycl::group_broadcast(g, ticket) != N / WG - 1)
            return;
        int sum = 0;
        for (int i = it.get_local_id(0); i < N; i += WG)
            sum += parts[i]; // BUG:lastGroup
        out[it.get_local_id(0)] = sum;
    });
    return n.holds(out, WG, [](int) { return N / WG; });
}

// The same with fences; in the bug the write follows its fence.
CASE(lateWrite)
{
    int *parts = n.zeros(N / WG), *done = n.zeros(1), *out = n.fresh(1);
    n.q.parallel_for(Grid, [=](Item it) {
        if (!it.get_group().leader())
            return;
        if (Fixed)
            parts[it.get_group(0)] = 1;
        sycl::atomic_fence(Order::release, Scope::device);
        if (!Fixed)
            parts[it.get_group(0)] = 1; // BUG:lateWrite
        if (Atomic<>(*done)++ != N / WG - 1)
            return;
        sycl::atomic_fence(Order::acquire, Scope::device);
        *out = std::accumulate(parts, parts + N / WG, 0); // BUG:lateWrite
        *done = 0;
    });
    return n.holds(out, 1, [](int) { return N / WG; });
}

// The order may be known only at run time.
CASE(variableOrder)
{
    int *parts = n.zeros(N), *done = n.zeros(1), *out = n.fresh(1);
    Order order = Fixed ? Order::acq_rel : Order::relaxed;
    n.q.parallel_for(N, [=](size_t i) {
        parts[i] = 1; // BUG:variableOrder
        if (Atomic<>(*done).fetch_add(1, order) == N - 1)
            *out = std::accumulate(parts, parts + N, 0); // BUG:variableOrder
    });
    return n.holds(out, 1, [](int) { return N; });
}

CASE(twoLocks)
{
    int *locks = n.zeros(2), *total = n.zeros(1);
    n.q.parallel_for(Grid, [=](Item it) {
        if (!it.get_group().leader())
            return;
        Atomic<Order::acq_rel> lock(locks[Fixed ? 0 : it.get_group(0) % 2]);
        while (lock.exchange(1, Order::acquire)) {
        }
        *total += 1; // BUG:twoLocks
        lock.store(0);
    });
    return n.holds(total, 1, [](int) { return N / WG; });
}

// The last group sums the others' parts, after fences of these scopes.
template <Scope Before, Scope After> bool handOver(Node &n)
{
    int *parts = n.zeros(N / WG), *done = n.zeros(1), *out = n.fresh(1);
    n.q.parallel_for(Grid, [=](Item it) {
        if (!it.get_group().leader())
            return;
        parts[it.get_group(0)] = 1; // BUG:narrowRelease BUG:narrowAcquire
        sycl::atomic_fence(Order::release, Before);
        if (Atomic<>(*done)++ != N / WG - 1)
            return;
        sycl::atomic_fence(Order::acquire, After);
        *out = std::accumulate(parts, parts + N / WG, 0);
    });
    return n.holds(out, 1, [](int) { return N / WG; });
}

CASE(narrowRelease)
{
    return handOver<(Fixed ? Scope::device : Scope::work_group), Scope::device>(n);
}

CASE(narrowAcquire)
{
    return handOver<Scope::device, (Fixed ? Scope::device : Scope::work_group)>(n);
}

// The last sub-group of each group sums the tile. Its barriers' scope makes them fences.
CASE(lastSubGroup)
{
    int *done = n.zeros(N / WG), *out = n.fresh(N / WG);
    n.tiled(WG, [=](Item it, auto tile) {
        constexpr Scope Reach = Fixed ? Scope::work_group : Scope::sub_group;
        auto team = it.get_sub_group();
        tile[it.get_local_id(0)] = 1; // BUG:lastSubGroup
        sycl::group_barrier(team, Reach);
        bool last = team.leader() && Atomic<>(done[it.get_group(0)])++ == WG / 16 - 1;
        sycl::group_barrier(team, Reach);
        if (last)
            out[it.get_group(0)] = std::accumulate(&tile[0], &tile[0] + WG, 0);
    });
    return n.holds(out, N / WG, [](int) { return WG; });
}

// Each tile of a scan posts its own sum, adds those before it, and posts the total.
CASE(lookBack)
{
    enum { Nothing, Part, Total, Tiles = N / WG };
    int *parts = n.fresh(Tiles), *totals = n.fresh(Tiles), *flags = n.zeros(Tiles);
    int *next = n.zeros(1);
    n.q.parallel_for(Grid, [=](Item it) {
        if (!it.get_group().leader())
            return;
        int tile = Atomic<>(*next)++, sum = 1;
        parts[tile] = 1;
        Atomic<>(flags[tile]).store(Part, Order::release);
        for (int before = tile - 1, flag = Part; before >= 0 && flag == Part; before--) {
            while ((flag = Atomic<>(flags[before]).load()) == Nothing) {
            }
            sycl::atomic_fence(Order::acquire, Scope::device);
            sum += flag == Part ? parts[before] : totals[before];
        }
        totals[tile] = sum; // BUG:lookBack
        if (Fixed)
            sycl::atomic_fence(Order::release, Scope::device);
        Atomic<>(flags[tile]).store(Total);
    });
    return n.holds(totals, Tiles, [](int tile) { return tile + 1; });
}

CASE(ticketLock)
{
    int *next = n.zeros(1), *serving = n.zeros(1), *total = n.zeros(1);
    n.q.parallel_for(Grid, [=](Item it) {
        if (!it.get_group().leader())
            return;
        int ticket = Atomic<>(*next)++;
        while (Atomic<>(*serving).load() != ticket) {
        }
        if (Fixed)
            sycl::atomic_fence(Order::acquire, Scope::device);
        *total += 1; // BUG:ticketLock
        sycl::atomic_fence(Order::release, Scope::device);
        Atomic<>(*serving).store(ticket + 1);
    });
    return n.holds(total, 1, [](int) { return N / WG; });
}

// ---- barrier-divergence ----

CASE(unevenLoop)
{
    int *out = n.fresh(N), count = 100;
    n.q.parallel_for(Grid, [=](Item it) {
        int l = it.get_local_id(0), sum = 0;
        for (int base = 0; base + (Fixed ? 0 : l) < count; base += WG) {
            sum += base + l < count;
            sycl::group_barrier(it.get_group()); // BUG:unevenLoop
        }
        out[it.get_global_id(0)] = sum;
    });
    return n.holds(out, N, [](int i) { return i % WG < 100 - WG ? 2 : 1; });
}

// Whether a condition is uniform shows only at run time.
CASE(dataCondition)
{
    int *flags = n.upload(N, [](int i) { return int(i / WG % 2 || (!Fixed && i == 130)); });
    int *out = n.zeros(N);
    n.q.parallel_for(Grid, [=](Item it) {
        int i = it.get_global_id(0);
        if (flags[i])
            out[i] = reduce_over_group(it.get_group(), 1, sycl::plus<>()); // BUG:dataCondition
    });
    return n.holds(out, N, [](int i) { return i / WG % 2 * WG; });
}

// Each reaches a barrier, but not the same one.
CASE(twoBarriers)
{
    int *a = n.zeros(N), *b = n.zeros(N);
    n.q.parallel_for(Grid, [=](Item it) {
        int i = it.get_global_id(0);
        if ((Fixed ? i / WG : i) % 2) {
            a[i] = 1;
            sycl::group_barrier(it.get_group()); // BUG:twoBarriers
            b[i] += 2;
        } else {
            sycl::group_barrier(it.get_group()); // BUG:twoBarriers
            a[i] += 1;
        }
    });
    return n.holds(a, N, [](int) { return 1; });
}

// Whole sub-groups may go their own ways.
CASE(halfSubGroup)
{
    int *out = n.zeros(N);
    n.q.parallel_for(Grid, [=](Item it) [[sycl::reqd_sub_group_size(16)]] {
        if (it.get_local_id(0) >= (Fixed ? 32 : 24))
            return;
        sycl::group_barrier(it.get_sub_group()); // BUG:halfSubGroup
        out[it.get_global_id(0)] = 1;
    });
    return n.holds(out, N, [](int i) { return i % WG < 32; });
}

const struct {
    const char *name, *kind;
    bool (*bug)(Node &), (*fixed)(Node &);
} cases[] = {
#define TWINS(name, kind) {#name, kind, name<false>, name<true>}
    TWINS(beforeStart, "out-of-bounds"),
    TWINS(farIndex, "out-of-bounds"),
    TWINS(gatherIndex, "out-of-bounds"),
    TWINS(wideTail, "out-of-bounds"),
    TWINS(loadedPointer, "out-of-bounds"),
    TWINS(swappedBuffers, "out-of-bounds"),
    TWINS(endPointer, "out-of-bounds"),
    TWINS(atomicBin, "out-of-bounds"),
    TWINS(copyInKernel, "out-of-bounds"),
    TWINS(privateArray, "out-of-bounds"),
    TWINS(constantTable, "out-of-bounds"),
    TWINS(deviceGlobal, "out-of-bounds"),
    TWINS(nextLocalArray, "out-of-bounds"),
    TWINS(danglingLink, "use-after-free"),
    TWINS(staleArgument, "use-after-free"),
    TWINS(nullPointer, "invalid-pointer"),
    TWINS(hostPointerInStruct, "invalid-pointer"),
    TWINS(peerBackwards, "peer-access"),
    TWINS(accumulator, "uninitialized-read"),
    TWINS(copiedHole, "uninitialized-read"),
    TWINS(shortMemset, "uninitialized-read"),
    TWINS(optionalField, "uninitialized-read"),
    TWINS(refilledHole, "uninitialized-read"),
    TWINS(upperField, "uninitialized-read"),
    TWINS(reductionTarget, "uninitialized-read"),
    TWINS(vectorLanes, "uninitialized-read"),
    TWINS(vectorPadding, "uninitialized-read"),
    TWINS(bitFields, "uninitialized-read"),
    TWINS(unsetIndex, "uninitialized-read"),
    TWINS(noInitBuffer, "uninitialized-read"),
    TWINS(leftoverLocal, "uninitialized-read"),
    TWINS(droppedGarbage, "uninitialized-read"),
    TWINS(privateCounts, "uninitialized-read"),
    TWINS(inPlaceStencil, "kernel-race"),
    TWINS(sharedFlag, "kernel-race"),
    TWINS(byteScatter, "kernel-race"),
    TWINS(treeReduction, "kernel-race"),
    TWINS(acrossGroups, "kernel-race"),
    TWINS(acrossSubGroups, "kernel-race"),
    TWINS(collectiveOrders, "kernel-race"),
    TWINS(overwrittenBroadcast, "kernel-race"),
    TWINS(hierarchical, "kernel-race"),
    TWINS(plainReadOfAtomic, "kernel-race"),
    TWINS(narrowScope, "kernel-race"),
    TWINS(lastGroup, "kernel-race"),
    TWINS(lateWrite, "kernel-race"),
    TWINS(variableOrder, "kernel-race"),
    TWINS(twoLocks, "kernel-race"),
    TWINS(narrowRelease, "kernel-race"),
    TWINS(narrowAcquire, "kernel-race"),
    TWINS(lastSubGroup, "kernel-race"),
    TWINS(lookBack, "kernel-race"),
    TWINS(ticketLock, "kernel-race"),
    TWINS(unevenLoop, "barrier-divergence"),
    TWINS(dataCondition, "barrier-divergence"),
    TWINS(twoBarriers, "barrier-divergence"),
    TWINS(halfSubGroup, "barrier-divergence"),
};

} // namespace

int main(int argc, char **argv)
{
    std::string name = argc > 1 ? argv[1] : "", form = argc == 3 ? argv[2] : "";
    for (auto &c : cases) {
        if (name == "--list")
            std::printf("%s %s\n", c.name, c.kind);
        if (name == c.name && (form == "bug" || form == "fixed")) {
            Node node;
            return !(form == "bug" ? c.bug : c.fixed)(node);
        }
    }
    if (name == "--list")
        return 0;
    std::fprintf(stderr, "usage: kernel_bugs --list | kernel_bugs CASE bug|fixed\n");
    return 2;
}
