/* halo.c: a stencil on a ring of cells, with one slab on each device of each MPI rank.
 *
 *   mpirun -n 4 understudy run --devices 2 -- mpi_halo [--direct]
 *
 * Halos between ranks go through host memory. --direct hands MPI the device pointers instead, which
 * is a bug unless the machine's MPI is GPU-aware. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ur_api.h>

enum { CELLS = 64, STEPS = 8, MAX_DEVICES = 64, CELL = sizeof(uint32_t) };

#define CHECK(call) check((call) == 0, #call)
static void check(bool ok, const char *what)
{
    if (ok)
        return;
    fprintf(stderr, "mpi_halo: failed: %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

typedef struct {
    ur_queue_handle_t queue;
    uint32_t *now, *next; /* a halo cell, CELLS cells, a halo cell */
} slab;

static void copy(const slab *on, void *to, const void *from, size_t cells)
{
    CHECK(urEnqueueUSMMemcpy(on->queue, true, to, from, cells * CELL, 0, NULL, NULL));
}

static ur_kernel_handle_t build_kernel(ur_context_handle_t context)
{
    static char spirv[1 << 16];
    FILE *file = fopen(US_KERNEL_DIR "/halo.spv", "rb");
    check(file, "opening halo.spv");
    size_t size = fread(spirv, 1, sizeof spirv, file);
    fclose(file);

    ur_program_handle_t program = NULL;
    ur_kernel_handle_t kernel = NULL;
    CHECK(urProgramCreateWithIL(context, spirv, size, NULL, &program));
    CHECK(urProgramBuild(context, program, NULL));
    CHECK(urKernelCreate(program, "advance", &kernel));
    CHECK(urProgramRelease(program));
    return kernel;
}

/* Sends a cell of one slab to rank `to`, and fills a halo of another from rank `from`. */
static void pass(const slab *source, int cell, int to, const slab *target, int halo, int from,
                 bool direct)
{
    uint32_t out = 0, in = 0;
    if (!direct)
        copy(source, &out, &source->now[cell], 1);
    CHECK(MPI_Sendrecv(direct ? &source->now[cell] : &out, 1, MPI_UINT32_T, to, 0,
                       direct ? &target->now[halo] : &in, 1, MPI_UINT32_T, from, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE));
    if (!direct)
        copy(target, &target->now[halo], &in, 1);
}

static void exchange(const slab *slabs, uint32_t count, int rank, int ranks, bool direct)
{
    int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
    const slab *first = slabs, *last = &slabs[count - 1];
    pass(last, CELLS, right, first, 0, left, direct);
    pass(first, 1, left, last, CELLS + 1, right, direct);
    for (const slab *s = first; s < last; s++) {
        copy(s, &s[1].now[0], &s->now[CELLS], 1);
        copy(s, &s->now[CELLS + 1], &s[1].now[1], 1);
    }
}

static void advance(slab *slabs, uint32_t count, ur_kernel_handle_t kernel)
{
    for (slab *s = slabs; s < slabs + count; s++) {
        CHECK(urKernelSetArgPointer(kernel, 0, NULL, s->now));
        CHECK(urKernelSetArgPointer(kernel, 1, NULL, s->next));
        CHECK(urEnqueueKernelLaunch(s->queue, kernel, 1, NULL, &(size_t){CELLS}, NULL, 0, NULL, 0,
                                    NULL, NULL));
        *s = (slab){s->queue, .now = s->next, .next = s->now};
    }
    for (const slab *s = slabs; s < slabs + count; s++)
        CHECK(urQueueFinish(s->queue));
}

/* The value of a cell after some steps, by the definition. */
static uint32_t expected(size_t cell, size_t ring, int steps)
{
    if (steps == 0)
        return (uint32_t)(cell * cell);
    return expected((cell + ring - 1) % ring, ring, steps - 1) +
           2 * expected(cell, ring, steps - 1) + expected((cell + 1) % ring, ring, steps - 1);
}

int main(int argc, char **argv)
{
    int rank = 0, ranks = 0;
    CHECK(MPI_Init(&argc, &argv));
    CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
    CHECK(MPI_Comm_size(MPI_COMM_WORLD, &ranks));
    bool direct = argc > 1 && strcmp(argv[1], "--direct") == 0;

    ur_adapter_handle_t adapter = NULL;
    ur_platform_handle_t platform = NULL;
    ur_device_handle_t devices[MAX_DEVICES];
    ur_context_handle_t context = NULL;
    uint32_t count = 0, cells[CELLS];
    CHECK(urLoaderInit(0, NULL));
    CHECK(urAdapterGet(1, &adapter, NULL));
    CHECK(urPlatformGet(adapter, 1, &platform, NULL));
    CHECK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count));
    check(count > 0 && count <= MAX_DEVICES, "finding devices");
    CHECK(urContextCreate(count, devices, NULL, &context));
    ur_kernel_handle_t kernel = build_kernel(context);

    slab slabs[MAX_DEVICES];
    size_t ring = (size_t)ranks * count * CELLS, start = (size_t)rank * count * CELLS;
    for (uint32_t d = 0; d < count; d++) {
        slab *s = &slabs[d];
        size_t size = (CELLS + 2) * CELL;
        CHECK(urQueueCreate(context, devices[d], NULL, &s->queue));
        CHECK(urUSMDeviceAlloc(context, devices[d], NULL, NULL, size, (void **)&s->now));
        CHECK(urUSMDeviceAlloc(context, devices[d], NULL, NULL, size, (void **)&s->next));
        for (size_t i = 0; i < CELLS; i++)
            cells[i] = expected(start + d * CELLS + i, ring, 0);
        copy(s, s->now + 1, cells, CELLS);
    }

    for (int step = 0; step < STEPS; step++) {
        exchange(slabs, count, rank, ranks, direct);
        advance(slabs, count, kernel);
    }

    int wrong = 0;
    for (uint32_t d = 0; d < count; d++) {
        copy(&slabs[d], cells, slabs[d].now + 1, CELLS);
        for (size_t i = 0; i < CELLS; i++)
            wrong += cells[i] != expected(start + d * CELLS + i, ring, STEPS);
        CHECK(urUSMFree(context, slabs[d].now));
        CHECK(urUSMFree(context, slabs[d].next));
        CHECK(urQueueRelease(slabs[d].queue));
    }
    printf("rank %d: %u devices, %d wrong cells\n", rank, count, wrong);
    CHECK(urKernelRelease(kernel));
    CHECK(urContextRelease(context));
    CHECK(urAdapterRelease(adapter));
    CHECK(urLoaderTearDown());
    CHECK(MPI_Finalize());
    return wrong != 0;
}
