/* comparisons.c: comparing, testing and selecting. */
#include "compiler/ptx/reader.h"

#include <math.h>

static us_term compare_lane(ptx_reader *r, const ptx_type *type, unsigned lane)
{
    /* In the order of the modifiers, from .eq on. */
    static const LLVMIntPredicate of_signed[] = {LLVMIntEQ,  LLVMIntNE,  LLVMIntSLT,
                                                 LLVMIntSLE, LLVMIntSGT, LLVMIntSGE};
    static const LLVMIntPredicate of_unsigned[] = {LLVMIntEQ,  LLVMIntNE,  LLVMIntULT, LLVMIntULE,
                                                   LLVMIntUGT, LLVMIntUGE, LLVMIntULT, LLVMIntULE,
                                                   LLVMIntUGT, LLVMIntUGE};
    static const LLVMRealPredicate ordered[] = {LLVMRealOEQ, LLVMRealONE, LLVMRealOLT,
                                                LLVMRealOLE, LLVMRealOGT, LLVMRealOGE};
    static const LLVMRealPredicate unordered[] = {LLVMRealUEQ, LLVMRealUNE, LLVMRealULT,
                                                  LLVMRealULE, LLVMRealUGT, LLVMRealUGE,
                                                  LLVMRealORD, LLVMRealUNO};
    ptx_modifier how = ptx_which(r->s, PTX_eq, PTX_nan);
    bool is_real = ptx_is_real(type);
    PTX_REQUIRE(r, how <= PTX_ge || (how != PTX_MODIFIER_COUNT && is_real == (how >= PTX_equ)),
                "lacks a comparison for its type");
    if (is_real)
        return t_fcmp(r->ir, ptx_real_lane(r, 1, type, lane),
                      how <= PTX_ge ? ordered[how - PTX_eq] : unordered[how - PTX_equ],
                      ptx_real_lane(r, 2, type, lane));
    return t_icmp(
        r->ir, ptx_get_at(r, 1, type),
        (type->class == PTX_SIGNED && how <= PTX_ge ? of_signed : of_unsigned)[how - PTX_eq],
        ptx_get_at(r, 2, type));
}

static us_term combine(ptx_reader *r, us_term test)
{
    ptx_modifier how = ptx_which(r->s, PTX_and, PTX_xor);
    if (how == PTX_MODIFIER_COUNT)
        return test;
    return (how == PTX_and  ? t_and
            : how == PTX_or ? t_or
                            : t_xor)(r->ir, test, ptx_get_at(r, 3, &ptx_pred));
}

/* setp's second result is the opposite test, or that of a pair's upper lane. */
us_term ptx_read_compare(ptx_reader *r)
{
    us_ir *ir = r->ir;
    const ptx_type *to = ptx_type_at(r, 0), *from = ptx_type_at(r, r->s->op == PTX_OP_set);
    us_term first = compare_lane(r, from, 0);
    us_term tests[] = {combine(r, first),
                       combine(r, from->lanes == 2 ? compare_lane(r, from, 1) : t_not(ir, first))};
    if (r->s->op == PTX_OP_setp)
        return ptx_put_pair(r, tests[0], tests[1]);

    PTX_REQUIRE(r, to->bits * to->lanes >= 16, "needs a wider result");
    LLVMTypeRef type = LLVMIntTypeInContext(ir->context, to->bits * to->lanes / from->lanes);
    int64_t truth = to->class == PTX_BRAIN  ? 0x3f80
                    : to->class != PTX_REAL ? -1
                    : to->bits == 16        ? 0x3c00
                                            : 0x3f800000;
    for (unsigned i = 0; i < 2; i++)
        tests[i] = t_select(ir, tests[i], us_const_int(type, truth), LLVMConstNull(type));
    return ptx_join(ir, tests, from->lanes);
}

us_term ptx_read_select(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_term condition;
    if (r->s->op == PTX_OP_selp)
        condition = ptx_get_at(r, 3, &ptx_pred);
    else if (ptx_is_real(ptx_type_at(r, 1)))
        condition = t_is(ir, ptx_real_lane(r, 3, ptx_type_at(r, 1), 0), LLVMRealOGE, 0);
    else
        condition = t_int_is(ir, ptx_get_at(r, 3, &ptx_b32), LLVMIntSGE, 0);
    return t_select(ir, condition, ptx_get_at(r, 1, ptx_type_at(r, 0)),
                    ptx_get_at(r, 2, ptx_type_at(r, 0)));
}

/* PTX counts the zeros as normal. */
us_term ptx_read_test(ptx_reader *r)
{
    us_ir *ir = r->ir;
    PTX_REQUIRE(r, ptx_is_real(ptx_type_at(r, 0)), "needs a real type");
    us_term size = t_abs(ir, ptx_real_lane(r, 1, ptx_type_at(r, 0), 0));
    us_term finite = t_is(ir, size, LLVMRealOLT, INFINITY);
    us_term subnormal =
        t_and(ir, t_is(ir, size, LLVMRealOGT, 0),
              t_is(ir, size, LLVMRealOLT, ldexp(1, 1 - t_bias(ir, LLVMTypeOf(size)))));
    switch (ptx_which(r->s, PTX_finite, PTX_subnormal)) {
    case PTX_finite: return finite;
    case PTX_infinite: return t_is(ir, size, LLVMRealOEQ, INFINITY);
    case PTX_number: return t_not(ir, t_is_nan(ir, size));
    case PTX_notanumber: return t_is_nan(ir, size);
    case PTX_normal: return t_and(ir, finite, t_not(ir, subnormal));
    default: return subnormal;
    }
}
