// Faults that runtimes of this kind have shipped, as SYCL programs meet them; and the mock.
//
//   pitfalls --list | pitfalls CASE
//
// The case huge-ranges is not listed, since it is too slow with every check on.
#include <sycl/sycl.hpp>
#include <understudy.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define CHECK(condition) ((condition) ? void() : throw std::runtime_error("failed: " #condition))

namespace
{

template <class T>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;

template <class T> struct Shared {
    sycl::queue queue;
    T *data;

    Shared(sycl::queue &on, size_t count) : queue(on), data(sycl::malloc_shared<T>(count, on))
    {
        std::memset(data, 0, count * sizeof(T));
    }
    Shared(const Shared &) = delete;
    ~Shared()
    {
        sycl::free(data, queue);
    }
};

sycl::queue inOrderQueue()
{
    return sycl::queue(sycl::property::queue::in_order{});
}

void conditionalBarriers()
{
    sycl::queue queue;
    Shared<int> count(queue, 1);
    for (int tests = 0; tests < 4; tests++) {
        int *total = count.data, outer = 3, inner = 5;
        *total = 0;
        queue.parallel_for(sycl::nd_range<1>(96, 48), [=](sycl::nd_item<1> item) {
            for (int i = 0; i < outer; i++) {
                for (int j = 0; j < inner; j++) {
                    if (tests & 1)
                        sycl::group_barrier(item.get_group());
                    if (tests & 2)
                        sycl::group_barrier(item.get_group());
                    Atomic<int>(*total)++;
                }
            }
        });
        queue.wait();
        CHECK(*total == 96 * outer * inner);
    }
}

void errorExitNeverTaken()
{
    sycl::queue queue;
    Shared<int> sums(queue, 2);
    size_t limit = 64;
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> tree(64, handler);
        handler.parallel_for(sycl::nd_range<1>(128, 64), [=, out = sums.data](auto item) {
            size_t id = item.get_local_id(0);
            if (id >= limit)
                return;
            tree[id] = item.get_global_id(0);
            for (size_t stride = 32; stride; stride /= 2) {
                sycl::group_barrier(item.get_group());
                if (id >= stride)
                    continue;
                if (id + stride >= limit)
                    return;
                tree[id] += tree[id + stride];
            }
            if (id == 0)
                out[item.get_group(0)] = tree[0];
        });
    });
    queue.wait();
    CHECK(sums.data[0] == 2016 && sums.data[1] == 6112);
}

std::optional<sycl::buffer<int>> globalBuffer;

void globalBufferAtExit()
{
    globalBuffer.emplace(1 << 16);
    sycl::queue().submit([](sycl::handler &handler) {
        sycl::accessor out(*globalBuffer, handler, sycl::write_only, sycl::no_init);
        handler.parallel_for(out.size(), [=](size_t i) { out[i] = i; });
    });
}

void count(sycl::queue &queue, sycl::buffer<int> &buffer)
{
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor counts(buffer, handler);
        handler.parallel_for(counts.size(), [=](size_t i) { counts[i]++; });
    });
}

// Its destructor runs after that of a buffer over it, and fails the process unless all is counted.
struct Counts {
    int expected;
    std::vector<int> values = std::vector<int>(1000);
    pid_t owner = getpid();

    ~Counts()
    {
        if (getpid() == owner && (values.front() != expected || values.back() != expected))
            std::_Exit(1);
    }
};

// The buffer is older than the first call, so it outlives whatever that call sets up for exit.
void staticBufferWritesBack()
{
    static Counts counts{2};
    static sycl::buffer<int> buffer(counts.values);
    sycl::queue queue;
    count(queue, buffer);
    count(queue, buffer);
}

void kernelInExitHandler()
{
    static sycl::queue queue;
    static Counts counts{2};
    static sycl::buffer<int> buffer(counts.values);
    count(queue, buffer);
    CHECK(std::atexit([] { count(queue, buffer); }) == 0);
}

void forkedChildExits()
{
    static sycl::queue queue;
    static Counts counts{2};
    static sycl::buffer<int> buffer(counts.values);
    count(queue, buffer);
    pid_t child = fork();
    if (child == 0)
        std::exit(0);
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    count(queue, buffer);
}

void kernelsBehindHostTask()
{
    sycl::queue queue = inOrderQueue();
    Shared<int> value(queue, 1);
    int *x = value.data;
    queue.submit([=](sycl::handler &handler) {
        handler.host_task([=] {
            std::this_thread::sleep_for(std::chrono::milliseconds(30));
            *x = 1;
        });
    });
    queue.single_task([=] { *x *= 2; });
    queue.single_task([=] { *x += 3; });
    queue.wait();
    CHECK(*x == 5);
}

unsigned slowValue(unsigned seed)
{
    for (int i = 0; i < 2000000; i++)
        seed = (seed ^ seed >> 7) * 2654435761u + 1;
    return seed;
}

void hostOperationsKeepOrder()
{
    sycl::queue queue = inOrderQueue();
    sycl::buffer<unsigned> buffer(1);
    Shared<unsigned> words(queue, 3);
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor out(buffer, handler, sycl::write_only, sycl::no_init);
        handler.single_task(
            [=, usm = words.data] { usm[0] = usm[1] = out[0] = slowValue(usm[0]); });
    });
    queue.fill(words.data + 1, 7u, 1);
    queue.copy(words.data, words.data + 2, 1);
    unsigned mapped = sycl::host_accessor(buffer)[0];
    queue.wait();
    CHECK(mapped == slowValue(0) && words.data[1] == 7 && words.data[2] == mapped);
}

// A record of each of billions of items would not fit in memory, so this uses a sample:
// every 2^28th id, and the last.
void hugeRanges()
{
    sycl::queue queue;
    Shared<uint64_t> seen(queue, 2);
    for (uint64_t items : {uint64_t(1) << 31, uint64_t(5000000000)}) {
        constexpr uint64_t step = 1 << 28;
        uint64_t *out = seen.data;
        out[0] = out[1] = 0;
        queue.parallel_for(items, [=](size_t id) {
            if (id % step == 0 || id == items - 1) {
                Atomic<uint64_t>{out[0]} += 1;
                Atomic<uint64_t>{out[1]} += id;
            }
        });
        queue.wait();
        uint64_t samples = (items + step - 1) / step;
        CHECK(out[0] == samples + 1);
        CHECK(out[1] == step * samples * (samples - 1) / 2 + items - 1);
    }
}

template <size_t Size> void fillWithPatternOf(sycl::queue &queue)
{
    struct Pattern {
        unsigned char bytes[Size];
    } pattern;
    for (size_t i = 0; i < Size; i++)
        pattern.bytes[i] = i + 1;
    Shared<Pattern> memory(queue, 1003);
    queue.fill(memory.data + 1, pattern, 1001).wait();
    for (int i = 0; i < 1003; i++) {
        Pattern expected = i == 0 || i == 1002 ? Pattern{} : pattern;
        CHECK(std::memcmp(&memory.data[i], &expected, Size) == 0);
    }
}

void oddFillPatterns()
{
    sycl::queue queue;
    fillWithPatternOf<3>(queue);
    fillWithPatternOf<12>(queue);
    fillWithPatternOf<200>(queue);
}

void firstLaunchTogether()
{
    sycl::queue queue;
    Shared<int> results(queue, 8);
    std::atomic<int> waiting = 8;
    std::vector<std::thread> threads;
    for (int t = 0; t < 8; t++) {
        threads.emplace_back([&, t, out = results.data] {
            sycl::queue own(queue.get_context(), queue.get_device());
            for (waiting--; waiting;)
                std::this_thread::yield();
            own.single_task([=] { out[t] = t * t + 1; }).wait();
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    for (int t = 0; t < 8; t++)
        CHECK(results.data[t] == t * t + 1);
}

void vectorBuiltByLanes()
{
    sycl::queue queue = inOrderQueue();
    auto *vector = sycl::malloc_device<sycl::float8>(1, queue);
    Shared<float> sum(queue, 1);
    queue.single_task([=] {
        for (int lane = 0; lane < 8; lane++)
            (*vector)[lane] = lane;
    });
    queue.single_task([=, out = sum.data] {
        sycl::float8 twice = *vector * 2;
        *out = twice.s0() + twice.s3() + twice.s7();
    });
    queue.wait();
    sycl::free(vector, queue);
    CHECK(*sum.data == 20);
}

void mockedFailures()
{
    sycl::queue queue;
    ur_exp_mock_callback_t refuseLarge = [](void *params, void *) {
        size_t size = *static_cast<ur_usm_device_alloc_params_t *>(params)->psize;
        return size > 1000 ? UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY : UR_RESULT_SUCCESS;
    };
    urMockSetCallbackExp("urUSMDeviceAlloc", UR_EXP_MOCK_STAGE_BEFORE, refuseLarge, nullptr);
    void *small = sycl::malloc_device(1000, queue);
    CHECK(small && !sycl::malloc_device(1001, queue));
    sycl::free(small, queue);

    ur_exp_mock_callback_t lose = [](void *, void *) { return UR_RESULT_ERROR_DEVICE_LOST; };
    urMockSetCallbackExp("urEnqueueKernelLaunch", UR_EXP_MOCK_STAGE_REPLACE, lose, nullptr);
    Shared<int> runs(queue, 1);
    auto launch = [&] { queue.single_task([out = runs.data] { ++*out; }).wait(); };
    bool thrown = false;
    try {
        launch();
    } catch (const sycl::exception &) {
        thrown = true;
    }
    urMockClearCallbacksExp();
    launch();
    CHECK(thrown && *runs.data == 1);
}

const std::map<std::string, void (*)()> cases = {
    {"conditional-barriers", conditionalBarriers},
    {"error-exit-never-taken", errorExitNeverTaken},
    {"global-buffer-at-exit", globalBufferAtExit},
    {"static-buffer-writes-back", staticBufferWritesBack},
    {"kernel-in-exit-handler", kernelInExitHandler},
    {"forked-child-exits", forkedChildExits},
    {"kernels-behind-host-task", kernelsBehindHostTask},
    {"host-operations-keep-order", hostOperationsKeepOrder},
    {"odd-fill-patterns", oddFillPatterns},
    {"first-launch-together", firstLaunchTogether},
    {"vector-built-by-lanes", vectorBuiltByLanes},
    {"mocked-failures", mockedFailures},
};

} // namespace

int main(int argc, char **argv)
try {
    if (argc == 2 && std::strcmp(argv[1], "huge-ranges") == 0)
        hugeRanges();
    else if (argc == 2 && std::strcmp(argv[1], "--list") != 0)
        cases.at(argv[1])();
    else
        for (const auto &entry : cases)
            std::puts(entry.first.c_str());
    return 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
