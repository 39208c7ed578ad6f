/* Every work is timed and gets a marker. Its slice is drawn once a peek finds that it has ended. */
#include "simulator/timeline/timeline.h"

#include "simulator/intern.h"
#include "simulator/report/names.h"
#include "simulator/timeline/picture.h"
#include "simulator/timeline/trace_file.h"
#include "support/clock.h"
#include "support/numbers.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

enum { BATCH = 256 };

/* The start of each thing that is looked up by address; the backend's handles have size 1. */
typedef struct {
    uintptr_t start;
    size_t size;
} key;

typedef struct {
    key stream;
    unsigned references;
    int64_t clock_offset;
    us_track track;
} queue;

typedef struct {
    key key;
    uint32_t device;  /* of memory */
    const char *name; /* of a function */
} label;

typedef struct node {
    key marker;
    unsigned references;   /* the core's, `pending`, and each successor that is not drawn */
    unsigned marker_users; /* the core, and `pending` */
    bool released; /* by the core; a simulated driver may hold further references of its own */
    queue *queue;
    us_slice slice;
    uint32_t wait_count;
    struct node *waits[];
} node;

static const us_backend *inner;
static struct {
    pthread_mutex_t lock;
    void *queues, *functions, *memory, *nodes; /* search trees */
    node **pending;
    size_t pending_count, pending_capacity, collect_at;
    json_t *events;
    bool named[US_MAX_DEVICES];
} timeline = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void)
{
    pthread_mutex_lock(&timeline.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&timeline.lock);
}

static int compare_keys(const void *left, const void *right)
{
    const key *a = left;
    const key *b = right;
    return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

static void *find(void **tree, const void *address)
{
    void **found = tfind(&(key){(uintptr_t)address, 1}, tree, compare_keys);
    return found ? *found : NULL;
}

static bool insert(void **tree, void *item)
{
    void **found = tsearch(item, tree, compare_keys);
    return found && *found == item;
}

static void *take(void **tree, const void *address)
{
    void *item = find(tree, address);
    if (item)
        tdelete(item, tree, compare_keys);
    return item;
}

static void put_label(void **tree, label value)
{
    free(take(tree, (void *)value.key.start));
    label *copy = malloc(sizeof *copy);
    if (copy)
        *copy = value;
    if (copy && !insert(tree, copy))
        free(copy);
}

static uint32_t device_of(us_unit *unit)
{
    us_unit *const *units = NULL;
    uint32_t count = 0;
    uint32_t index = 0;
    inner->enumerate(&units, &count);
    while (index < count && index < US_MAX_DEVICES - 1 && units[index] != unit)
        index++;
    if (!timeline.named[index])
        us_draw_device(timeline.events, index, us_describe_unit(unit)->name);
    timeline.named[index] = true;
    return index;
}

static void release_queue(queue *q)
{
    if (q && --q->references == 0)
        free(q);
}

static void release_node(node *n)
{
    if (--n->references == 0)
        free(n);
}

static void release_marker_of(node *n)
{
    if (--n->marker_users == 0) {
        tdelete(n, &timeline.nodes, compare_keys);
        inner->marker_release((us_marker *)n->marker.start);
    }
    release_node(n);
}

static bool has_ended(node *n)
{
    us_marker *marker = (us_marker *)n->marker.start;
    ur_event_status_t status = UR_EVENT_STATUS_QUEUED;
    n->slice.failed = inner->marker_sync(marker, US_SYNC_PEEK, &status) != UR_RESULT_SUCCESS;
    if (status != UR_EVENT_STATUS_COMPLETE && !n->slice.failed)
        return false;
    if (inner->marker_times(marker, &n->slice.start, &n->slice.end) == UR_RESULT_SUCCESS &&
        n->slice.end) {
        n->slice.start += n->queue->clock_offset;
        n->slice.end += n->queue->clock_offset;
    } else {
        n->slice.start = n->slice.end = us_nanoseconds();
    }
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    uint64_t a = (*(node *const *)left)->slice.start;
    uint64_t b = (*(node *const *)right)->slice.start;
    return us_compare(a, b);
}

static void draw(node **nodes, size_t count)
{
    qsort((void *)nodes, count, sizeof *nodes, compare_starts);
    for (size_t i = 0; i < count; i++)
        us_draw_slice(timeline.events, &nodes[i]->queue->track, &nodes[i]->slice);
    for (size_t i = 0; i < count; i++) {
        node *n = nodes[i];
        for (uint32_t w = 0; w < n->wait_count; w++) {
            if (n->waits[w]->slice.thread)
                us_draw_arrow(timeline.events, &n->waits[w]->slice, &n->slice);
            release_node(n->waits[w]);
        }
        release_queue(n->queue);
        release_marker_of(n);
    }
}

/* Looks from the newest to the oldest, so that what an ended work waited for is found ended too. */
static void collect(void)
{
    node **ended = malloc((timeline.pending_count + 1) * sizeof *ended);
    if (!ended)
        return;
    size_t count = 0;
    for (size_t i = timeline.pending_count; i--;) {
        if (has_ended(timeline.pending[i])) {
            ended[count++] = timeline.pending[i];
            timeline.pending[i] = NULL;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < timeline.pending_count; i++)
        if (timeline.pending[i])
            timeline.pending[kept++] = timeline.pending[i];
    timeline.pending_count = kept;
    timeline.collect_at = 2 * kept + BATCH;
    draw(ended, count);
    free((void *)ended);
    us_trace_append(timeline.events);
    timeline.events = json_array();
}

static void flush(void)
{
    lock();
    collect();
    unlock();
}

static uint32_t place_of(const void *address)
{
    const label *memory = find(&timeline.memory, address);
    return memory ? memory->device : US_PICTURE_HOST;
}

static us_slice slice_of(const us_work *work)
{
    const us_copy *copy = &work->copy;
    const label *function = NULL;
    switch (work->kind) {
    case US_WORK_LAUNCH:
        function = find(&timeline.functions, work->launch.function);
        return (us_slice){.name = function && function->name ? function->name : "kernel"};
    case US_WORK_COPY:
        return (us_slice){.name = "copy",
                          .bytes = copy->extent[0] * copy->extent[1] * copy->extent[2],
                          .is_copy = true,
                          .from = place_of(copy->from),
                          .to = place_of(copy->to)};
    case US_WORK_FILL:
        return (us_slice){.name = "fill", .bytes = work->fill.width * work->fill.rows};
    default: return (us_slice){.name = "wait"};
    }
}

static bool make_room(void)
{
    if (timeline.pending_count >= timeline.collect_at)
        collect();
    if (timeline.pending_count < timeline.pending_capacity)
        return true;
    size_t capacity = 2 * timeline.pending_count + BATCH;
    node **pending = realloc((void *)timeline.pending, capacity * sizeof *pending);
    if (pending) {
        timeline.pending = pending;
        timeline.pending_capacity = capacity;
    }
    return pending != NULL;
}

/* Work that cannot be traced for lack of memory still runs. */
static void follow(us_stream *stream, const us_work *work, us_marker *marker)
{
    queue *q = find(&timeline.queues, stream);
    node *n = q && make_room() ? malloc(sizeof *n + work->wait_count * sizeof(node *)) : NULL;
    if (!n)
        return;
    *n = (node){{(uintptr_t)marker, 1}, 2, 2, false, q, slice_of(work), 0};
    if (!insert(&timeline.nodes, n)) {
        free(n);
        return;
    }
    q->references++;
    for (uint32_t i = 0; i < work->wait_count; i++)
        if ((n->waits[n->wait_count] = find(&timeline.nodes, work->waits[i])))
            n->waits[n->wait_count++]->references++;
    timeline.pending[timeline.pending_count++] = n;
}

static void marker_release(us_marker *marker)
{
    lock();
    node *n = find(&timeline.nodes, marker);
    bool ours = n && !n->released;
    if (ours) {
        n->released = true;
        release_marker_of(n);
    }
    unlock();
    if (!ours)
        inner->marker_release(marker);
}

static ur_result_t submit(us_stream *stream, const us_work *work, us_marker **done)
{
    us_work timed = *work;
    us_marker *marker = NULL;
    timed.timed = true;
    ur_result_t result = inner->submit(stream, &timed, &marker);
    if (result != UR_RESULT_SUCCESS)
        return result;
    lock();
    follow(stream, work, marker);
    unlock();
    if (done)
        *done = marker;
    else
        marker_release(marker);
    return result;
}

/* Writing after each wait keeps the trace of a program that then crashes. */
static ur_result_t marker_sync(us_marker *marker, us_sync how, ur_event_status_t *status)
{
    ur_result_t result = inner->marker_sync(marker, how, status);
    if (how == US_SYNC_WAIT && result == UR_RESULT_SUCCESS)
        flush();
    return result;
}

static ur_result_t stream_create(us_unit *unit, const us_stream_request *request, us_stream **out)
{
    us_stream_request profiled = *request;
    profiled.flags |= UR_QUEUE_FLAG_PROFILING_ENABLE;
    ur_result_t result = inner->stream_create(unit, &profiled, out);
    queue *q = result == UR_RESULT_SUCCESS ? malloc(sizeof *q) : NULL;
    if (!q)
        return result;
    inner->clock(unit); /* a driver's first answer is slow */
    uint64_t before = us_nanoseconds();
    uint64_t device_time = inner->clock(unit);
    int64_t offset = (int64_t)(before + (us_nanoseconds() - before) / 2 - device_time);
    lock();
    *q = (queue){{(uintptr_t)*out, 1},
                 1,
                 offset,
                 {.device = device_of(unit), .queue = request->queue_number}};
    if (!insert(&timeline.queues, q))
        free(q);
    unlock();
    return result;
}

static void stream_destroy(us_stream *stream)
{
    lock();
    release_queue(take(&timeline.queues, stream));
    unlock();
    inner->stream_destroy(stream);
}

static ur_result_t code_function(us_code *code, uint32_t index, us_function **function,
                                 const us_kernel_info **info)
{
    ur_result_t result = inner->code_function(code, index, function, info);
    lock();
    if (result == UR_RESULT_SUCCESS)
        put_label(&timeline.functions,
                  (label){{(uintptr_t)*function, 1},
                          .name = us_readable_name(us_intern_text((*info)->name))});
    unlock();
    return result;
}

static ur_result_t allocate(us_unit *unit, const us_allocation_request *request, void **out)
{
    ur_result_t result = inner->allocate(unit, request, out);
    if (result != UR_RESULT_SUCCESS || !request->size)
        return result;
    lock();
    uint32_t device = request->kind == US_MEMORY_HOST ? US_PICTURE_HOST : device_of(unit);
    put_label(&timeline.memory, (label){{(uintptr_t)*out, request->size}, .device = device});
    us_draw_memory(timeline.events, device, (int64_t)request->size);
    if (json_array_size(timeline.events) > BATCH)
        collect();
    unlock();
    return result;
}

static void forget_memory(const void *start)
{
    lock();
    label *memory = take(&timeline.memory, start);
    if (memory)
        us_draw_memory(timeline.events, memory->device, -(int64_t)memory->key.size);
    unlock();
    free(memory);
}

static void free_now(us_unit *unit, us_memory_kind kind, void *memory, size_t size,
                     us_origin *origin)
{
    forget_memory(memory);
    inner->free(unit, kind, memory, size, origin);
}

static void free_after(us_unit *unit, us_memory_kind kind, void *memory, size_t size,
                       us_marker *after, us_origin *origin)
{
    forget_memory(memory);
    inner->free_after(unit, kind, memory, size, after, origin);
}

static void close_unit(us_unit *unit)
{
    flush();
    inner->close(unit);
}

static void after_fork_in_child(void)
{
    pthread_mutex_init(&timeline.lock, NULL);
    timeline.pending_count = 0;
    timeline.events = json_array();
}

__attribute__((destructor)) static void at_unload(void)
{
    if (inner)
        flush();
}

static void begin(void)
{
    timeline.events = json_array();
    us_draw_device(timeline.events, US_PICTURE_HOST, program_invocation_short_name);
    us_trace_begin();
    pthread_atfork(NULL, NULL, after_fork_in_child);
    /* Once while the vendor's driver is sure to be alive, and again after static destructors. */
    (void)atexit(flush);
}

__attribute__((visibility("default"))) const us_backend *us_timeline_wrap(const us_backend *backend)
{
    static us_backend traced;
    if (inner)
        return backend;
    inner = backend;
    traced = *backend;
    traced.close = close_unit;
    traced.allocate = allocate;
    traced.free = free_now;
    traced.free_after = backend->free_after ? free_after : NULL;
    traced.stream_create = stream_create;
    traced.stream_destroy = stream_destroy;
    traced.submit = submit;
    traced.marker_sync = marker_sync;
    traced.marker_release = marker_release;
    traced.code_function = code_function;
    traced.graphs = NULL; /* so that each command of a command buffer is seen */
    begin();
    return &traced;
}

__attribute__((visibility("default"))) void us_timeline_mark(const char *kind, const char *text)
{
    json_t *events = json_array();
    us_draw_finding(events, kind, text);
    us_trace_append(events);
}
