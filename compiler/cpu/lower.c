/* lower.c: rewrites into loads, stores and calls what has no form across lanes. */
#include "compiler/cpu/kernel.h"
#include "compiler/ir/build.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

static void end_item_at(us_ir *ir, LLVMValueRef call)
{
    us_split_before(ir, call);
    LLVMBuildRetVoid(ir->builder);
    us_replace(call, NULL);
}

void us_lower_host_calls(us_ir *ir)
{
    US_EACH_INSTRUCTION (ir->kernel, in) {
        us_builtin builtin = us_builtin_of(in);
        if (builtin != US_PRINTF && builtin != US_ASSERT_FAIL && builtin != US_TRAP)
            continue;
        us_build_before(ir, in);
        LLVMValueRef arguments[8] = {us_call_builtin(ir, US_CONTEXT, NULL)};
        unsigned count = 1;
        for (unsigned i = 0; i < LLVMGetNumArgOperands(in); i++)
            arguments[count++] = LLVMGetOperand(in, i);
        if (builtin == US_PRINTF) {
            us_replace(in, us_call(ir, "us_host_printf", ir->i32, arguments, count));
            continue;
        }
        for (int d = 0; d < 3 && builtin == US_ASSERT_FAIL; d++)
            arguments[count++] = us_call_builtin(ir, US_GLOBAL_ID, (LLVMValueRef[]){us_i32(ir, d)});
        us_call(ir, builtin == US_TRAP ? "us_host_trap" : "us_host_assert_fail", ir->none,
                arguments, count);
        end_item_at(ir, in);
    }
}

static unsigned parameter_alignment(LLVMValueRef call, unsigned index)
{
    static const char name[] = "align";
    LLVMAttributeRef attribute = LLVMGetCallSiteEnumAttribute(
        call, index + 1, LLVMGetEnumAttributeKindForName(name, sizeof name - 1));
    return attribute ? LLVMGetEnumAttributeValue(attribute) : 1;
}

static bool is_private(LLVMValueRef pointer)
{
    LLVMValueRef root = us_pointer_root(pointer);
    return root && us_opcode(root) == LLVMAlloca;
}

static LLVMValueRef read_piece(us_ir *ir, LLVMValueRef call, LLVMTypeRef type, LLVMValueRef offset)
{
    LLVMValueRef source = LLVMGetOperand(call, 1);
    if (LLVMTypeOf(source) != ir->ptr)
        return LLVMBuildMul(ir->builder, LLVMBuildZExtOrBitCast(ir->builder, source, type, ""),
                            us_const_int(type, 0x01010101), "");
    return LLVMBuildLoad2(ir->builder, type, us_byte_offset(ir, source, offset), "");
}

static void write_piece(us_ir *ir, LLVMValueRef call, LLVMValueRef piece, LLVMValueRef offset)
{
    LLVMBuildStore(ir->builder, piece, us_byte_offset(ir, LLVMGetOperand(call, 0), offset));
}

/* Other sizes stay calls, which each lane makes for itself. */
static void expand_block_operation(us_ir *ir, LLVMValueRef call, bool is_fill, bool may_overlap)
{
    enum { MAX_PIECES = 32, MAX_PIECE_BYTES = 4 };
    if (!LLVMIsAConstantInt(LLVMGetOperand(call, 2)) || !us_constant_operand(call, 2))
        return;
    uint64_t bytes = us_constant_operand(call, 2);
    uint64_t step = us_min(us_min(MAX_PIECE_BYTES, bytes & -bytes), parameter_alignment(call, 0));
    step = is_fill ? step : us_min(step, parameter_alignment(call, 1));
    LLVMTypeRef type = LLVMIntTypeInContext(ir->context, 8 * step);
    us_build_before(ir, call);
    if (bytes <= MAX_PIECES * step) {
        LLVMValueRef pieces[MAX_PIECES];
        for (uint64_t i = 0; i * step < bytes; i++)
            pieces[i] = read_piece(ir, call, type, us_i64(ir, (int64_t)(i * step)));
        for (uint64_t i = 0; i * step < bytes; i++)
            write_piece(ir, call, pieces[i], us_i64(ir, (int64_t)(i * step)));
    } else if (!may_overlap &&
               (is_private(LLVMGetOperand(call, 0)) || is_private(LLVMGetOperand(call, 1)))) {
        us_split_before(ir, call);
        us_counted_loop loop = us_begin_loop(ir, us_i64(ir, 0), us_i64(ir, (int64_t)bytes), step);
        write_piece(ir, call, read_piece(ir, call, type, loop.counter), loop.counter);
        us_end_loop(ir, &loop);
        LLVMBuildBr(ir->builder, LLVMGetInstructionParent(call));
    } else {
        return;
    }
    us_replace(call, NULL);
}

void us_lower_for_lanes(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (us_opcode(in) != LLVMCall)
            continue;
        bool is_fill = us_is_intrinsic(in, "llvm.memset");
        bool may_overlap = us_is_intrinsic(in, "llvm.memmove");
        if (us_is_intrinsic(in, "llvm.assume") || us_is_intrinsic(in, "llvm.lifetime") ||
            us_is_intrinsic(in, "llvm.experimental.noalias") ||
            us_is_intrinsic(in, "llvm.prefetch"))
            us_replace(in, NULL);
        else if (us_is_intrinsic(in, "llvm.expect"))
            us_replace(in, LLVMGetOperand(in, 0));
        else if (k->width > 1 && (is_fill || may_overlap || us_is_intrinsic(in, "llvm.memcpy")))
            expand_block_operation(ir, in, is_fill, may_overlap);
    }
}

bool us_is_rare_call(LLVMValueRef in)
{
    return us_is_intrinsic(in, "us.math.rare") || us_is_intrinsic(in, "us.check.first") ||
           (us_opcode(in) == LLVMCall && !us_is_intrinsic(in, "us") &&
            !us_is_intrinsic(in, "llvm"));
}

/* Lanes can wait for each other only on the way to a common end. */
void us_unify_exits(us_ir *ir, LLVMValueRef function)
{
    LLVMBasicBlockRef end = LLVMAppendBasicBlockInContext(ir->context, function, "");
    US_EACH_BLOCK (function, block) {
        LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
        if (last && LLVMGetNumSuccessors(last))
            continue;
        if (last)
            us_replace(last, NULL);
        LLVMPositionBuilderAtEnd(ir->builder, block);
        if (block == end)
            LLVMBuildRetVoid(ir->builder);
        else
            LLVMBuildBr(ir->builder, end);
    }
}
