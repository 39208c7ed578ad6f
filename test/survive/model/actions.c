/* actions.c: what a thread of the model test does next. */
#include "support/numbers.h"
#include "test/survive/model/world.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { LOANS = 4, MOST_STEPS = 4, WORD = sizeof(uint32_t) };

/* Plain memory that a copy in flight has. */
typedef struct {
    ur_event_handle_t event;
    uint32_t *host, *expected;
    uint32_t count;
} loan;

typedef struct {
    ur_exp_command_buffer_handle_t commands;
    region *to, *from;
    uint64_t to_generation, from_generation;
    uint32_t device, step_count;
    step steps[MOST_STEPS];
    ur_exp_command_buffer_command_handle_t updatable[MOST_STEPS];
} recording;

typedef struct {
    kernel_set kernels;
    loan loans[LOANS];
    recording recording;
    region *region, *other; /* locked around an action that takes them */
} actor;

static _Atomic uint64_t outstanding;

static uint32_t device_that_reaches(const region *target)
{
    uint32_t device = below(DEVICES);
    return region_is_reachable(target, device) ? device : target->device;
}

static transfer draw_range(const region *target)
{
    uint32_t count = 1 + below(target->words);
    return (transfer){.first = below(target->words - count + 1), .count = count};
}

static void run_step(actor *self)
{
    uint32_t device = device_that_reaches(self->region);
    step drawn = step_draw(device, self->region, self->other);
    turn place = turn_begin(device, drawn.to, drawn.kind == FILL ? NULL : drawn.from);
    step_enqueue(&drawn, &self->kernels, &place);
    step_apply(&drawn);
    turn_end(&place);
}

/* The step sees the buffer through a sub-buffer, which is released at once. */
static void run_step_through_a_view(actor *self)
{
    region *target = self->region;
    ur_mem_handle_t whole = target->buffer;
    if (!whole || target->kind == SUB_BUFFER)
        return;
    ur_buffer_region_t all = {UR_STRUCTURE_TYPE_BUFFER_REGION, NULL, 0,
                              (size_t)target->words * WORD};
    CALL(urMemBufferPartition(whole, UR_MEM_FLAG_READ_WRITE, UR_BUFFER_CREATE_TYPE_REGION, &all,
                              &target->buffer));
    run_step(self);
    CALL(urMemRelease(target->buffer));
    target->buffer = whole;
}

static void settle(loan *self)
{
    if (!self->event)
        return;
    CALL(urEventWait(1, &self->event));
    CALL(urEventRelease(self->event));
    compare(self->host, self->expected, self->count, "a copy with the host");
    free(self->host);
    free(self->expected);
    *self = (loan){0};
}

static void copy_with_the_host(actor *self)
{
    loan *lent = &self->loans[below(LOANS)];
    settle(lent);
    region *target = self->region;
    transfer what = draw_range(target);
    what.writes = ONE_IN(3);
    what.blocks = ONE_IN(4);
    uint32_t *expected = target->expected + what.first;
    if (what.writes)
        randomize(expected, what.count);
    what.host = copy_of(expected, what.count);
    if (!what.writes)
        memset(what.host, 0, (size_t)what.count * WORD);

    turn place = turn_begin(below(DEVICES), what.writes ? target : NULL, target);
    region_transfer(target, &place, what);
    *lent = (loan){turn_end(&place), what.host, copy_of(expected, what.count), what.count};
    CALL(urEventRetain(lent->event));
}

static void map_and_unmap(region *target)
{
    static const ur_map_flags_t all_flags[] = {UR_MAP_FLAG_READ, UR_MAP_FLAG_WRITE,
                                               UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE,
                                               UR_MAP_FLAG_WRITE_INVALIDATE_REGION};
    ur_map_flags_t flags = all_flags[below(US_COUNT(all_flags))];
    transfer range = draw_range(target);
    uint32_t *mapped = NULL, *expected = target->expected + range.first;
    bool blocks = ONE_IN(2);
    turn place = turn_begin(below(DEVICES), target, NULL);
    CALL(urEnqueueMemBufferMap(place.lane.queue, target->buffer, blocks, flags,
                               (size_t)range.first * WORD, (size_t)range.count * WORD, WAITS(place),
                               DONE(place), (void **)&mapped));
    turn_end(&place);
    if (!blocks)
        region_wait(target);

    if (flags != UR_MAP_FLAG_WRITE_INVALIDATE_REGION)
        compare(mapped, expected, range.count, "a map");
    if (flags != UR_MAP_FLAG_READ) {
        randomize(expected, range.count);
        memcpy(mapped, expected, (size_t)range.count * WORD);
    }
    place = turn_begin(below(DEVICES), target, NULL);
    CALL(urEnqueueMemUnmap(place.lane.queue, target->buffer, mapped, WAITS(place), DONE(place)));
    turn_end(&place);
}

static void touch_on_the_host(actor *self)
{
    region *target = self->region;
    if (target->buffer) {
        map_and_unmap(target);
    } else if (region_is_host_visible(target)) {
        region_wait(target);
        compare(target->memory, target->expected, target->words, "the host");
        uint32_t at = below(target->words);
        target->memory[at] = ++target->expected[at];
    } else {
        region_read_back(target);
    }
}

typedef struct {
    uint32_t *word;
    uint32_t expected;
} errand;

static void check_and_invert(void *data)
{
    errand *task = data;
    if (task->word) {
        compare(task->word, &task->expected, 1, "a host task");
        *task->word = ~task->expected;
    }
    free(task);
}

/* On memory that the host cannot touch it does nothing, but holds back what follows. */
static void enqueue_host_task(actor *self)
{
    region *target = self->region;
    errand *task = calloc(1, sizeof *task);
    if (!task)
        abort();
    if (region_is_host_visible(target)) {
        uint32_t at = below(target->words);
        *task = (errand){target->memory + at, target->expected[at]};
        target->expected[at] = ~task->expected;
    }
    turn place = turn_begin(below(DEVICES), target, NULL);
    CALL(urEnqueueHostTaskExp(place.lane.queue, check_and_invert, task, NULL, WAITS(place),
                              DONE(place)));
    turn_end(&place);
}

static void count_callback(ur_event_handle_t event, ur_execution_info_t status, void *data)
{
    (void)event, (void)status, (void)data;
    outstanding--;
}

static void set_callback(actor *self)
{
    if (!self->region->writer.event)
        return;
    outstanding++;
    CALL(urEventSetCallback(self->region->writer.event, below(UR_EXECUTION_INFO_QUEUED),
                            count_callback, NULL));
}

uint64_t callbacks_outstanding(void)
{
    return outstanding;
}

static void prefetch(actor *self)
{
    region *target = self->region;
    if (target->kind != SHARED_USM)
        return;
    turn place = turn_begin(target->device, NULL, target);
    CALL(urEnqueueUSMPrefetch(place.lane.queue, target->memory, (size_t)target->words * WORD, 0,
                              WAITS(place), DONE(place)));
    turn_end(&place);
}

static void replace_region(actor *self)
{
    region_replace(self->region);
}

static void drop_recording(recording *self)
{
    if (self->commands)
        CALL(urCommandBufferReleaseExp(self->commands));
    self->commands = NULL;
}

static void record(actor *self)
{
    recording *made = &self->recording;
    drop_recording(made);
    *made = (recording){.to = self->region,
                        .from = self->other,
                        .to_generation = self->region->generation,
                        .from_generation = self->other->generation,
                        .device = device_that_reaches(self->region),
                        .step_count = 1 + below(MOST_STEPS)};
    ur_exp_command_buffer_desc_t desc = {UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC,
                                         .isUpdatable = ONE_IN(2), .isInOrder = ONE_IN(2)};
    CALL(urCommandBufferCreateExp(fixture.context, fixture.devices[made->device], &desc,
                                  &made->commands));
    ur_exp_command_buffer_sync_point_t last = 0;
    for (uint32_t i = 0; i < made->step_count; i++) {
        made->steps[i] = step_draw(made->device, made->to, made->from);
        last = step_append(&made->steps[i], &self->kernels, made->commands,
                           i && !desc.isInOrder ? &last : NULL,
                           desc.isUpdatable ? &made->updatable[i] : NULL);
    }
    CALL(urCommandBufferFinalizeExp(made->commands));
}

static void update_a_term(recording *self)
{
    uint32_t index = below(self->step_count), *term = self->steps[index].values;
    if (!self->updatable[index])
        return;
    randomize(term, 1);
    ur_exp_command_buffer_update_value_arg_desc_t value = {
        .argIndex = 4, .argSize = WORD, .pNewValueArg = term};
    ur_exp_command_buffer_update_kernel_launch_desc_t update = {.hCommand = self->updatable[index],
                                                                .numNewValueArgs = 1,
                                                                .newWorkDim = 1,
                                                                .pNewValueArgList = &value};
    CALL(urCommandBufferUpdateKernelLaunchExp(self->commands, 1, &update));
}

static void replay(actor *self)
{
    recording *made = &self->recording;
    if (!made->commands)
        return;
    regions_lock(made->to, made->from);
    if (made->to->generation == made->to_generation &&
        made->from->generation == made->from_generation) {
        if (ONE_IN(3))
            update_a_term(made);
        turn place = turn_begin(made->device, made->to, made->from);
        CALL(
            urEnqueueCommandBufferExp(place.lane.queue, made->commands, WAITS(place), DONE(place)));
        for (uint32_t i = 0; i < made->step_count; i++)
            step_apply(&made->steps[i]);
        turn_end(&place);
    }
    regions_unlock(made->to, made->from);
}

static void finish_or_flush(actor *self)
{
    (void)self;
    lane taken = lane_take(below(DEVICES));
    CALL(ONE_IN(2) ? urQueueFinish(taken.queue) : urQueueFlush(taken.queue));
    lane_drop(taken);
}

static void replace_queue(actor *self)
{
    (void)self;
    lane_replace();
}

static void release_kernels(kernel_set *kernels)
{
    CALL(urKernelRelease(kernels->blend));
    CALL(urKernelRelease(kernels->mirror));
}

static kernel_set build_kernels(void)
{
    kernel_set kernels = {0};
    ur_program_handle_t program = fixture_program(MODEL_KERNELS);
    CALL(urKernelCreate(program, "blend", &kernels.blend));
    CALL(urKernelCreate(program, "mirror", &kernels.mirror));
    CALL(urProgramRelease(program));
    return kernels;
}

static void replace_program(actor *self)
{
    release_kernels(&self->kernels);
    self->kernels = build_kernels();
}

static void use_another_context(actor *self)
{
    (void)self;
    ur_device_handle_t devices[] = {fixture.devices[below(DEVICES)],
                                    fixture.devices[below(DEVICES)]};
    ur_context_handle_t context = NULL;
    ur_queue_handle_t queue = NULL;
    ur_mem_handle_t buffer = NULL;
    uint32_t written[GROUP], found[GROUP];
    randomize(written, GROUP);
    CALL(urContextCreate(US_COUNT(devices), devices, NULL, &context));
    CALL(urQueueCreate(context, devices[1], NULL, &queue));
    CALL(urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, sizeof written, NULL, &buffer));
    CALL(urContextRelease(context));
    CALL(urEnqueueMemBufferWrite(queue, buffer, false, 0, sizeof written, written, 0, NULL, NULL));
    CALL(urEnqueueMemBufferRead(queue, buffer, true, 0, sizeof found, found, 0, NULL, NULL));
    CALL(urQueueRelease(queue));
    CALL(urMemRelease(buffer));
    compare(found, written, GROUP, "another context");
}

static const struct {
    void (*run)(actor *self);
    uint32_t weight;
    bool takes_regions;
} actions[] = {
    {run_step, 400, true},
    {run_step_through_a_view, 60, true},
    {copy_with_the_host, 150, true},
    {touch_on_the_host, 80, true},
    {enqueue_host_task, 25, true},
    {set_callback, 20, true},
    {prefetch, 20, true},
    {replace_region, 60, true},
    {record, 20, true},
    {replay, 70, false},
    {finish_or_flush, 15, false},
    {replace_queue, 10, false},
    {replace_program, 3, false},
    {use_another_context, 3, false},
};

static size_t draw_action(void)
{
    uint32_t total = 0;
    for (size_t i = 0; i < US_COUNT(actions); i++)
        total += actions[i].weight;
    size_t index = 0;
    for (uint32_t lot = below(total); lot >= actions[index].weight; index++)
        lot -= actions[index].weight;
    return index;
}

void act(uint64_t calls)
{
    actor self = {.kernels = build_kernels()};
    while (calls_made < calls) {
        size_t index = draw_action();
        self.region = &regions[below(REGIONS)];
        self.other = &regions[below(REGIONS)];
        if (actions[index].takes_regions)
            regions_lock(self.region, self.other);
        actions[index].run(&self);
        if (actions[index].takes_regions)
            regions_unlock(self.region, self.other);
    }
    for (uint32_t i = 0; i < LOANS; i++)
        settle(&self.loans[i]);
    drop_recording(&self.recording);
    release_kernels(&self.kernels);
}
