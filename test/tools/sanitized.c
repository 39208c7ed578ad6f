/* sanitized.c: a user's program for a sanitizer. Host tasks and copies share memory with the main
 * thread, ordered by events alone, and the host works on shared USM beside a copy. With an argument
 * it has a bug of its own. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <understudy.h>

enum { ROUNDS = 300, BYTES = 1 << 18 };

static void increment(void *byte)
{
    ++*(unsigned char *)byte;
}

static void *increment_unlocked(void *byte)
{
    increment(byte);
    return NULL;
}

static bool round_trip(ur_queue_handle_t queue, void *device_memory, unsigned char *bytes)
{
    ur_event_handle_t done = NULL;
    memset(bytes, 1, BYTES);
    return !urEnqueueHostTaskExp(queue, increment, bytes, NULL, 0, NULL, NULL) &&
           !urEnqueueUSMMemcpy(queue, false, device_memory, bytes, BYTES, 0, NULL, NULL) &&
           !urEnqueueUSMMemcpy(queue, false, bytes + 1, device_memory, 1, 0, NULL, NULL) &&
           !urEnqueueHostTaskExp(queue, increment, bytes + 1, NULL, 0, NULL, &done) &&
           !urEventWait(1, &done) && !urEventRelease(done) && bytes[1] == 3;
}

/* The counter lies on the page that the copy writes. ThreadSanitizer does atomics under a lock. */
static bool count_beside_a_copy(ur_context_handle_t context, ur_device_handle_t device,
                                ur_queue_handle_t queue, const void *device_memory)
{
    struct {
        atomic_int count;
        unsigned char copied[64];
    } *shared = NULL;
    if (urUSMSharedAlloc(context, device, NULL, NULL, sizeof *shared, (void **)&shared))
        return false;
    shared->count = 0;
    bool ok = true;
    for (int i = 0; ok && i < ROUNDS; i++)
        ok = !urEnqueueUSMMemcpy(queue, false, shared->copied, device_memory, sizeof shared->copied,
                                 0, NULL, NULL) &&
             shared->count++ == i && !urQueueFinish(queue) && shared->copied[0] == 2;
    return !urUSMFree(context, shared) && ok;
}

int main(int argc, char **argv)
{
    ur_adapter_handle_t adapter = NULL;
    ur_platform_handle_t platform = NULL;
    ur_device_handle_t device = NULL;
    ur_context_handle_t context = NULL;
    ur_queue_handle_t queue = NULL;
    void *device_memory = NULL;
    unsigned char *bytes = malloc(BYTES);
    bool ok = bytes && !urLoaderInit(0, NULL) && !urAdapterGet(1, &adapter, NULL) &&
              !urPlatformGet(adapter, 1, &platform, NULL) &&
              !urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL) &&
              !urContextCreate(1, &device, NULL, &context) &&
              !urQueueCreate(context, device, NULL, &queue) &&
              !urUSMDeviceAlloc(context, device, NULL, NULL, BYTES, &device_memory);
    for (int i = 0; ok && i < ROUNDS; i++)
        ok = round_trip(queue, device_memory, bytes);
    ok = ok && count_beside_a_copy(context, device, queue, device_memory);

    pthread_t thread;
    if (ok && argc > 1 && strcmp(argv[1], "overflow") == 0) {
        increment(bytes + BYTES);
    } else if (ok && argc > 1 && pthread_create(&thread, NULL, increment_unlocked, bytes) == 0) {
        increment(bytes);
        pthread_join(thread, NULL);
    }
    ok = ok && !urUSMFree(context, device_memory) && !urQueueRelease(queue) &&
         !urContextRelease(context);
    free(bytes);
    return !ok;
}
