/* checker.h: the state and the steps of one kernel's instrumentation. All lives in the arena. */
#pragma once
#include "compiler/check/abi.h"
#include "compiler/cpu/check_hooks.h"
#include "compiler/ir/build.h"
#include "compiler/ir/builtins.h"
#include "compiler/ir/map.h"
#include "compiler/ir/pointers.h"

/* The calls that instrumentation leaves for us_check_widen. Each takes the context first. */
#define US_CALL_VIEW "us.check.pure.view" /* (pointer): its us_view */
/* (pointer, base, room, proof): pointer - base < room; see refine.c for the proof */
#define US_CALL_INSIDE US_CHECK_ALL
#define US_CALL_EACH "us.check.pure.each" /* (pointer, base, room): the same for one item */
#define US_CALL_LOAD \
    "us.check.load" /* (pointer, condition): the value, or 0. The name ends in a type. */
#define US_CALL_ORDER "us.check.order" /* (SITE, pointer, item) */
/* (SITE, pointer, item, WINDOW, shadow [, value]): a read's shadow. The name ends in a type. */
#define US_CALL_ACCESS "us.check.access"

/* Where a pointer may come from. */
typedef struct {
    LLVMValueRef only; /* the base, if there is just one */
    uint64_t roots;    /* as in us_check_site */
    uint64_t locals;   /* a bit for each local variable; several may share one */
} us_provenance;

typedef struct {
    LLVMValueRef in;
    uint32_t site;
    const us_provenance *from;
    /* A read: stands for its shadow until it is guarded. A write: its shadow. NULL if unneeded. */
    LLVMValueRef shadow;
} us_memory_access;

typedef struct {
    LLVMValueRef before, shadow;
    uint32_t site;
} us_use;

typedef enum { US_BASE, US_SIZE, US_ATOMIC_SIZE, US_SHIFT, US_OFFSET, US_BOUND_COUNT } us_bound;

/* An instruction that orders accesses, or that a whole group must reach. */
typedef struct {
    LLVMValueRef in;
    uint32_t site;
} us_order_point;

typedef struct us_private_array us_private_array;

typedef struct {
    us_ir *ir;
    uint32_t checks;
    us_check_kernel kernel;
    LLVMValueRef context, item;
    LLVMValueRef prologue_end; /* what the whole kernel needs is built before this */

    US_LIST(us_check_site) sites;
    US_LIST(char) text;
    US_LIST(uint32_t) text_starts;
    US_LIST(us_memory_access) accesses;
    us_map access_of; /* instruction -> us_memory_access */
    US_LIST(us_order_point) order_points;
    US_LIST(us_use) uses;

    us_map provenances, bounds[US_BOUND_COUNT];
    US_LIST(LLVMValueRef) locals;
    us_map private_arrays; /* alloca -> us_private_array */
    US_LIST(us_private_array *) private_list;
} us_checker;

static inline bool us_checker_wants(const us_checker *checker, uint32_t checks)
{
    return checker->checks & checks;
}

/* simplify.c */
/* Leaves loads, stores and atomics of at most US_CHECK_MAX_BYTES as the only accesses, and vectors
 * only where they are loaded, stored, put together or taken apart. */
void us_check_simplify(us_ir *ir);

/* orders.c */
void us_check_settle_orders(us_ir *ir);

/* sites.c */
uint32_t us_check_add_site(us_checker *checker, LLVMValueRef in, us_site_kind kind, unsigned flags);
void us_check_emit_tables(us_checker *checker);
/* A constant of the object; `name` is NULL for a private one. */
LLVMValueRef us_check_constant(us_ir *ir, const char *name, const void *data, size_t size);

static inline us_check_site *us_site_of(const us_checker *checker, const us_memory_access *access)
{
    return &checker->sites.at[access->site];
}

/* survey.c */
/* Lists the accesses and order points, gives each a site, and describes the kernel. */
void us_check_survey(us_checker *checker);
/* Whether it is an atomic that reads. */
bool us_access_observes(const us_checker *checker, const us_memory_access *access);

/* bounds.c */
const us_provenance *us_check_provenance(us_checker *checker, LLVMValueRef pointer);
/* Whether it is one private variable, constant or the argument block. */
bool us_provenance_is_fixed(const us_provenance *from);
uint64_t us_fixed_size(const us_ir *ir, LLVMValueRef base);
/* An i64 that is available wherever `pointer` is. US_OFFSET, from the base, is only for a fixed
 * provenance. Moves the builder. */
LLVMValueRef us_check_bound(us_checker *checker, LLVMValueRef pointer, us_bound which);

/* phases.c */
bool us_is_group_barrier(LLVMValueRef in);
void us_check_mark_races(us_checker *checker);

/* certain_use.c */
/* Whether the load's whole value is used on every path from it, so that it needs no shadow. */
bool us_is_certainly_used(us_checker *checker, LLVMValueRef load);

/* How many low bytes of its first operand cannot change the result of an integer comparison. */
unsigned us_bytes_ignored_by(LLVMValueRef comparison);

/* shadows.c */
/* Builds the shadows of values, and fills in those of the accesses and the list of uses. */
void us_check_build_shadows(us_checker *checker);
/* Both halves of a shadow, for the bytes that `bytes` has a bit for. */
LLVMValueRef us_shadow_of_bytes(const us_ir *ir, uint32_t bytes);

/* private.c */
/* The shadowed array that a load or store touches, or NULL. Moves the builder. */
const us_private_array *us_private_array_of(us_checker *checker, LLVMValueRef access);
/* Builds, before such an access, the store of its shadow, or for a NULL `stored` the load. */
LLVMValueRef us_access_private_shadow(us_checker *checker, LLVMValueRef access,
                                      LLVMValueRef stored);
void us_start_private_shadows(us_checker *checker);

/* guard.c */
/* Rewrites the accesses, and the strings that printf is given. */
void us_check_guard_accesses(us_checker *checker);
void us_check_call_order(us_checker *checker, uint32_t site, LLVMValueRef pointer);

/* branch.c */
typedef struct {
    LLVMBasicBlockRef usual, rare, join;
} us_fork;

/* Puts a branch before `in`, which then starts `join`. Both sides hold only a jump there. */
us_fork us_fork_before(us_ir *ir, LLVMValueRef in, LLVMValueRef usual_condition);
LLVMValueRef us_phi_of_two(us_ir *ir, LLVMValueRef a, LLVMBasicBlockRef from_a, LLVMValueRef b,
                           LLVMBasicBlockRef from_b);
void us_build_at_end(us_ir *ir, LLVMBasicBlockRef block); /* before its terminator */
/* Before the first instruction that follows `in` and is not a phi. */
void us_build_after(us_ir *ir, LLVMValueRef in);
