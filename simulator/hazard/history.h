/* history.h: what commands did to one allocation, for as long as another access could race with it.
 *
 * Threads: with the simulator's lock held. */
#pragma once
#include "simulator/finding.h"
#include "simulator/schedule/command.h"

/* One touch of one command, to which it holds a reference. */
typedef struct us_record {
    us_touch touch;
    us_command *command;
    bool expected;    /* the command has not ended, and this is what it might touch */
    us_extent bounds; /* of its bytes */
    TAILQ_ENTRY(us_record) in_history;
    LIST_ENTRY(us_record) in_command;
} us_record;

struct us_history {
    us_allocation *allocation; /* NULL for all plain host memory, whose offsets are addresses */
    TAILQ_HEAD(, us_record) records; /* oldest first */
    size_t count, heap_bytes;
    bool freed_by_host;
    struct us_guard *guard; /* NULL until a page is guarded */
    bool changed;
    us_history *next_changed;
};

/* NULL if there is none yet and `create` is false, or without memory. */
us_history *us_history_of(us_allocation *allocation, bool create);
void us_history_destroy(us_allocation *allocation);

/* Takes the touch's contents. A history that outgrows its bounds forgets its oldest records. */
void us_history_add(us_command *command, us_touch *touch, bool expected);
void us_history_drop(us_record *record);

/* Call as the host sees the command end. Its records stay for commands submitted before. */
void us_history_mark_seen(us_command *command);
void us_history_retire(uint64_t oldest_unfinished);

/* Makes page protections agree with all changes since the last call. */
void us_history_update_guards(void);

bool us_touch_holds(const us_touch *touch, uint64_t offset);
/* For a report: the command's access to these bytes, with the kernel's line where it is known. */
us_access us_touch_access(const us_touch *touch, const us_command *command, us_extent bytes);
