/* order.c: the ways in which a correct program puts one command after another. */
#include "test/survive/model/world.h"

static void wait_for(turn *self, use earlier)
{
    bool is_implied = self->lane.in_order && earlier.lane_id == self->lane.id;
    if (earlier.event && !is_implied)
        self->waits[self->wait_count++] = earlier.event;
}

static void drop_completed(turn *self)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < self->wait_count; i++, calls_made++)
        if (fixture_status(self->waits[i]) != UR_EVENT_STATUS_COMPLETE)
            self->waits[kept++] = self->waits[i];
    self->wait_count = kept;
}

turn turn_begin(uint32_t device, region *written, region *read)
{
    turn self = {.lane = lane_take(device),
                 .written = written,
                 .read = read == written ? NULL : read,
                 .gives_event = !ONE_IN(8)};
    if (self.read)
        wait_for(&self, read->writer);
    if (written) {
        wait_for(&self, written->writer);
        for (uint32_t i = 0; i < written->reader_count; i++)
            wait_for(&self, written->readers[i]);
    }
    switch (self.wait_count ? below(24) : UINT32_MAX) {
    case 0:
        CALL(urEventWait(self.wait_count, self.waits));
        self.wait_count = 0;
        break;
    case 1:
        CALL(urEnqueueEventsWaitWithBarrier(self.lane.queue, WAITS(self), NULL));
        self.wait_count = 0;
        break;
    case 2: drop_completed(&self); break;
    default: break;
    }
    return self;
}

static void forget_readers(region *self)
{
    while (self->reader_count)
        CALL(urEventRelease(self->readers[--self->reader_count].event));
}

void region_forget_uses(region *self)
{
    forget_readers(self);
    if (self->writer.event)
        CALL(urEventRelease(self->writer.event));
    self->writer = (use){0};
}

static uint32_t list_readers(const region *self, ur_event_handle_t *events)
{
    for (uint32_t i = 0; i < self->reader_count; i++)
        events[i] = self->readers[i].event;
    return self->reader_count;
}

static void add_reader(region *self, lane on, ur_event_handle_t event)
{
    if (self->reader_count == MOST_READERS) {
        ur_event_handle_t events[MOST_READERS], joined = NULL;
        CALL(urEnqueueEventsWait(on.queue, list_readers(self, events), events, &joined));
        forget_readers(self);
        self->readers[self->reader_count++] = (use){joined, on.id};
    }
    CALL(urEventRetain(event));
    self->readers[self->reader_count++] = (use){event, on.id};
}

ur_event_handle_t turn_end(turn *self)
{
    if (!self->done)
        CALL(urEnqueueEventsWait(self->lane.queue, 0, NULL, &self->done));
    if (self->read)
        add_reader(self->read, self->lane, self->done);
    if (self->written) {
        region_forget_uses(self->written);
        self->written->writer = (use){self->done, self->lane.id};
    } else {
        CALL(urEventRelease(self->done));
    }
    lane_drop(self->lane);
    return self->done;
}

void region_wait(region *self)
{
    ur_event_handle_t events[MOST_READERS + 1];
    uint32_t count = list_readers(self, events);
    if (self->writer.event)
        events[count++] = self->writer.event;
    if (count)
        CALL(urEventWait(count, events));
    region_forget_uses(self);
}
