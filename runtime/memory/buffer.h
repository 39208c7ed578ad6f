/* buffer.h: a buffer or a sub-buffer.
 *
 * Where the context's devices share memory, or there is only one, a buffer has one copy. Otherwise
 * each device gets its own when it first uses the buffer; see migration.h.
 * Ownership: counted. A buffer retains its context, a sub-buffer its buffer. The storage is
 * retired. Threads: any call, from any thread. */
#pragma once
#include "runtime/enqueue.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/migration.h"

typedef struct {
    _Atomic(char *) address;
    us_block *block; /* NULL if the memory is not ours */
} us_storage;

typedef struct us_mapping {
    struct us_mapping *next;
    ur_mem_handle_t buffer; /* through which it was made */
    char *pointer;
    size_t offset, size;
    bool writes;
    bool is_copy;      /* of the bytes, and not the storage itself */
    us_block *staging; /* holds the copy, unless the program's own memory does */
} us_mapping;

struct ur_mem_handle_t_ {
    us_object object;
    ur_context_handle_t context;
    ur_mem_flags_t flags;
    ur_mem_handle_t root; /* the buffer itself, unless it is a sub-buffer */
    size_t offset, size;  /* in the root */

    /* The rest is only in a root. */
    uint64_t birth;
    char *host;          /* with UR_MEM_FLAG_USE_HOST_POINTER */
    bool migrates;       /* otherwise copies[0] serves all devices */
    bool host_can_touch; /* that one copy */
    us_block borrowed;   /* enters `host` in the table, if that is the storage */
    bool is_adopted;     /* made from a native handle, which is copies[adopted_home] */
    bool owns_adopted;
    uint32_t adopted_home;
    char *rescued; /* serves all devices once the driver has ended; see rescue.h */
    LIST_ENTRY(ur_mem_handle_t_) among_rescuable;
    us_history history; /* under the context's migration lock */

    pthread_mutex_t lock; /* guards the next three, and the making of copies */
    const void *initial;  /* what the first copy starts with, until there is one */
    void *snapshot;       /* holds it, if the program's memory does not */
    us_mapping *mappings;
    us_storage copies[]; /* by home */
};

static inline void us_buffer_retain(ur_mem_handle_t buffer)
{
    us_object_retain(&buffer->object);
}
void us_buffer_release(ur_mem_handle_t buffer);

typedef struct {
    size_t offset, size;
    bool reads, writes; /* as in us_access */
} us_use;

/* Checks the bounds, gives the address of the bytes at the site, and adds them to the operation's
 * accesses. */
ur_result_t us_buffer_use(ur_mem_handle_t buffer, us_site site, us_use use, char **address,
                          us_operation *operation);

/* Brings the bytes to the site, where something outside the context will read or write them. */
ur_result_t us_buffer_bring(ur_mem_handle_t buffer, us_site site, size_t offset, size_t size,
                            char **address);

/* See us_host. */
bool us_has_large_host_buffer(void);

/* Makes a buffer over memory of `kind` that exists, at a home of the context. */
ur_result_t us_buffer_adopt(us_site site, us_memory_kind kind, us_bytes memory, bool owned,
                            ur_mem_handle_t *out);
