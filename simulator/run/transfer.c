#include "simulator/run/transfer.h"

#include "backends/native_cpu/transfer.h"
#include "simulator/hazard/plain_memory.h"
#include "simulator/kernel/checks.h"
#include "simulator/state.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BRIEF_BYTES = 256 << 10 };

static us_box box_at(const void *pointer, const size_t extent[3], const size_t pitch[2])
{
    us_allocation *allocation = us_allocation_find((uintptr_t)pointer);
    if (!extent[0] || !extent[1] || !extent[2])
        return (us_box){0};
    return (us_box){allocation,
                    (uintptr_t)pointer - (allocation ? allocation->base : 0),
                    {extent[0], extent[1], extent[2]},
                    {pitch[0], pitch[1]}};
}

static uint8_t *bytes_of(const us_box *box)
{
    return box->allocation ? box->allocation->alias + box->offset : (uint8_t *)box->offset;
}

static const char *name_of(const us_work *work)
{
    switch (work->command) {
    case UR_COMMAND_MEM_BUFFER_READ:
    case UR_COMMAND_MEM_BUFFER_READ_RECT: return "buffer read";
    case UR_COMMAND_MEM_BUFFER_WRITE:
    case UR_COMMAND_MEM_BUFFER_WRITE_RECT: return "buffer write";
    case UR_COMMAND_MEM_BUFFER_COPY:
    case UR_COMMAND_MEM_BUFFER_COPY_RECT: return "buffer copy";
    case UR_COMMAND_MEM_BUFFER_MAP: return "map";
    case UR_COMMAND_MEM_UNMAP: return "unmap";
    default: return work->kind == US_WORK_FILL ? "fill" : "memcpy";
    }
}

static bool is_nowhere(const us_box *box)
{
    return box->extent[0] && !box->allocation && !us_plain_memory_is_mapped(box);
}

ur_result_t us_transfer_prepare(const us_work *work, us_command *command)
{
    size_t pattern_size = work->kind == US_WORK_FILL ? work->fill.pattern.size : 0;
    us_sim_task *task = command->task = calloc(1, sizeof *task + pattern_size);
    if (!task)
        return us_sim_out_of_memory();
    command->actor.what = name_of(work);
    task->kind = work->kind;
    if (work->kind == US_WORK_FILL) {
        const us_fill *fill = &work->fill;
        task->to =
            box_at(fill->to, (size_t[]){fill->width, fill->rows, 1}, (size_t[]){fill->pitch, 0});
        task->data_size = pattern_size;
        memcpy(task->data, fill->pattern.data, pattern_size);
    } else {
        task->to = box_at(work->copy.to, work->copy.extent, work->copy.to_pitch);
        task->from = box_at(work->copy.from, work->copy.extent, work->copy.from_pitch);
    }
    if (!US_CHECKING(INVALID_POINTER) && (is_nowhere(&task->to) || is_nowhere(&task->from)))
        return us_sim.host.fail(UR_RESULT_ERROR_INVALID_VALUE, 0,
                                "the %s is given an address at which there is no memory",
                                command->actor.what);
    us_plain_memory_prepare(task);
    return UR_RESULT_SUCCESS;
}

static void report(us_finding_kind kind, const char *problem, const us_command *command,
                   const us_box *box, us_access_mode mode)
{
    char summary[128];
    char memory[64];
    (void)snprintf(summary, sizeof summary, "a %s %s %s", command->actor.what,
                   mode == US_ACCESS_WRITE ? "writes" : "reads", problem);
    (void)snprintf(memory, sizeof memory, "no allocation, from address %p", (void *)box->offset);
    int64_t begin = box->allocation ? (int64_t)box->offset : 0;
    us_report(&(us_finding){
        .kind = kind,
        .summary = summary,
        .accesses = {{.mode = mode,
                      .begin = begin,
                      .end = (int64_t)((uint64_t)begin + us_box_span(box)),
                      .actor = &command->actor}},
        .access_count = 1,
        .allocation = box->allocation,
        .memory = memory,
        .hint = kind == US_FINDING_OUT_OF_BOUNDS
                    ? "check the offset and the size; memcpy and memset count bytes, copy and fill "
                      "count elements"
                    : NULL,
    });
}

static bool span_overflows(const us_box *box)
{
    unsigned __int128 span = (unsigned __int128)(box->extent[2] - 1) * box->pitch[1] +
                             (unsigned __int128)(box->extent[1] - 1) * box->pitch[0] +
                             box->extent[0];
    return span > INT64_MAX;
}

/* How many bytes of each row may be moved. */
static size_t check_side(const us_command *command, const us_box *box, us_access_mode mode)
{
    const us_allocation *allocation = box->allocation;
    if (!allocation) {
        if (span_overflows(box) || is_nowhere(box)) {
            report(US_FINDING_INVALID_POINTER, "addresses at which there is no memory", command,
                   box, mode);
            return 0;
        }
        if (command->task->kind == US_WORK_FILL && !command->internal &&
            !us_plain_memory_registration(box))
            report(US_FINDING_INVALID_POINTER, "plain host memory", command, box, mode);
        return box->extent[0];
    }
    if (us_actor_sees_freed(&command->actor, allocation)) {
        report(US_FINDING_USE_AFTER_FREE, "freed memory", command, box, mode);
        return 0;
    }
    if (!span_overflows(box) &&
        us_allocation_holds(allocation, allocation->base + box->offset, us_box_span(box)))
        return box->extent[0];
    report(US_FINDING_OUT_OF_BOUNDS,
           (int64_t)box->offset < 0 ? "before the start of an allocation"
                                    : "past the end of an allocation",
           command, box, mode);
    return us_box_rows(box) == 1 && box->offset < allocation->size ? allocation->size - box->offset
                                                                   : 0;
}

void us_transfer_check(us_command *command)
{
    us_sim_task *task = command->task;
    if (!task->to.extent[0])
        return;
    size_t width = check_side(command, &task->to, US_ACCESS_WRITE);
    if (task->kind == US_WORK_FILL) {
        task->to.extent[0] = width - width % task->data_size;
        return;
    }
    task->to.extent[0] = task->from.extent[0] =
        us_min(width, check_side(command, &task->from, US_ACCESS_READ));
    task->may_guard &= task->to.extent[0] == width;
}

static uint32_t link_end(const us_box *box)
{
    return box->allocation && box->allocation->kind != US_MEMORY_HOST ? box->allocation->device
                                                                      : US_MAX_DEVICES;
}

static uint32_t delay_ms(const us_sim_task *task)
{
    return task->kind == US_WORK_COPY
               ? us_sim.settings.faults.delay_ms[link_end(&task->from)][link_end(&task->to)]
               : 0;
}

bool us_transfer_is_brief(const us_command *command)
{
    const us_sim_task *task = command->task;
    return task && (task->kind == US_WORK_COPY || task->kind == US_WORK_FILL) &&
           task->to.extent[0] * us_box_rows(&task->to) <= BRIEF_BYTES && !delay_ms(task);
}

static void leave_footprint(us_footprint *footprint, const us_box *box, us_access_mode mode)
{
    us_allocation *registered = us_plain_memory_registration(box);
    us_touch *touch = us_footprint_add(footprint, registered ? registered : box->allocation, mode);
    uint64_t last = 0;
    for (size_t row = 0; touch && row < us_box_rows(box); row++) {
        uint64_t begin = us_box_row(box, row) - (registered ? registered->base : 0);
        if (begin >= last) /* a set is built upwards, and slices may interleave */
            us_byte_set_add(&touch->bytes, last = begin, begin + box->extent[0]);
    }
}

static void carry_definedness(const us_sim_task *task)
{
    const us_box *to = &task->to;
    for (size_t row = 0; row < us_box_rows(to); row++) {
        if (task->kind == US_WORK_COPY)
            us_checks_copy(to->allocation, us_box_row(to, row), task->from.allocation,
                           us_box_row(&task->from, row), to->extent[0]);
        else if (to->allocation)
            us_checks_fill(to->allocation, us_box_row(to, row), to->extent[0]);
    }
}

void us_transfer_run(us_command *command)
{
    us_sim_task *task = command->task;
    const us_box *to = &task->to;
    const us_box *from = &task->from;
    if (!to->extent[0])
        return;
    if (US_CHECKING(UNINITIALIZED_READ))
        carry_definedness(task);
    if (task->kind == US_WORK_FILL)
        us_cpu_fill(&(us_fill){bytes_of(to),
                               {task->data, task->data_size},
                               to->extent[0],
                               to->extent[1],
                               to->pitch[0]},
                    0);
    else
        us_cpu_copy(&(us_copy){bytes_of(to),
                               bytes_of(from),
                               {to->extent[0], to->extent[1], to->extent[2]},
                               {to->pitch[0], to->pitch[1]},
                               {from->pitch[0], from->pitch[1]}},
                    0);
    if (us_sim.settings.checks & US_CHECKS_FOOTPRINT) {
        leave_footprint(&task->footprint, to, US_ACCESS_WRITE);
        if (task->kind == US_WORK_COPY)
            leave_footprint(&task->footprint, from, US_ACCESS_READ);
    }
    uint32_t delay = delay_ms(task);
    if (delay)
        nanosleep(&(struct timespec){delay / 1000, (long)(delay % 1000) * 1000000}, NULL);
}
