/* action.h: what one command does, ready to run on any thread. */
#pragma once
#include "backends/native_cpu/launch.h"
#include "runtime/backend.h"

typedef struct {
    us_work_kind kind;
    union {
        us_cpu_launch launch;
        us_copy copy;
        us_fill fill;
    };
} us_action;

/* The action borrows the work's arguments or pattern. A launch may compile. */
ur_result_t us_action_prepare(const us_work *work, us_action *out);

/* Ends the borrowing: moves those bytes to `room`, which is aligned to US_ARGS_ALIGN. */
size_t us_action_borrowed_size(const us_action *action);
void us_action_keep(us_action *action, void *room);

/* Whether it is certain to end sooner than another thread could take it over. */
bool us_action_is_brief(const us_action *action);

/* With `max_threads` 0, a kernel may use all. For `tag`, see us_pool_loop. */
ur_result_t us_action_run(us_action *action, unsigned max_threads, uint64_t tag, us_log *log);
