/* reader.h: the state of one kernel's translation, shared by the files that read instructions.
 *
 * Each register is a variable, which LLVM later promotes. A handler returns the value for the
 * instruction's first operand, or NULL if it has none or has stored it itself. Values of the 16-bit
 * real types, and pairs of them, travel as integers. */
#pragma once
#include "compiler/ir/builtins.h"
#include "compiler/ir/lines.h"
#include "compiler/ir/map.h"
#include "compiler/ir/read.h"
#include "compiler/math/math.h"
#include "compiler/math/terms.h"
#include "compiler/ptx/index/program.h"

enum { PTX_WARP = 32, PTX_MAX_VECTOR = 8 };

/* The function that is being read. */
typedef struct {
    LLVMValueRef function;
    us_map places; /* by symbol: a register's variable, a variable's address, a label's block */
    us_term carry, clock;
    LLVMMetadataRef subprogram;
    us_map locations; /* by ptx_origin */
} ptx_body;

typedef struct {
    us_ir *ir;
    us_escape escape;
    const ptx_kernel *kernel;
    us_map globals; /* by symbol: functions, text, and each shared variable's ptx_shared */
    US_LIST(const ptx_function *) called;
    us_lines lines; /* its builder is NULL if they are not wanted */
    ptx_body body;
    const ptx_statement *s; /* the current one */
} ptx_reader;

#define X(name, handler, fewest, most) us_term ptx_read_##handler(ptx_reader *r);
PTX_OPCODES(X)
#undef X

#define PTX_REQUIRE(r, condition, cause) \
    ((condition) ? (void)0 : ptx_fail(&(r)->escape, (r)->s->place, "%s %s", (r)->s->name, cause))

/* operands.c */
extern const ptx_type ptx_pred, ptx_b32, ptx_b64;
LLVMTypeRef ptx_llvm_type(const us_ir *ir, const ptx_type *type);
const ptx_type *ptx_type_at(const ptx_reader *r, unsigned index);
const ptx_type *ptx_integer_type(const ptx_reader *r); /* the first, which must be one */
const ptx_operand *ptx_operand_at(const ptx_reader *r, unsigned index);
/* A wider register gives its low bits. */
us_term ptx_get(ptx_reader *r, const ptx_operand *operand, const ptx_type *type);
us_term ptx_get_at(ptx_reader *r, unsigned index, const ptx_type *type);
/* A wider register gets the value extended. */
void ptx_put(ptx_reader *r, const ptx_operand *operand, us_term value, bool is_signed);
/* The first operand is "d" or "d|p". Returns NULL. */
us_term ptx_put_pair(ptx_reader *r, us_term value, us_term predicate);
us_term ptx_variable_address(ptx_reader *r, const ptx_symbol *variable);
us_term ptx_lane(us_ir *ir);
/* Integers, the lowest first, as one. */
us_term ptx_join(us_ir *ir, const us_term *parts, unsigned count);

static inline bool ptx_is_real(const ptx_type *type)
{
    return type->class >= PTX_REAL;
}

/* reals.c. A 16-bit lane is held as a float. */
us_term ptx_widen_lane(us_ir *ir, us_term value, const ptx_type *type, unsigned lane);
us_term ptx_real_lane(ptx_reader *r, unsigned index, const ptx_type *type, unsigned lane);
/* Rounds to one lane of `type`, applies .sat, .relu and .ftz, and returns it as it travels. */
us_term ptx_finish_real(ptx_reader *r, us_term x, const ptx_type *type, us_rounding rounding);
us_rounding ptx_rounding(const ptx_statement *s);

/* nans.c. The first two mark a float that an operation gives, and an operand whose NaN may have any
 * bits. ptx_settle_nans removes the marks, once registers are promoted. */
us_term ptx_float_result(us_ir *ir, us_term x);
us_term ptx_float_number(us_ir *ir, us_term x);
void ptx_settle_nans(us_ir *ir);
us_term ptx_usual_nan(LLVMTypeRef bits);
/* For doubles: `result`, but in place of a NaN the last one among the operands. */
us_term ptx_pass_on_nans(us_ir *ir, us_term result, const us_term *operands, unsigned count);
/* The bits of the narrower NaN that a double one becomes. */
us_term ptx_narrowed_nan(us_ir *ir, us_term x, LLVMTypeRef bits, unsigned fraction);

/* packed.c: for the forms of other instructions that work on parts of a register. */
us_term ptx_read_integer_pair(ptx_reader *r);
us_term ptx_read_packed_conversion(ptx_reader *r);

/* rounding.c: floats and doubles, rounded once. PTX_ROUND_TO_ODD prepares a second rounding. */
#define PTX_ROUND_TO_ODD ((us_rounding)(US_ROUND_DOWN + 1))
us_term ptx_rounded_fma(us_ir *ir, us_term a, us_term b, us_term c, us_rounding rounding);
us_term ptx_rounded_divide(us_ir *ir, us_term a, us_term b, us_rounding rounding);
us_term ptx_rounded_sqrt(us_ir *ir, us_term a, us_rounding rounding);
us_term ptx_rounded_to_bfloat16(us_ir *ir, us_term x, us_rounding rounding);

/* pointers.c. An address in shared memory is a 32-bit offset; all others are generic. */
us_term ptx_shared_window(us_ir *ir);
us_term ptx_shared_pointer(us_ir *ir, us_term offset);
us_term ptx_shared_offset(us_ir *ir, us_term pointer, us_term offset); /* notes that they agree */
/* On the inlined kernel, with its registers promoted. */
void ptx_recover_pointers(us_ir *ir);

/* memory.c */
us_term ptx_address_at(ptx_reader *r, unsigned index, bool is_shared);
const ptx_type *ptx_stored_type(const ptx_reader *r);
unsigned ptx_vector_length(const ptx_reader *r); /* 1 if the access is no vector */
const ptx_operand *ptx_element_at(const ptx_reader *r, unsigned operand, unsigned index);
us_term ptx_element_address(us_ir *ir, us_term start, const ptx_type *type, unsigned index);
LLVMAtomicOrdering ptx_ordering(const ptx_statement *s, LLVMAtomicOrdering otherwise);
us_term ptx_with_scope(ptx_reader *r, us_term atomic); /* returns it */

/* calls.c */
us_term ptx_declare_function(ptx_reader *r, const ptx_function *function); /* and queues it */
void ptx_build_call(ptx_reader *r, const ptx_function *function, us_term *slots);
void ptx_build_failure(us_ir *ir, const char *expectation); /* as a failed assertion */

/* recursion.c: the first comes before inlining, and the second after it. */
void ptx_remove_recursion(us_ir *ir);
void ptx_add_stack(us_ir *ir);

/* global_ids.c: once registers are promoted. */
void ptx_recover_global_ids(us_ir *ir);

/* atomics.c: a loop of atom.cas commonly takes its first guess with a plain load, which any value
 * would serve. Once pointers are recovered, this makes such loads atomic, as they are no race. */
void ptx_relax_first_guesses(us_ir *ir);
