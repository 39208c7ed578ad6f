/* steps.c: fills, copies and kernels between regions, for the model, a queue or a command buffer.
 */
#include "support/numbers.h"
#include "test/survive/model/world.h"

#include <string.h>

enum { WORD = sizeof(uint32_t) };

static bool can_copy(const region *to, const region *from)
{
    return to != from && !to->buffer == !from->buffer;
}

step step_draw(uint32_t device, region *to, region *from)
{
    step self = {below(STEP_KINDS), to, from, .period = 1};
    if (self.kind == COPY && !can_copy(to, from))
        self.kind = BLEND;
    if (self.kind != COPY && !region_is_reachable(from, device))
        self.from = to;
    randomize(self.values, US_COUNT(self.values));
    if (self.kind == FILL)
        self.period = 1 + below(to->buffer ? 2 : 3);

    uint32_t unit = self.kind == MIRROR ? GROUP : self.period;
    self.count = unit * (1 + below((uint32_t)us_min(to->words, self.from->words) / unit));
    self.to_first = below(to->words - self.count + 1) / self.period * self.period;
    self.from_first = self.from == to ? self.to_first : below(from->words - self.count + 1);
    return self;
}

void step_apply(const step *self)
{
    uint32_t *to = self->to->expected + self->to_first, from[MOST_WORDS];
    if (self->kind != FILL)
        memcpy(from, self->from->expected + self->from_first, (size_t)self->count * WORD);
    for (uint32_t i = 0; i < self->count; i++)
        switch (self->kind) {
        case FILL: to[i] = self->values[i % self->period]; break;
        case COPY: to[i] = from[i]; break;
        case BLEND: to[i] = (to[i] * 3) + from[i] + self->values[0]; break;
        default: to[i] = from[i ^ (GROUP - 1)] + self->values[0];
        }
}

static void set_region(ur_kernel_handle_t kernel, uint32_t index, const region *memory,
                       uint32_t first, ur_mem_flags_t access)
{
    ur_kernel_arg_mem_obj_properties_t properties = {
        UR_STRUCTURE_TYPE_KERNEL_ARG_MEM_OBJ_PROPERTIES, NULL, access};
    if (memory->buffer)
        CALL(urKernelSetArgMemObj(kernel, index, &properties, memory->buffer));
    else
        CALL(urKernelSetArgPointer(kernel, index, NULL, memory->memory));
    CALL(urKernelSetArgValue(kernel, index + 1, sizeof first, NULL, &first));
}

static ur_kernel_handle_t set_arguments(const step *self, const kernel_set *kernels)
{
    ur_kernel_handle_t kernel = self->kind == BLEND ? kernels->blend : kernels->mirror;
    set_region(kernel, 0, self->to, self->to_first, UR_MEM_FLAG_READ_WRITE);
    set_region(kernel, 2, self->from, self->from_first, UR_MEM_FLAG_READ_ONLY);
    CALL(urKernelSetArgValue(kernel, 4, WORD, NULL, self->values));
    if (self->kind == MIRROR)
        CALL(urKernelSetArgLocal(kernel, 5, (size_t)GROUP * WORD, NULL));
    return kernel;
}

/* A step in the API's units. */
typedef struct {
    size_t to, from, bytes, pattern_bytes, items;
    const size_t *group;
} measures;

static measures measure(const step *self)
{
    static const size_t group = GROUP;
    return (measures){(size_t)self->to_first * WORD,
                      (size_t)self->from_first * WORD,
                      (size_t)self->count * WORD,
                      (size_t)self->period * WORD,
                      self->count,
                      self->kind == MIRROR ? &group : NULL};
}

/* The same copy as a box, of as many rows as divide it. */
static void enqueue_copy_by_rows(const step *self, measures m, turn *place)
{
    size_t rows = 1 + below(4);
    while (self->count % rows)
        rows--;
    size_t width = m.bytes / rows;
    if (self->to->buffer)
        CALL(urEnqueueMemBufferCopyRect(
            place->lane.queue, self->from->buffer, self->to->buffer,
            (ur_rect_offset_t){m.from, 0, 0}, (ur_rect_offset_t){m.to, 0, 0},
            (ur_rect_region_t){width, rows, 1}, width, 0, width, 0, WAITS(*place), DONE(*place)));
    else
        CALL(urEnqueueUSMMemcpy2D(place->lane.queue, false, self->to->memory + self->to_first,
                                  width, self->from->memory + self->from_first, width, width, rows,
                                  WAITS(*place), DONE(*place)));
}

void step_enqueue(const step *self, const kernel_set *kernels, turn *place)
{
    ur_queue_handle_t queue = place->lane.queue;
    const region *to = self->to, *from = self->from;
    measures m = measure(self);
    if (self->kind == FILL && to->buffer)
        CALL(urEnqueueMemBufferFill(queue, to->buffer, self->values, m.pattern_bytes, m.to, m.bytes,
                                    WAITS(*place), DONE(*place)));
    else if (self->kind == FILL)
        CALL(urEnqueueUSMFill(queue, to->memory + self->to_first, m.pattern_bytes, self->values,
                              m.bytes, WAITS(*place), DONE(*place)));
    else if (self->kind != COPY)
        CALL(urEnqueueKernelLaunch(queue, set_arguments(self, kernels), 1, NULL, &m.items, m.group,
                                   0, NULL, WAITS(*place), DONE(*place)));
    else if (ONE_IN(4))
        enqueue_copy_by_rows(self, m, place);
    else if (to->buffer)
        CALL(urEnqueueMemBufferCopy(queue, from->buffer, to->buffer, m.from, m.to, m.bytes,
                                    WAITS(*place), DONE(*place)));
    else
        CALL(urEnqueueUSMMemcpy(queue, false, to->memory + self->to_first,
                                from->memory + self->from_first, m.bytes, WAITS(*place),
                                DONE(*place)));
}

ur_exp_command_buffer_sync_point_t step_append(const step *self, const kernel_set *kernels,
                                               ur_exp_command_buffer_handle_t commands,
                                               const ur_exp_command_buffer_sync_point_t *after,
                                               ur_exp_command_buffer_command_handle_t *command)
{
    ur_exp_command_buffer_sync_point_t point = 0;
    const region *to = self->to, *from = self->from;
    measures m = measure(self);
#define PLACE after != NULL, after, 0, NULL, &point, NULL
    if (self->kind == FILL && to->buffer)
        CALL(urCommandBufferAppendMemBufferFillExp(commands, to->buffer, self->values,
                                                   m.pattern_bytes, m.to, m.bytes, PLACE, NULL));
    else if (self->kind == FILL)
        CALL(urCommandBufferAppendUSMFillExp(commands, to->memory + self->to_first, self->values,
                                             m.pattern_bytes, m.bytes, PLACE, NULL));
    else if (self->kind != COPY)
        CALL(urCommandBufferAppendKernelLaunchExp(commands, set_arguments(self, kernels), 1,
                                                  &(size_t){0}, &m.items, m.group, 0, NULL, PLACE,
                                                  command));
    else if (to->buffer)
        CALL(urCommandBufferAppendMemBufferCopyExp(commands, from->buffer, to->buffer, m.from, m.to,
                                                   m.bytes, PLACE, NULL));
    else
        CALL(urCommandBufferAppendUSMMemcpyExp(commands, to->memory + self->to_first,
                                               from->memory + self->from_first, m.bytes, PLACE,
                                               NULL));
#undef PLACE
    return point;
}
