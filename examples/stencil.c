/* stencil.c: heat flow on a grid that is split into strips over all devices.
 *
 *     understudy run --devices 4 -- build/bin/stencil
 *     understudy run --devices 4 -- build/bin/stencil --forget-halo-wait
 *
 * After each step a device copies its edge rows into its neighbours' halos. Only events order the
 * devices; the host waits once, at the end, and checks the result. The second command leaves out
 * one dependency, to show what Understudy then reports. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ur_api.h>

enum { WIDTH = 256, HEIGHT = 256, STEPS = 20, MAX_DEVICES = 64 };
enum { ABOVE, BELOW };

typedef uint32_t row[WIDTH];

typedef struct {
    ur_queue_handle_t queue;
    size_t first_row, height;
    row *grids[2];                /* this step's and the next's, each with two halo rows */
    ur_event_handle_t arrived[2]; /* the copies into the halos, from above and from below */
} strip;

static ur_adapter_handle_t adapter;
static row start[HEIGHT + 2], result[HEIGHT + 2]; /* rows 0 and HEIGHT + 1 stay cold */

#define CHECK(call) check(call, #call)
static void check(ur_result_t code, const char *call)
{
    if (code == UR_RESULT_SUCCESS)
        return;
    const char *cause = "";
    if (adapter)
        urAdapterGetLastError(adapter, &cause, &(int32_t){0});
    fprintf(stderr, "stencil: %s failed with error %d: %s\n", call, code, cause);
    exit(1);
}

static ur_kernel_handle_t build_kernel(ur_context_handle_t context)
{
    static char il[1 << 16];
    FILE *file = fopen(US_KERNEL_DIR "/stencil.spv", "rb");
    if (!file) {
        perror("stencil: " US_KERNEL_DIR "/stencil.spv");
        exit(1);
    }
    size_t size = fread(il, 1, sizeof il, file);
    fclose(file);

    ur_program_handle_t program;
    ur_kernel_handle_t kernel;
    CHECK(urProgramCreateWithIL(context, il, size, NULL, &program));
    CHECK(urProgramBuild(context, program, NULL));
    CHECK(urKernelCreate(program, "diffuse", &kernel));
    CHECK(urProgramRelease(program));
    return kernel;
}

static void set_up(strip *own, ur_context_handle_t context, ur_device_handle_t device)
{
    size_t bytes = (own->height + 2) * sizeof(row);
    CHECK(urQueueCreate(context, device, NULL, &own->queue));
    for (int i = 0; i < 2; i++) {
        CHECK(urUSMDeviceAlloc(context, device, NULL, NULL, bytes, (void **)&own->grids[i]));
        CHECK(urEnqueueUSMMemcpy(own->queue, true, own->grids[i], start[own->first_row], bytes, 0,
                                 NULL, NULL));
    }
}

static void compute(strip *own, ur_kernel_handle_t kernel, int step, bool forget_wait)
{
    ur_event_handle_t halos[2];
    uint32_t count = 0;
    for (int side = ABOVE; side <= BELOW; side++)
        if (own->arrived[side])
            halos[count++] = own->arrived[side];
    uint32_t waits = forget_wait ? 0 : count;
    CHECK(urKernelSetArgPointer(kernel, 0, NULL, own->grids[(step + 1) % 2]));
    CHECK(urKernelSetArgPointer(kernel, 1, NULL, own->grids[step % 2]));
    CHECK(urEnqueueKernelLaunch(own->queue, kernel, 2, NULL, (size_t[]){WIDTH, own->height}, NULL,
                                0, NULL, waits, waits ? halos : NULL, NULL));
    while (count)
        CHECK(urEventRelease(halos[--count]));
}

/* Each copy follows its sender's kernel, in the sender's in-order queue. That kernel has waited
 * for the receiver's last copy, so the receiver has also finished reading this halo. */
static void exchange(strip *upper, strip *lower, int grid)
{
    CHECK(urEnqueueUSMMemcpy(upper->queue, false, lower->grids[grid][0],
                             upper->grids[grid][upper->height], sizeof(row), 0, NULL,
                             &lower->arrived[ABOVE]));
    CHECK(urEnqueueUSMMemcpy(lower->queue, false, upper->grids[grid][upper->height + 1],
                             lower->grids[grid][1], sizeof(row), 0, NULL, &upper->arrived[BELOW]));
}

static size_t count_wrong_cells(void)
{
    static row next[HEIGHT + 2];
    for (int step = 0; step < STEPS; step++) {
        for (size_t y = 1; y <= HEIGHT; y++)
            for (size_t x = 0; x < WIDTH; x++) {
                uint32_t sides =
                    (x > 0 ? start[y][x - 1] : 0) + (x + 1 < WIDTH ? start[y][x + 1] : 0);
                next[y][x] = (4 * start[y][x] + sides + start[y - 1][x] + start[y + 1][x]) / 8;
            }
        memcpy(start, next, sizeof start);
    }
    size_t wrong = 0;
    for (size_t y = 1; y <= HEIGHT; y++)
        for (size_t x = 0; x < WIDTH; x++)
            wrong += result[y][x] != start[y][x];
    return wrong;
}

int main(int argc, char **argv)
{
    bool forget_wait = argc == 2 && !strcmp(argv[1], "--forget-halo-wait");
    if (argc > 1 && !forget_wait) {
        fprintf(stderr, "usage: stencil [--forget-halo-wait]\n");
        return 2;
    }
    for (uint32_t y = 1; y <= HEIGHT; y++)
        for (uint32_t x = 0; x < WIDTH; x++)
            start[y][x] = ((x * 7919) + (y * y * 104729)) % 65536;

    ur_platform_handle_t platform;
    ur_device_handle_t devices[MAX_DEVICES];
    ur_context_handle_t context;
    uint32_t count;
    CHECK(urLoaderInit(0, NULL));
    CHECK(urAdapterGet(1, &adapter, NULL));
    CHECK(urPlatformGet(adapter, 1, &platform, NULL));
    CHECK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count));
    count = count < MAX_DEVICES ? count : MAX_DEVICES;
    CHECK(urContextCreate(count, devices, NULL, &context));
    ur_kernel_handle_t kernel = build_kernel(context);

    strip strips[MAX_DEVICES] = {0};
    for (size_t i = 0; i < count; i++) {
        strips[i].first_row = i * HEIGHT / count;
        strips[i].height = ((i + 1) * HEIGHT / count) - strips[i].first_row;
        set_up(&strips[i], context, devices[i]);
    }
    for (int step = 0; step < STEPS; step++) {
        for (size_t i = 0; i < count; i++)
            compute(&strips[i], kernel, step, forget_wait);
        for (size_t i = 1; i < count && step + 1 < STEPS; i++)
            exchange(&strips[i - 1], &strips[i], (step + 1) % 2);
    }
    for (strip *own = strips; own < strips + count; own++)
        CHECK(urEnqueueUSMMemcpy(own->queue, true, result[own->first_row + 1],
                                 own->grids[STEPS % 2][1], own->height * sizeof(row), 0, NULL,
                                 NULL));

    for (strip *own = strips; own < strips + count; own++) {
        CHECK(urUSMFree(context, own->grids[0]));
        CHECK(urUSMFree(context, own->grids[1]));
        CHECK(urQueueRelease(own->queue));
    }
    CHECK(urKernelRelease(kernel));
    CHECK(urContextRelease(context));
    CHECK(urAdapterRelease(adapter));
    CHECK(urLoaderTearDown());

    size_t wrong = count_wrong_cells();
    printf("%d steps of a %d x %d stencil on %u device%s: %s\n", STEPS, WIDTH, HEIGHT, count,
           count == 1 ? "" : "s", wrong ? "WRONG" : "the result is right");
    return wrong != 0;
}
