// What a C program pays any libur_loader.so.0 per operation, on its first device.
// Usage: ur_overheads increment.{spv,ptx}. Prints "name microseconds checksum".
#include "harness.h"

enum { BATCH = 2000, BATCHES = 8 };
static ur_queue_handle_t ordered, unordered;

static void launch_and_wait(void)
{
    for (int i = 0; i < BATCH; i++) {
        ur_event_handle_t done;
        launch(ordered, NULL, &done);
        CHECK(urEventWait(1, &done));
        CHECK(urEventRelease(done));
    }
}

static void in_order_stream(void)
{
    for (int i = 0; i < BATCH; i++)
        launch(ordered, NULL, NULL);
    CHECK(urQueueFinish(ordered));
}

static void chain(ur_queue_handle_t queue)
{
    ur_event_handle_t last = NULL, next;
    for (int i = 0; i < BATCH; i++, last = next) {
        launch(queue, last, &next);
        if (last)
            CHECK(urEventRelease(last));
    }
    CHECK(urEventWait(1, &last));
    CHECK(urEventRelease(last));
}
static void in_order_events(void)
{
    chain(ordered);
}
static void event_chain(void)
{
    chain(unordered);
}

static void malloc_free(void)
{
    for (int i = 0; i < BATCH; i++) {
        void *block;
        CHECK(urUSMDeviceAlloc(ur.context, ur.device, NULL, NULL, 1 << 22, &block));
        CHECK(urUSMFree(ur.context, block));
    }
}

static void measure(const char *name, void (*batch)(void))
{
    int count[ITEMS] = {0};
    double times[BATCHES];
    CHECK(urEnqueueUSMMemcpy(ordered, true, ur.counter, count, sizeof count, 0, NULL, NULL));
    for (int i = 0; i < BATCHES; i++) {
        double start = microseconds();
        batch();
        times[i] = (microseconds() - start) / BATCH;
    }
    CHECK(urEnqueueUSMMemcpy(ordered, true, count, ur.counter, sizeof count, 0, NULL, NULL));
    printf("%s %.3f %d\n", name, median(times + 1, BATCHES - 1), count[0]);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return fprintf(stderr, "usage: ur_overheads increment.{spv,ptx}\n"), 2;
    open_increment(argv[1]);
    ordered = open_queue(true);
    unordered = open_queue(false);

    measure("ur_launch_and_wait", launch_and_wait);
    measure("ur_in_order_stream", in_order_stream);
    measure("ur_in_order_events", in_order_events);
    measure("ur_event_chain", event_chain);
    measure("ur_malloc_free_4m", malloc_free);
    return 0;
}
