/* packed.c: several small integers or reals in one register, and the formats of tensor cores. */
#include "compiler/ptx/reader.h"

static us_term word_at(ptx_reader *r, unsigned index)
{
    return ptx_get_at(r, index, &ptx_b32);
}

static us_term narrowed(us_ir *ir, us_term x, unsigned bits)
{
    return t_resize(ir, x, LLVMIntTypeInContext(ir->context, bits), false);
}

/* Extended to 32 bits. */
static us_term part_at(ptx_reader *r, unsigned operand, unsigned bits, unsigned index,
                       bool is_signed)
{
    us_ir *ir = r->ir;
    return t_resize(ir, narrowed(ir, t_lshr(ir, word_at(r, operand), bits * index), bits), ir->i32,
                    is_signed);
}

static bool is_signed_at(const ptx_reader *r, unsigned index)
{
    return ptx_type_at(r, index)->class == PTX_SIGNED;
}

us_term ptx_read_dot(ptx_reader *r)
{
    us_ir *ir = r->ir;
    unsigned count = r->s->op == PTX_OP_dp4a ? 4 : 2,
             first = count == 2 && ptx_has(r->s, PTX_hi) ? 2 : 0;
    us_term sum = word_at(r, 3);
    for (unsigned i = 0; i < count; i++)
        sum = t_add(ir, sum,
                    t_mul(ir, part_at(r, 1, 32 / count, i, is_signed_at(r, 0)),
                          part_at(r, 2, 8, first + i, is_signed_at(r, 1))));
    return sum;
}

us_term ptx_read_integer_pair(ptx_reader *r)
{
    us_ir *ir = r->ir;
    ptx_opcode op = r->s->op;
    PTX_REQUIRE(r, op == PTX_OP_add || op == PTX_OP_min || op == PTX_OP_max, "is not supported");
    us_term halves[2];
    for (unsigned i = 0; i < 2; i++) {
        us_term x = us_build_op(ir,
                                op == PTX_OP_add   ? US_OP_ADD
                                : op == PTX_OP_min ? US_OP_SMIN
                                                   : US_OP_SMAX,
                                part_at(r, 1, 16, i, ptx_has(r->s, PTX_s16x2)),
                                part_at(r, 2, 16, i, ptx_has(r->s, PTX_s16x2)));
        if (ptx_has(r->s, PTX_relu))
            x = us_build_op(ir, US_OP_SMAX, x, us_i32(ir, 0));
        halves[i] = narrowed(ir, x, 16);
    }
    return ptx_join(ir, halves, 2);
}

us_term ptx_read_differences(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_term bytes[4], sum = word_at(r, 3);
    for (unsigned i = 0; i < 4; i++) {
        us_term x = t_sub(ir, part_at(r, 1, 8, i, is_signed_at(r, 1)),
                          part_at(r, 2, 8, i, is_signed_at(r, 2)));
        x = us_intrinsic(ir, "llvm.abs", US_VALUES(x, us_const_int(ir->i1, 0)));
        if (ptx_has(r->s, PTX_sat))
            x = t_clamp(ir, x, 0, is_signed_at(r, 0) ? INT8_MAX : UINT8_MAX);
        sum = t_add(ir, sum, x);
        bytes[i] = narrowed(ir, x, 8);
    }
    return ptx_has(r->s, PTX_add) ? sum : ptx_join(ir, bytes, 4);
}

/* cvt.pack.sat d, a, b [, c] */
static us_term pack_saturated(ptx_reader *r)
{
    us_ir *ir = r->ir;
    unsigned bits = ptx_integer_type(r)->bits;
    PTX_REQUIRE(r, bits <= 16, "cannot pack this type");
    int64_t low = is_signed_at(r, 0) ? -(1 << (bits - 1)) : 0, high = low + (1 << bits) - 1;
    us_term pair =
        ptx_join(ir, US_VALUES(narrowed(ir, t_clamp(ir, word_at(r, 2), low, high), bits),
                               narrowed(ir, t_clamp(ir, word_at(r, 1), low, high), bits)));
    return bits == 16 ? pair : ptx_join(ir, US_VALUES(pair, narrowed(ir, word_at(r, 3), 16)));
}

/* A float's bits, rounded to nearest even without the `dropped` lowest, which go. */
static us_term shortened(us_ir *ir, us_term bits, unsigned dropped)
{
    us_term odd = t_mask(ir, t_lshr(ir, bits, dropped), 1);
    return t_lshr(ir, t_add(ir, t_offset(ir, bits, (1 << (dropped - 1)) - 1), odd), dropped);
}

static us_term rectified(const ptx_reader *r, us_term x)
{
    return ptx_has(r->s, PTX_relu)
               ? t_select(r->ir, t_is(r->ir, x, LLVMRealOLE, 0), t_real(x, 0), x)
               : x;
}

static us_term to_tf32(ptx_reader *r)
{
    enum { DROPPED = 13, UNIT = 1 << DROPPED, INFINITE = 0x7f800000 };
    us_ir *ir = r->ir;
    us_term x = rectified(r, t_from_bits(ir, word_at(r, 1), ir->f32)), bits = t_bits(ir, x);
    us_term rounded =
        ptx_has(r->s, PTX_rn)
            ? t_shl(ir, shortened(ir, bits, DROPPED), DROPPED)
            : t_mask(ir, t_offset(ir, bits, ptx_has(r->s, PTX_rna) ? UNIT / 2 : 0), -UNIT);
    if (ptx_has(r->s, PTX_satfinite))
        rounded = t_select(ir, t_int_is(ir, t_mask(ir, rounded, INT32_MAX), LLVMIntEQ, INFINITE),
                           t_offset(ir, rounded, -UNIT), rounded);
    return t_select(ir, t_is_nan(ir, x), t_mask(ir, bits, -UNIT), rounded);
}

static us_term to_eight_bits(const ptx_reader *r, us_term x)
{
    us_ir *ir = r->ir;
    bool is_wide = ptx_has(r->s, PTX_e5m2x2);
    int fraction = is_wide ? 2 : 3, bias = is_wide ? 15 : 7;
    x = rectified(r, x);
    us_term size = us_build_op(ir, US_OP_SMIN, t_abs(ir, x), t_real(x, is_wide ? 57344 : 448));
    us_term normal =
        t_offset(ir, shortened(ir, t_bits(ir, size), 23 - fraction), -((127 - bias) << fraction));
    us_term steps = t_rint(ir, t_times(ir, size, 1 << (bias - 1 + fraction)));
    us_term bits = t_select(ir, t_is(ir, steps, LLVMRealOLT, 1 << fraction),
                            LLVMBuildFPToSI(ir->builder, steps, ir->i32, ""), normal);
    bits = t_or(ir, bits, t_mask(ir, t_lshr(ir, t_bits(ir, x), 24), 0x80));
    return t_select(ir, t_is_nan(ir, x), ptx_usual_nan(ir->i8), narrowed(ir, bits, 8));
}

/* Both formats are a half with fewer bits, the one also with another bias. */
static us_term from_eight_bits(ptx_reader *r, us_term byte, const ptx_type *halves)
{
    us_ir *ir = r->ir;
    us_term bits = t_shl(ir, byte, 8);
    if (ptx_has(r->s, PTX_e5m2x2))
        return ptx_finish_real(r, ptx_widen_lane(ir, bits, halves, 0), halves, US_ROUND_NEAREST);
    us_term x = ptx_widen_lane(ir, t_mask(ir, t_ashr(ir, bits, 1), ~0x4000), halves, 0);
    return t_select(ir, t_int_is(ir, t_mask(ir, byte, 0x7f), LLVMIntEQ, 0x7f),
                    ptx_usual_nan(ir->i16),
                    ptx_finish_real(r, t_times(ir, x, 256), halves, US_ROUND_NEAREST));
}

us_term ptx_read_packed_conversion(ptx_reader *r)
{
    static const ptx_type pair_of_bytes = {".b16", PTX_BITS, 16, 1};
    us_ir *ir = r->ir;
    if (ptx_has(r->s, PTX_pack))
        return pack_saturated(r);
    if (ptx_has(r->s, PTX_tf32))
        return to_tf32(r);
    const ptx_type *other = ptx_type_at(r, 0);
    bool narrows = ptx_has(r->s, PTX_satfinite), is_pair = other->lanes == 2;
    PTX_REQUIRE(r, other->class == PTX_REAL && (is_pair || (narrows && other->bits == 32)),
                "cannot convert these types");
    us_term parts[2];
    for (unsigned i = 0; i < 2; i++)
        parts[i] =
            narrows
                ? to_eight_bits(r, ptx_real_lane(r, is_pair ? 1 : 2 - i, other, is_pair ? i : 0))
                : from_eight_bits(r, t_lshr(ir, ptx_get_at(r, 1, &pair_of_bytes), 8 * i), other);
    return ptx_join(ir, parts, 2);
}
