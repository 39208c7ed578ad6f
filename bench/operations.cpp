// The runtime's features through SYCL, small and large. Prints "name microseconds checksum".
#include "harness.hpp"

#include <numeric>
#include <thread>

namespace graphs = sycl::ext::oneapi::experimental;

template <size_t Bytes, int Repeats> void copies(const char *name)
{
    const size_t n = Bytes / sizeof(float);
    float *from = randoms(n, 1), *to = zeros(n);
    measure(name, to, n, [=] {
        for (int i = 0; i < Repeats; i++)
            queue().memcpy(to, from, Bytes);
    });
}

template <size_t Bytes, int Repeats> void memsets(const char *name)
{
    auto *to = zeros<uint8_t>(Bytes);
    measure(name, to, Bytes, [=] {
        for (int i = 0; i < Repeats; i++)
            queue().memset(to, 3, Bytes);
    });
}

template <size_t Bytes, int Repeats> void fills(const char *name)
{
    const size_t n = Bytes / sizeof(float);
    float *to = zeros(n);
    measure(name, to, n, [=] {
        for (int i = 0; i < Repeats; i++)
            queue().fill(to, 1.5f, n);
    });
}

void copy_2d(const char *name)
{
    const size_t n = 2048, width = 1500;
    float *from = randoms(n * n, 1), *to = zeros(n * n);
    measure(name, to, n * n, [=] { queue().ext_oneapi_copy2d(from, n, to, n, width, n); });
}

void allocate_and_touch(const char *name)
{
    const int n = 4 << 20;
    float *last = zeros(1);
    measure(name, last, 1, [=] {
        float *block = sycl::malloc_device<float>(n, queue());
        for_each(n, 1, [=](int i, int) { block[i] = i; });
        copy(last, block + n - 1, sizeof *last);
        sycl::free(block, queue());
    });
}

// A buffer is made from host data, changed by kernels and written back.
template <int N, int Buffers, int Kernels> void buffers(const char *name)
{
    std::vector<float> host(N, 1);
    measure(name, host.data(), N, [&] {
        for (int i = 0; i < Buffers; i++) {
            sycl::buffer<float> buffer(host.data(), N);
            for (int k = 0; k < Kernels; k++)
                queue().submit([&](sycl::handler &h) {
                    sycl::accessor data(buffer, h);
                    h.parallel_for(sycl::range<1>(N), [=](sycl::id<1> at) { data[at] += 1; });
                });
        }
    });
}

void host_accessor(const char *name)
{
    sycl::buffer<int> buffer(64);
    std::ranges::fill(sycl::host_accessor(buffer), 0);
    int seen = 0;
    measure(name, &seen, 1, [&] {
        for (int i = 0; i < 200; i++) {
            queue().submit([&](sycl::handler &h) {
                sycl::accessor data(buffer, h);
                h.parallel_for(sycl::range<1>(64), [=](sycl::id<1> at) { data[at]++; });
            });
            seen = sycl::host_accessor(buffer, sycl::read_only)[0];
        }
    });
}

template <class T, int N, int Repeats> void reductions(const char *name)
{
    T *in = array<T>(N, [](size_t i) { return T(noise(i) % 8); }), *sum = zeros<T>(1);
    measure(name, sum, 1, [=] {
        for (int i = 0; i < Repeats; i++)
            queue().parallel_for(
                sycl::range<1>(N),
                sycl::reduction(sum, sycl::plus<>(),
                                sycl::property::reduction::initialize_to_identity{}),
                [=](sycl::id<1> at, auto &total) { total += in[at]; });
    });
}

// A loop of unknown length keeps a launch from running inside the call that submits it.
struct Repeat {
    int *data, times;
    void operator()(sycl::id<1> at) const
    {
        for (int i = 0; i < times; i++)
            data[at] = data[at] * 5 % 1021 + 1;
    }
};

template <int N, bool Wait> void launches(const char *name)
{
    int *data = zeros<int>(N);
    measure(name, data, N, [=] {
        for (int i = 0; i < 500; i++) {
            queue().parallel_for(sycl::range<1>(N), Repeat{data, 3});
            if (Wait)
                finish();
        }
    });
}

void graph_replay(const char *name)
{
    int *data = zeros<int>(64);
    graphs::command_graph graph(queue().get_context(), queue().get_device());
    graph.begin_recording(queue());
    for (int i = 0; i < 50; i++)
        for_each(64, 1, [=](int at, int) { data[at]++; });
    graph.end_recording();
    auto runnable = graph.finalize();
    measure(name, data, 64, [&] {
        for (int i = 0; i < 10; i++)
            queue().ext_oneapi_graph(runnable);
    });
}

sycl::queue another_queue()
{
    return {queue().get_context(), queue().get_device(), sycl::property::queue::in_order{}};
}

// Each launch waits for the one before, which went to another queue.
void chain_over_queues(const char *name)
{
    std::vector<sycl::queue> queues;
    std::generate_n(std::back_inserter(queues), 16, another_queue);
    int *data = zeros<int>(64);
    measure(name, data, 64, [&] {
        sycl::event last;
        for (int i = 0; i < 500; i++)
            last = queues[i % 16].parallel_for(sycl::range<1>(64), last, Repeat{data, 3});
        last.wait();
    });
}

void independent_launches(const char *name)
{
    const int n = 4096, count = 256;
    sycl::queue unordered(queue().get_context(), queue().get_device());
    int *data = zeros<int>(n * count);
    measure(name, data, n * count, [&] {
        for (int i = 0; i < count; i++)
            unordered.parallel_for(sycl::range<1>(n), Repeat{data + i * n, 3});
        unordered.wait();
    });
}

void eight_threads(const char *name)
{
    int *data = zeros<int>(8 * 64);
    measure(name, data, 8 * 64, [=] {
        std::vector<std::jthread> threads;
        for (int t = 0; t < 8; t++)
            threads.emplace_back([=] {
                sycl::queue own = another_queue();
                for (int i = 0; i < 200; i++)
                    own.parallel_for(sycl::range<1>(64), Repeat{data + t * 64, 3}).wait();
            });
    });
}

int main(int argc, char **argv)
{
    const size_t kib = 1 << 10, mib = 1 << 20;
    const Benchmark all[] = {
        {"copy_4k", copies<4 * kib, 200>},
        {"copy_1m", copies<mib, 20>},
        {"copy_64m", copies<64 * mib, 1>},
        {"copy_2d", copy_2d},
        {"memset_4k", memsets<4 * kib, 200>},
        {"memset_64m", memsets<64 * mib, 1>},
        {"fill_1m", fills<mib, 20>},
        {"fill_64m", fills<64 * mib, 1>},
        {"allocate_and_touch", allocate_and_touch},
        {"buffer_small", buffers<256, 100, 1>},
        {"buffer_chain", buffers<256, 1, 300>},
        {"buffer_16m", buffers<4 * mib, 1, 2>},
        {"host_accessor", host_accessor},
        {"reduce_small", reductions<int, 1000, 100>},
        {"reduce_int_16m", reductions<int, 4 * mib, 1>},
        {"reduce_double_32m", reductions<double, 4 * mib, 1>},
        {"loop_launch_and_wait", launches<64, true>},
        {"loop_stream", launches<64, false>},
        {"medium_launch_and_wait", launches<32768, true>},
        {"medium_stream", launches<32768, false>},
        {"graph_replay", graph_replay},
        {"chain_over_queues", chain_over_queues},
        {"independent_launches", independent_launches},
        {"eight_threads", eight_threads},
    };
    return run_all(all, argc, argv);
}
