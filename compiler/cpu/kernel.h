/* kernel.h: a kernel on its way to CPU code, and the steps on that way (compile.c has the order).
 *
 * The kernel becomes an "item function": scalar code for one work-item, which gets its ids and all
 * else as parameters. That is cut at barriers into regions, each again an item function. A region
 * is widened to run a unit of work-items at once, and the driver loops over units and groups. */
#pragma once
#include "compiler/cpu/target.h"
#include "compiler/cpu_abi.h"
#include "compiler/ir/builtins.h"
#include "compiler/ir/map.h"

/* The parameters of an item function. Those with three values have x first. */
typedef enum {
    US_ITEM_ARGS,
    US_ITEM_LOCAL,
    US_ITEM_SCRATCH,
    US_ITEM_CONTEXT,
    US_ITEM_VARIABLES,
    US_ITEM_SAVED, /* what the group's last region left in US_ITEM_SAVING */
    US_ITEM_SAVING,
    US_ITEM_LOCAL_BYTES, /* this and the rest are i64 */
    US_ITEM_SCRATCH_BYTES,
    US_ITEM_DIMENSIONS,
    US_ITEM_COOPERATIVE,
    /* Scratch holds arrays with an element for each slot. With barriers a slot is an item of the
     * group, else an item of the unit. */
    US_ITEM_SLOTS,
    US_ITEM_SLOT,
    US_ITEM_GLOBAL_SIZE,
    US_ITEM_GLOBAL_OFFSET = US_ITEM_GLOBAL_SIZE + 3,
    US_ITEM_LOCAL_SIZE = US_ITEM_GLOBAL_OFFSET + 3,
    US_ITEM_GROUP_COUNT = US_ITEM_LOCAL_SIZE + 3,
    US_ITEM_GROUP_ID = US_ITEM_GROUP_COUNT + 3,
    US_ITEM_LOCAL_ID = US_ITEM_GROUP_ID + 3,
    US_ITEM_GLOBAL_ID = US_ITEM_LOCAL_ID + 3,
    US_ITEM_MASK = US_ITEM_GLOBAL_ID + 3, /* only in a widened function with a masked plan */
} us_item_parameter;

/* Fixed places in the saved block. */
enum { US_SAVED_NEXT_REGION = 0, US_SAVED_RUN = 8, US_SAVED_FIXED_BYTES = 16 };

/* Calls that only the CPU compiler makes; each name goes on with the type of its result. */
#define US_ACCUMULATE "us.cpu.accumulate" /* (ptr, value, US_OP): updates, and returns the old */
#define US_SHAPED "us.cpu.shaped"   /* (value, STRIDE, KIND): the value, with its shape along x */
#define US_COMMON "us.cpu.common"   /* (value): that of the vector's first active lane */
#define US_REQUIRE "us.cpu.require" /* (i1): fails the guard unless it holds; has no suffix */
#define US_ALL "us.cpu.all" /* (i1): true only if it holds in the whole unit; has no suffix */
#define US_STREAMING "us.streaming" /* metadata on a store that should bypass the cache */
/* Metadata on an offset that a guard holds within an allocation, where a rising index cannot wrap.
 */
#define US_WITHIN_ALLOCATION "us.within_allocation"
#define US_SETTLED                                                                 \
    "us.settled" /* metadata on a load whose value is fixed when its region starts \
                  */

enum { US_MAX_COPIES = 32, US_MAX_WIDTH = 64, US_SLOT_MULTIPLE = 64 };

/* A unit is jam[0] vectors of `width` lanes along dimension `axis`, in each of jam[1] rows along
 * the other one of x and y. Each vector is a "copy". */
typedef struct {
    unsigned width, jam[2], axis;
    bool masked; /* the caller says which lanes exist */
} us_plan;

typedef struct {
    LLVMValueRef item;
    uint32_t site;           /* of the barrier before it */
    const us_stop *stop;     /* before it, if items are independent or it follows a yield */
    US_LIST(unsigned) exits; /* the regions that can follow; us_cpu_kernel.regions.count ends */
    us_plan plan;
    bool first_alone; /* only the group's first item need run */
    /* `whole` runs a full unit, and `part` one vector under a mask; either is NULL if it is not
     * needed. A `guard` lowers US_SAVED_RUN to the items along the axis, from the unit's first on,
     * that `whole` may run. */
    LLVMValueRef whole, guard, part;
    double breaks; /* the share of items at which a run that `guard` requires is known to end */
} us_region;

/* Where the items of a group fold their values. A reduction of numbers goes by US_PARTIALS
 * interleaved parts at every width, which the driver combines after the barrier. */
enum { US_PARTIALS = 16 };
typedef struct {
    LLVMTypeRef type;
    us_op op;
    unsigned total; /* in the saved block */
    bool by_parts;
    uint64_t partials; /* in scratch */
    LLVMValueRef barrier;
    unsigned region; /* the one after the barrier */
} us_accumulator;

typedef struct {
    us_ir *ir;
    const us_cpu_variant *variant;
    us_cpu_target target;
    us_cpu_traits traits;

    LLVMMetadataRef source; /* the function that all source locations lie in, if any */

    unsigned width; /* of the regions that are vectorized */
    bool has_barriers, has_sub_groups, streams;
    bool takes_turns; /* items may hold a lock, and so read different values at one address */
    /* The group runs as one row, so that sub-groups can cross its real rows. The x parameter is
     * then the local index. */
    bool linear;
    uint64_t extent[3]; /* of the group as it is run; 0 where unknown */

    LLVMValueRef item;   /* until it is cut */
    uint64_t slot_bytes; /* of scratch */
    US_LIST(us_region) regions;
    unsigned saved_bytes;
    US_LIST(us_accumulator) accumulators;
    /* Items may part ways at a barrier, so scratch has each one's next region as an i16. */
    bool tracked;
    uint64_t next_region_offset;
    bool announces; /* the driver tells the checks of each group and barrier */

    /* Items wait for each other between barriers, so the run-time gives them turns; `in_step` is as
     * in us_turn_plan. */
    bool independent, in_step;
    /* Items run in lockstep, but one that stays long in a waiting loop leaves it for a region of
     * its own, which the driver runs before the next barrier. Never with `independent`. */
    bool yields;
    us_map stops; /* from each US_BARRIER to its us_stop */
} us_cpu_kernel;

/* lower.c */
void us_lower_host_calls(us_ir *ir);

void us_lower_for_lanes(us_cpu_kernel *k);
/* True for a call that, behind a branch, marks an error path or a rare case. */
bool us_is_rare_call(LLVMValueRef in);
void us_unify_exits(us_ir *ir, LLVMValueRef function);

/* ownership.c */
void us_mark_owned_memory(us_cpu_kernel *k);
void us_lower_owned_atomics(us_ir *ir, LLVMValueRef function);
bool us_atomic_op(LLVMValueRef atomic, us_op *op); /* false if it is none of them */

/* item.c */
void us_make_item_function(us_cpu_kernel *k);
LLVMValueRef us_add_item_function(const us_cpu_kernel *k);
/* `copies` receives what became of each value. */
LLVMValueRef us_copy_item_function(const us_cpu_kernel *k, LLVMValueRef item, us_map *copies);
/* With the same parameters, which are lane 0's, and a mask unless `mask_width` is 0. */
LLVMValueRef us_add_unit_function(us_ir *ir, unsigned mask_width);
LLVMValueRef us_item_parameter_here(const us_ir *ir, us_item_parameter parameter);
/* This item's slot, in the item function that is being built. */
LLVMValueRef us_build_slot(const us_cpu_kernel *k);
/* Takes `size` bytes per slot from scratch, and returns their offset for us_scratch_array. */
uint64_t us_reserve_scratch(us_cpu_kernel *k, uint64_t size, uint64_t alignment);
LLVMValueRef us_scratch_array(us_ir *ir, LLVMValueRef scratch, LLVMValueRef slots, uint64_t offset);
/* The element of `slot` in such an array, in the item function that is being built. */
LLVMValueRef us_scratch_element(us_ir *ir, uint64_t offset, LLVMValueRef slot, uint64_t size);
/* Brings every item function into the form that the shape analysis needs. */
void us_normalize_items(us_cpu_kernel *k);

/* private.c */
void us_lower_private_memory(us_cpu_kernel *k);

/* meetings.c: sets `independent` and `yields`. */
void us_arrange_meetings(us_cpu_kernel *k);

/* stops.c, for items that wait for each other. */
void us_prepare_stops(us_cpu_kernel *k); /* before anything else takes scratch */
void us_place_stops(us_cpu_kernel *k);   /* on the normalized item function */
LLVMValueRef us_add_turn_plan(const us_cpu_kernel *k);
void us_place_yields(us_cpu_kernel *k); /* in place of the stops, if `yields` */

/* regions.c */
void us_cut_regions(us_cpu_kernel *k);

/* speculate_*.c: each may set, or simplify, the region's `whole` and `guard`, which are item
 * functions until they are widened. True if it did. */
bool us_speculate_branches(us_cpu_kernel *k, us_region *region);
bool us_speculate_values(us_cpu_kernel *k, us_region *region);
bool us_speculate_checks(us_cpu_kernel *k, us_region *region); /* once it has a plan */

/* plan.c */
void us_choose_width(us_cpu_kernel *k);
void us_choose_plan(us_cpu_kernel *k, us_region *region);

/* full_rounds.c: true if it changed the region's `whole`. */
bool us_split_off_full_rounds(us_cpu_kernel *k, us_region *region);

/* prefetch.c */
void us_add_prefetches(const us_cpu_kernel *k, LLVMValueRef item, us_plan plan);

/* widen.c */
LLVMValueRef us_widen(us_cpu_kernel *k, LLVMValueRef item, us_plan plan);

/* scalar.c: finishes an item function that is not widened. */
void us_lower_scalar(us_cpu_kernel *k, LLVMValueRef item);

/* Builds a "us.check" call for one item, which is `active` or not. */
LLVMValueRef us_build_scalar_check(us_ir *ir, LLVMValueRef call, LLVMValueRef *operands,
                                   LLVMValueRef active);

/* driver.c */
LLVMValueRef us_build_driver(us_cpu_kernel *k);
/* The driver's load of the address of local memory; NULL if that has been dropped. */
LLVMValueRef us_driver_local_memory(const us_ir *ir, LLVMValueRef entry);

/* large.c: the first two may turn the variant into one of the quick tier. */
void us_limit_effort_on_item(us_cpu_kernel *k);
void us_limit_effort_on_entry(us_cpu_kernel *k, LLVMValueRef entry);
/* The next simplifycfg joins them again, unless they are cut for good; then no pass may follow. */
void us_cut_long_blocks(us_ir *ir, LLVMValueRef function, bool for_good);
size_t us_function_size(LLVMValueRef function);

/* masks.c */
void us_widen_masks(const us_cpu_kernel *k, LLVMValueRef function);

/* neighbors.c: needs US_FACT_SMALL_ALLOCATIONS. */
void us_relate_neighbors(us_ir *ir, LLVMValueRef function);

/* unmask.c */
void us_unmask_local_memory(us_ir *ir, LLVMValueRef function, LLVMValueRef local);

/* windows.c */
void us_shuffle_local_windows(us_ir *ir, LLVMValueRef function, LLVMValueRef local);

/* forward.c */
void us_forward_local_memory(us_ir *ir, LLVMValueRef function, LLVMValueRef local);
