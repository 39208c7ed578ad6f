/* nans.c: gives NaNs the bits that a GPU gives them.
 *
 * An operation on floats yields one NaN only, where the processor passes on an operand's. Putting
 * that right after each operation would be slow, so it is done only where the bits can be seen:
 *
 *   before:  %a = result(fmul %x, %y)          after:  %m = fmul %x, %y
 *            %b = result(fadd number(%a), %z)          %s = fadd %m, %z
 *            store %b                                  store (isnan %s ? 0x7fffffff : %s)
 *
 * Doubles pass on their operands' NaNs on both. */
#include "compiler/ir/clone.h"
#include "compiler/ptx/reader.h"

#define RESULT "us.ptx.result"
#define NUMBER "us.ptx.number"

us_term ptx_float_result(us_ir *ir, us_term x)
{
    return us_call(ir, RESULT, ir->f32, &x, 1);
}

us_term ptx_float_number(us_ir *ir, us_term x)
{
    return us_call(ir, NUMBER, ir->f32, &x, 1);
}

us_term ptx_usual_nan(LLVMTypeRef bits)
{
    return us_const_int(bits, INT64_MAX >> (64 - LLVMGetIntTypeWidth(bits)));
}

static us_term quieted(us_ir *ir, us_term x)
{
    return t_from_bits(ir, t_or(ir, t_bits(ir, x), us_i64(ir, INT64_C(1) << 51)), ir->f64);
}

us_term ptx_pass_on_nans(us_ir *ir, us_term result, const us_term *operands, unsigned count)
{
    us_term invalid = t_from_bits(ir, us_i64(ir, -(INT64_C(1) << 51)), ir->f64), nan = invalid;
    for (unsigned i = 0; i < count; i++)
        nan = t_select(ir, t_is_nan(ir, operands[i]), quieted(ir, operands[i]), nan);
    return t_select(ir, t_is_nan(ir, result), nan, result);
}

us_term ptx_narrowed_nan(us_ir *ir, us_term x, LLVMTypeRef bits, unsigned fraction)
{
    unsigned width = LLVMGetIntTypeWidth(bits);
    us_term wide = t_bits(ir, x), sign = t_resize(ir, t_lshr(ir, wide, 64 - width), bits, false);
    us_term payload = t_resize(ir, t_lshr(ir, wide, 52 - fraction), bits, false);
    us_term quiet = t_mask(ir, ptx_usual_nan(bits), -(INT64_C(1) << (fraction - 1)));
    return t_or(ir, t_or(ir, t_and(ir, sign, t_not(ir, ptx_usual_nan(bits))), quiet),
                t_and(ir, payload, ptx_usual_nan(bits)));
}

static bool only_moves(us_term in)
{
    return us_opcode(in) == LLVMPHI || us_opcode(in) == LLVMSelect || us_opcode(in) == LLVMBitCast;
}

static us_term unsettled(const us_map *twins, us_term value)
{
    us_term twin =
        us_is_intrinsic(value, RESULT) ? LLVMGetOperand(value, 0) : us_map_get(twins, value);
    return twin ? twin : value;
}

/* Each instruction that moves a result gets a twin, which moves it with any NaN. */
static us_map add_twins(us_ir *ir)
{
    us_map twins = {0};
    us_values carriers = {0}, added = {0};
    US_EACH_INSTRUCTION (ir->kernel, in)
        if (us_is_intrinsic(in, RESULT))
            US_PUSH(&ir->arena, carriers, in);
    for (unsigned i = 0; i < carriers.count; i++) {
        US_EACH_USE (carriers.at[i], use) {
            us_term user = LLVMGetUser(use);
            if (!only_moves(user) || us_map_get(&twins, user))
                continue;
            us_map_put(ir, &twins, user, user);
            US_PUSH(&ir->arena, carriers, user);
        }
    }
    for (unsigned i = 0; i < carriers.count; i++) {
        if (!only_moves(carriers.at[i]))
            continue;
        us_build_before(ir, carriers.at[i]);
        us_term twin = us_clone_instruction(ir, carriers.at[i]);
        us_map_put(ir, &twins, carriers.at[i], twin);
        US_PUSH(&ir->arena, added, twin);
    }
    for (unsigned i = 0; i < added.count; i++)
        for (int j = 0; j < LLVMGetNumOperands(added.at[i]); j++)
            LLVMSetOperand(added.at[i], j, unsettled(&twins, LLVMGetOperand(added.at[i], j)));
    return twins;
}

/* LLVM drops the choice of a NaN for a negative number's root, unless the test is on bits. */
static us_term settled(us_ir *ir, us_term x)
{
    enum { INFINITE = 0x7f800000 };
    us_term bits = t_bits(ir, x), usual = ptx_usual_nan(ir->i32);
    us_term is_nan = us_is_intrinsic(x, "llvm.sqrt")
                         ? t_int_is(ir, t_and(ir, bits, usual), LLVMIntUGT, INFINITE)
                         : t_is_nan(ir, x);
    return t_select(ir, is_nan, t_from_bits(ir, usual, ir->f32), x);
}

void ptx_settle_nans(us_ir *ir)
{
    us_map twins = add_twins(ir);
    US_EACH_INSTRUCTION (ir->kernel, in)
        if (us_is_intrinsic(in, NUMBER))
            LLVMSetOperand(in, 0, unsettled(&twins, LLVMGetOperand(in, 0)));
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (us_is_intrinsic(in, NUMBER)) {
            us_replace(in, LLVMGetOperand(in, 0));
        } else if (us_is_intrinsic(in, RESULT)) {
            us_build_before(ir, in);
            us_replace(in, settled(ir, LLVMGetOperand(in, 0)));
        }
    }
}
