/* builtins.h: the operations that readers emit and each target lowers. */
#pragma once
#include "compiler/ir/ir.h"
#include "compiler/turns_abi.h"

/* Signatures are "result:parameters": v void, b i1, i i32, l i64, p ptr, and T the scalar type that
 * the call is made for. Parameters named in capitals are constants. */
#define US_BUILTINS(X)                                                                           \
    X(GLOBAL_ID, "l:i", PURE) /* (DIMENSION), as the next six; includes the offset */            \
    X(GLOBAL_SIZE, "l:i", PURE)                                                                  \
    X(GLOBAL_OFFSET, "l:i", PURE)                                                                \
    X(LOCAL_ID, "l:i", PURE)                                                                     \
    X(LOCAL_SIZE, "l:i", PURE)                                                                   \
    X(GROUP_ID, "l:i", PURE)                                                                     \
    X(GROUP_COUNT, "l:i", PURE)                                                                  \
    X(DIMENSIONS, "i:", PURE)                                                                    \
    X(LOCAL_INDEX, "l:", PURE)    /* the linear local id; sub-groups are runs of it */           \
    X(SUB_GROUP_SIZE, "i:", PURE) /* of a full sub-group */                                      \
    X(LOCAL_MEMORY, "p:ii", PURE) /* (offset, size): one variable or argument */                 \
    X(LOCAL_BYTES, "i:", PURE)    /* CPU: of all the group's local memory */                     \
    X(VARIABLE, "p:ll", PURE)     /* (OFFSET, SIZE) in the block of program-scope variables */   \
    X(IS_LOCAL, "b:p", PURE)                                                                     \
    X(IS_PRIVATE, "b:p", PURE)                                                                   \
    X(CONTEXT, "p:", PURE)            /* CPU: us_cpu_worker.context */                           \
    X(IS_COOPERATIVE, "b:", PURE)     /* CPU: whether the launch is */                           \
    X(BARRIER, "v:i", SYNC)           /* (SITE): 0, or the checker's number for it */            \
    X(GROUP_FOLD, "T:Tiii", SYNC)     /* (value, US_OP, US_FOLD, SITE) */                        \
    X(GROUP_BROADCAST, "T:Tli", SYNC) /* (value, local index, SITE) */                           \
    X(SUB_GROUP_BARRIER, "v:", SYNC)                                                             \
    X(SUB_GROUP_FOLD, "T:Tii", SYNC)   /* (value, US_OP, US_FOLD) over the active lanes */       \
    X(SUB_GROUP_SHUFFLE, "T:Ti", SYNC) /* (value, lane modulo the size) */                       \
    X(SUB_GROUP_BALLOT, "i:b", SYNC)   /* a bit for each active lane that passes true */         \
    /* CPU: (value, lane, members, US_MEET); the members may come from anywhere in the code */   \
    X(SUB_GROUP_MEET, "l:liii", SYNC)                                                            \
    X(NAMED_BARRIER, "l:biiii", SYNC) /* CPU: (vote, number, items, US_STOP, SITE) */            \
    X(WAIT, "v:bi", SYNC)     /* CPU: (repeats, PATIENCE) ends a round of a loop; see waits.c */ \
    X(AWAITED, "v:l", EFFECT) /* CPU: a value on which the end of such a loop depends */         \
    X(PRINTF, "i:pp", EFFECT) /* (format, values), as us_host_printf */                          \
    X(ASSERT_FAIL, "v:ppip", EFFECT) /* (expression, file, line, function); the item ends */     \
    X(TRAP, "v:", EFFECT)            /* the item ends */

#define X(ID, signature, effect) US_##ID,
typedef enum { US_NOT_BUILTIN, US_BUILTINS(X) US_BUILTIN_COUNT } us_builtin;
#undef X

/* On floating-point types, SMIN and SMAX are minnum and maxnum. Folds never take i1. */
typedef enum {
    US_OP_ADD,
    US_OP_MUL,
    US_OP_SMIN,
    US_OP_SMAX,
    US_OP_UMIN,
    US_OP_UMAX,
    US_OP_AND,
    US_OP_OR,
    US_OP_XOR,
} us_op;

typedef enum { US_FOLD_REDUCE, US_FOLD_INCLUSIVE, US_FOLD_EXCLUSIVE } us_fold;

/* Builds a call at the builder's position. T is the type of the first argument. */
LLVMValueRef us_call_builtin(us_ir *ir, us_builtin builtin, LLVMValueRef *arguments);

/* Takes any value. */
us_builtin us_builtin_of(LLVMValueRef value);
bool us_builtin_is_pure(us_builtin builtin);

/* Both take scalars or vectors. */
LLVMValueRef us_build_op(us_ir *ir, us_op op, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef us_op_identity(us_op op, LLVMTypeRef type);
