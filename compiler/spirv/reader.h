/* reader.h: the state of one kernel's translation, shared by the files that read instructions.
 *
 * LLVM checks nothing while IR is built, so every operand's type is checked here first. A handler
 * returns its result, which the caller holds against the declared type, or NULL if it has none. */
#pragma once
#include "compiler/ir/builtins.h"
#include "compiler/ir/map.h"
#include "compiler/ir/read.h"
#include "compiler/math/math.h"
#include "compiler/math/terms.h"
#include "compiler/spirv/index/index.h"

enum { SPV_MAX_LANES = 64 };

typedef struct {
    spv_inst label;
    LLVMBasicBlockRef first, last; /* `last` is NULL until the block has been read */
} spv_block;

typedef struct {
    spv_inst in;
    LLVMValueRef value;
} spv_phi;

typedef struct {
    const spv_global *variable;
    LLVMValueRef copy;
} spv_id_variable;

/* The function that is being read. */
typedef struct {
    spv_inst begin;
    LLVMValueRef function;
    LLVMBasicBlockRef prologue; /* holds variables and the addresses of globals */
    us_map values, blocks;      /* by spv_id */
    US_LIST(spv_block *) reached;
    US_LIST(spv_phi) phis;
    US_LIST(spv_id_variable) id_variables;
} spv_body;

typedef struct {
    us_ir *ir;
    us_escape escape;
    const spv_kernel *kernel;
    us_map types;   /* by spv_type */
    us_map globals; /* by spv_global: functions, read-only data, and each local's spv_local */
    US_LIST(const spv_global *) called;
    spv_body body;
    struct spv_lines *lines; /* NULL if they are not wanted */
} spv_reader;

#define X(opcode, handler, literals) \
    LLVMValueRef spv_read_##handler(spv_reader *r, const spv_inst *in);
SPV_OPCODES(X)
#undef X

#define X(pattern, handler) \
    LLVMValueRef spv_call_##handler(spv_reader *r, const spv_inst *in, const char *name);
SPV_RUNTIME_FUNCTIONS(X)
#undef X

/* functions.c */
/* Declares the function, and notes that it must be read. */
LLVMValueRef spv_declare(spv_reader *r, const spv_global *function);
void spv_read_function(spv_reader *r, const spv_global *function);
/* A private copy of what a by-value `parameter` is given. */
LLVMValueRef spv_pass_by_value(spv_reader *r, const spv_inst *parameter, LLVMValueRef pointer,
                               unsigned align);

/* values.c. `index` is that of the operand's word. */
typedef enum {
    SPV_BOOLS = 1 << 0,
    SPV_INTEGERS = 1 << 1, /* bools included */
    SPV_REALS = 1 << 2,
    SPV_POINTERS = 1 << 3,
    SPV_ANY_LANES = SPV_INTEGERS | SPV_REALS | SPV_POINTERS,
    SPV_SCALAR = 1 << 4, /* else a scalar or a vector */
} spv_class;

LLVMTypeRef spv_llvm_type(spv_reader *r, const spv_inst *in, const spv_type *type);
void spv_require_class(const spv_inst *in, LLVMTypeRef type, unsigned class);
LLVMTypeRef spv_result(spv_reader *r, const spv_inst *in);
LLVMTypeRef spv_result_of(spv_reader *r, const spv_inst *in, unsigned class);
LLVMValueRef spv_operand(spv_reader *r, const spv_inst *in, uint32_t index);
LLVMValueRef spv_operand_of(spv_reader *r, const spv_inst *in, uint32_t index, unsigned class);
LLVMValueRef spv_operand_as(spv_reader *r, const spv_inst *in, uint32_t index, LLVMTypeRef type);
/* Any scalar integer, zero-extended or cut to `type`. */
LLVMValueRef spv_count(spv_reader *r, const spv_inst *in, uint32_t index, LLVMTypeRef type);
/* Returns the number of lanes. A scalar has one, and fills all of `lanes`. */
unsigned spv_unpack(spv_reader *r, LLVMValueRef value, LLVMValueRef lanes[SPV_MAX_LANES]);
/* A value with as many lanes as `like`. */
LLVMValueRef spv_pack(spv_reader *r, LLVMTypeRef like, const LLVMValueRef *lanes);
LLVMValueRef spv_allocate(spv_reader *r, const spv_inst *in, const spv_type *type, unsigned align);
/* A read-only array in the kernel's code. */
LLVMValueRef spv_constant_data(spv_reader *r, const spv_constant *constant, unsigned align);

/* ids.c */
LLVMValueRef spv_id_address(spv_reader *r, const spv_inst *in, const spv_global *variable);
/* Once the function is read: turns its loads of ids into built-ins. */
void spv_resolve_ids(spv_reader *r);
LLVMValueRef spv_group_items(us_ir *ir);                    /* i64 */
LLVMValueRef spv_lane_id(us_ir *ir);                        /* i32, as the next two */
LLVMValueRef spv_lanes_below(us_ir *ir, LLVMValueRef lane); /* a mask; `lane` may be 32 */
LLVMValueRef spv_all_lanes(us_ir *ir);

/* memory.c */
LLVMValueRef spv_load(us_ir *ir, LLVMTypeRef type, LLVMValueRef pointer, unsigned align);
LLVMValueRef spv_store(us_ir *ir, LLVMValueRef value, LLVMValueRef pointer, unsigned align);
/* The address of element `index`, an i64, of an array with that stride. */
LLVMValueRef spv_element(us_ir *ir, LLVMValueRef pointer, uint64_t stride, LLVMValueRef index);
/* The pointer if it points into that storage class, else null. */
LLVMValueRef spv_pointer_into(us_ir *ir, LLVMValueRef pointer, SpvStorageClass storage);

/* conversions.c */
us_rounding spv_rounding(const spv_inst *in, uint32_t index);

/* atomics.c. `scope` and `semantics` are indexes of words. */
/* Whether a barrier's memory scope is wider than the group or sub-group that meets at it. */
bool spv_orders_others(const spv_inst *in, uint32_t scope, bool of_sub_group);
/* Returns the type's alignment. */
unsigned spv_require_atomic(const us_ir *ir, const spv_inst *in, LLVMTypeRef type, unsigned class);
/* Builds nothing for relaxed semantics. */
void spv_fence(spv_reader *r, const spv_inst *in, uint32_t scope, uint32_t semantics);

/* opencl_std.c, printf.c */
LLVMValueRef spv_read_opencl(spv_reader *r, const spv_inst *in);
LLVMValueRef spv_read_printf(spv_reader *r, const spv_inst *in);

/* lines.c. All but the first do nothing unless lines are wanted. */
void spv_start_lines(spv_reader *r);
void spv_finish_lines(spv_reader *r);
/* `begin` is the function's OpFunction, or NULL for the kernel's entry. */
void spv_lines_of_function(spv_reader *r, LLVMValueRef function, const char *name,
                           const spv_inst *begin);
void spv_lines_of_block(spv_reader *r);
void spv_read_debug(spv_reader *r, const spv_inst *in);
