/* neighbors.c: gives vector accesses at a fixed distance from each other one address to go by.
 *
 *   before:  in[y * n + x + n]            after:  %p = &in[y * n + x + n]
 *            in[(y + 1) * n + x - 1]              %p - 1
 *
 * That saves their arithmetic, and lets LLVM see which loads the rows of a unit share. Addresses
 * are compared as polynomials modulo 2^32, where casts and wrapping make no difference. Two
 * accesses to one allocation under 2 GiB cannot differ by more than that shows. */
#include "compiler/cpu/kernel.h"
#include "compiler/ir/build.h"
#include "compiler/ir/pointers.h"

#include <string.h>

enum { MAX_FACTORS = 3, MAX_TERMS = 12, MAX_DEPTH = 16, MAX_ANCHORS = 64 };

typedef struct {
    LLVMValueRef factors[MAX_FACTORS]; /* in descending order, so NULLs come last */
    uint32_t coefficient;
} term;

typedef struct {
    term terms[MAX_TERMS];
    unsigned count;
    bool overflowed;
} polynomial;

typedef struct {
    us_ir *ir;
    us_map expanded; /* to polynomials */
} expander;

static void add_term(polynomial *sum, term t)
{
    unsigned i = 0;
    while (i < sum->count &&
           memcmp((void *)sum->terms[i].factors, (void *)t.factors, sizeof t.factors) != 0)
        i++;
    if (i == MAX_TERMS) {
        sum->overflowed = true;
        return;
    }
    if (i < sum->count)
        t.coefficient += sum->terms[i].coefficient;
    else
        sum->count++;
    sum->terms[i] = t.coefficient ? t : sum->terms[--sum->count];
}

static void add_multiple(polynomial *sum, const polynomial *p, uint32_t multiple)
{
    for (const term *t = p->terms; t < p->terms + p->count; t++) {
        term scaled = *t;
        scaled.coefficient *= multiple;
        add_term(sum, scaled);
    }
}

static void add_product(polynomial *sum, const term *a, const term *b)
{
    term product = {.coefficient = a->coefficient * b->coefficient};
    unsigned i = 0, j = 0;
    for (unsigned f = 0; f < MAX_FACTORS; f++)
        product.factors[f] = (uintptr_t)a->factors[i] >= (uintptr_t)b->factors[j] ? a->factors[i++]
                                                                                  : b->factors[j++];
    sum->overflowed |= (i < MAX_FACTORS && a->factors[i]) || (j < MAX_FACTORS && b->factors[j]);
    add_term(sum, product);
}

static bool has_low_word(const us_ir *ir, LLVMValueRef value)
{
    return LLVMTypeOf(value) == ir->i32 || LLVMTypeOf(value) == ir->i64;
}

/* If the low word of `value` is a multiple of that of another value: that value. */
static LLVMValueRef multiplicand(const us_ir *ir, LLVMValueRef value, uint32_t *multiple)
{
    LLVMOpcode op = us_opcode(value);
    *multiple = 1;
    if (op == LLVMSExt || op == LLVMZExt || op == LLVMTrunc)
        return has_low_word(ir, LLVMGetOperand(value, 0)) ? LLVMGetOperand(value, 0) : NULL;
    if (!LLVMIsABinaryOperator(value) || !LLVMIsAConstantInt(LLVMGetOperand(value, 1)))
        return NULL;
    LLVMValueRef first = LLVMGetOperand(value, 0);
    uint64_t constant = us_constant_operand(value, 1);
    if (op == LLVMAnd)
        return (uint32_t)constant == UINT32_MAX ? first : NULL;
    if (op == LLVMShl && constant < 32) {
        *multiple <<= constant;
        return first;
    }
    bool extends = op == LLVMAShr && constant && constant <= 32 && us_opcode(first) == LLVMShl &&
                   LLVMGetOperand(first, 1) == us_i64(ir, 32);
    *multiple <<= extends ? 32 - constant : 0;
    return extends ? LLVMGetOperand(first, 0) : NULL;
}

static const polynomial *expand(expander *e, LLVMValueRef value, unsigned depth);

/* False if `value` is not made of smaller parts. */
static bool add_parts(expander *e, polynomial *sum, LLVMValueRef value, unsigned depth)
{
    LLVMOpcode op = us_opcode(value);
    uint32_t multiple;
    LLVMValueRef part = multiplicand(e->ir, value, &multiple);
    if (part) {
        add_multiple(sum, expand(e, part, depth), multiple);
    } else if (op == LLVMAdd || op == LLVMSub || (op == LLVMOr && LLVMGetIsDisjoint(value))) {
        add_multiple(sum, expand(e, LLVMGetOperand(value, 0), depth), 1);
        add_multiple(sum, expand(e, LLVMGetOperand(value, 1), depth),
                     op == LLVMSub ? UINT32_MAX : 1);
    } else if (op == LLVMMul) {
        const polynomial *a = expand(e, LLVMGetOperand(value, 0), depth),
                         *b = expand(e, LLVMGetOperand(value, 1), depth);
        for (unsigned i = 0; i < a->count * b->count; i++)
            add_product(sum, &a->terms[i / b->count], &b->terms[i % b->count]);
    } else if (op == LLVMGetElementPtr) {
        add_multiple(sum, expand(e, LLVMGetOperand(value, 0), depth), 1);
        for (int i = 1; i < LLVMGetNumOperands(value); i++) {
            us_gep_term step = us_gep_term_of(e->ir, value, i);
            if (!has_low_word(e->ir, LLVMGetOperand(value, i)))
                return false;
            add_multiple(sum, expand(e, LLVMGetOperand(value, i), depth), step.scale);
            add_term(sum, (term){.coefficient = step.bytes});
        }
    } else {
        return false;
    }
    return !sum->overflowed;
}

static const polynomial *expand(expander *e, LLVMValueRef value, unsigned depth)
{
    polynomial *sum = us_map_get(&e->expanded, value);
    if (sum)
        return sum;
    sum = US_NEW(&e->ir->arena, polynomial, 1);
    if (LLVMIsAConstantInt(value))
        add_term(sum, (term){.coefficient = LLVMConstIntGetZExtValue(value)});
    else if (!depth || !add_parts(e, sum, value, depth - 1))
        *sum = (polynomial){{{{value}, 1}}, .count = 1};
    us_map_put(e->ir, &e->expanded, value, sum);
    return sum;
}

static bool find_distance(expander *e, LLVMValueRef from, LLVMValueRef to, int32_t *distance)
{
    polynomial difference = *expand(e, to, MAX_DEPTH);
    add_multiple(&difference, expand(e, from, MAX_DEPTH), UINT32_MAX);
    *distance = difference.count ? (int32_t)difference.terms[0].coefficient : 0;
    return !difference.overflowed &&
           (!difference.count || (difference.count == 1 && !difference.terms[0].factors[0]));
}

/* A distance that cancels the pointer that both start from shows that they share an allocation. */
void us_relate_neighbors(us_ir *ir, LLVMValueRef function)
{
    expander e = {.ir = ir};
    US_EACH_BLOCK (function, block) {
        LLVMValueRef anchors[MAX_ANCHORS];
        unsigned count = 0;
        US_EACH_IN_BLOCK (block, in) {
            if (!us_is_plain_access(in) ||
                LLVMGetTypeKind(us_access_type(in)) != LLVMVectorTypeKind)
                continue;
            LLVMValueRef pointer = us_access_pointer(in);
            int32_t distance = 0;
            unsigned i = 0;
            while (i < count && !find_distance(&e, anchors[i], pointer, &distance))
                i++;
            if (i < count) {
                us_build_before(ir, in);
                LLVMSetOperand(in, us_access_pointer_index(in),
                               us_byte_offset(ir, anchors[i], us_i64(ir, distance)));
            } else if (count < MAX_ANCHORS) {
                anchors[count++] = pointer;
            }
        }
    }
}
