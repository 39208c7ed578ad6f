/* global_ids.c: finds the global id where PTX computes it.
 *
 *   before:  %ctaid.x * %ntid.x + %tid.x      after:  GLOBAL_ID(0)
 *
 * A kernel that asks for no other id can then run in groups of any size. */
#include "compiler/ptx/reader.h"

/* Returns the dimension if `value` is that built-in, cast to any size; else -1. */
static int dimension_of(us_term value, us_builtin builtin)
{
    while (us_opcode(value) == LLVMTrunc || us_opcode(value) == LLVMZExt ||
           us_opcode(value) == LLVMSExt) {
        if (LLVMGetIntTypeWidth(LLVMTypeOf(value)) < 32)
            return -1;
        value = LLVMGetOperand(value, 0);
    }
    return us_builtin_of(value) == builtin ? (int)us_constant_operand(value, 0) : -1;
}

static bool is_group_start(us_term value, int dimension)
{
    for (int i = 0; i < 2 && us_opcode(value) == LLVMMul; i++)
        if (dimension_of(LLVMGetOperand(value, i), US_GROUP_ID) == dimension &&
            dimension_of(LLVMGetOperand(value, 1 - i), US_LOCAL_SIZE) == dimension)
            return true;
    return false;
}

static bool is_only_compared(us_term id)
{
    US_EACH_USE (id, use)
        if (us_opcode(LLVMGetUser(use)) != LLVMICmp)
            return false;
    return true;
}

/* A y that is only compared with its bound is likely to have size 1, which the block's size tells.
 */
void ptx_recover_global_ids(us_ir *ir)
{
    US_EACH_INSTRUCTION (ir->kernel, in) {
        for (int i = 0; i < 2 && us_opcode(in) == LLVMAdd; i++) {
            int dimension = dimension_of(LLVMGetOperand(in, i), US_LOCAL_ID);
            if (dimension < 0 || !is_group_start(LLVMGetOperand(in, 1 - i), dimension) ||
                (dimension == 1 && is_only_compared(in)))
                continue;
            us_build_before(ir, in);
            us_term which = us_i32(ir, dimension), id = us_call_builtin(ir, US_GLOBAL_ID, &which);
            if (!ir->info->refuses_offset)
                id = t_sub(ir, id, us_call_builtin(ir, US_GLOBAL_OFFSET, &which));
            us_replace(in, t_resize(ir, id, LLVMTypeOf(in), false));
            break;
        }
    }
}
