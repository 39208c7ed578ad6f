/* opencl_c.c: OpenCL C's built-in functions that clang 22 leaves as calls to their mangled names.
 */
#include "compiler/spirv/reader.h"

#include <string.h>

enum { FIRST = 4 };

LLVMValueRef spv_call_to_space(spv_reader *r, const spv_inst *in, const char *name)
{
    SpvStorageClass storage = strstr(name, "local")     ? SpvStorageClassWorkgroup
                              : strstr(name, "private") ? SpvStorageClassFunction
                                                        : SpvStorageClassCrossWorkgroup;
    return spv_pointer_into(r->ir, spv_operand_as(r, in, FIRST, r->ir->ptr), storage);
}

static bool is_signed_type(char letter)
{
    return letter && strchr("acsil", letter);
}

/* convert_half and convert_double, of a scalar. The source type's letter comes last. */
LLVMValueRef spv_call_convert(spv_reader *r, const spv_inst *in, const char *name)
{
    us_conversion how = {.to = spv_result_of(r, in, SPV_REALS | SPV_SCALAR),
                         .from_signed = is_signed_type(name[strlen(name) - 1]),
                         .rounding = strstr(name, "_rtz")   ? US_ROUND_TO_ZERO
                                     : strstr(name, "_rtp") ? US_ROUND_UP
                                     : strstr(name, "_rtn") ? US_ROUND_DOWN
                                                            : US_ROUND_NEAREST};
    return us_convert(r->ir, spv_operand_of(r, in, FIRST, SPV_INTEGERS | SPV_REALS | SPV_SCALAR),
                      how);
}

static LLVMAtomicOrdering order_of(const spv_inst *in, const char *name)
{
    /* By OpenCL C's memory_order. */
    static const LLVMAtomicOrdering orders[] = {
        LLVMAtomicOrderingMonotonic, LLVMAtomicOrderingAcquire, LLVMAtomicOrderingAcquire,
        LLVMAtomicOrderingRelease, LLVMAtomicOrderingAcquireRelease};
    if (!strstr(name, "_fetch_"))
        return LLVMAtomicOrderingMonotonic;
    const spv_constant *order =
        in->count > FIRST + 2 ? spv_find_constant(in, spv_word(in, FIRST + 2)) : NULL;
    return order && spv_is_number(order) && order->bits[0] < 5
               ? orders[order->bits[0]]
               : LLVMAtomicOrderingSequentiallyConsistent;
}

/* atomic_ and atom_ inc, dec, xchg, min and max, and atomic_fetch_ min and max. */
LLVMValueRef spv_call_atomic(spv_reader *r, const spv_inst *in, const char *name)
{
    us_ir *ir = r->ir;
    const char *type_name = strstr(name, "_Atomic");
    bool is_signed =
        is_signed_type(type_name ? type_name[strlen("_Atomic")] : name[strlen(name) - 1]);
    LLVMAtomicRMWBinOp op = LLVMAtomicRMWBinOpXchg;
    if (strstr(name, "_min"))
        op = is_signed ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin;
    else if (strstr(name, "_max"))
        op = is_signed ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax;
    else if (!strstr(name, "_xchg"))
        op = strstr(name, "_inc") ? LLVMAtomicRMWBinOpAdd : LLVMAtomicRMWBinOpSub;

    LLVMTypeRef type = spv_result(r, in);
    spv_require_atomic(ir, in, type, SPV_INTEGERS | (op == LLVMAtomicRMWBinOpXchg ? SPV_REALS : 0));
    bool by_one = op == LLVMAtomicRMWBinOpAdd || op == LLVMAtomicRMWBinOpSub;
    us_term value = by_one ? us_const_int(type, 1) : spv_operand_as(r, in, FIRST + 1, type);
    return us_set_scope(ir, US_SCOPE_DEVICE,
                        LLVMBuildAtomicRMW(ir->builder, op, spv_operand_as(r, in, FIRST, ir->ptr),
                                           value, order_of(in, name), false));
}

/* OpenCL 1.2's three fences order a work-item's accesses as other groups see them. */
LLVMValueRef spv_call_fence(spv_reader *r, __attribute__((unused)) const spv_inst *in,
                            const char *name)
{
    LLVMAtomicOrdering order = strstr(name, "read_")    ? LLVMAtomicOrderingAcquire
                               : strstr(name, "write_") ? LLVMAtomicOrderingRelease
                                                        : LLVMAtomicOrderingAcquireRelease;
    return us_set_scope(r->ir, US_SCOPE_DEVICE, LLVMBuildFence(r->ir->builder, order, false, ""));
}

LLVMValueRef spv_call_get_fence(spv_reader *r, const spv_inst *in,
                                __attribute__((unused)) const char *name)
{
    enum { LOCAL_FENCE = 1, GLOBAL_FENCE = 2 };
    us_ir *ir = r->ir;
    us_term pointer = spv_operand_as(r, in, FIRST, ir->ptr);
    return t_select(ir, us_call_builtin(ir, US_IS_LOCAL, &pointer), us_i32(ir, LOCAL_FENCE),
                    us_i32(ir, GLOBAL_FENCE));
}

LLVMValueRef spv_call_sub_group_barrier(spv_reader *r, __attribute__((unused)) const spv_inst *in,
                                        __attribute__((unused)) const char *name)
{
    us_term call = us_call_builtin(r->ir, US_SUB_GROUP_BARRIER, NULL);
    us_set_metadata(r->ir, call, "us.whole", NULL, 0);
    return call;
}
