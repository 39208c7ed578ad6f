/* permute.c: picks lanes by a vector of lane numbers, for which LLVM has no instruction.
 *
 * Its back end can find a permutation among extracts and inserts, but not once a part of them has
 * been hoisted out of a loop. So x86's own instruction is used where there is one. */
#include "compiler/cpu/widen.h"
#include "support/numbers.h"

enum { WORD_BITS = 32, MIN_WORDS = 8, MAX_REGISTERS = 4 };

static LLVMValueRef one_by_one(const us_widener *w, LLVMValueRef values, LLVMValueRef from)
{
    us_ir *ir = w->ir;
    LLVMValueRef result = LLVMGetPoison(LLVMTypeOf(values));
    for (unsigned i = 0; i < w->width; i++) {
        LLVMValueRef source = LLVMBuildExtractElement(ir->builder, from, us_i32(ir, i), "");
        result = us_with_lane(w, result, us_i32(ir, i),
                              LLVMBuildExtractElement(ir->builder, values, source, ""));
    }
    return result;
}

static int starting_at(int lane, int first)
{
    return first + lane;
}

LLVMValueRef us_concatenate(us_ir *ir, LLVMValueRef *parts, unsigned count)
{
    unsigned width = LLVMGetVectorSize(LLVMTypeOf(parts[0]));
    for (unsigned span = 1; span < count; span *= 2)
        for (unsigned i = 0; i < count; i += 2 * span)
            parts[i] = us_permute(ir, parts[i], i + span < count ? parts[i + span] : NULL,
                                  2 * span * width, starting_at, 0);
    return parts[0];
}

static int in_turns(int lane, int width)
{
    return lane / 2 + lane % 2 * width;
}

/* Each register of the result takes its words from whichever register has them. */
static LLVMValueRef pick_words(us_ir *ir, LLVMValueRef words, LLVMValueRef from,
                               unsigned per_register)
{
    LLVMBuilderRef b = ir->builder;
    const char *name =
        per_register == MIN_WORDS ? "llvm.x86.avx2.permd" : "llvm.x86.avx512.permvar.si.512";
    unsigned count = LLVMGetVectorSize(LLVMTypeOf(words)) / per_register;
    LLVMValueRef parts[MAX_REGISTERS] = {0};
    for (unsigned to = 0; to < count; to++) {
        LLVMValueRef wanted =
            us_permute(ir, from, NULL, per_register, starting_at, (int)(to * per_register));
        for (unsigned first = 0; first < count * per_register; first += per_register) {
            LLVMValueRef source =
                us_permute(ir, words, NULL, per_register, starting_at, (int)first);
            LLVMValueRef picked = us_intrinsic(ir, name, US_VALUES(source, wanted));
            LLVMValueRef here =
                LLVMBuildICmp(b, LLVMIntSGE, wanted, us_const_int(LLVMTypeOf(wanted), first), "");
            parts[to] = first ? LLVMBuildSelect(b, here, picked, parts[to], "") : picked;
        }
    }
    return us_concatenate(ir, parts, count);
}

LLVMValueRef us_pick_lanes(const us_widener *w, LLVMValueRef values, LLVMValueRef from)
{
    us_ir *ir = w->ir;
    LLVMBuilderRef b = ir->builder;
    values = LLVMBuildFreeze(b, values, "");
    from = LLVMBuildAnd(b, LLVMBuildFreeze(b, from, ""),
                        us_const_int(LLVMTypeOf(from), w->width - 1), "");
    if (us_is_lane_type(LLVMTypeOf(from)))
        return LLVMBuildExtractElement(b, values, from, "");

    LLVMTypeRef type = LLVMTypeOf(values), element = LLVMGetElementType(type);
    unsigned bits = LLVMSizeOfTypeInBits(ir->layout, element),
             words = w->width * us_divide_up(bits, WORD_BITS);
    unsigned per_register = us_min(words, w->kernel->target.permuted_words);
    if (per_register < MIN_WORDS || words > MAX_REGISTERS * per_register || element == ir->ptr ||
        (bits > WORD_BITS && bits != 2 * WORD_BITS))
        return one_by_one(w, values, from);
    if (bits > WORD_BITS) {
        LLVMValueRef low = LLVMBuildAdd(b, from, from, "");
        from = us_permute(ir, low, LLVMBuildAdd(b, low, us_const_int(LLVMTypeOf(low), 1), ""),
                          words, in_turns, (int)w->width);
        return LLVMBuildBitCast(
            b,
            pick_words(ir, LLVMBuildBitCast(b, values, LLVMTypeOf(from), ""), from, per_register),
            type, "");
    }
    LLVMTypeRef integers = us_wide_type(w, LLVMIntTypeInContext(ir->context, bits));
    values =
        LLVMBuildSExtOrBitCast(b, LLVMBuildBitCast(b, values, integers, ""), LLVMTypeOf(from), "");
    return LLVMBuildBitCast(
        b, LLVMBuildTruncOrBitCast(b, pick_words(ir, values, from, per_register), integers, ""),
        type, "");
}
