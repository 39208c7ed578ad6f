// What a SYCL program pays the runtime per operation. Prints "name microseconds checksum".
#include "harness.hpp"

// Median cost of one operation over batches of `count`; the checksum counts the work that was done.
template <class F> void per_operation(const char *name, int count, F batch)
{
    int *counter = sycl::malloc_shared<int>(16, queue());
    std::fill(counter, counter + 16, 0);
    std::vector<double> times;
    for (int i = 0; i < 8; i++)
        times.push_back(microseconds([&] { batch(counter, count); }) / count);
    std::sort(times.begin() + 1, times.end());
    std::printf("%s %.3f %d\n", name, times[4], *counter);
    sycl::free(counter, queue());
}

struct Increment {
    int *p;
    void operator()(sycl::id<1> i) const
    {
        p[i]++;
    }
};

int main()
{
    const sycl::range<1> few(16);
    int *p = nullptr;
    double init = microseconds([&] { p = sycl::malloc_shared<int>(16, queue()); });
    std::fill(p, p + 16, 0);
    double first = microseconds([&] { queue().parallel_for(few, Increment{p}).wait(); });
    std::printf("start_to_first_result %.1f %d\n", init + first, *p);

    sycl::queue &ordered = queue(), unordered(ordered.get_context(), ordered.get_device());
    per_operation("launch_and_wait", 1000, [&](int *c, int n) {
        while (n--)
            ordered.parallel_for(few, Increment{c}).wait();
    });
    per_operation("in_order_stream", 4000, [&](int *c, int n) {
        while (n--)
            ordered.parallel_for(few, Increment{c});
        ordered.wait();
    });
    per_operation("event_chain", 2000, [&](int *c, int n) {
        sycl::event last;
        while (n--)
            last = unordered.parallel_for(few, last, Increment{c});
        last.wait();
    });
    per_operation("host_task_then_kernel", 300, [&](int *c, int n) {
        sycl::event last;
        while (n--) {
            last = unordered.submit(
                [&](sycl::handler &h) { h.depends_on(last), h.host_task([=] { ++*c; }); });
            last = unordered.parallel_for(few, last, Increment{c});
        }
        last.wait();
    });
    per_operation("small_copy_and_wait", 1000, [&](int *c, int n) {
        while (n--) {
            int next = *c + 1;
            ordered.memcpy(c, &next, sizeof next).wait();
        }
    });
    per_operation("malloc_free", 1000, [&](int *c, int n) {
        while (n--) {
            void *block = sycl::malloc_device(1 << 16, ordered);
            *c += block != nullptr;
            sycl::free(block, ordered);
        }
    });
    sycl::free(p, ordered);
}
