#include "backends/native_cpu/backend/action.h"

#include "backends/native_cpu/backend/code.h"
#include "backends/native_cpu/transfer.h"

#include <string.h>

ur_result_t us_action_prepare(const us_work *work, us_action *out)
{
    out->kind = work->kind;
    if (work->kind == US_WORK_LAUNCH)
        return us_code_prepare(&work->launch, &out->launch);
    if (work->kind == US_WORK_COPY)
        out->copy = work->copy;
    else if (work->kind == US_WORK_FILL)
        out->fill = work->fill;
    return UR_RESULT_SUCCESS;
}

size_t us_action_borrowed_size(const us_action *action)
{
    if (action->kind == US_WORK_LAUNCH)
        return us_jit_kernel_info(action->launch.kernel)->args_size;
    return action->kind == US_WORK_FILL ? action->fill.pattern.size : 0;
}

void us_action_keep(us_action *action, void *room)
{
    size_t size = us_action_borrowed_size(action);
    if (!size)
        return;
    const void **borrowed =
        action->kind == US_WORK_LAUNCH ? &action->launch.args : &action->fill.pattern.data;
    *borrowed = memcpy(room, *borrowed, size);
}

bool us_action_is_brief(const us_action *action)
{
    switch (action->kind) {
    case US_WORK_LAUNCH: return us_cpu_is_brief(&action->launch);
    case US_WORK_COPY: return us_cpu_copy_is_brief(&action->copy);
    case US_WORK_FILL: return us_cpu_fill_is_brief(&action->fill);
    default: return true;
    }
}

ur_result_t us_action_run(us_action *action, unsigned max_threads, uint64_t tag, us_log *log)
{
    if (action->kind == US_WORK_LAUNCH) {
        action->launch.tag = tag;
        return us_cpu_run(&action->launch,
                          max_threads ? &(us_cpu_hooks){.max_threads = max_threads} : NULL, log);
    }
    if (action->kind == US_WORK_COPY)
        us_cpu_copy(&action->copy, tag);
    else if (action->kind == US_WORK_FILL)
        us_cpu_fill(&action->fill, tag);
    return UR_RESULT_SUCCESS;
}
