/* speculate_values.c: straightens the indices that bend only at the edges of a range or a row.
 *
 *   before:  %left = max(x - 1, 0)       after:  guard:  x - 1 >= 0;  0 <= i - %y * n < n
 *            %y = i / n, %x = i % n              whole:  %left = x - 1
 *                                                        %y = common(i) / n, %x = i - %y * n
 *
 * Such indices then have strides, and their accesses need neither a test nor a gather. */
#include "compiler/cpu/guard.h"
#include "compiler/ir/build.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

#include <math.h>

enum {
    ROUNDS = 3, /* each one goes a step deeper into `i / width % height` */
    MAX_GUESSES = 64,
    NEAR_THE_START = 64, /* a bound below this is one that most ids are above */
    MIN_RUN = 96,        /* items between two bends */
    ADDRESS_DEPTH = 6,
};

typedef struct {
    us_ir *ir;
    us_region *region;
    const us_shapes *s;
} guesser;

typedef struct guess guess;
struct guess {
    LLVMValueRef (*apply)(const guesser *g, LLVMValueRef in, const guess *how);
    LLVMValueRef value, other;
    LLVMIntPredicate predicate; /* between the two, for a clamp */
    bool outcome;               /* of the condition, for a select */
};

static void require(const guesser *g, LLVMValueRef condition, bool wanted)
{
    us_require(g->ir, us_evaluate(g->ir, g->region, g->s->cfg->function, condition), wanted);
}

static bool has_stride(const guesser *g, LLVMValueRef value)
{
    us_shape shape = us_shape_of(g->s, value);
    return shape.stride && shape.kind <= US_SHAPE_LIKELY;
}

static bool is_uniform(const guesser *g, LLVMValueRef value)
{
    us_shape shape = us_shape_of(g->s, value);
    return shape.kind == US_SHAPE_EXACT && !shape.stride;
}

static bool is_near_the_start(LLVMValueRef bound)
{
    return LLVMIsAConstantInt(bound) && LLVMConstIntGetSExtValue(bound) < NEAR_THE_START;
}

static bool leads_to_address(LLVMValueRef value, unsigned depth, int *budget)
{
    US_EACH_USE (value, use) {
        LLVMValueRef user = LLVMGetUser(use);
        if (us_opcode(user) == LLVMGetElementPtr || us_access_pointer(user) == value)
            return true;
        if (depth && --*budget > 0 && !us_access_pointer(user) && us_opcode(user) != LLVMICmp &&
            leads_to_address(user, depth - 1, budget))
            return true;
    }
    return false;
}

static LLVMValueRef unclamp(const guesser *g, LLVMValueRef in, const guess *how)
{
    (void)in;
    require(g, LLVMBuildICmp(g->ir->builder, how->predicate, how->value, how->other, ""), true);
    return how->value;
}

static guess guess_clamp(const guesser *g, LLVMValueRef call)
{
    static const struct {
        const char *name;
        LLVMIntPredicate predicate;
        bool from_below;
    } clamps[] = {{"llvm.smax", LLVMIntSGE, true},
                  {"llvm.umax", LLVMIntUGE, true},
                  {"llvm.smin", LLVMIntSLE, false},
                  {"llvm.umin", LLVMIntULE, false}};
    if (us_is_intrinsic(call, "llvm.abs") && has_stride(g, LLVMGetOperand(call, 0)))
        return (guess){unclamp, LLVMGetOperand(call, 0), LLVMConstNull(LLVMTypeOf(call)),
                       .predicate = LLVMIntSGE};
    for (size_t i = 0; i < US_COUNT(clamps); i++) {
        if (!us_is_intrinsic(call, clamps[i].name))
            continue;
        unsigned side = is_uniform(g, LLVMGetOperand(call, 0));
        LLVMValueRef value = LLVMGetOperand(call, side), bound = LLVMGetOperand(call, !side);
        if (has_stride(g, value) && is_uniform(g, bound) &&
            is_near_the_start(bound) == clamps[i].from_below)
            return (guess){unclamp, value, bound, .predicate = clamps[i].predicate};
    }
    return (guess){0};
}

static LLVMValueRef choose(const guesser *g, LLVMValueRef in, const guess *how)
{
    require(g, LLVMGetOperand(in, 0), how->outcome);
    return LLVMGetOperand(in, how->outcome ? 1 : 2);
}

/* What a comparison of an id with a bound gives in the middle of a range. */
static bool usual_outcome(const guesser *g, LLVMValueRef compare)
{
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(compare);
    if (predicate == LLVMIntEQ || predicate == LLVMIntNE)
        return predicate == LLVMIntNE;
    unsigned side = is_uniform(g, LLVMGetOperand(compare, 0));
    return (us_is_less(predicate) != side) != is_near_the_start(LLVMGetOperand(compare, !side));
}

static guess guess_select(const guesser *g, LLVMValueRef select)
{
    LLVMValueRef condition = LLVMGetOperand(select, 0);
    bool first = has_stride(g, LLVMGetOperand(select, 1)),
         second = has_stride(g, LLVMGetOperand(select, 2));
    if (!has_stride(g, select) || is_uniform(g, condition) ||
        (first == second && us_opcode(condition) != LLVMICmp))
        return (guess){0};
    bool outcome = first == second ? usual_outcome(g, condition) : first;
    return us_holds_in_runs(g->s, condition, outcome)
               ? (guess){choose, condition, .outcome = outcome}
               : (guess){0};
}

static LLVMValueRef build_common(us_ir *ir, LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    LLVMValueRef call =
        us_call(ir, us_text(ir, US_COMMON ".%s", us_type_suffix(ir, type)), type, US_VALUES(value));
    /* Free of effects, but not to be moved to where other lanes are active. */
    us_add_attribute(ir, LLVMGetCalledValue(call), LLVMAttributeFunctionIndex, "memory", 0);
    us_add_attribute(ir, LLVMGetCalledValue(call), LLVMAttributeFunctionIndex, "willreturn", 0);
    return call;
}

/* With both operands below the sign bit nothing wraps, and signed and unsigned division agree. */
static LLVMValueRef divide_once(const guesser *g, LLVMValueRef in, const guess *how)
{
    LLVMBuilderRef b = g->ir->builder;
    LLVMValueRef dividend = how->value, divisor = how->other, zero = LLVMConstNull(LLVMTypeOf(in));
    LLVMValueRef quotient = LLVMBuildUDiv(b, build_common(g->ir, dividend), divisor, "");
    LLVMValueRef remainder =
        LLVMBuildNSWSub(b, dividend, LLVMBuildMul(b, quotient, divisor, ""), "");
    const LLVMValueRef terms[] = {LLVMBuildICmp(b, LLVMIntSGE, dividend, zero, ""),
                                  LLVMBuildICmp(b, LLVMIntSGT, divisor, zero, ""),
                                  LLVMBuildICmp(b, LLVMIntULT, remainder, divisor, "")};
    for (size_t i = 0; i < US_COUNT(terms); i++)
        require(g, terms[i], true);
    if (LLVMIsAConstantInt(divisor))
        g->region->breaks =
            fmax(g->region->breaks, fabs((double)us_shape_of(g->s, dividend).stride) /
                                        (double)LLVMConstIntGetZExtValue(divisor));
    LLVMOpcode op = us_opcode(in);
    return op == LLVMURem || op == LLVMSRem || op == LLVMAnd ? remainder : quotient;
}

/* The divisor that `in` divides by, or takes the remainder of; NULL if it does neither. */
static LLVMValueRef divisor_of(LLVMValueRef in)
{
    enum { MAX_SHIFT = 30 };
    LLVMValueRef operand = LLVMGetOperand(in, 1);
    if (us_is_division(in) || !LLVMIsAConstantInt(operand))
        return us_is_division(in) ? operand : NULL;
    uint64_t constant = LLVMConstIntGetZExtValue(operand);
    if ((us_opcode(in) == LLVMLShr || us_opcode(in) == LLVMAShr) && constant <= MAX_SHIFT)
        return us_const_int(LLVMTypeOf(in), INT64_C(1) << constant);
    bool masks =
        us_opcode(in) == LLVMAnd && !(constant >> MAX_SHIFT) && us_is_power_of_two(constant + 1);
    return masks ? us_const_int(LLVMTypeOf(in), (int64_t)constant + 1) : NULL;
}

static guess guess_division(const guesser *g, LLVMValueRef in)
{
    LLVMValueRef dividend = LLVMGetOperand(in, 0), divisor = divisor_of(in);
    us_shape shape = us_shape_of(g->s, dividend);
    if (!divisor || !shape.stride || shape.kind > US_SHAPE_ADDRESS || !is_uniform(g, divisor) ||
        us_shape_of(g->s, in).kind != US_SHAPE_LIKELY)
        return (guess){0};
    double run =
        LLVMIsAConstantInt(divisor) ? (double)LLVMConstIntGetSExtValue(divisor) : 4 * MIN_RUN;
    return run >= MIN_RUN * fabs((double)shape.stride)
               ? (guess){divide_once, dividend, .other = divisor}
               : (guess){0};
}

/* `all` also takes what leads to no address, since a guard has none. */
static guess guess_value(const guesser *g, LLVMValueRef in, bool all)
{
    const us_ir *ir = g->ir;
    LLVMTypeRef type = LLVMTypeOf(in);
    int budget = MAX_GUESSES;
    if (!LLVMGetFirstUse(in) || (type != ir->i32 && type != ir->i64 && type != ir->ptr))
        return (guess){0};
    guess found = LLVMIsABinaryOperator(in)     ? guess_division(g, in)
                  : us_opcode(in) == LLVMSelect ? guess_select(g, in)
                  : us_opcode(in) == LLVMCall   ? guess_clamp(g, in)
                                                : (guess){0};
    bool pays =
        found.apply && (all || us_is_division(in) || leads_to_address(in, ADDRESS_DEPTH, &budget));
    return pays && us_can_evaluate(ir, found.value) &&
                   (!found.other || us_can_evaluate(ir, found.other))
               ? found
               : (guess){0};
}

/* Returns how many of at most `limit` guesses it made; with no region, only whether it could. */
static unsigned guess_values(us_cpu_kernel *k, us_region *region, LLVMValueRef function,
                             unsigned limit)
{
    const guesser g = {k->ir, region, us_group_shapes_of(k, us_cfg_of(k->ir, function))};
    unsigned count = 0;
    US_EACH_INSTRUCTION (function, in) {
        bool analyzed = us_shape_of(g.s, in).kind != US_SHAPE_UNSEEN;
        guess found = analyzed && count < limit
                          ? guess_value(&g, in, region && function == region->guard)
                          : (guess){0};
        count += found.apply != NULL;
        if (!found.apply || !region)
            continue;
        us_build_before(k->ir, in);
        /* Erasing it would let a new instruction have its address, and so its shape. */
        LLVMReplaceAllUsesWith(in, found.apply(&g, in, &found));
    }
    return count;
}

bool us_speculate_values(us_cpu_kernel *k, us_region *region)
{
    if (!region->guard && !guess_values(k, NULL, region->item, 1))
        return false;
    if (!region->guard)
        us_begin_guard(k, region, &(us_map){0});
    unsigned total = 0, count = 1;
    for (unsigned round = 0; round < ROUNDS && count; round++) {
        count = guess_values(k, region, region->guard, MAX_GUESSES);
        count += guess_values(k, region, region->whole, MAX_GUESSES);
        total += count;
    }
    return total;
}
