/* imports.c: assert and LLVM's intrinsics, which icpx expects the runtime to have. */
#include "compiler/spirv/reader.h"
#include "support/numbers.h"

#include <string.h>

enum { FIRST = 4 };

LLVMValueRef spv_call_assert_fail(spv_reader *r, const spv_inst *in,
                                  __attribute__((unused)) const char *name)
{
    us_ir *ir = r->ir;
    return us_call_builtin(ir, US_ASSERT_FAIL,
                           (us_term[]){spv_operand_as(r, in, FIRST, ir->ptr),
                                       spv_operand_as(r, in, FIRST + 1, ir->ptr),
                                       spv_count(r, in, FIRST + 2, ir->i32),
                                       spv_operand_as(r, in, FIRST + 3, ir->ptr)});
}

/* LLVM's intrinsics that have no SPIR-V instruction. All work lane by lane. Operands are T, the
 * type of the first, or a constant: b is an i1 and i an i32. */
static const struct intrinsic {
    const char *name, *operands;
    unsigned class;
} intrinsics[] = {
    {"llvm.sadd.sat", "TT", SPV_INTEGERS}, {"llvm.uadd.sat", "TT", SPV_INTEGERS},
    {"llvm.ssub.sat", "TT", SPV_INTEGERS}, {"llvm.usub.sat", "TT", SPV_INTEGERS},
    {"llvm.smin", "TT", SPV_INTEGERS},     {"llvm.smax", "TT", SPV_INTEGERS},
    {"llvm.umin", "TT", SPV_INTEGERS},     {"llvm.umax", "TT", SPV_INTEGERS},
    {"llvm.fshl", "TTT", SPV_INTEGERS},    {"llvm.fshr", "TTT", SPV_INTEGERS},
    {"llvm.abs", "Tb", SPV_INTEGERS},      {"llvm.ctpop", "T", SPV_INTEGERS},
    {"llvm.ctlz", "Tb", SPV_INTEGERS},     {"llvm.cttz", "Tb", SPV_INTEGERS},
    {"llvm.bswap", "T", SPV_INTEGERS},     {"llvm.bitreverse", "T", SPV_INTEGERS},
    {"llvm.minimum", "TT", SPV_REALS},     {"llvm.maximum", "TT", SPV_REALS},
    {"llvm.canonicalize", "T", SPV_REALS}, {"llvm.is.fpclass", "Ti", SPV_REALS},
};

static bool names(const char *full, const char *intrinsic)
{
    size_t length = strlen(intrinsic);
    return !strncmp(full, intrinsic, length) && (!full[length] || full[length] == '.');
}

static us_term lane_by_lane(spv_reader *r, const spv_inst *in, const struct intrinsic *intrinsic)
{
    us_ir *ir = r->ir;
    us_term arguments[3] = {spv_operand_of(r, in, FIRST, intrinsic->class)};
    unsigned count = strlen(intrinsic->operands);
    for (unsigned i = 1; i < count; i++) {
        char letter = intrinsic->operands[i];
        arguments[i] = letter == 'T'
                           ? spv_operand_as(r, in, FIRST + i, LLVMTypeOf(arguments[0]))
                           : us_const_int(letter == 'b' ? ir->i1 : ir->i32,
                                          (int64_t)spv_number(in, spv_word(in, FIRST + i)));
    }
    return us_intrinsic(ir, intrinsic->name, arguments, count);
}

/* llvm.{s,u}{add,sub,mul}.with.overflow: the result overflowed if it differs from the wide one. */
static us_term with_overflow(spv_reader *r, const spv_inst *in, const char *operation)
{
    us_ir *ir = r->ir;
    bool is_signed = operation[0] == 's';
    LLVMOpcode op = operation[1] == 'a' ? LLVMAdd : operation[1] == 's' ? LLVMSub : LLVMMul;
    us_term a = spv_operand_of(r, in, FIRST, SPV_INTEGERS | SPV_SCALAR);
    LLVMTypeRef type = LLVMTypeOf(a),
                wide = LLVMIntTypeInContext(ir->context, 2 * t_width(ir, type));
    us_term exact =
        LLVMBuildBinOp(ir->builder, op, t_resize(ir, a, wide, is_signed),
                       t_resize(ir, spv_operand_as(r, in, FIRST + 1, type), wide, is_signed), "");
    us_term result = t_resize(ir, exact, type, false);
    us_term pair = LLVMConstNull(
        LLVMStructTypeInContext(ir->context, (LLVMTypeRef[]){type, ir->i1}, 2, false));
    return LLVMBuildInsertValue(ir->builder, LLVMBuildInsertValue(ir->builder, pair, result, 0, ""),
                                t_icmp(ir, t_resize(ir, result, wide, is_signed), LLVMIntNE, exact),
                                1, "");
}

/* llvm.{s,u}cmp: -1, 0 or 1. */
static us_term three_way(spv_reader *r, const spv_inst *in, bool is_signed)
{
    us_ir *ir = r->ir;
    us_term a = spv_operand_of(r, in, FIRST, SPV_INTEGERS);
    us_term b = spv_operand_as(r, in, FIRST + 1, LLVMTypeOf(a));
    LLVMTypeRef type = t_shaped(t_element(spv_result_of(r, in, SPV_INTEGERS)), LLVMTypeOf(a));
    LLVMIntPredicate above = is_signed ? LLVMIntSGT : LLVMIntUGT;
    return t_sub(ir, t_resize(ir, t_icmp(ir, a, above, b), type, false),
                 t_resize(ir, t_icmp(ir, b, above, a), type, false));
}

/* icpx also defines some as functions, such as spirv.llvm_bswap_i32. Those are slow, and those
 * that report overflow are wrong. */
static const char *original_name(us_ir *ir, const char *name)
{
    char *dotted = (char *)us_text(ir, "%s", strstr(name, "llvm"));
    for (char *at = dotted; (at = strchr(at, '_'));)
        *at = '.';
    return dotted;
}

LLVMValueRef spv_call_intrinsic(spv_reader *r, const spv_inst *in, const char *name)
{
    name = original_name(r->ir, name);
    for (size_t i = 0; i < US_COUNT(intrinsics); i++)
        if (names(name, intrinsics[i].name))
            return lane_by_lane(r, in, &intrinsics[i]);
    const char *operation = name + strlen("llvm.");
    if (strstr(operation, ".with.overflow."))
        return with_overflow(r, in, operation);
    if (names(operation, "scmp") || names(operation, "ucmp"))
        return three_way(r, in, *operation == 's');
    if (names(operation, "trap") || names(operation, "debugtrap") || names(operation, "ubsantrap"))
        return us_call_builtin(r->ir, US_TRAP, NULL);
    if (names(operation, "experimental.noalias.scope.decl") || names(operation, "donothing") ||
        names(operation, "sideeffect") || names(operation, "prefetch"))
        return NULL;
    spv_fail(in, "%s is not supported", name);
}
