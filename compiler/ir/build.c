#include "compiler/ir/build.h"

#include <llvm-c/DebugInfo.h>
#include <stdio.h>
#include <string.h>

LLVMValueRef us_next_instruction(LLVMValueRef in)
{
    LLVMValueRef next = LLVMGetNextInstruction(in);
    LLVMBasicBlockRef block = LLVMGetInstructionParent(in);
    while (!next && (block = LLVMGetNextBasicBlock(block)))
        next = LLVMGetFirstInstruction(block);
    return next;
}

LLVMOpcode us_opcode(LLVMValueRef value)
{
    return LLVMGetInstructionOpcode(value);
}

const char *us_callee_name(LLVMValueRef value)
{
    if (us_opcode(value) != LLVMCall || !LLVMIsAFunction(LLVMGetCalledValue(value)))
        return "";
    size_t length;
    return LLVMGetValueName2(LLVMGetCalledValue(value), &length);
}

bool us_is_intrinsic(LLVMValueRef value, const char *name)
{
    const char *callee = us_callee_name(value);
    size_t length = strlen(name);
    return !strncmp(callee, name, length) && (!callee[length] || callee[length] == '.');
}

LLVMValueRef *us_operands(us_ir *ir, LLVMValueRef in)
{
    LLVMValueRef *operands = US_NEW(&ir->arena, LLVMValueRef, LLVMGetNumOperands(in));
    for (int i = 0; i < LLVMGetNumOperands(in); i++)
        operands[i] = LLVMGetOperand(in, i);
    return operands;
}

uint64_t us_constant_operand(LLVMValueRef in, unsigned index)
{
    return LLVMConstIntGetZExtValue(LLVMGetOperand(in, index));
}

static bool is_vector(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

LLVMTypeRef us_scalar_type(LLVMTypeRef type)
{
    return is_vector(type) ? LLVMGetElementType(type) : type;
}

LLVMIntPredicate us_opposite(LLVMIntPredicate predicate)
{
    static const LLVMIntPredicate pairs[] = {LLVMIntEQ,  LLVMIntNE,  LLVMIntULT, LLVMIntUGE,
                                             LLVMIntUGT, LLVMIntULE, LLVMIntSLT, LLVMIntSGE,
                                             LLVMIntSGT, LLVMIntSLE};
    unsigned i = 0;
    while (pairs[i] != predicate)
        i++;
    return pairs[i ^ 1];
}

bool us_is_less(LLVMIntPredicate predicate)
{
    return predicate == LLVMIntULT || predicate == LLVMIntULE || predicate == LLVMIntSLT ||
           predicate == LLVMIntSLE;
}

bool us_is_float(LLVMTypeRef type)
{
    LLVMTypeKind kind = LLVMGetTypeKind(us_scalar_type(type));
    return kind == LLVMHalfTypeKind || kind == LLVMBFloatTypeKind || kind == LLVMFloatTypeKind ||
           kind == LLVMDoubleTypeKind;
}

uint64_t us_size_of(const us_ir *ir, LLVMTypeRef type)
{
    return LLVMStoreSizeOfType(ir->layout, type);
}

LLVMValueRef us_i32(const us_ir *ir, int64_t value)
{
    return us_const_int(ir->i32, value);
}

LLVMValueRef us_i64(const us_ir *ir, int64_t value)
{
    return us_const_int(ir->i64, value);
}

static LLVMValueRef repeat(LLVMValueRef scalar, LLVMTypeRef type)
{
    if (!is_vector(type))
        return scalar;
    unsigned width = LLVMGetVectorSize(type);
    LLVMValueRef lanes[width];
    for (unsigned i = 0; i < width; i++)
        lanes[i] = scalar;
    return LLVMConstVector(lanes, width);
}

LLVMValueRef us_const_int(LLVMTypeRef type, int64_t value)
{
    unsigned bits = LLVMGetIntTypeWidth(us_scalar_type(type));
    uint64_t kept = bits < 64 ? value & ((UINT64_C(1) << bits) - 1) : (uint64_t)value;
    return repeat(LLVMConstInt(us_scalar_type(type), kept, bits > 64), type);
}

LLVMValueRef us_const_real(LLVMTypeRef type, double value)
{
    return repeat(LLVMConstReal(us_scalar_type(type), value), type);
}

LLVMValueRef us_splat(us_ir *ir, LLVMValueRef scalar, unsigned width)
{
    LLVMValueRef poison = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), width));
    LLVMValueRef first = LLVMBuildInsertElement(ir->builder, poison, scalar, us_i64(ir, 0), "");
    return LLVMBuildShuffleVector(ir->builder, first, poison,
                                  LLVMConstNull(LLVMVectorType(ir->i32, width)), "");
}

LLVMValueRef us_byte_offset(us_ir *ir, LLVMValueRef pointer, LLVMValueRef bytes)
{
    return LLVMBuildGEP2(ir->builder, ir->i8, pointer, &bytes, 1, "");
}

LLVMValueRef us_intrinsic_of(us_ir *ir, const char *name, LLVMTypeRef *overloads,
                             unsigned overload_count, LLVMValueRef *arguments, unsigned count)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    if (!id)
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "this LLVM lacks %s", name);
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(
        ir->module, id, overloads, LLVMIntrinsicIsOverloaded(id) ? overload_count : 0);
    return LLVMBuildCall2(ir->builder, LLVMGlobalGetValueType(function), function, arguments, count,
                          "");
}

LLVMValueRef us_intrinsic(us_ir *ir, const char *name, LLVMValueRef *arguments, unsigned count)
{
    LLVMTypeRef type = count ? LLVMTypeOf(arguments[0]) : NULL;
    return us_intrinsic_of(ir, name, &type, count != 0, arguments, count);
}

LLVMValueRef us_call(us_ir *ir, const char *name, LLVMTypeRef result, LLVMValueRef *arguments,
                     unsigned count)
{
    LLVMTypeRef parameters[count + 1];
    for (unsigned i = 0; i < count; i++)
        parameters[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result, parameters, count, false);
    LLVMValueRef function = LLVMGetNamedFunction(ir->module, name);
    if (!function) {
        function = LLVMAddFunction(ir->module, name, type);
        us_add_attribute(ir, function, LLVMAttributeFunctionIndex, "nounwind", 0);
    }
    return LLVMBuildCall2(ir->builder, type, function, arguments, count, "");
}

LLVMValueRef us_variable(us_ir *ir, LLVMTypeRef type)
{
    LLVMBasicBlockRef entry =
        LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(LLVMGetInsertBlock(ir->builder)));
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(ir->context);
    LLVMPositionBuilder(builder, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef variable = LLVMBuildAlloca(builder, type, "");
    LLVMDisposeBuilder(builder);
    return variable;
}

LLVMBasicBlockRef us_new_block(us_ir *ir)
{
    LLVMBasicBlockRef current = LLVMGetInsertBlock(ir->builder);
    LLVMBasicBlockRef block =
        LLVMAppendBasicBlockInContext(ir->context, LLVMGetBasicBlockParent(current), "");
    LLVMMoveBasicBlockAfter(block, current);
    return block;
}

void us_build_before(us_ir *ir, LLVMValueRef in)
{
    LLVMPositionBuilderBefore(ir->builder, in);
    LLVMSetCurrentDebugLocation2(ir->builder, LLVMInstructionGetDebugLoc(in));
}

void us_replace(LLVMValueRef in, LLVMValueRef with)
{
    if (with)
        LLVMReplaceAllUsesWith(in, with);
    LLVMInstructionEraseFromParent(in);
}

LLVMBasicBlockRef us_split_before(us_ir *ir, LLVMValueRef in)
{
    LLVMBasicBlockRef rest = LLVMGetInstructionParent(in);
    LLVMBasicBlockRef head = LLVMInsertBasicBlockInContext(ir->context, rest, "");
    /* One use at a time: replacing all would also rewrite the phis of the successors. */
    for (LLVMUseRef use; (use = LLVMGetFirstUse(LLVMBasicBlockAsValue(rest)));) {
        LLVMValueRef branch = LLVMGetUser(use);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++)
            if (LLVMGetSuccessor(branch, i) == rest)
                LLVMSetSuccessor(branch, i, head);
    }
    LLVMPositionBuilderAtEnd(ir->builder, head);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    for (LLVMValueRef moved; (moved = LLVMGetFirstInstruction(rest)) != in;) {
        LLVMInstructionRemoveFromParent(moved);
        LLVMInsertIntoBuilder(ir->builder, moved);
    }
    LLVMSetCurrentDebugLocation2(ir->builder, LLVMInstructionGetDebugLoc(in));
    return head;
}

void us_add_attribute(us_ir *ir, LLVMValueRef function_or_call, LLVMAttributeIndex index,
                      const char *name, uint64_t value)
{
    LLVMAttributeRef attribute = LLVMCreateEnumAttribute(
        ir->context, LLVMGetEnumAttributeKindForName(name, strlen(name)), value);
    if (LLVMIsAFunction(function_or_call))
        LLVMAddAttributeAtIndex(function_or_call, index, attribute);
    else
        LLVMAddCallSiteAttribute(function_or_call, index, attribute);
}

void us_mark_pure(us_ir *ir, LLVMValueRef function)
{
    /* "memory" with the value 0 is memory(none). */
    static const char *const attributes[] = {"memory", "nounwind", "willreturn", "speculatable"};
    for (unsigned i = 0; i < sizeof attributes / sizeof *attributes; i++)
        us_add_attribute(ir, function, LLVMAttributeFunctionIndex, attributes[i], 0);
}

LLVMValueRef us_add_inline_function(us_ir *ir, const char *name, LLVMTypeRef type)
{
    LLVMValueRef function = LLVMAddFunction(ir->module, name, type);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    us_add_attribute(ir, function, LLVMAttributeFunctionIndex, "alwaysinline", 0);
    us_add_attribute(ir, function, LLVMAttributeFunctionIndex, "nounwind", 0);
    return function;
}

const char *us_type_suffix(us_ir *ir, LLVMTypeRef type)
{
    const char *lanes = is_vector(type) ? us_text(ir, "v%u", LLVMGetVectorSize(type)) : "";
    type = us_scalar_type(type);
    unsigned long long bits = LLVMSizeOfTypeInBits(ir->layout, type);
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
        return us_text(ir, "%sp%u", lanes, LLVMGetPointerAddressSpace(type));
    if (LLVMGetTypeKind(type) == LLVMBFloatTypeKind)
        return us_text(ir, "%sbf16", lanes);
    return us_text(ir, "%s%c%llu", lanes, us_is_float(type) ? 'f' : 'i', bits);
}

const char *us_text(us_ir *ir, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = US_NEW(&ir->arena, char, size);
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

bool us_is_division(LLVMValueRef value)
{
    LLVMOpcode op = us_opcode(value);
    return op == LLVMUDiv || op == LLVMSDiv || op == LLVMURem || op == LLVMSRem;
}

void us_set_metadata(us_ir *ir, LLVMValueRef in, const char *kind, LLVMValueRef *operands,
                     unsigned count)
{
    LLVMMetadataRef parts[count + 1];
    for (unsigned i = 0; i < count; i++)
        parts[i] = LLVMValueAsMetadata(operands[i]);
    LLVMSetMetadata(
        in, LLVMGetMDKindIDInContext(ir->context, kind, strlen(kind)),
        LLVMMetadataAsValue(ir->context, LLVMMDNodeInContext2(ir->context, parts, count)));
}

LLVMValueRef us_get_metadata(const us_ir *ir, LLVMValueRef in, const char *kind)
{
    return LLVMGetMetadata(in, LLVMGetMDKindIDInContext(ir->context, kind, strlen(kind)));
}

void us_copy_metadata(const us_ir *ir, LLVMValueRef from, LLVMValueRef to, const char *kind)
{
    LLVMSetMetadata(to, LLVMGetMDKindIDInContext(ir->context, kind, strlen(kind)),
                    from ? us_get_metadata(ir, from, kind) : NULL);
}

LLVMValueRef us_build_like(us_ir *ir, LLVMValueRef in, LLVMTypeRef type, LLVMValueRef *operands)
{
    LLVMBuilderRef b = ir->builder;
    if (LLVMIsABinaryOperator(in))
        return LLVMBuildBinOp(b, us_opcode(in), operands[0], operands[1], "");
    if (LLVMIsACastInst(in))
        return LLVMBuildCast(b, us_opcode(in), operands[0], type, "");
    switch (us_opcode(in)) {
    case LLVMFNeg: return LLVMBuildFNeg(b, operands[0], "");
    case LLVMFreeze: return LLVMBuildFreeze(b, operands[0], "");
    case LLVMICmp: return LLVMBuildICmp(b, LLVMGetICmpPredicate(in), operands[0], operands[1], "");
    case LLVMFCmp: return LLVMBuildFCmp(b, LLVMGetFCmpPredicate(in), operands[0], operands[1], "");
    case LLVMSelect: return LLVMBuildSelect(b, operands[0], operands[1], operands[2], "");
    default: return NULL;
    }
}

LLVMBasicBlockRef us_begin_if(us_ir *ir, LLVMValueRef condition)
{
    LLVMBasicBlockRef otherwise = us_new_block(ir), then = us_new_block(ir);
    LLVMBuildCondBr(ir->builder, condition, then, otherwise);
    LLVMPositionBuilderAtEnd(ir->builder, then);
    return otherwise;
}

LLVMBasicBlockRef us_begin_else(us_ir *ir, LLVMBasicBlockRef pending)
{
    LLVMBasicBlockRef after = us_new_block(ir);
    LLVMMoveBasicBlockAfter(after, pending);
    LLVMBuildBr(ir->builder, after);
    LLVMPositionBuilderAtEnd(ir->builder, pending);
    return after;
}

void us_end_if(us_ir *ir, LLVMBasicBlockRef pending)
{
    LLVMBuildBr(ir->builder, pending);
    LLVMPositionBuilderAtEnd(ir->builder, pending);
}

void us_mark_likely(us_ir *ir, LLVMValueRef branch, bool taken)
{
    static const char kind[] = "branch_weights";
    enum { RARE = 1, USUAL = 1000 };
    LLVMValueRef name =
        LLVMMetadataAsValue(ir->context, LLVMMDStringInContext2(ir->context, kind, strlen(kind)));
    us_set_metadata(
        ir, branch, "prof",
        US_VALUES(name, us_i32(ir, taken ? USUAL : RARE), us_i32(ir, taken ? RARE : USUAL)));
}

us_counted_loop us_begin_loop(us_ir *ir, LLVMValueRef begin, LLVMValueRef end, uint64_t step)
{
    LLVMBasicBlockRef before = LLVMGetInsertBlock(ir->builder);
    us_end_if(ir, us_new_block(ir));
    LLVMValueRef counter = LLVMBuildPhi(ir->builder, LLVMTypeOf(begin), "");
    LLVMAddIncoming(counter, &begin, &before, 1);
    return (us_counted_loop){counter, end, us_const_int(LLVMTypeOf(begin), (int64_t)step)};
}

void us_end_loop(us_ir *ir, const us_counted_loop *loop)
{
    LLVMBasicBlockRef latch = LLVMGetInsertBlock(ir->builder), after = us_new_block(ir);
    LLVMValueRef next = LLVMBuildNUWAdd(ir->builder, loop->counter, loop->step, "");
    LLVMAddIncoming(loop->counter, &next, &latch, 1);
    LLVMBuildCondBr(ir->builder, LLVMBuildICmp(ir->builder, LLVMIntULT, next, loop->end, ""),
                    LLVMGetInstructionParent(loop->counter), after);
    LLVMPositionBuilderAtEnd(ir->builder, after);
}
