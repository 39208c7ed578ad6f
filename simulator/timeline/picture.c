#include "simulator/timeline/picture.h"

#include "support/clock.h"
#include "support/json_text.h"
#include "support/numbers.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int64_t memory_bytes[US_PICTURE_HOST + 1];
static uint64_t link_bytes[US_PICTURE_HOST + 1][US_PICTURE_HOST + 1];

static json_t *add_event(json_t *events, const char *phase, const char *name, uint32_t device,
                         uint32_t thread, uint64_t time)
{
    json_int_t process = (json_int_t)getpid() * 100 + device;
    json_t *event =
        json_pack("{ss so sI sI sf}", "ph", phase, "name", us_json_text(name), "pid", process,
                  "tid", thread ? (json_int_t)thread : process, "ts", (double)time / 1000);
    return json_array_append_new(events, event) == 0 ? event : NULL;
}

static void add_argument(json_t *event, const char *key, json_t *value)
{
    if (!json_object_get(event, "args"))
        json_object_set_new(event, "args", json_object());
    json_object_set_new(json_object_get(event, "args"), key, value);
}

static const char *name_of(uint32_t device, char name[24])
{
    (void)snprintf(name, 24, device == US_PICTURE_HOST ? "host" : "device %u", device);
    return name;
}

void us_draw_device(json_t *events, uint32_t device, const char *name)
{
    char title[256];
    (void)snprintf(title, sizeof title, "%s: %s", name_of(device, (char[24]){0}), name);
    add_argument(add_event(events, "M", "process_name", device, 0, 0), "name", us_json_text(title));
}

static uint32_t choose_lane(json_t *events, us_track *track, uint64_t start)
{
    static uint32_t threads;
    uint32_t lane = 0;
    while (lane < track->lane_count && track->lanes[lane].busy_until > start)
        lane++;
    if (lane < track->lane_count || lane == US_PICTURE_LANES)
        return us_min(lane, US_PICTURE_LANES - 1);
    char title[48] = "transfers";
    int length =
        track->queue ? snprintf(title, sizeof title, "queue %u", track->queue) : (int)strlen(title);
    if (lane)
        (void)snprintf(title + length, sizeof title - length, ", lane %u", lane + 1);
    track->lanes[track->lane_count++].thread = ++threads;
    add_argument(add_event(events, "M", "thread_name", track->device, threads, 0), "name",
                 json_string(title));
    return lane;
}

static void draw_link(json_t *events, const us_slice *slice)
{
    char title[64];
    (void)snprintf(title, sizeof title, "%s to %s", name_of(slice->from, (char[24]){0}),
                   name_of(slice->to, (char[24]){0}));
    uint64_t total = link_bytes[slice->from][slice->to] += slice->bytes;
    add_argument(add_event(events, "C", title, slice->from, 0, slice->end), "bytes",
                 json_integer((json_int_t)total));
}

void us_draw_slice(json_t *events, us_track *track, us_slice *slice)
{
    uint32_t lane = choose_lane(events, track, slice->start);
    /* When lanes run out, a slice starts late: viewers drop one that overlaps another. */
    slice->start = us_max(slice->start, track->lanes[lane].busy_until);
    slice->end = us_max(slice->end, slice->start + 2); /* an arrow needs a point inside */
    slice->device = track->device;
    slice->thread = track->lanes[lane].thread;
    track->lanes[lane].busy_until = slice->end;
    json_t *event = add_event(events, "X", slice->name, slice->device, slice->thread, slice->start);
    json_object_set_new(event, "dur", json_real((double)(slice->end - slice->start) / 1000));
    if (slice->bytes)
        add_argument(event, "bytes", json_integer((json_int_t)slice->bytes));
    if (slice->failed)
        add_argument(event, "failed", json_true());
    if (!slice->is_copy)
        return;
    add_argument(event, "from", json_string(name_of(slice->from, (char[24]){0})));
    add_argument(event, "to", json_string(name_of(slice->to, (char[24]){0})));
    if (slice->from != slice->to && !slice->failed)
        draw_link(events, slice);
}

void us_draw_arrow(json_t *events, const us_slice *from, const us_slice *to)
{
    static uint32_t arrows;
    json_int_t id = (json_int_t)getpid() << 30 | (++arrows & 0x3fffffff);
    json_t *ends[] = {
        add_event(events, "s", "dependency", from->device, from->thread, from->start + 1),
        add_event(events, "f", "dependency", to->device, to->thread, to->start + 1)};
    for (size_t i = 0; i < US_COUNT(ends); i++) {
        json_object_set_new(ends[i], "cat", json_string("dependency"));
        json_object_set_new(ends[i], "id", json_integer(id));
    }
    json_object_set_new(ends[1], "bp", json_string("e"));
}

void us_draw_memory(json_t *events, uint32_t device, int64_t change)
{
    memory_bytes[device] += change;
    add_argument(add_event(events, "C", "memory", device, 0, us_nanoseconds()), "bytes",
                 json_integer(memory_bytes[device]));
}

void us_draw_finding(json_t *events, const char *kind, const char *text)
{
    json_t *event = add_event(events, "i", kind, US_PICTURE_HOST, 0, us_nanoseconds());
    json_object_set_new(event, "cat", json_string("finding"));
    json_object_set_new(event, "s", json_string("g"));
    add_argument(event, "report", us_json_text(text));
}
