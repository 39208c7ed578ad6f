/* backend.h: all that the core knows of a backend, and a backend of the core.
 *
 * A backend is the plug-in `understudy/backend_NAME.so` beside the library. It exports
 * us_backend_start and is never unloaded.
 * The core has validated whatever it passes. Any operation may be called from any thread at any
 * time, except that calls which submit to one stream never overlap. */
#pragma once
#include "support/log.h"
#include "support/program_info.h"

#include <ur_api.h>

/* Each backend defines these for itself. */
typedef struct us_unit us_unit;         /* one device; its first member is its us_unit_info */
typedef struct us_stream us_stream;     /* a sequence of commands on one unit */
typedef struct us_marker us_marker;     /* the end of one command */
typedef struct us_code us_code;         /* a built program, shared by units of equal target */
typedef struct us_function us_function; /* a kernel; lives as long as its code */
typedef struct us_instance us_instance; /* code on one unit, with its own variables */
typedef struct us_origin us_origin;     /* where the program made a call */
typedef struct us_graph us_graph;       /* works that are submitted together, many times */
typedef struct us_physical us_physical; /* device memory that has no address yet */

typedef struct {
    char name[128], vendor[64], driver_version[64];
    char target[64]; /* units with equal targets share code */
    uint8_t uuid[16];
    char pci_address[16]; /* empty if none */
    uint32_t vendor_id, device_id;
    ur_device_type_t type;
    uint32_t compute_units, clock_mhz;
    uint32_t tiles; /* if above 1, so many equal runs of the compute units are affinity domains */
    uint64_t memory_bytes, max_allocation_bytes, cache_bytes;
    uint32_t cache_line_bytes, local_bytes;
    uint32_t max_group_items, max_group_size[3];
    uint32_t sub_group_sizes[4]; /* the default first; zeros at the end */
    bool fp16, fp64, atomic64;
    bool shares_host_memory; /* the host may touch device allocations */
} us_unit_info;

static inline const us_unit_info *us_describe_unit(const us_unit *unit)
{
    return (const us_unit_info *)unit;
}

typedef enum { US_MEMORY_HOST, US_MEMORY_DEVICE, US_MEMORY_SHARED } us_memory_kind;

typedef struct {
    us_memory_kind kind;
    size_t size, alignment;
    bool for_buffer; /* a ur_mem_handle_t's storage or mapping: the core frees it once it has
                        peeked that its last use has ended, which is never the program's race */
    us_origin *origin;
} us_allocation_request;

typedef struct {
    us_instance *instance;
    us_function *function;
    us_range range;
    bool local_size_is_free; /* the program left it open; range holds suggest_local_size's */
    bool cooperative;        /* all groups must run at the same time */
    const void *args;        /* laid out by us_kernel_info, with padding zeroed */
    uint32_t dynamic_local_bytes;
} us_launch;

/* A box of extent[0] bytes by extent[1] rows by extent[2] slices, in any kinds of memory on any
 * units. Pitches are of a row and of a slice. */
typedef struct {
    void *to;
    const void *from;
    size_t extent[3], to_pitch[2], from_pitch[2];
} us_copy;

/* The pattern has any size that divides `width`; each row starts it anew. */
typedef struct {
    void *to;
    us_bytes pattern;
    size_t width, rows, pitch;
} us_fill;

/* Goes with US_WORK_NONE for UR_COMMAND_USM_PREFETCH and _ADVISE; a backend may ignore it. */
typedef struct {
    us_bytes memory;
    ur_usm_advice_flags_t advice;
} us_hint;

typedef enum {
    US_WORK_NONE, /* only waits and signals */
    US_WORK_LAUNCH,
    US_WORK_COPY,
    US_WORK_FILL,
} us_work_kind;

/* Borrowed for the call to submit: a backend copies the arguments and the pattern, and keeps the
 * markers alive by itself. The core keeps instances and buffers until the work has ended. */
typedef struct {
    us_work_kind kind;
    union {
        us_launch launch;
        us_copy copy;
        us_fill fill;
        us_hint hint;
    };
    us_marker *const *waits; /* of work already submitted, on any unit */
    uint32_t wait_count;
    bool timed;
    bool after_all; /* on an unordered stream: also waits for all earlier work of the stream */
    bool internal;  /* the core's own, such as a buffer's migration; `origin` may be NULL */
    ur_command_t command; /* what the program asked for, for reports */
    us_origin *origin;
} us_work;

static inline bool us_work_is_hint(const us_work *work)
{
    return work->command == UR_COMMAND_USM_PREFETCH || work->command == UR_COMMAND_USM_ADVISE;
}

/* The simulator orders the host after all that it has seen complete, so a look on the core's own
 * behalf must say so. */
typedef enum {
    US_SYNC_WAIT, /* the program, a callback or a host task blocks */
    US_SYNC_POLL, /* the program asks */
    US_SYNC_PEEK, /* the core asks, to reclaim resources; the program must not learn the answer */
} us_sync;

typedef struct {
    uint32_t queue_number; /* from 1, for reports; 0 for the core's own transfers */
    bool unordered;        /* only waits order its work; see us_backend.unordered_streams */
    uint32_t first_compute_unit, compute_units; /* of a sub-device; 0 and 0 for the whole unit */
    ur_queue_flags_t flags;                     /* the queue's, for its priority */
} us_stream_request;

typedef struct {
    bool access, atomics;
} us_link;

typedef struct {
    us_link (*link)(us_unit *from, us_unit *to);
    /* Lets kernels on `from` touch device memory of `to`. Copies never need it. */
    ur_result_t (*set_access)(us_unit *from, us_unit *to, bool enabled);
} us_peer_ops;

typedef struct {
    ur_result_t (*capture)(us_origin **out); /* on the program's thread, inside its call */
    void (*release)(us_origin *origin);      /* a backend that keeps one counts it itself */
} us_origin_ops;

typedef enum {
    US_NATIVE_PLATFORM, /* of nothing */
    US_NATIVE_DEVICE,   /* of a us_unit */
    US_NATIVE_CONTEXT,  /* of a us_unit that is open */
    US_NATIVE_QUEUE,    /* of a us_stream */
    US_NATIVE_EVENT,    /* of a us_marker */
    US_NATIVE_PROGRAM,  /* of a us_instance */
} us_native_kind;

/* The vendor's own handles. That of memory is its address. An adopted handle is destroyed with
 * its object if `owned`. The core finds a native device or context by comparing each unit's. */
typedef struct {
    ur_result_t (*get)(us_native_kind kind, void *object, ur_native_handle_t *out);
    ur_result_t (*get_kernel)(us_instance *instance, us_function *function,
                              ur_native_handle_t *out);
    /* Each of these may be NULL. */
    ur_result_t (*adopt_stream)(us_unit *unit, ur_native_handle_t native, bool owned,
                                us_stream **out);
    ur_result_t (*adopt_marker)(us_unit *unit, ur_native_handle_t native, bool owned,
                                us_marker **out);
    ur_result_t (*adopt_code)(us_unit *unit, ur_native_handle_t native, bool owned, us_code **out);
    ur_result_t (*describe_memory)(ur_native_handle_t native, us_unit **unit, size_t *size);
    /* Calls `enqueue` now. What that puts on the stream's native handle comes after the stream's
     * earlier work and before its later work. Counts as a call that submits. */
    ur_result_t (*run)(us_stream *stream, void (*enqueue)(void *data), void *data);
    /* Says which of the code's kernels a handle is that the program made itself. */
    ur_result_t (*adopt_kernel)(us_code *code, ur_native_handle_t native, bool owned,
                                uint32_t *index);
} us_native_ops;

typedef struct {
    us_work work;          /* without waits */
    const uint32_t *after; /* indices of earlier nodes, each once */
    uint32_t after_count;
} us_graph_node;

/* Without these the core submits a command buffer's works one by one, as it does when `create`
 * gives UR_RESULT_ERROR_UNSUPPORTED_FEATURE. An update makes a new graph. */
typedef struct {
    ur_result_t (*create)(us_unit *unit, const us_graph_node *nodes, uint32_t count,
                          us_graph **out);
    void (*destroy)(us_graph *graph); /* after its last run has ended */
    /* As us_backend.submit; `order` is of kind US_WORK_NONE. Runs of one graph never overlap. */
    ur_result_t (*submit)(us_stream *stream, us_graph *graph, const us_work *order,
                          us_marker **done);
} us_graph_ops;

/* Addresses, sizes and offsets are multiples of the granularity, and the core has checked that
 * ranges are reserved, and mapped or not. Physical memory is destroyed after its last unmap. */
typedef struct {
    size_t (*granularity)(us_unit *unit);
    ur_result_t (*reserve)(us_unit *unit, const void *hint, size_t size, void **out);
    void (*unreserve)(us_unit *unit, void *start, size_t size);
    ur_result_t (*physical_create)(us_unit *unit, size_t size, us_physical **out);
    void (*physical_destroy)(us_physical *physical);
    /* The range has no access until set_access. In these three, `unit` owns the memory. */
    ur_result_t (*map)(us_unit *unit, void *start, size_t size, us_physical *physical,
                       size_t offset);
    ur_result_t (*unmap)(us_unit *unit, void *start, size_t size);
    ur_result_t (*set_access)(us_unit *unit, void *start, size_t size,
                              ur_virtual_mem_access_flags_t access);
} us_virtual_memory_ops;

typedef struct {
    const char *platform_name;
    ur_backend_t id;
    bool unordered_streams;    /* an out-of-order queue maps to one unordered stream, so that the
                                  backend sees exactly the program's dependencies */
    bool exact_allocations;    /* the core must not pool, reuse or pad allocations, and takes the
                                  backend for one that checks the program */
    bool splits_compute_units; /* streams keep to us_stream_request.compute_units */
    bool survives_fork; /* a child can use it; its fork handlers are in place once it has started */
    bool ends_at_exit;  /* its driver shuts down in an exit handler that it adds when it starts */
    uint32_t streams_per_queue; /* ordered streams under an out-of-order queue; 0 means 1 */

    /* Cheap: creates no driver context. Units live for ever. */
    ur_result_t (*enumerate)(us_unit *const **units, uint32_t *count);
    /* These alternate, and never overlap. A unit is open while a context holds it, while peer
     * access to or from it is enabled, and for free_bytes and clock. */
    ur_result_t (*open)(us_unit *unit);
    void (*close)(us_unit *unit);

    /* Host memory names any unit of its context. `origin` is NULL when the core frees on its own
     * behalf. With exact_allocations, SYCL's free comes here at once, whatever is in flight, and
     * copies and fills of USM come unchecked. */
    ur_result_t (*allocate)(us_unit *unit, const us_allocation_request *request, void **out);
    void (*free)(us_unit *unit, us_memory_kind kind, void *memory, size_t size, us_origin *origin);
    uint64_t (*free_bytes)(us_unit *unit);

    ur_result_t (*stream_create)(us_unit *unit, const us_stream_request *request, us_stream **out);
    /* Does not block: work in flight goes on, and its markers stay valid. */
    void (*stream_destroy)(us_stream *stream);
    /* Does not wait for other work. `done` may be NULL. Work fails with the error of what it
     * waits for; on an ordered stream that includes earlier work, until a wait has returned it. */
    ur_result_t (*submit)(us_stream *stream, const us_work *work, us_marker **done);

    /* Returns the work's own result once *status is COMPLETE. */
    ur_result_t (*marker_sync)(us_marker *marker, us_sync how, ur_event_status_t *status);
    /* Of timed work that has ended, in nanoseconds on the unit's clock. */
    ur_result_t (*marker_times)(us_marker *marker, uint64_t *start, uint64_t *end);
    void (*marker_release)(us_marker *marker); /* also before the work has ended */
    uint64_t (*clock)(us_unit *unit);

    /* Checks and links the sources, and copies what it keeps. Machine code may come later. */
    ur_result_t (*code_build)(us_unit *unit, const us_build *build, us_log *log, us_code **out);
    void (*code_destroy)(us_code *code);
    const char *(*code_kernel_name)(us_code *code, uint32_t index); /* NULL past the last */
    ur_result_t (*code_function)(us_code *code, uint32_t index, us_function **function,
                                 const us_kernel_info **info);
    /* For a range that is not empty, and a kernel that requires no size. */
    void (*suggest_local_size)(us_unit *unit, us_function *function, us_range *range);
    uint32_t (*max_cooperative_groups)(us_unit *unit, us_function *function, uint32_t group_items,
                                       uint32_t dynamic_local_bytes);

    ur_result_t (*instance_load)(us_unit *unit, us_code *code, us_instance **out);
    void (*instance_unload)(us_instance *instance);
    /* UR_RESULT_ERROR_INVALID_VALUE, which needs no cause, if there is none of that name. */
    ur_result_t (*instance_variable)(us_instance *instance, const char *name, void **address,
                                     size_t *size);

    /* NULL where the backend has no such thing. */
    const us_peer_ops *peers;
    const us_origin_ops *origins;
    const us_native_ops *natives;
    const us_graph_ops *graphs;
    const us_virtual_memory_ops *virtual_memory;
    /* Makes the unit's native context this thread's current one, when a buffer is created. */
    void (*activate)(us_unit *unit);
    /* Starts work that the stream has held back to batch it. Counts as a call that submits. */
    void (*stream_flush)(us_stream *stream);
    /* The parts of a unit that are units themselves, such as tiles. */
    void (*sub_units)(us_unit *unit, us_unit *const **units, uint32_t *count);
    /* With exact_allocations, a stream-ordered free: the memory ends with `after` (borrowed).
     * Otherwise the core's pools do stream-ordered allocation. */
    void (*free_after)(us_unit *unit, us_memory_kind kind, void *memory, size_t size,
                       us_marker *after, us_origin *origin);
} us_backend;

/* What the core does for a backend. */
typedef struct {
    /* Records the cause for this thread's urAdapterGetLastError, and returns `result`. */
    ur_result_t (*fail)(ur_result_t result, int32_t native_code, const char *format, ...)
        __attribute__((format(printf, 3, 4)));
    /* Finds the live USM allocation or buffer storage that holds `address`. */
    bool (*find_allocation)(const void *address, us_bytes *out);
    /* Whether a buffer of 2 GiB or more has the program's own memory as its storage. */
    bool (*has_large_host_buffer)(void);
    /* Adds a line for each queue with an unfinished host task or a held command. Never blocks. */
    void (*describe_held)(us_log *log);
} us_host;

/* Called once. A backend that cannot start says why through host->fail. */
ur_result_t us_backend_start(const us_host *host, const us_backend **out);
