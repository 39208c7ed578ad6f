#include "backends/native_cpu/workspace.h"

#include "support/numbers.h"
#include "support/thread.h"

#include <pthread.h>
#include <sys/mman.h>

enum { GRANULE = 256 << 10, GUARD = 64 << 10 };

typedef struct {
    void *memory;
    size_t size;
} workspace;

static US_THREAD_LOCAL workspace own;
static pthread_key_t cleanup;
static bool has_cleanup;

static void unmap(void *argument)
{
    workspace *space = argument;
    if (space->memory)
        munmap(space->memory, space->size + GUARD);
    *space = (workspace){0};
}

static void create_cleanup(void)
{
    has_cleanup = pthread_key_create(&cleanup, unmap) == 0;
}

static void *grow(size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_cleanup);
    if (size > SIZE_MAX / 2 || !has_cleanup || pthread_setspecific(cleanup, &own) != 0)
        return NULL;

    unmap(&own);
    size = us_round_up(size + 1, GRANULE);
    void *memory = mmap(NULL, size + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    own = (workspace){memory, size};
    if (mprotect(memory, size, PROT_READ | PROT_WRITE) != 0)
        unmap(&own);
    return own.memory;
}

void *us_workspace(size_t size)
{
    return size < own.size ? own.memory : grow(size);
}
