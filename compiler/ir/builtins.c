#include "compiler/ir/builtins.h"

#include "compiler/ir/build.h"

#include <math.h>
#include <string.h>

typedef enum { PURE, SYNC, EFFECT } effect;

#define X(ID, signature, effect) [US_##ID] = {"us." #ID, signature, effect},
static const struct {
    const char *name, *signature;
    effect effect;
} builtins[US_BUILTIN_COUNT] = {[US_NOT_BUILTIN] = {"", "", EFFECT}, US_BUILTINS(X)};
#undef X

static LLVMTypeRef result_type(const us_ir *ir, char code, LLVMValueRef *arguments)
{
    switch (code) {
    case 'b': return ir->i1;
    case 'i': return ir->i32;
    case 'l': return ir->i64;
    case 'p': return ir->ptr;
    case 'T': return LLVMTypeOf(arguments[0]);
    default: return ir->none;
    }
}

LLVMValueRef us_call_builtin(us_ir *ir, us_builtin builtin, LLVMValueRef *arguments)
{
    const char *name = builtins[builtin].name, *signature = builtins[builtin].signature;
    LLVMTypeRef result = result_type(ir, signature[0], arguments);
    if (signature[0] == 'T')
        name = us_text(ir, "%s.%s", name, us_type_suffix(ir, result));
    bool declared = LLVMGetNamedFunction(ir->module, name) != NULL;
    LLVMValueRef call = us_call(ir, name, result, arguments, strlen(signature) - 2);
    if (!declared && builtins[builtin].effect == PURE)
        us_mark_pure(ir, LLVMGetCalledValue(call));
    if (!declared && builtins[builtin].effect == SYNC) {
        us_add_attribute(ir, LLVMGetCalledValue(call), LLVMAttributeFunctionIndex, "convergent", 0);
        us_add_attribute(ir, LLVMGetCalledValue(call), LLVMAttributeFunctionIndex, "nomerge", 0);
    }
    return call;
}

us_builtin us_builtin_of(LLVMValueRef value)
{
    const char *name = us_callee_name(value);
    if (strncmp(name, "us.", 3) != 0 || name[3] > 'Z')
        return US_NOT_BUILTIN;
    size_t length = 3 + strcspn(name + 3, ".");
    for (us_builtin builtin = US_NOT_BUILTIN + 1; builtin < US_BUILTIN_COUNT; builtin++)
        if (!strncmp(name, builtins[builtin].name, length) && !builtins[builtin].name[length])
            return builtin;
    return US_NOT_BUILTIN;
}

bool us_builtin_is_pure(us_builtin builtin)
{
    return builtins[builtin].effect == PURE;
}

LLVMValueRef us_build_op(us_ir *ir, us_op op, LLVMValueRef a, LLVMValueRef b)
{
    bool real = us_is_float(LLVMTypeOf(a));
    switch (op) {
    case US_OP_ADD: return LLVMBuildBinOp(ir->builder, real ? LLVMFAdd : LLVMAdd, a, b, "");
    case US_OP_MUL: return LLVMBuildBinOp(ir->builder, real ? LLVMFMul : LLVMMul, a, b, "");
    case US_OP_SMIN: return us_intrinsic(ir, real ? "llvm.minnum" : "llvm.smin", US_VALUES(a, b));
    case US_OP_SMAX: return us_intrinsic(ir, real ? "llvm.maxnum" : "llvm.smax", US_VALUES(a, b));
    case US_OP_UMIN: return us_intrinsic(ir, "llvm.umin", US_VALUES(a, b));
    case US_OP_UMAX: return us_intrinsic(ir, "llvm.umax", US_VALUES(a, b));
    case US_OP_AND: return LLVMBuildAnd(ir->builder, a, b, "");
    case US_OP_OR: return LLVMBuildOr(ir->builder, a, b, "");
    default: return LLVMBuildXor(ir->builder, a, b, "");
    }
}

LLVMValueRef us_op_identity(us_op op, LLVMTypeRef type)
{
    if (us_is_float(type)) {
        static const double identities[] = {
            [US_OP_ADD] = 0, [US_OP_MUL] = 1, [US_OP_SMIN] = INFINITY, [US_OP_SMAX] = -INFINITY};
        return us_const_real(type, op <= US_OP_SMAX ? identities[op] : 0);
    }

    uint64_t sign = UINT64_C(1) << (LLVMGetIntTypeWidth(us_scalar_type(type)) - 1);
    switch (op) {
    case US_OP_MUL: return us_const_int(type, 1);
    case US_OP_SMIN: return us_const_int(type, (int64_t)(sign - 1));
    case US_OP_SMAX: return us_const_int(type, (int64_t)sign);
    case US_OP_UMIN:
    case US_OP_AND: return LLVMConstAllOnes(type);
    default: return LLVMConstNull(type);
    }
}
