/* regions.c: makes each kind of memory, and lets go of it with its commands still in flight. */
#include "test/survive/model/world.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIBLINGS = 6 };

region regions[REGIONS];

static struct {
    pthread_mutex_t lock;
    ur_mem_handle_t buffer;
    uint32_t parts_left;
} parent = {.lock = PTHREAD_MUTEX_INITIALIZER};

static size_t bytes_of(const region *self)
{
    return self->words * sizeof(uint32_t);
}

static void create_sub_buffer(region *self)
{
    pthread_mutex_lock(&parent.lock);
    if (!parent.parts_left) {
        if (parent.buffer)
            CALL(urMemRelease(parent.buffer));
        CALL(urMemBufferCreate(fixture.context, UR_MEM_FLAG_READ_WRITE,
                               SIBLINGS * sizeof self->expected, NULL, &parent.buffer));
        parent.parts_left = SIBLINGS;
    }
    ur_buffer_region_t part = {UR_STRUCTURE_TYPE_BUFFER_REGION, NULL,
                               --parent.parts_left * sizeof self->expected, bytes_of(self)};
    CALL(urMemBufferPartition(parent.buffer, UR_MEM_FLAG_READ_WRITE, UR_BUFFER_CREATE_TYPE_REGION,
                              &part, &self->buffer));
    pthread_mutex_unlock(&parent.lock);
}

static void create_buffer_over(region *self, ur_mem_flags_t flags, void *contents)
{
    ur_buffer_properties_t properties = {UR_STRUCTURE_TYPE_BUFFER_PROPERTIES, NULL, contents};
    CALL(urMemBufferCreate(fixture.context, UR_MEM_FLAG_READ_WRITE | flags, bytes_of(self),
                           &properties, &self->buffer));
}

static void allocate_in_stream_order(region *self)
{
    turn place = turn_begin(self->device, self, NULL);
    CALL(urEnqueueUSMDeviceAllocExp(place.lane.queue, NULL, bytes_of(self), NULL, WAITS(place),
                                    (void **)&self->memory, DONE(place)));
    turn_end(&place);
}

static void fill_whole(region *self)
{
    step fill = {FILL, self, .count = self->words, .values = {below(UINT32_MAX)}, .period = 1};
    turn place = turn_begin(self->device, self, NULL);
    step_enqueue(&fill, NULL, &place);
    step_apply(&fill);
    turn_end(&place);
}

static void create(region *self)
{
    self->generation++;
    self->kind = below(REGION_KINDS);
    self->device = below(DEVICES);
    self->words = GROUP + below(ONE_IN(4) ? MOST_WORDS - GROUP : 200);
    self->memory = NULL;
    self->buffer = NULL;
    randomize(self->expected, self->words);

    ur_context_handle_t context = fixture.context;
    ur_device_handle_t device = fixture.devices[self->device];
    size_t bytes = bytes_of(self);
    void **memory = (void **)&self->memory;
    switch (self->kind) {
    case HOST_USM: CALL(urUSMHostAlloc(context, NULL, some_pool(), bytes, memory)); break;
    case SHARED_USM:
        CALL(urUSMSharedAlloc(context, device, NULL, some_pool(), bytes, memory));
        break;
    case DEVICE_USM:
        CALL(urUSMDeviceAlloc(context, device, NULL, some_pool(), bytes, memory));
        break;
    case STREAM_ORDERED_USM: allocate_in_stream_order(self); break;
    case BUFFER:
        create_buffer_over(self, UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER, self->expected);
        return;
    case HOST_POINTER_BUFFER:
        self->memory = copy_of(self->expected, self->words);
        create_buffer_over(self, UR_MEM_FLAG_USE_HOST_POINTER, self->memory);
        return;
    default: create_sub_buffer(self);
    }
    if (region_is_host_visible(self))
        memcpy(self->memory, self->expected, bytes);
    else
        fill_whole(self);
}

static void destroy(region *self)
{
    if (self->kind == STREAM_ORDERED_USM) {
        turn place = turn_begin(self->device, self, NULL);
        CALL(urEnqueueUSMFreeExp(place.lane.queue, NULL, self->memory, WAITS(place), DONE(place)));
        turn_end(&place);
    } else if (self->kind == HOST_POINTER_BUFFER) {
        region_wait(self);
        CALL(urMemRelease(self->buffer));
        free(self->memory);
    } else if (self->buffer) {
        CALL(urMemRelease(self->buffer));
    } else {
        CALL(urUSMFree(fixture.context, self->memory));
    }
    region_forget_uses(self);
}

void region_replace(region *self)
{
    destroy(self);
    create(self);
}

void regions_open(void)
{
    for (region *each = regions; each < regions + REGIONS; each++) {
        pthread_mutex_init(&each->lock, NULL);
        create(each);
    }
}

void regions_close(void)
{
    for (region *each = regions; each < regions + REGIONS; each++) {
        region_read_back(each);
        region_wait(each);
        destroy(each);
    }
    if (parent.buffer)
        OK(urMemRelease(parent.buffer));
}

void region_read_back(region *self)
{
    uint32_t found[MOST_WORDS];
    turn place = turn_begin(below(DEVICES), NULL, self);
    region_transfer(self, &place, (transfer){found, 0, self->words, .blocks = true});
    turn_end(&place);
    compare(found, self->expected, self->words, "a blocking read");
}

void region_transfer(region *self, turn *place, transfer what)
{
    ur_queue_handle_t queue = place->lane.queue;
    size_t offset = what.first * sizeof(uint32_t), bytes = what.count * sizeof(uint32_t);
    if (self->buffer && what.writes) {
        CALL(urEnqueueMemBufferWrite(queue, self->buffer, what.blocks, offset, bytes, what.host,
                                     WAITS(*place), DONE(*place)));
    } else if (self->buffer) {
        CALL(urEnqueueMemBufferRead(queue, self->buffer, what.blocks, offset, bytes, what.host,
                                    WAITS(*place), DONE(*place)));
    } else {
        uint32_t *memory = self->memory + what.first;
        CALL(urEnqueueUSMMemcpy(queue, what.blocks, what.writes ? memory : what.host,
                                what.writes ? what.host : memory, bytes, WAITS(*place),
                                DONE(*place)));
    }
}

void regions_lock(region *one, region *other)
{
    pthread_mutex_lock(one < other ? &one->lock : &other->lock);
    if (one != other)
        pthread_mutex_lock(one < other ? &other->lock : &one->lock);
}

void regions_unlock(region *one, region *other)
{
    pthread_mutex_unlock(&one->lock);
    if (one != other)
        pthread_mutex_unlock(&other->lock);
}

bool region_is_reachable(const region *self, uint32_t device)
{
    return self->buffer || region_is_host_visible(self) || has_peer_access(device, self->device);
}

uint32_t *copy_of(const uint32_t *words, uint32_t count)
{
    uint32_t *copy = malloc(count * sizeof *copy);
    if (!copy)
        abort();
    return memcpy(copy, words, count * sizeof *copy);
}

void compare(const uint32_t *found, const uint32_t *expected, uint32_t count, const char *how)
{
    for (uint32_t i = 0; i < count; i++)
        if (found[i] != expected[i]) {
            fprintf(stderr, "%s finds %#x in word %u of %u, where the model has %#x\n", how,
                    found[i], i, count, expected[i]);
            _exit(1);
        }
}
