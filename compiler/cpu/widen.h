/* widen.h: the state of one widening, shared by the files that build its parts.
 *
 * Each instruction of the item function is built once per copy, or once for all the copies that
 * agree on the ids that it depends on. A value of exact shape is built as a scalar, lane 0's. Any
 * other is "wide": a vector for a scalar type, and an aggregate of wide parts for the rest. */
#pragma once
#include "compiler/cpu/shapes.h"
#include "compiler/ir/build.h"

typedef struct {
    LLVMValueRef of[US_MAX_COPIES];
} us_copies;

typedef struct {
    us_ir *ir;
    us_cpu_kernel *kernel;
    const us_shapes *shapes;
    const us_shapes *row_shapes; /* of a guard: as of one vector, and so true beyond the unit */
    unsigned width, copy_count;
    us_map values;  /* to us_copies */
    us_map doubted; /* see us_find_doubted */
    us_copies mask; /* of the block being built; the constant true where all lanes are active */
    bool reached;   /* some lane of some copy is known to be active */
} us_widener;

/* One copy of the instruction being built. */
typedef struct {
    LLVMValueRef in;
    unsigned copy;
    LLVMValueRef mask;  /* of all the copies that share it */
    bool full, reached; /* all lanes, or some lane, of `mask` are known to be active */
} us_site;

/* lanes.c: values and masks. */
LLVMTypeRef us_wide_type(const us_widener *w, LLVMTypeRef type);
bool us_is_lane_type(LLVMTypeRef type); /* its wide form is a vector */
/* The first of the copies that share with `copy` a value which depends on `ids`. */
unsigned us_first_sharing(const us_widener *w, unsigned ids, unsigned copy);
/* The value as it was built: see above. */
LLVMValueRef us_as_built(const us_widener *w, LLVMValueRef value, unsigned copy);
LLVMValueRef us_wide(const us_widener *w, LLVMValueRef value, unsigned copy);
/* `lane` is an i32. */
LLVMValueRef us_lane(const us_widener *w, LLVMValueRef value, unsigned copy, LLVMValueRef lane);
/* The same, but by scalar arithmetic where that is short, so that the vector can be dropped. */
LLVMValueRef us_compute_lane(const us_widener *w, const us_site *site, LLVMValueRef value,
                             LLVMValueRef lane);
/* `scalar` plus `count` (any integer or vector of them) strides. */
LLVMValueRef us_advance(const us_widener *w, LLVMValueRef scalar, LLVMValueRef count,
                        int64_t stride);
/* An i32; some lane if none is active. */
LLVMValueRef us_first_lane(const us_widener *w, const us_site *site);
LLVMValueRef us_lane_numbers(us_ir *ir, LLVMTypeRef integer, unsigned width);
LLVMValueRef us_mask_bits(const us_widener *w, LLVMValueRef mask);
LLVMValueRef us_any(const us_widener *w, LLVMValueRef mask);
LLVMValueRef us_blend(const us_widener *w, LLVMValueRef mask, LLVMValueRef chosen,
                      LLVMValueRef other);
LLVMValueRef us_with_lane(const us_widener *w, LLVMValueRef wide, LLVMValueRef lane,
                          LLVMValueRef value);
/* Lane i of the result is lane pick(i, argument) of `a` and `b` side by side; -1 for any. */
LLVMValueRef us_permute(us_ir *ir, LLVMValueRef a, LLVMValueRef b, unsigned width,
                        int (*pick)(int lane, int argument), int argument);
/* What is built from here to us_end_if runs only if a lane of the site is active. */
LLVMBasicBlockRef us_begin_if_reached(const us_widener *w, const us_site *site);

/* addresses.c */
/* What lane 0 would hold if all lanes followed the stride of the first active one. */
LLVMValueRef us_base(const us_widener *w, const us_site *site, LLVMValueRef value);
/* As us_wide, but right only in the lanes that do access memory there. */
LLVMValueRef us_accessed_addresses(const us_widener *w, LLVMValueRef pointer, unsigned copy);

/* widen_values.c: builds any instruction but a phi or a terminator. */
void us_widen_instruction(us_widener *w, LLVMValueRef in);
/* Runs the instruction for each active lane in turn. */
LLVMValueRef us_widen_by_lane(const us_widener *w, const us_site *site);
bool us_has_vector_form(LLVMValueRef call);

/* promises.c: the instructions that may be poison in a lane which then ignores them. */
us_map us_find_doubted(const us_shapes *s);

/* permute.c: the lanes that `from`, an i32 or a vector of them, names modulo the width. */
LLVMValueRef us_pick_lanes(const us_widener *w, LLVMValueRef values, LLVMValueRef from);

/* The vectors side by side, padded to a power of two of them. Overwrites `parts`. */
LLVMValueRef us_concatenate(us_ir *ir, LLVMValueRef *parts, unsigned count);

/* widen_guard.c */
LLVMValueRef us_widen_all(const us_widener *w, LLVMValueRef term);
void us_widen_requirement(const us_widener *w, const us_site *site);

/* widen_memory.c */
LLVMValueRef us_widen_load(const us_widener *w, const us_site *site);
void us_widen_store(const us_widener *w, const us_site *site);
LLVMValueRef us_widen_prefetch(const us_widener *w, const us_site *site);

/* How an access of lane type is made at a stride. */
typedef enum { US_ACCESS_CONTIGUOUS, US_ACCESS_SPREAD, US_ACCESS_SEPARATE } us_access_way;
us_access_way us_access_way_of(const us_cpu_kernel *k, LLVMValueRef in, int64_t stride);

/* For an access to `array[id ^ step]`, whose lanes stay within one aligned vector of the array: the
 * `xor`, and in *id which of its operands is the id. Else NULL. */
LLVMValueRef us_butterfly_of(const us_shapes *s, LLVMValueRef in, unsigned *id);

/* widen_across.c: operations in which lanes meet. */
LLVMValueRef us_reduce_lanes(us_ir *ir, LLVMValueRef values, us_op op);
LLVMValueRef us_widen_sub_group(const us_widener *w, const us_site *site);
LLVMValueRef us_widen_accumulate(const us_widener *w, const us_site *site);
LLVMValueRef us_widen_atomic(const us_widener *w, const us_site *site);
