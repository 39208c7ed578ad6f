/* Fails the core's first allocation, then its second, and so on, through a program that uses most
 * of the API. Each time the program must get an error or the right result, and leak nothing. */
#include "support/program_info.h"
#include "test/runtime/kernels.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void __libc_free(void *memory);

enum { MOST_LIVE = 1024 };

static struct dl_find_object library;
static _Thread_local unsigned countdown; /* to the allocation that fails; 0 if none will */
static _Thread_local bool is_watching;
static _Atomic(void *) live[MOST_LIVE];

static bool is_watched(const void *caller)
{
    return is_watching && caller >= library.dlfo_map_start && caller < library.dlfo_map_end;
}

static bool must_fail(const void *caller)
{
    if (!is_watched(caller) || !countdown || --countdown)
        return false;
    errno = ENOMEM;
    return true;
}

static void replace_live(void *old, void *new)
{
    for (size_t i = 0; i < MOST_LIVE; i++)
        if (live[i] == old && atomic_compare_exchange_strong(&live[i], &(void *){old}, new))
            return;
}

static void *noted(void *memory, const void *caller)
{
    if (is_watched(caller))
        replace_live(NULL, memory);
    return memory;
}

#define CALLER __builtin_return_address(0)

void *malloc(size_t size)
{
    return must_fail(CALLER) ? NULL : noted(__libc_malloc(size), CALLER);
}

void *calloc(size_t nmemb, size_t size)
{
    return must_fail(CALLER) ? NULL : noted(__libc_calloc(nmemb, size), CALLER);
}

void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
    if (must_fail(CALLER))
        return NULL;
    replace_live(ptr, NULL);
    return noted(__libc_realloc(ptr, nmemb * size), CALLER);
}

void free(void *ptr)
{
    if (ptr)
        replace_live(ptr, NULL);
    __libc_free(ptr);
}

static size_t count_live(void)
{
    size_t count = 0;
    for (size_t i = 0; i < MOST_LIVE; i++)
        count += live[i] != NULL;
    return count;
}

typedef struct {
    us_bytes il;
    ur_context_handle_t context;
    ur_queue_handle_t queues[2];
    ur_program_handle_t object, program;
    ur_kernel_handle_t kernel;
    ur_mem_handle_t buffer;
    ur_usm_pool_handle_t pool;
    ur_exp_command_buffer_handle_t commands;
    ur_event_handle_t events[2];
    uint32_t results[ITEMS];
} handles;

#define TRY(call)                        \
    do {                                 \
        ur_result_t result = (call);     \
        if (result != UR_RESULT_SUCCESS) \
            return result;               \
    } while (0)

static void do_nothing(void *data)
{
    (void)data;
}

static ur_result_t set_up(handles *h)
{
    ur_queue_properties_t any_order = {.flags = OUT_OF_ORDER};
    ur_buffer_properties_t contents = {.pHost = h->results};
    TRY(urContextCreate(2, fixture.devices, NULL, &h->context));
    TRY(urQueueCreate(h->context, fixture.devices[0], &any_order, &h->queues[0]));
    TRY(urQueueCreate(h->context, fixture.devices[1], NULL, &h->queues[1]));
    TRY(urProgramCreateWithIL(h->context, h->il.data, h->il.size, NULL, &h->object));
    TRY(urProgramCompile(h->context, h->object, NULL));
    TRY(urProgramLink(h->context, 1, &h->object, NULL, &h->program));
    TRY(urKernelCreate(h->program, "increment", &h->kernel));
    TRY(urMemBufferCreate(h->context, UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER, BYTES, &contents,
                          &h->buffer));
    TRY(urUSMPoolCreate(h->context, &(ur_usm_pool_desc_t){0}, &h->pool));
    TRY(urKernelSetArgMemObj(h->kernel, 0, NULL, h->buffer));
    TRY(urCommandBufferCreateExp(h->context, fixture.devices[1], &(ur_exp_command_buffer_desc_t){0},
                                 &h->commands));
    TRY(urCommandBufferAppendKernelLaunchExp(h->commands, h->kernel, 1, &(size_t){0},
                                             &(size_t){ITEMS}, NULL, 0, NULL, 0, NULL, 0, NULL,
                                             NULL, NULL, NULL));
    return urCommandBufferFinalizeExp(h->commands);
}

static ur_result_t work(handles *h)
{
    ur_queue_handle_t in_order = h->queues[1];
    void *memory, *mapped;
    TRY(urEnqueueHostTaskExp(h->queues[0], do_nothing, NULL, NULL, 0, NULL, &h->events[0]));
    TRY(urEventWait(1, &h->events[0]));
    TRY(urEnqueueKernelLaunch(h->queues[0], h->kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, 1,
                              &h->events[0], &h->events[1]));
    TRY(urEnqueueCommandBufferExp(in_order, h->commands, 1, &h->events[1], NULL));
    TRY(urEnqueueUSMDeviceAllocExp(in_order, h->pool, BYTES, NULL, 0, NULL, &memory, NULL));
    TRY(urEnqueueMemBufferMap(in_order, h->buffer, false, UR_MAP_FLAG_READ, 0, BYTES, 0, NULL, NULL,
                              &mapped));
    TRY(urEnqueueUSMMemcpy(in_order, false, memory, mapped, BYTES, 0, NULL, NULL));
    TRY(urEnqueueMemUnmap(in_order, h->buffer, mapped, 0, NULL, NULL));
    TRY(urEnqueueUSMMemcpy(in_order, true, h->results, memory, BYTES, 0, NULL, NULL));
    return urEnqueueUSMFreeExp(in_order, NULL, memory, 0, NULL, NULL);
}

#define RELEASE(release, handle) \
    if (handle)                  \
    OK(release(handle))

static void release_all(handles *h)
{
    RELEASE(urCommandBufferReleaseExp, h->commands);
    RELEASE(urUSMPoolRelease, h->pool);
    RELEASE(urMemRelease, h->buffer);
    RELEASE(urKernelRelease, h->kernel);
    RELEASE(urProgramRelease, h->program);
    RELEASE(urProgramRelease, h->object);
    for (int i = 0; i < 2; i++) {
        RELEASE(urEventRelease, h->events[i]);
        RELEASE(urQueueRelease, h->queues[i]);
    }
    RELEASE(urContextRelease, h->context);
}

TEST(any_one_allocation_may_fail)
{
    us_bytes il;
    il.data = fixture_read_file(KERNELS, &il.size);
    assert_int_equal(_dl_find_object(dlsym(RTLD_NEXT, "urContextCreate"), &library), 0);
    unsigned errors = 0;
    for (unsigned failing = 1; !countdown; failing++) {
        handles h = {.il = il};
        countdown = failing;
        is_watching = true;
        ur_result_t result = set_up(&h);
        if (result == UR_RESULT_SUCCESS)
            result = work(&h);
        release_all(&h);
        is_watching = false;

        if (result == UR_RESULT_SUCCESS)
            assert_all(h.results, ITEMS, 2);
        else
            assert_int_equal(result, UR_RESULT_ERROR_OUT_OF_HOST_MEMORY);
        errors += result != UR_RESULT_SUCCESS;
        /* The host task's thread may still be letting go of its event. */
        for (int tries = 0; count_live() && tries < 10000; tries++)
            usleep(1000);
        if (count_live())
            fail_msg("%zu blocks leak when allocation %u fails", count_live(), failing);
    }
    assert_true(errors > 25);
    free((void *)il.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_one_allocation_may_fail),
    };
    return RUN(tests);
}
