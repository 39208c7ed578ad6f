/* launch.h: the state of one checked launch, and the parts of the run-time that work on it.
 *
 * Ownership: all lives until the launch ends, mostly in the arena of the seat that made it.
 * Threads: a seat, and all that only it points to, is one thread's at a time. A global region is
 * shared; its race records have a lock for each page. */
#pragma once
#include "compiler/check/abi.h"
#include "compiler/turns_abi.h"
#include "simulator/kernel/checks.h"
#include "simulator/kernel/defined.h"
#include "simulator/kernel/tables.h"

#include <pthread.h>

enum { US_MODE_COUNT = US_ACCESS_ATOMIC_WRITE + 1 };

/* An allocation as this launch sees it, or one seat's local memory. */
typedef struct us_region {
    us_view view;
    us_allocation *allocation; /* NULL for local memory */
    uint8_t *data;
    uint64_t size;
    us_shadows *defined; /* NULL if it is not tracked */
    bool may_race, has_narrow_atomics;
    us_page_table race_pages;
    struct us_reach *reaches;
    struct us_region *next;
} us_region;

/* What one seat has touched of one region in one mode. */
typedef struct us_reach {
    us_region *region;
    us_access_mode mode;
    us_page_table touched; /* of us_touched_page; no chunks if no footprint is kept */
    uint64_t first_page, last_page;
    us_extent quiet;   /* bytes that are known to be both touched and defined */
    us_extent defined; /* and to be defined */
    uint64_t asked;    /* how often that has been too little */
    struct us_trace *traces;
    struct us_reach *next;
} us_reach;

/* What one site has touched there. It starts with copies of all that each access needs. */
typedef struct us_trace {
    uint64_t base, size; /* the region's */
    us_page_table touched;
    us_shadows *defined;
    uint8_t element, value_pitch; /* bytes for each lane, in memory and in the context */
    uint8_t run_stride;           /* `element`, or 0 if its accesses need care lane by lane */
    bool defines, may_race;
    int32_t credit; /* lines that it may still scan for a window */

    uint64_t lowest, highest; /* of the offsets at which it first touched bytes */
    uint64_t stride;          /* divides the distances between those; 0 if there is one */
    us_reach *reach;
    const us_check_site *site;
    uint64_t stamp; /* the bits of a tag that name the site */
    struct us_trace *next;
} us_trace;

typedef struct us_touched_page {
    uint64_t lines[US_PAGE_LINES];
    uint32_t whole_lines;
    struct us_touched_page *next_spare;
} us_touched_page;

extern const us_touched_page us_whole_page; /* stands for each page that is wholly touched */

/* A tag names one access: from the top down its item, its time, its site, and four bits that
 * races.c uses. An item's id is its group's, followed by its local id. */
typedef struct {
    unsigned local_bits, item_shift, time_shift;
    uint32_t last_time;
} us_tag_layout;

enum { US_TAG_SITE_SHIFT = 4 };

typedef struct us_checked_launch {
    const us_cpu_launch *cpu;
    uint32_t checks;
    const us_actor *actor;
    const us_check_kernel *kernel;
    const us_check_site *sites;
    const char *text;
    uint32_t window_count;
    uint64_t group_count[3], groups;
    uint32_t group_items;
    us_tag_layout tags;

    /* By root, and last for any: a bit for each us_site_kind that may touch it, and for NARROW. */
    uint8_t root_kinds[US_CHECK_ROOTS + 1];
    us_allocation *root_allocations[US_CHECK_ROOTS];
    us_view roots[US_CHECK_ROOTS];

    const us_cpu_hooks *schedule;
    struct us_seat **seats;
    struct us_releases *releases; /* if the kernel synchronizes */
    _Atomic int64_t race_budget;  /* bytes that records of global memory may still take */
    atomic_bool exhausted;        /* memory ran out, so something went unchecked */

    pthread_mutex_t lock; /* guards the rest, and each region's list of reaches */
    us_arena arena;
    us_table region_table;
    us_region *regions;
} us_checked_launch;

/* What an item, or an atomic variable, has learnt through acquires: the releases up to `time`, on
 * the variables that hash to `variables`. */
typedef struct {
    uint32_t time, variables;
} us_knowledge;

/* The order within the group that a seat is running. */
typedef struct {
    uint64_t group, first_item;
    uint32_t now, barrier_time, fence_time;
    unsigned sub_group_bits;
    bool unknown; /* the order is lost, so races are not checked */
    struct us_sub_group_order *sub_groups;
    us_knowledge *acquired; /* by item */
    us_knowledge group_acquired, any_acquired, observed;
    uint32_t imported_time; /* the latest release that it has acquired beyond a group's scope */
    us_knowledge named_barriers[US_NAMED_BARRIERS];
} us_order;

typedef struct {
    uint32_t site;
    uint64_t item, offset;
    const us_region *region;
} us_undefined_read;

enum { US_REPORT_MEMORY = 64, US_CELL_SIZES = 7 };

typedef struct us_seat {
    us_checked_launch *launch;
    const us_check_site *sites;
    us_tag_layout tags;
    us_order order;
    us_arena arena;
    us_table regions, reaches, traces;
    us_region local;
    us_view private_views[4]; /* the stack, scratch memory, the arguments and constants */

    us_window **local_windows; /* those that are open on local memory */
    uint32_t local_window_count;
    bool stores_undefined;
    us_touched_page *spare_pages;
    uint64_t *spare_cells[US_CELL_SIZES];
    us_undefined_read *undefined_by_item, *undefined_by_site; /* the latest ones */
    uint64_t reported[US_REPORT_MEMORY];
} us_seat;

/* A seat's context follows it. */
enum { US_SEAT_BYTES = (sizeof(us_seat) + US_LINE - 1) / US_LINE * US_LINE };

static inline us_seat *us_seat_of(us_check_context *context)
{
    return (us_seat *)((char *)context - US_SEAT_BYTES);
}

static inline us_check_context *us_context_of(us_seat *seat)
{
    return (us_check_context *)((char *)seat + US_SEAT_BYTES);
}

static inline uint64_t us_lane_address(const us_check_context *context, const us_check_call *call,
                                       uint64_t address, unsigned lane)
{
    return call->flags & US_CALL_ADDRESSES ? context->addresses[lane]
                                           : address + lane * call->stride;
}

static inline uint64_t us_lane_item(const us_check_context *context, const us_check_call *call,
                                    uint64_t item, unsigned lane)
{
    return call->flags & US_CALL_ITEMS ? context->items[lane] : item + lane;
}

/* Passes `memory` through, and notes a NULL. */
static inline void *us_needed(us_checked_launch *launch, void *memory)
{
    if (!memory)
        launch->exhausted = true;
    return memory;
}

#define US_SEAT_NEW(seat, type, count) \
    ((type *)us_needed((seat)->launch, (void *)US_NEW(&(seat)->arena, type, count)))

/* regions.c */
void us_find_roots(us_checked_launch *launch);
/* NULL for private memory, constants and host memory. */
us_region *us_region_at(us_seat *seat, uint64_t address);

/* touches.c */
/* NULL where there is nothing to track. */
us_trace *us_trace_at(us_seat *seat, uint32_t site, uint64_t address);
void us_touch_range(us_seat *seat, us_reach *reach, uint64_t begin, uint64_t end);
/* Comes before the trace's bounds take in `count` consecutive elements from `offset`. */
void us_trace_find_stride(us_trace *trace, uint64_t offset, unsigned count);
bool us_collect_footprint(us_checked_launch *launch, us_footprint *footprint);

/* access.c */
void us_end_streams(us_seat *seat);

/* windows.c */
/* Up to where the bytes from `offset` are defined, or less if finding out would cost too much. */
uint64_t us_defined_end(const us_seat *seat, const us_trace *trace, uint64_t offset);
/* The call has touched nothing new at `offset`: lets it skip the bytes around that are alike. */
void us_offer_window(us_seat *seat, const us_check_call *call, us_trace *trace, uint64_t offset);
void us_close_local_windows(us_seat *seat);
void us_note_undefined_store(us_seat *seat, const us_region *region);

/* undefined.c */
/* One item reads bytes of which some may be undefined. Returns the shadow of its value. */
uint32_t us_read_undefined(us_seat *seat, const us_trace *trace, uint64_t offset, uint64_t item);
void us_write_undefined(us_seat *seat, const us_trace *trace, uint64_t offset, uint64_t item,
                        uint32_t shadow);

/* races.c */
/* Fetches what a check at `offset` will need. */
void us_expect_race_check(const us_trace *trace, uint64_t offset);
/* `count` consecutive items, from the id `item`, touch consecutive elements. A write also stores
 * `values`, so that another thread finds its record and its bytes together. */
void us_check_races(us_seat *seat, const us_trace *trace, uint64_t offset, unsigned count,
                    uint64_t item, const uint8_t *values);

/* records.c */
enum { US_FIRST_RACE_BUDGET = 32 << 20 };
/* No access to local memory can race with one on the other side of a barrier. */
void us_forget_local_accesses(us_seat *seat);

/* order.c */
bool us_order_start_launch(us_checked_launch *launch);
bool us_order_start_seat(us_seat *seat);
void us_order_start_group(us_seat *seat, uint64_t group, uint32_t sub_group_size);
/* Comes after an atomic write's own checks, and before the write. */
void us_order_publish(us_seat *seat, const us_check_call *call, uint64_t address, uint64_t item,
                      uint64_t lanes);
/* Whether what `other` did at `time` happens before what `item`, of the seat's group, does now. */
bool us_happens_before(const us_seat *seat, uint64_t other, uint32_t time, uint64_t item);
bool us_has_acquired(const us_seat *seat, uint64_t item);

/* reports.c */
/* Whether the seat has not yet reported this, and the kind is wanted. */
bool us_is_news(us_seat *seat, us_finding_kind kind, uint32_t site, uint32_t other_site);
us_place us_place_of_site(const us_checked_launch *launch, const us_check_site *site);
us_access_mode us_mode_of_site(const us_check_site *site);
/* The site's access by the item with that id, from `offset`. */
us_access us_describe_access(const us_seat *seat, uint32_t site, uint64_t item, int64_t offset);
/* Names the memory, where offsets count from the start of the region, and reports. */
void us_report_in(const us_seat *seat, const us_region *region, us_finding *finding);
