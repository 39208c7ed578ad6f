/* shapes.h: how each value of an item function differs between the items of a unit, and in which
 * order the unit goes through its blocks.
 *
 * The function must be as us_normalize_items leaves it. Results live in the compile's arena. */
#pragma once
#include "compiler/cpu/kernel.h"
#include "compiler/ir/cfg.h"

/* How surely lane i holds lane 0's value plus i times the stride; each says less than the last. */
typedef enum {
    US_SHAPE_UNSEEN,
    US_SHAPE_EXACT,   /* modulo the type's range; one scalar stands for all lanes */
    US_SHAPE_ADDRESS, /* wherever it ends up in the addresses that active lanes access */
    US_SHAPE_LIKELY,  /* worth a test at run time */
    US_SHAPE_VARYING,
} us_shape_kind;

/* The ids that a value depends on: the lanes' axis, the other one of x and y, and z. */
enum { US_ALONG = 1, US_ACROSS = 2, US_OUTER = 4, US_ALL_IDS = 7 };

typedef struct {
    int64_t stride;
    uint8_t kind; /* us_shape_kind */
    uint8_t ids;
    uint8_t zeros;      /* low bits of lane 0's value that are known to be 0 */
    bool no_wrap;       /* as signed numbers, the lanes do not wrap round */
    bool breaks;        /* the stride need not go on from one copy to the next along the axis */
    uint8_t unit_zeros; /* as `zeros`, for the first copy of a row alone */
} us_shape;

/* Blocks run in the order of the us_cfg, and after its last block each loop has an "end", which
 * repeats it. A step is a block or an end. Where lanes disagree, the unit goes to the earliest
 * target, and the others wait for their turn (Moll and Hack's partial linearization). */
typedef struct {
    us_block *block;  /* NULL for an end */
    us_loop *loop;    /* the innermost one that it is in or ends */
    bool divergent;   /* lanes may take different branches; for an end, leave at different times */
    bool joins;       /* lanes may arrive by several edges, or at several times */
    bool partial;     /* some lanes of the loop, or of the function, may be waiting elsewhere */
    unsigned next[2]; /* the step after each branch; [0] alone if divergent */
    unsigned skip;    /* if partial: the step to go to when no lane is here */
} us_step;

enum { US_NO_STEP = 0 }; /* nothing goes to the entry */

typedef struct {
    const us_cpu_kernel *kernel;
    const us_cfg *cfg;
    us_plan plan;
    unsigned jammed; /* the ids that differ between the copies of a unit */
    us_map shapes;
    US_LIST(us_step) steps;
    unsigned *block_step, *end_step; /* by block and loop index */
    uint64_t *waiting;               /* a set of steps for each step, and one to work in */
} us_shapes;

us_shapes *us_shapes_of(const us_cpu_kernel *k, const us_cfg *cfg, us_plan plan);
/* As if the whole group were one unit. */
us_shapes *us_group_shapes_of(const us_cpu_kernel *k, const us_cfg *cfg);

us_shape us_shape_of(const us_shapes *s, LLVMValueRef value);
/* The same in all lanes of a vector. */
bool us_is_uniform(us_shape shape);
/* The same in all lanes of all copies. */
bool us_is_unanimous(const us_shapes *s, LLVMValueRef value);

/* A call that gives all lanes of all copies one answer. */
bool us_asks_unit(LLVMValueRef in);

/* strides.c: the shape of a pure instruction. */
us_shape us_derive_shape(const us_shapes *s, LLVMValueRef in);
/* The shape of what is either of two values; `by_lane` if lanes choose for themselves. */
us_shape us_merge_shapes(us_shape a, us_shape b, bool by_lane);

/* linearize.c */
void us_list_steps(us_ir *ir, us_shapes *s);
/* Routes the steps by the shapes of the conditions so far. True if it found new divergence. */
bool us_route_steps(us_shapes *s);
us_step *us_step_of(const us_shapes *s, const us_block *block);
us_step *us_end_of(const us_shapes *s, const us_loop *loop);
/* True if lanes may be waiting to start `later` while `block` runs. Those that have left a loop
 * around `block` do not count. */
bool us_may_be_pending(const us_shapes *s, const us_block *block, const us_block *later);
/* True if the block runs with all the lanes that the function was called with. */
bool us_runs_with_all(const us_shapes *s, const us_block *block);
