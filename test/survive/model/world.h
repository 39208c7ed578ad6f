/* world.h: the objects that the model test's threads share, and what each thread has for itself.
 *
 * A region is a piece of memory with the contents that it will have once its commands have ended.
 * A thread locks a region, orders a command after those that it conflicts with, and applies it to
 * the expected contents at once. So the program is correct by construction, whatever the schedule.
 */
#pragma once
#include "test/common/fixture.h"

#include <pthread.h>

#define MODEL_KERNELS US_KERNEL_DIR "/model.spv"

enum {
    DEVICES = 8,
    REGIONS = 96,
    MOST_WORDS = 2048, /* of a region: two pages */
    MOST_READERS = 4,
    GROUP = 16,
};

/* ---- world.c ---- */

extern _Thread_local uint64_t calls_made, random_state;
#define CALL(call) (calls_made++, OK(call))

uint32_t below(uint32_t bound);
#define ONE_IN(count) (below(count) == 0)
void randomize(uint32_t *words, uint32_t count);

void world_open(void);
void world_close(void);
bool has_peer_access(uint32_t from, uint32_t to);
ur_usm_pool_handle_t some_pool(void); /* may be NULL */

/* A reference to one of the shared queues, which any thread may replace. */
typedef struct {
    ur_queue_handle_t queue;
    uint64_t id;
    uint32_t device;
    bool in_order;
} lane;

lane lane_take(uint32_t device);
void lane_drop(lane taken);
void lane_replace(void);

/* ---- regions.c, order.c ---- */

typedef enum {
    HOST_USM,
    SHARED_USM,
    DEVICE_USM,
    STREAM_ORDERED_USM,
    BUFFER,
    HOST_POINTER_BUFFER,
    SUB_BUFFER, /* whose siblings are other regions */
    REGION_KINDS,
} region_kind;

typedef struct {
    ur_event_handle_t event;
    uint64_t lane_id;
} use;

typedef struct {
    pthread_mutex_t lock;
    uint64_t generation; /* rises when the memory is replaced */
    region_kind kind;
    uint32_t device, words;
    uint32_t *memory; /* USM, or the host's memory under a buffer */
    ur_mem_handle_t buffer;
    use writer, readers[MOST_READERS];
    uint32_t reader_count;
    uint32_t expected[MOST_WORDS];
} region;

extern region regions[REGIONS];

void regions_open(void);
void regions_close(void);
void region_replace(region *self);

/* Either order, and they may be the same. */
void regions_lock(region *one, region *other);
void regions_unlock(region *one, region *other);

static inline bool region_is_host_visible(const region *self)
{
    return self->kind == HOST_USM || self->kind == SHARED_USM;
}
/* Whether a kernel on the device may touch it. */
bool region_is_reachable(const region *self, uint32_t device);

uint32_t *copy_of(const uint32_t *words, uint32_t count); /* the caller frees it */
void compare(const uint32_t *found, const uint32_t *expected, uint32_t count, const char *how);

/* One command's place among the others. Give WAITS and DONE to its enqueue call. */
typedef struct {
    lane lane;
    region *written, *read; /* either may be NULL */
    ur_event_handle_t waits[MOST_READERS + 2], done;
    uint32_t wait_count;
    bool gives_event;
} turn;

#define WAITS(turn) (turn).wait_count, (turn).wait_count ? (turn).waits : NULL
#define DONE(turn) ((turn).gives_event ? &(turn).done : NULL)

/* Takes a queue of the device, and picks one of the ways to order a command on it. */
turn turn_begin(uint32_t device, region *written, region *read);
/* Notes the command in its regions. The event is theirs. */
ur_event_handle_t turn_end(turn *self);

/* A copy between a region and the host's plain memory. */
typedef struct {
    uint32_t *host;
    uint32_t first, count;
    bool writes, blocks;
} transfer;

void region_transfer(region *self, turn *place, transfer what);
/* Reads it all, and compares it with the model. */
void region_read_back(region *self);
void region_wait(region *self);
void region_forget_uses(region *self);

/* ---- steps.c ---- */

typedef enum { FILL, COPY, BLEND, MIRROR, STEP_KINDS } step_kind;

/* A command between regions that can be enqueued or recorded. */
typedef struct {
    step_kind kind;
    region *to, *from;
    uint32_t to_first, from_first, count;
    uint32_t values[3], period; /* a fill's pattern; a kernel's term is the first */
} step;

typedef struct {
    ur_kernel_handle_t blend, mirror;
} kernel_set;

/* A step that is valid on the device, which must reach `to`. */
step step_draw(uint32_t device, region *to, region *from);
void step_apply(const step *self);
void step_enqueue(const step *self, const kernel_set *kernels, turn *place);
/* `after` and `command` may be NULL. Only a kernel gives a command. */
ur_exp_command_buffer_sync_point_t step_append(const step *self, const kernel_set *kernels,
                                               ur_exp_command_buffer_handle_t commands,
                                               const ur_exp_command_buffer_sync_point_t *after,
                                               ur_exp_command_buffer_command_handle_t *command);

/* ---- actions.c ---- */

/* Makes about that many calls on this thread, and leaves commands in flight. */
void act(uint64_t calls);
uint64_t callbacks_outstanding(void);
