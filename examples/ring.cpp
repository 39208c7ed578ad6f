// ring.cpp: every device fills an array and sends it to the next, which adds it to its own.
//
//     icpx -fsycl -O2 -g examples/ring.cpp -o ring
//     understudy run --devices 4 -- ./ring [--forget-wait]
//
// With --forget-wait the sum does not wait for the neighbour's copy.
#include <cstdio>
#include <string_view>
#include <sycl/sycl.hpp>
#include <vector>

constexpr size_t length = 1024;

struct Part {
    sycl::queue queue;
    int *own, *received;
    sycl::event arrived;
};

int main(int argc, char **argv)
try {
    bool forget_wait = argc > 1 && std::string_view(argv[1]) == "--forget-wait";
    auto devices = sycl::device().get_platform().get_devices();
    sycl::context context(devices);
    int count = static_cast<int>(devices.size());

    std::vector<Part> parts;
    for (const auto &device : devices) {
        sycl::queue queue(context, device, sycl::property::queue::in_order());
        parts.push_back({queue, sycl::malloc_device<int>(length, queue),
                         sycl::malloc_device<int>(length, queue), sycl::event()});
    }
    for (int i = 0; i < count; i++) {
        Part &from = parts[i], &to = parts[(i + 1) % count];
        from.queue.fill(from.own, i, length);
        to.arrived = from.queue.copy(from.own, to.received, length);
    }
    for (Part &part : parts) {
        int *own = part.own, *received = part.received;
        sycl::event after = forget_wait ? sycl::event() : part.arrived;
        part.queue.parallel_for<class Add>(length, after, [=](size_t i) { own[i] += received[i]; });
    }

    bool right = true;
    for (int i = 0; i < count; i++) {
        std::vector<int> sums(length);
        parts[i].queue.copy(parts[i].own, sums.data(), length).wait();
        right = right && sums == std::vector<int>(length, i + ((i + count - 1) % count));
    }
    for (Part &part : parts) {
        sycl::free(part.own, context);
        sycl::free(part.received, context);
    }
    std::printf("a ring of %d: %s\n", count, right ? "the sums are right" : "WRONG");
    return !right;
} catch (const std::exception &error) {
    std::fprintf(stderr, "ring: %s\n", error.what());
    return 1;
}
