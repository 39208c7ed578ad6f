/* integers.c: arithmetic on integers, and operations on their bits. */
#include "compiler/ptx/reader.h"

static us_term word_at(ptx_reader *r, unsigned index)
{
    return ptx_get_at(r, index, &ptx_b32);
}

static us_term doubled(us_ir *ir, us_term x, bool is_signed)
{
    return t_resize(ir, x, LLVMIntTypeInContext(ir->context, 2 * t_width(ir, LLVMTypeOf(x))),
                    is_signed);
}

/* Reads the carry for addc, subc and madc, and sets it for .cc. A GPU keeps a borrow as the lack of
 * a carry, and nvcc's 128-bit division relies on that. */
static us_term add_or_subtract(ptx_reader *r, us_term a, us_term b, bool subtracts)
{
    us_ir *ir = r->ir;
    ptx_opcode op = r->s->op;
    if (ptx_has(r->s, PTX_sat))
        return us_intrinsic(ir, subtracts ? "llvm.ssub.sat" : "llvm.sadd.sat", US_VALUES(a, b));
    us_term (*combine)(us_ir *, us_term, us_term) = subtracts ? t_sub : t_add;
    LLVMIntPredicate wrapped = subtracts ? LLVMIntUGT : LLVMIntULT;
    us_term result = combine(ir, a, b), carry = t_icmp(ir, result, wrapped, a);
    if (op == PTX_OP_addc || op == PTX_OP_subc || op == PTX_OP_madc) {
        us_term partial = result, taken = LLVMBuildLoad2(ir->builder, ir->i1, r->body.carry, "");
        taken = subtracts ? t_not(ir, taken) : taken;
        result = combine(ir, partial, t_resize(ir, taken, LLVMTypeOf(a), false));
        carry = t_or(ir, carry, t_icmp(ir, result, wrapped, partial));
    }
    if (ptx_has(r->s, PTX_cc))
        LLVMBuildStore(ir->builder, subtracts ? t_not(ir, carry) : carry, r->body.carry);
    return result;
}

static us_term multiply(ptx_reader *r, us_term a, us_term b, bool is_signed)
{
    us_ir *ir = r->ir;
    bool high = ptx_has(r->s, PTX_hi);
    if (r->s->op == PTX_OP_mul24 || r->s->op == PTX_OP_mad24) {
        PTX_REQUIRE(r, LLVMTypeOf(a) == ir->i32, "needs a 32-bit type");
        us_term (*down)(us_ir *, us_term, unsigned) = is_signed ? t_ashr : t_lshr;
        us_term product = t_mul(ir, doubled(ir, down(ir, t_shl(ir, a, 8), 8), is_signed),
                                doubled(ir, down(ir, t_shl(ir, b, 8), 8), is_signed));
        return t_resize(ir, t_lshr(ir, product, high ? 16 : 0), ir->i32, false);
    }
    if (ptx_has(r->s, PTX_wide)) {
        PTX_REQUIRE(r, LLVMTypeOf(a) != ir->i64, "has no wider type");
        return t_mul(ir, doubled(ir, a, is_signed), doubled(ir, b, is_signed));
    }
    return high ? us_multiply_high(ir, a, b, is_signed) : t_mul(ir, a, b);
}

static us_term divide(us_ir *ir, LLVMOpcode op, us_term a, us_term b)
{
    us_term result = LLVMBuildBinOp(ir->builder, op, a, b, "");
    return LLVMIsPoison(result) ? t_int(a, -1) : result;
}

us_term ptx_read_integer(ptx_reader *r)
{
    us_ir *ir = r->ir;
    const ptx_type *type = ptx_integer_type(r);
    bool is_signed = type->class == PTX_SIGNED;
    ptx_opcode op = r->s->op;
    us_term a = ptx_get_at(r, 1, type);
    if (op == PTX_OP_neg || op == PTX_OP_abs)
        return op == PTX_OP_neg
                   ? t_neg(ir, a)
                   : us_intrinsic(ir, "llvm.abs", US_VALUES(a, us_const_int(ir->i1, 0)));
    us_term b = ptx_get_at(r, 2, type);
    us_op least = is_signed ? US_OP_SMIN : US_OP_UMIN, most = is_signed ? US_OP_SMAX : US_OP_UMAX;
    switch (op) {
    case PTX_OP_add:
    case PTX_OP_addc: return add_or_subtract(r, a, b, false);
    case PTX_OP_sub:
    case PTX_OP_subc: return add_or_subtract(r, a, b, true);
    case PTX_OP_mul:
    case PTX_OP_mul24: return multiply(r, a, b, is_signed);
    case PTX_OP_div: return divide(ir, is_signed ? LLVMSDiv : LLVMUDiv, a, b);
    case PTX_OP_rem: return divide(ir, is_signed ? LLVMSRem : LLVMURem, a, b);
    case PTX_OP_sad:
        return t_add(ir, t_sub(ir, us_build_op(ir, most, a, b), us_build_op(ir, least, a, b)),
                     ptx_get_at(r, 3, type));
    case PTX_OP_min:
    case PTX_OP_max:
        a = us_build_op(ir, op == PTX_OP_min ? least : most, a, b);
        return ptx_has(r->s, PTX_relu) ? us_build_op(ir, most, a, t_int(a, 0)) : a;
    default: {
        us_term product = multiply(r, a, b, is_signed);
        const ptx_type sum = {"", PTX_BITS, t_width(ir, LLVMTypeOf(product)), 1};
        return add_or_subtract(r, product, ptx_get_at(r, 3, &sum), false);
    }
    }
}

/* The sum of the products that the truth table has. */
static us_term look_up(ptx_reader *r, const ptx_type *type)
{
    us_ir *ir = r->ir;
    const ptx_operand *table = ptx_operand_at(r, 4);
    PTX_REQUIRE(r, table->form == PTX_INTEGER, "needs a constant table");
    us_term inputs[] = {ptx_get_at(r, 3, type), ptx_get_at(r, 2, type), ptx_get_at(r, 1, type)};
    us_term sum = t_int(inputs[0], 0);
    for (unsigned row = 0; row < 8; row++) {
        us_term product = t_int(sum, -1);
        for (unsigned i = 0; i < 3 && table->bits >> row & 1; i++)
            product = t_and(ir, row >> i & 1 ? inputs[i] : t_not(ir, inputs[i]), product);
        sum = table->bits >> row & 1 ? t_or(ir, product, sum) : sum;
    }
    return sum;
}

us_term ptx_read_logic(ptx_reader *r)
{
    us_ir *ir = r->ir;
    const ptx_type *type = ptx_type_at(r, 0)->bits == 1 ? &ptx_pred : ptx_integer_type(r);
    us_term a = ptx_get_at(r, 1, type);
    switch (r->s->op) {
    case PTX_OP_and: return t_and(ir, a, ptx_get_at(r, 2, type));
    case PTX_OP_or: return t_or(ir, a, ptx_get_at(r, 2, type));
    case PTX_OP_xor: return t_xor(ir, a, ptx_get_at(r, 2, type));
    case PTX_OP_not: return t_not(ir, a);
    case PTX_OP_cnot: return t_resize(ir, t_int_is(ir, a, LLVMIntEQ, 0), LLVMTypeOf(a), false);
    case PTX_OP_brev: return us_intrinsic(ir, "llvm.bitreverse", &a, 1);
    default: return look_up(r, type);
    }
}

us_term ptx_read_shift(ptx_reader *r)
{
    const ptx_type *type = ptx_integer_type(r);
    LLVMOpcode op = r->s->op == PTX_OP_shl      ? LLVMShl
                    : type->class == PTX_SIGNED ? LLVMAShr
                                                : LLVMLShr;
    return us_shift(r->ir, op, ptx_get_at(r, 1, type), word_at(r, 2));
}

us_term ptx_read_funnel(ptx_reader *r)
{
    us_ir *ir = r->ir;
    bool left = ptx_has(r->s, PTX_l);
    us_term low = word_at(r, 1), high = word_at(r, 2), count = word_at(r, 3);
    us_term shifted =
        us_intrinsic(ir, left ? "llvm.fshl" : "llvm.fshr", US_VALUES(high, low, count));
    if (!ptx_has(r->s, PTX_clamp))
        return shifted;
    return t_select(ir, t_int_is(ir, count, LLVMIntULT, 32), shifted, left ? low : high);
}

us_term ptx_read_count(ptx_reader *r)
{
    us_ir *ir = r->ir;
    const ptx_type *type = ptx_integer_type(r);
    us_term a = ptx_get_at(r, 1, type);
    if (r->s->op == PTX_OP_popc)
        return t_resize(ir, us_intrinsic(ir, "llvm.ctpop", &a, 1), ir->i32, false);
    if (type->class == PTX_SIGNED)
        a = t_xor(ir, a, t_ashr(ir, a, type->bits - 1));
    us_term zeros = t_resize(ir, t_leading_zeros(ir, a), ir->i32, false);
    if (r->s->op == PTX_OP_clz)
        return zeros;
    if (!ptx_has(r->s, PTX_shiftamt))
        return t_sub(ir, us_i32(ir, type->bits - 1), zeros);
    return t_select(ir, t_int_is(ir, a, LLVMIntEQ, 0), us_i32(ir, -1), zeros);
}

static us_term low_ones(us_ir *ir, us_term like, us_term count)
{
    return t_not(ir, us_shift(ir, LLVMShl, t_int(like, -1), count));
}

/* The place of the n-th set bit, up or down from a start, by halving. */
us_term ptx_read_nth_bit(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_term mask = word_at(r, 1), start = word_at(r, 2), n = word_at(r, 3);
    us_term down = t_int_is(ir, n, LLVMIntSLT, 0), stays = t_int_is(ir, n, LLVMIntEQ, 0),
            last = us_i32(ir, 31);
    mask = t_select(ir, down, us_intrinsic(ir, "llvm.bitreverse", &mask, 1), mask);
    us_term from = t_select(ir, down, t_sub(ir, last, start), start);
    mask = t_and(ir, mask,
                 us_shift(ir, LLVMShl, t_select(ir, stays, us_i32(ir, 1), us_i32(ir, -1)), from));
    n = t_select(ir, stays, us_i32(ir, 1), t_select(ir, down, t_neg(ir, n), n));
    us_term place = us_i32(ir, 0);
    for (int step = 16; step; step /= 2) {
        us_term further = t_offset(ir, place, step),
                below = t_and(ir, mask, low_ones(ir, mask, further));
        place = t_select(ir, t_icmp(ir, us_intrinsic(ir, "llvm.ctpop", &below, 1), LLVMIntULT, n),
                         further, place);
    }
    return t_select(ir, t_icmp(ir, us_intrinsic(ir, "llvm.ctpop", &mask, 1), LLVMIntULT, n),
                    us_i32(ir, -1), t_select(ir, down, t_sub(ir, last, place), place));
}

/* Past its top, a signed number goes on with its sign. */
static us_term extract(us_ir *ir, us_term a, us_term start, us_term length, bool is_signed)
{
    us_term rest = us_shift(ir, is_signed ? LLVMAShr : LLVMLShr, a, start);
    if (!is_signed)
        return t_and(ir, rest, low_ones(ir, a, length));
    us_term spare = us_intrinsic(ir, "llvm.usub.sat",
                                 US_VALUES(us_i32(ir, t_width(ir, LLVMTypeOf(a))), length));
    return us_shift(ir, LLVMAShr, us_shift(ir, LLVMShl, rest, spare), spare);
}

us_term ptx_read_field(ptx_reader *r)
{
    us_ir *ir = r->ir;
    const ptx_type *type = ptx_integer_type(r);
    unsigned at = r->s->op == PTX_OP_bfi ? 3 : 2;
    us_term a = ptx_get_at(r, 1, type);
    us_term start = t_mask(ir, word_at(r, at), 0xff), length = t_mask(ir, word_at(r, at + 1), 0xff);
    if (r->s->op == PTX_OP_bfe)
        return extract(ir, a, start, length, type->class == PTX_SIGNED);
    us_term b = ptx_get_at(r, 2, type),
            mask = us_shift(ir, LLVMShl, low_ones(ir, a, length), start);
    return t_xor(ir, b, t_and(ir, mask, t_xor(ir, b, us_shift(ir, LLVMShl, a, start))));
}

us_term ptx_read_mask(ptx_reader *r)
{
    us_ir *ir = r->ir;
    int64_t kept = ptx_has(r->s, PTX_wrap) ? 31 : -1;
    us_term a = word_at(r, 1), length = t_mask(ir, word_at(r, 2), kept);
    if (r->s->op == PTX_OP_szext)
        return extract(ir, a, us_i32(ir, 0), length, ptx_integer_type(r)->class == PTX_SIGNED);
    return us_shift(ir, LLVMShl, low_ones(ir, a, length), t_mask(ir, a, kept));
}

us_term ptx_read_permute(ptx_reader *r)
{
    /* For each mode, from .f4e on: the selectors that c = 3, 2, 1 and 0 stand for. */
    static const uint64_t modes[] = {0x6543543243213210, 0x0123701267015670, 0x3333222211110000,
                                     0x3333322232113210, 0x3210221011100000, 0x3232101032321010};
    us_ir *ir = r->ir;
    us_term bytes = ptx_join(ir, US_VALUES(word_at(r, 1), word_at(r, 2)));
    us_term selectors = t_resize(ir, word_at(r, 3), ir->i64, false), picked[4];
    ptx_modifier mode = ptx_which(r->s, PTX_f4e, PTX_rc16);
    if (mode != PTX_MODIFIER_COUNT)
        selectors = LLVMBuildLShr(ir->builder, us_i64(ir, (int64_t)modes[mode - PTX_f4e]),
                                  t_shl(ir, t_mask(ir, selectors, 3), 4), "");
    for (unsigned i = 0; i < 4; i++) {
        us_term selector = t_lshr(ir, selectors, 4 * i);
        us_term byte = t_resize(
            ir, LLVMBuildLShr(ir->builder, bytes, t_shl(ir, t_mask(ir, selector, 7), 3), ""),
            ir->i8, false);
        picked[i] = t_select(ir, t_int_is(ir, t_mask(ir, selector, 8), LLVMIntNE, 0),
                             t_ashr(ir, byte, 7), byte);
    }
    return ptx_join(ir, picked, 4);
}
