/* command.h: one submitted work, which is also its own marker.
 *
 * Ownership: counted. The scheduler holds a reference until the command ends, and each record of
 * what it touched holds one. Threads: with the simulator's lock held, except that the thread which
 * runs a command has its `task` to itself. */
#pragma once
#include "backends/native_cpu/launch.h"
#include "simulator/actor.h"
#include "simulator/footprint.h"
#include "simulator/schedule/order.h"

typedef struct us_marker us_command;

/* The cause of a failure, shared by all that fail through it. */
typedef struct {
    uint64_t references;
    ur_result_t result;
    us_log cause;
    bool returned; /* by a wait, after which a stream's later work no longer inherits it */
} us_failure;

/* One side of a copy, or a fill's target. */
typedef struct {
    us_allocation *allocation; /* NULL for plain host memory */
    uint64_t offset;           /* for plain host memory, the address */
    size_t extent[3], pitch[2];
} us_box;

/* What is needed only until the command has run. */
typedef struct {
    us_work_kind kind;
    us_cpu_launch launch;
    us_box to, from; /* with extent[0] zero where there is none */
    bool may_guard;  /* `to` is plain memory whose whole pages can be protected */
    us_footprint footprint;
    size_t data_size;
    _Alignas(US_ARGS_ALIGN) uint8_t data[]; /* a launch's arguments, or a fill's pattern */
} us_sim_task;

typedef struct us_edge {
    us_command *to;
    bool implicit; /* through the order of a stream, not a wait list */
    struct us_edge *next;
} us_edge;

typedef enum { US_WAITING, US_READY, US_RUNNING, US_ENDED } us_command_state;

struct us_marker {
    us_actor actor;
    us_moment moment;
    uint64_t references;
    us_command_state state;
    bool internal; /* the core's own, which is never the program's race */
    bool is_closed_gate;
    bool only_waits;     /* a kernel that spins for a stream; others need not be patient with it */
    bool after_all;      /* that came before it on its stream */
    bool was_overdue;    /* it ran for so long that it may have been waiting for something */
    us_sim_task *task;   /* NULL if there is nothing to run, or no longer */
    us_failure *failure; /* NULL if all is well */
    uint64_t start_ns, end_ns;

    uint64_t blockers; /* what it still waits for */
    us_edge *successors;
    uint32_t waiters;      /* host threads */
    uint32_t polls_left;   /* the weight of those that are answered "not yet" */
    uint64_t polled_after; /* the last command submitted before the last poll */
    us_stream *stream;     /* until it ends */
    TAILQ_ENTRY(us_marker) in_stream, in_unfinished, in_ready, in_seen;
    LIST_HEAD(, us_record) records;
    uint64_t seen_after; /* the last command submitted before the host saw this one end */
};

typedef TAILQ_HEAD(us_command_list, us_marker) us_command_list;

static inline us_command *us_command_of(us_moment *moment)
{
    return (us_command *)((char *)moment - offsetof(us_command, moment));
}

/* With one reference and no number yet; NULL without memory. Needs no lock. */
us_command *us_command_create(const char *what, us_origin *origin);
void us_command_release(us_command *command); /* NULL is allowed */
void us_command_drop_task(us_command *command);

/* The first failure stays. Takes the cause's text. */
void us_command_fail(us_command *command, ur_result_t result, us_log *cause);
/* Makes *slot refer to `failure`, unless it already has one or `failure` is NULL. */
void us_failure_share(us_failure **slot, us_failure *failure);
void us_failure_clear(us_failure **slot);

static inline uint64_t us_box_span(const us_box *box)
{
    return (box->extent[2] - 1) * box->pitch[1] + (box->extent[1] - 1) * box->pitch[0] +
           box->extent[0];
}

static inline size_t us_box_rows(const us_box *box)
{
    return box->extent[1] * box->extent[2];
}

static inline uint64_t us_box_row(const us_box *box, size_t row)
{
    return box->offset + row / box->extent[1] * box->pitch[1] +
           row % box->extent[1] * box->pitch[0];
}
