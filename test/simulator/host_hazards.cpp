// More programs with one bug each and a fixed twin, in the form of hazards.cpp, on how the host
// and libsycl synchronise with commands.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <cstdio>
#include <future>
#include <numeric>
#include <string>
#include <vector>

namespace
{

constexpr int N = 4096;

sycl::queue ordered(const sycl::queue &like)
{
    return {like.get_context(), like.get_device(), sycl::property::queue::in_order()};
}

int *zeros(sycl::queue &q, sycl::usm::alloc kind = sycl::usm::alloc::device)
{
    int *p = sycl::malloc<int>(N, q, kind);
    q.fill(p, 0, N).wait();
    return p;
}

bool reductionResult(sycl::queue &q, bool fixed)
{
    int *sum = zeros(q, sycl::usm::alloc::shared);
    auto done = q.parallel_for(sycl::range<1>(N), sycl::reduction(sum, sycl::plus<>()),
                               [](sycl::id<1>, auto &total) { total += 1; });
    if (fixed)
        done.wait();
    int got = *sum; // BUG:reduction-result
    q.wait();
    return got == N;
}

bool downloadRead(sycl::queue &q, bool fixed)
{
    std::vector<int> host(N, 1);
    auto done = q.copy(zeros(q), host.data(), N);
    if (fixed)
        done.wait();
    long sum = 0;
    for (int value : host) // BUG:download-read
        sum += value;      // BUG:download-read
    q.wait();
    return sum == 0;
}

bool uploadChanged(sycl::queue &q, bool fixed)
{
    int table[4] = {1, 2, 3, 4};
    auto done = q.copy(table, zeros(q), 4); // BUG:upload-changed
    if (fixed)
        done.wait();
    *static_cast<volatile int *>(&table[2]) = 9;
    q.wait();
    return true;
}

bool freeInFlight(sycl::queue &q, bool fixed)
{
    int *a = zeros(q);
    auto done = q.parallel_for(N, [=](size_t i) { a[i] = i; });
    if (fixed)
        done.wait();
    sycl::free(a, q); // BUG:free-in-flight
    q.wait();
    return true;
}

// One poll that says "not yet" proves nothing; a loop of them does.
bool pollOnce(sycl::queue &q, bool fixed)
{
    int *a = zeros(q, sycl::usm::alloc::shared);
    auto done = q.parallel_for(N, [=](size_t i) { a[i] = 1; });
    while (done.get_info<sycl::info::event::command_execution_status>() !=
               sycl::info::event_command_status::complete &&
           fixed) {
    }
    int got = a[7]; // BUG:poll-once
    q.wait();
    return got == 1;
}

bool hostTaskReads(sycl::queue &q, bool fixed)
{
    int *a = zeros(q, sycl::usm::alloc::shared), got = 0;
    auto done = q.parallel_for(N, [=](size_t i) { a[i] = 2; });
    q.submit([&](sycl::handler &h) {
        if (fixed)
            h.depends_on(done);
        h.host_task([&got, a] { got = a[100]; }); // BUG:host-task-reads
    });
    q.wait();
    return got == 2;
}

// The host works on the upper part while a kernel has the lower, and both share a page.
bool sharedBoundary(sycl::queue &q, bool fixed)
{
    constexpr int Split = 1500;
    int *a = zeros(q, sycl::usm::alloc::shared);
    q.parallel_for(Split, [=](size_t i) { a[i] = 1; });
    for (int i = N - 1; i >= (fixed ? Split : Split - 1); i--)
        static_cast<volatile int *>(a)[i] = 1; // BUG:shared-boundary
    q.wait();
    return std::accumulate(a, a + N, 0) == N;
}

bool wrongEvent(sycl::queue &q, bool fixed)
{
    int *a = zeros(q, sycl::usm::alloc::host), *b = zeros(q, sycl::usm::alloc::host);
    auto first = q.fill(a, 1, N), second = q.fill(b, 2, N);
    (fixed ? first : second).wait();
    int got = a[0]; // BUG:wrong-event
    q.wait();
    return got == 1;
}

bool barrierElsewhere(sycl::queue &q, bool fixed)
{
    auto producer = ordered(q), consumer = ordered(q);
    int *a = zeros(q), *b = zeros(q);
    auto filled = producer.fill(a, 3, N);
    if (fixed)
        consumer.ext_oneapi_submit_barrier({filled});
    else
        consumer.ext_oneapi_submit_barrier();
    consumer.copy(a, b, N); // BUG:barrier-elsewhere
    producer.wait(), consumer.wait();
    return true;
}

// Buffers order the commands that use them, and libsycl polls those; neither orders the USM.
bool besideBuffers(sycl::queue &q, bool fixed)
{
    int *a = zeros(q);
    sycl::buffer<int> left{N}, right{N};
    auto run = [&](sycl::buffer<int> &buffer, bool first) {
        q.submit([&](sycl::handler &h) {
            sycl::accessor out(buffer, h, sycl::write_only, sycl::no_init);
            h.parallel_for(N, [=](size_t i) {
                if (first)
                    a[i] = 4; // BUG:beside-buffers
                else
                    out[i] = a[i]; // BUG:beside-buffers
            });
        });
    };
    run(left, true);
    for (int i = 0; i < 20; i++)
        q.single_task([] {});
    run(fixed ? left : right, false);
    return sycl::host_accessor(fixed ? left : right)[5] == 4;
}

bool twoDownloads(sycl::queue &q, bool fixed)
{
    std::vector<int> host(2 * N);
    int *a = zeros(q);
    q.copy(a, host.data(), N);
    q.copy(a, host.data() + (fixed ? N : N - 1), N); // BUG:two-downloads
    q.wait();
    return true;
}

bool bytesForElements(sycl::queue &q, bool fixed)
{
    std::vector<int> host(4 * N);
    q.copy(host.data(), zeros(q), fixed ? N : N * sizeof(int)).wait(); // BUG:bytes-for-elements
    return true;
}

bool copyAfterFree(sycl::queue &q, bool fixed)
{
    int *a = zeros(q), got = 1;
    if (!fixed)
        sycl::free(a, q);
    q.copy(a, &got, 1).wait(); // BUG:copy-after-free
    return got == 0;
}

bool libraryTouchesDevice(sycl::queue &q, bool fixed)
{
    int *a = zeros(q, fixed ? sycl::usm::alloc::shared : sycl::usm::alloc::device);
    std::vector<int> host(a, a + N); // BUG:library-touches-device
    return std::count(host.begin(), host.end(), 0) == N;
}

bool hostTaskBlocks(sycl::queue &q, bool fixed)
{
    std::promise<void> go;
    int *a = zeros(q);
    auto task = q.submit([&](sycl::handler &h) { h.host_task([&go] { go.get_future().wait(); }); });
    q.fill(a, 1, N, task);
    if (fixed)
        go.set_value();
    q.wait(); // BUG:host-task-blocks
    return true;
}

const struct {
    const char *name, *kind;
    bool (*run)(sycl::queue &, bool);
} cases[] = {
    {"reduction-result", "host-race", reductionResult},
    {"download-read", "host-race", downloadRead},
    {"upload-changed", "host-race", uploadChanged},
    {"free-in-flight", "host-race", freeInFlight},
    {"poll-once", "host-race", pollOnce},
    {"host-task-reads", "host-race", hostTaskReads},
    {"shared-boundary", "host-race", sharedBoundary},
    {"wrong-event", "host-race", wrongEvent},
    {"barrier-elsewhere", "command-race", barrierElsewhere},
    {"beside-buffers", "command-race", besideBuffers},
    {"two-downloads", "command-race", twoDownloads},
    {"bytes-for-elements", "out-of-bounds", bytesForElements},
    {"copy-after-free", "use-after-free", copyAfterFree},
    {"library-touches-device", "host-access", libraryTouchesDevice},
    {"host-task-blocks", "no-progress", hostTaskBlocks},
};

} // namespace

int main(int argc, char **argv)
{
    std::vector<std::string> words(argv + 1, argv + argc);
    for (auto &c : cases) {
        if (words.size() == 1)
            std::printf("%s %s\n", c.name, c.kind);
        if (words.size() != 2 || words[0] != c.name)
            continue;
        sycl::queue q;
        return c.run(q, words[1] == "fixed") ? 0 : 1;
    }
    return words.size() == 1 ? 0 : 2;
}
