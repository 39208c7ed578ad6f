#include "backends/native_cpu/backend/memory.h"

#include "backends/common/core.h"
#include "backends/native_cpu/machine.h"
#include "backends/native_cpu/pages.h"
#include "support/numbers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MIN_ALIGNMENT = 128, /* of the widest vector type, long16 */
    HUGE_PAGE = 2 << 20,
    MAPPED_FROM = 1 << 20,
    /* Equal indices of large arrays would share cache sets, and make loads wait for unrelated
     * stores. So each array starts at another of these offsets, which differ within a page too. */
    COLORS = 16,
    COLOR_STEP = 8192 + 5 * 256,
    /* The end of an allocation is never the start of another; see launch_facts.c. */
    GAP = 1,
};

static atomic_uint_least64_t used_bytes;
static atomic_uint large_ranges, next_color;

struct us_physical {
    char *memory;
    size_t size;
};

static bool charge(size_t size)
{
    uint64_t limit = us_this_machine()->memory_bytes, used = used_bytes;
    while (size <= limit - used)
        if (atomic_compare_exchange_weak(&used_bytes, &used, used + size))
            return true;
    return false;
}

static ur_result_t refuse(ur_result_t result, size_t size)
{
    return us_core->fail(result, ENOMEM,
                         "cannot allocate %zu bytes: %" PRIu64 " of the CPU's %" PRIu64
                         " are in use",
                         size, (uint64_t)used_bytes, us_this_machine()->memory_bytes);
}

/* A last huge page that would be mostly empty is left to small ones. */
static size_t mapped_size(size_t offset, size_t size)
{
    size_t end = offset + size + GAP;
    return us_round_up(end, end % HUGE_PAGE >= HUGE_PAGE / 2 ? HUGE_PAGE : us_page_size());
}

static void *map_large(size_t size, size_t alignment)
{
    size_t offset = (size_t)(next_color++ % COLORS) * COLOR_STEP / alignment * alignment;
    size_t length = mapped_size(offset, size);
    char *start = us_pages_reserve(NULL, length, us_max(alignment, HUGE_PAGE));
    if (!start)
        return NULL;
    if (!us_pages_protect(start, length, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE)) {
        us_pages_release(start, length);
        return NULL;
    }
    madvise(start, length, MADV_HUGEPAGE);
    return start + offset;
}

ur_result_t us_memory_allocate(us_unit *unit, const us_allocation_request *request, void **out)
{
    (void)unit;
    size_t size = request->size, alignment = us_max(request->alignment, MIN_ALIGNMENT);
    ur_result_t exhausted = request->kind == US_MEMORY_HOST ? UR_RESULT_ERROR_OUT_OF_HOST_MEMORY
                                                            : UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    *out = NULL;
    if (!charge(size))
        return refuse(exhausted, size);
    if (size >= MAPPED_FROM)
        *out = map_large(size, alignment);
    else if (posix_memalign(out, alignment, size + GAP) != 0)
        *out = NULL;
    if (!*out) {
        used_bytes -= size;
        return refuse(exhausted, size);
    }
    large_ranges += size > INT32_MAX;
    return UR_RESULT_SUCCESS;
}

void us_memory_free(us_unit *unit, us_memory_kind kind, void *memory, size_t size,
                    us_origin *origin)
{
    (void)unit, (void)kind, (void)origin;
    size_t offset = (uintptr_t)memory % HUGE_PAGE;
    if (size >= MAPPED_FROM)
        us_pages_release((char *)memory - offset, mapped_size(offset, size));
    else
        free(memory);
    used_bytes -= size;
    large_ranges -= size > INT32_MAX;
}

uint64_t us_memory_free_bytes(us_unit *unit)
{
    (void)unit;
    return us_this_machine()->memory_bytes - used_bytes;
}

bool us_memory_is_small(void)
{
    return !large_ranges;
}

static ur_result_t checked(bool done, const char *action, size_t size)
{
    if (done)
        return UR_RESULT_SUCCESS;
    int error = errno;
    return us_core->fail(UR_RESULT_ERROR_OUT_OF_RESOURCES, error, "cannot %s %zu bytes: %s", action,
                         size, strerror(error));
}

static size_t granularity(us_unit *unit)
{
    (void)unit;
    return us_page_size();
}

static ur_result_t reserve(us_unit *unit, const void *hint, size_t size, void **out)
{
    (void)unit;
    *out = us_pages_reserve(hint, size, 0);
    large_ranges += *out && size > INT32_MAX;
    return checked(*out, "reserve", size);
}

static void unreserve(us_unit *unit, void *start, size_t size)
{
    (void)unit;
    us_pages_release(start, size);
    large_ranges -= size > INT32_MAX;
}

static ur_result_t physical_create(us_unit *unit, size_t size, us_physical **out)
{
    (void)unit;
    if (!charge(size))
        return refuse(UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, size);
    us_physical *physical = malloc(sizeof *physical);
    char *memory = physical ? us_pages_create(size) : NULL;
    if (!memory) {
        free(physical);
        used_bytes -= size;
        return refuse(UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, size);
    }
    *physical = (us_physical){memory, size};
    *out = physical;
    return UR_RESULT_SUCCESS;
}

static void physical_destroy(us_physical *physical)
{
    us_pages_release(physical->memory, physical->size);
    used_bytes -= physical->size;
    free(physical);
}

static ur_result_t map(us_unit *unit, void *start, size_t size, us_physical *physical,
                       size_t offset)
{
    (void)unit;
    return checked(us_pages_mirror(start, physical->memory + offset, size), "map", size);
}

static ur_result_t unmap(us_unit *unit, void *start, size_t size)
{
    (void)unit;
    return checked(us_pages_unmirror(start, size), "unmap", size);
}

static ur_result_t set_access(us_unit *unit, void *start, size_t size,
                              ur_virtual_mem_access_flags_t access)
{
    (void)unit;
    return checked(us_pages_protect(start, size, access), "protect", size);
}

const us_virtual_memory_ops us_memory_virtual_ops = {
    .granularity = granularity,
    .reserve = reserve,
    .unreserve = unreserve,
    .physical_create = physical_create,
    .physical_destroy = physical_destroy,
    .map = map,
    .unmap = unmap,
    .set_access = set_access,
};
