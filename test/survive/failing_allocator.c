#include "test/survive/failing_allocator.h"

#include "support/numbers.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);
// NOLINTEND(bugprone-reserved-identifier)

enum { MOST_FRAMES = 64, TOLD_FRAMES = 5, MOST_LIVE = 1 << 14 };

typedef enum { OTHER, PRODUCT, C_LIBRARY, TEST } code_owner;

typedef struct {
    uint64_t hash, site;
    void *frames[MOST_FRAMES];
    int depth;
} call_stack;

static atomic_bool is_watching, has_failed;
static uint64_t failing;
static _Thread_local bool is_inside;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static call_stack seen[MOST_STACKS];
static size_t seen_count;
static struct {
    void *memory;
    uint64_t site;
} live[MOST_LIVE];
static size_t live_count;

static const struct link_map *library_of(void *code)
{
    struct dl_find_object found;
    return _dl_find_object(code, &found) == 0 ? found.dlfo_link_map : NULL;
}

static code_owner owner_of(void *code)
{
    const struct link_map *library = library_of(code);
    if (!library)
        return OTHER;
    const char *path = library->l_name;
    if (!*path)
        return TEST;
    if (strstr(path, "/libur_loader.") || strstr(path, "/lib/understudy/"))
        return PRODUCT;
    return strstr(path, "/libc.so") || strstr(path, "/libjansson") || strstr(path, "/libxxhash")
               ? C_LIBRARY
               : OTHER;
}

/* The C library ends the process if it cannot note a thread's destructor. */
static bool is_vital(void *code)
{
    Dl_info info;
    return dladdr(code, &info) && info.dli_sname && strstr(info.dli_sname, "thread_atexit");
}

/* False if the request is not the product's. */
static bool trace(call_stack *stack)
{
    stack->depth = backtrace(stack->frames, MOST_FRAMES);
    int first = 0;
    while (first < stack->depth && owner_of(stack->frames[first]) == TEST)
        first++;
    int caller = first;
    for (; caller < stack->depth && owner_of(stack->frames[caller]) == C_LIBRARY; caller++)
        if (is_vital(stack->frames[caller]))
            return false;
    if (caller == stack->depth || owner_of(stack->frames[caller]) != PRODUCT)
        return false;
    stack->hash = 1;
    for (int i = first; i < stack->depth && i < caller + TOLD_FRAMES; i++) {
        const struct link_map *library = library_of(stack->frames[i]);
        uintptr_t offset = library ? (uintptr_t)stack->frames[i] - library->l_addr : 0;
        stack->hash = XXH3_64bits_withSeed(&offset, sizeof offset, stack->hash);
        if (i == caller)
            stack->site = stack->hash;
        if (owner_of(stack->frames[i]) == TEST)
            break;
    }
    return true;
}

static const call_stack *find_seen(uint64_t hash)
{
    for (size_t i = 0; i < seen_count; i++)
        if (seen[i].hash == hash)
            return &seen[i];
    return NULL;
}

/* Gives the request's site, or 0 if it is not watched. */
static bool must_fail(void *caller, uint64_t *site)
{
    *site = 0;
    if (!is_watching || is_inside || (owner_of(caller) != PRODUCT && owner_of(caller) != C_LIBRARY))
        return false;
    call_stack stack;
    is_inside = true;
    bool is_watched = trace(&stack);
    is_inside = false;
    if (!is_watched)
        return false;
    pthread_mutex_lock(&lock);
    if (!find_seen(stack.hash) && seen_count < MOST_STACKS)
        seen[seen_count++] = stack;
    pthread_mutex_unlock(&lock);
    *site = stack.site;
    if (stack.hash != failing || atomic_exchange(&has_failed, true))
        return false;
    errno = ENOMEM;
    return true;
}

static void *noted(void *memory, uint64_t site)
{
    if (!memory || !site)
        return memory;
    pthread_mutex_lock(&lock);
    if (live_count == MOST_LIVE)
        abort();
    live[live_count].memory = memory;
    live[live_count++].site = site;
    pthread_mutex_unlock(&lock);
    return memory;
}

static void forget(const void *memory)
{
    if (!memory || !is_watching)
        return;
    pthread_mutex_lock(&lock);
    for (size_t i = live_count; i--;)
        if (live[i].memory == memory) {
            live[i] = live[--live_count];
            break;
        }
    pthread_mutex_unlock(&lock);
}

#define CALLER __builtin_return_address(0)
#define UNLESS_FAILING(allocation) \
    uint64_t site;                 \
    return must_fail(CALLER, &site) ? NULL : noted(allocation, site)

#pragma GCC visibility push(default)

void *malloc(size_t size)
{
    UNLESS_FAILING(__libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
    UNLESS_FAILING(__libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
    UNLESS_FAILING((forget(ptr), __libc_realloc(ptr, size)));
}

void *aligned_alloc(size_t alignment, size_t size)
{
    UNLESS_FAILING(__libc_memalign(alignment, size));
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    uint64_t site;
    *memptr = must_fail(CALLER, &site) ? NULL : noted(__libc_memalign(alignment, size), site);
    return *memptr ? 0 : ENOMEM;
}

void free(void *ptr)
{
    forget(ptr);
    __libc_free(ptr);
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    uint64_t site;
    return must_fail(CALLER, &site) ? MAP_FAILED
                                    : (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg)
{
    uint64_t site;
    __typeof__(&pthread_create) create = dlsym(RTLD_NEXT, "pthread_create");
    return must_fail(CALLER, &site) ? EAGAIN : create(newthread, attr, start_routine, arg);
}

#pragma GCC visibility pop

bool stacks_hold(const stacks *list, uint64_t stack)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->at[i] == stack)
            return true;
    return false;
}

void allocator_watch(uint64_t failing_stack)
{
    void *frame;
    backtrace(&frame, 1); /* the first call loads the unwinder */
    failing = failing_stack;
    is_watching = true;
}

bool allocator_has_failed(void)
{
    return has_failed;
}

void allocator_stacks(stacks *out)
{
    pthread_mutex_lock(&lock);
    for (out->count = 0; out->count < seen_count; out->count++)
        out->at[out->count] = seen[out->count].hash;
    pthread_mutex_unlock(&lock);
}

void allocator_live(stacks *out)
{
    out->count = 0;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < live_count; i++)
        if (!stacks_hold(out, live[i].site))
            out->at[out->count++] = live[i].site;
    pthread_mutex_unlock(&lock);
}

static void print(const call_stack *stack)
{
    backtrace_symbols_fd(stack->frames, (int)us_min(stack->depth, 10), STDERR_FILENO);
}

void allocator_print_failure(void)
{
    fputs("the request that failed:\n", stderr);
    const call_stack *stack = find_seen(failing);
    if (stack)
        print(stack);
}

void allocator_print_site(uint64_t site)
{
    for (size_t i = 0; i < seen_count; i++)
        if (seen[i].site == site) {
            print(&seen[i]);
            return;
        }
}
