/* build.h: shorthands for walking and building LLVM IR. */
#pragma once
#include "compiler/ir/ir.h"

#define US_EACH_BLOCK(function, block)                                      \
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; \
         block = LLVMGetNextBasicBlock(block))

/* In these two the body may erase `in`; what it inserts right after `in` is not visited. */
#define US_EACH_IN_BLOCK(block, in)                                   \
    for (LLVMValueRef in = LLVMGetFirstInstruction(block), in##_next; \
         in && (in##_next = LLVMGetNextInstruction(in), true); in = in##_next)
#define US_EACH_INSTRUCTION(function, in)                                                        \
    for (LLVMValueRef in = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)), in##_next; \
         in && (in##_next = us_next_instruction(in), true); in = in##_next)

#define US_EACH_USE(value, use) \
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))

/* Expands to an array and its length, as LLVM's calls take them. */
#define US_VALUES(...) \
    (LLVMValueRef[]){__VA_ARGS__}, sizeof((LLVMValueRef[]){__VA_ARGS__}) / sizeof(LLVMValueRef)

/* The next one in the function, across blocks. */
LLVMValueRef us_next_instruction(LLVMValueRef in);
/* 0 for what is not an instruction. */
LLVMOpcode us_opcode(LLVMValueRef value);
/* "" for what is not a direct call. */
const char *us_callee_name(LLVMValueRef value);
/* True for a call to that intrinsic, given without its type suffix, as "llvm.fma". */
bool us_is_intrinsic(LLVMValueRef value, const char *name);
/* A copy in the arena, free to change. For a call, the function comes last. */
LLVMValueRef *us_operands(us_ir *ir, LLVMValueRef in);
/* Of an operand that is known to be a constant integer. */
uint64_t us_constant_operand(LLVMValueRef in, unsigned index);
bool us_is_division(LLVMValueRef value); /* of integers; remainders too */
LLVMIntPredicate us_opposite(LLVMIntPredicate predicate);
bool us_is_less(LLVMIntPredicate predicate);            /* or less or equal */
bool us_is_float(LLVMTypeRef type);                     /* or a vector of them */
LLVMTypeRef us_scalar_type(LLVMTypeRef type);           /* of a vector, its element's */
uint64_t us_size_of(const us_ir *ir, LLVMTypeRef type); /* bytes that a store writes */

LLVMValueRef us_i32(const us_ir *ir, int64_t value);
LLVMValueRef us_i64(const us_ir *ir, int64_t value);
/* A scalar constant, repeated if `type` is a vector. */
LLVMValueRef us_const_int(LLVMTypeRef type, int64_t value);
LLVMValueRef us_const_real(LLVMTypeRef type, double value);

/* These build at the builder's position. */
LLVMValueRef us_splat(us_ir *ir, LLVMValueRef scalar, unsigned width);
LLVMValueRef us_byte_offset(us_ir *ir, LLVMValueRef pointer, LLVMValueRef bytes);
/* An intrinsic overloaded on the type of its first argument, or not at all. */
LLVMValueRef us_intrinsic(us_ir *ir, const char *name, LLVMValueRef *arguments, unsigned count);
LLVMValueRef us_intrinsic_of(us_ir *ir, const char *name, LLVMTypeRef *overloads,
                             unsigned overload_count, LLVMValueRef *arguments, unsigned count);
/* Declares the function from the arguments' types if the module lacks it. */
LLVMValueRef us_call(us_ir *ir, const char *name, LLVMTypeRef result, LLVMValueRef *arguments,
                     unsigned count);
/* An alloca in the entry block of the function that is being built. */
LLVMValueRef us_variable(us_ir *ir, LLVMTypeRef type);
LLVMBasicBlockRef us_new_block(us_ir *ir); /* after the current one */

/* What is built between these two runs only if `condition` holds. The builder must be at the end of
 * a block. `us_end_if` takes what `us_begin_if` returned. */
LLVMBasicBlockRef us_begin_if(us_ir *ir, LLVMValueRef condition);
/* Ends the first arm and starts the other one; returns what `us_end_if` then takes. */
LLVMBasicBlockRef us_begin_else(us_ir *ir, LLVMBasicBlockRef pending);
void us_end_if(us_ir *ir, LLVMBasicBlockRef pending);
void us_mark_likely(us_ir *ir, LLVMValueRef branch, bool taken);

/* A loop whose counter goes from `begin` while it is below `end`, and runs at least once. */
typedef struct {
    LLVMValueRef counter, end, step;
} us_counted_loop;
us_counted_loop us_begin_loop(us_ir *ir, LLVMValueRef begin, LLVMValueRef end, uint64_t step);
void us_end_loop(us_ir *ir, const us_counted_loop *loop);

/* Puts the builder before `in`, with its source location. */
void us_build_before(us_ir *ir, LLVMValueRef in);
/* Replaces all uses of `in`, if `with` is not NULL, and erases it. */
void us_replace(LLVMValueRef in, LLVMValueRef with);
/* Moves all that precedes `in` to a new block, which takes over the predecessors and is returned
 * without a terminator. `in` is not a phi, and stays in its block. */
LLVMBasicBlockRef us_split_before(us_ir *ir, LLVMValueRef in);
void us_add_attribute(us_ir *ir, LLVMValueRef function_or_call, LLVMAttributeIndex index,
                      const char *name, uint64_t value);
/* Attaches a node of constants or other nodes, as "range" or "noalias" take it. */
void us_set_metadata(us_ir *ir, LLVMValueRef in, const char *kind, LLVMValueRef *operands,
                     unsigned count);
LLVMValueRef us_get_metadata(const us_ir *ir, LLVMValueRef in, const char *kind); /* or NULL */
/* A NULL `from` has no metadata. */
void us_copy_metadata(const us_ir *ir, LLVMValueRef from, LLVMValueRef to, const char *kind);
/* Builds the arithmetic, comparison, cast, select or freeze `in` on other operands, which may be
 * vectors of `type`'s length, without its flags. Returns NULL for any other instruction. */
LLVMValueRef us_build_like(us_ir *ir, LLVMValueRef in, LLVMTypeRef type, LLVMValueRef *operands);
/* Declares a function free of effects, so that LLVM may merge, move and drop its calls. */
void us_mark_pure(us_ir *ir, LLVMValueRef function);
/* The function must be inlined by the "always-inline" pass. */
LLVMValueRef us_add_inline_function(us_ir *ir, const char *name, LLVMTypeRef type);
/* The type's part of an overloaded name, such as "f32" or "v16i64". Lives in the arena. */
const char *us_type_suffix(us_ir *ir, LLVMTypeRef type);
/* Formats into the arena. */
const char *us_text(us_ir *ir, const char *format, ...) __attribute__((format(printf, 2, 3)));
