#include "backends/native_cpu/pages.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static void *map(const void *at, size_t size, int protection, int flags)
{
    void *start = mmap((void *)at, size, protection, flags | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

size_t us_page_size(void)
{
    return sysconf(_SC_PAGESIZE);
}

void *us_pages_reserve(const void *hint, size_t size, size_t alignment)
{
    size_t slack = alignment > us_page_size() ? alignment - us_page_size() : 0;
    if (size > SIZE_MAX - slack) {
        errno = ENOMEM;
        return NULL;
    }
    char *start = map(hint, size + slack, PROT_NONE, MAP_PRIVATE);
    if (!start || !slack)
        return start;
    size_t lead = -(uintptr_t)start % alignment;
    if (lead)
        munmap(start, lead);
    if (lead < slack)
        munmap(start + lead + size, slack - lead);
    return start + lead;
}

void *us_pages_create(size_t size)
{
    return map(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE);
}

void us_pages_release(void *start, size_t size)
{
    munmap(start, size);
}

bool us_pages_mirror(void *at, void *memory, size_t size)
{
    /* An old size of 0 asks for a second mapping of the same pages. */
    return mremap(memory, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, at) == at &&
           mprotect(at, size, PROT_NONE) == 0;
}

bool us_pages_unmirror(void *at, size_t size)
{
    return map(at, size, PROT_NONE, MAP_PRIVATE | MAP_FIXED) == at;
}

bool us_pages_protect(void *start, size_t size, ur_virtual_mem_access_flags_t access)
{
    int protection = PROT_NONE;
    if (access & UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE)
        protection = PROT_READ | PROT_WRITE;
    else if (access & UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY)
        protection = PROT_READ;
    return mprotect(start, size, protection) == 0;
}
