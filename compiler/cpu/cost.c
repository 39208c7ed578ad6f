/* cost.c: a round of a loop takes as long as its instructions take to issue, or as its longest
 * recurrence takes to complete. Copies share the second, which is why jamming pays, and compete for
 * registers, which is what limits it. The numbers are cycles, rounded from Zen 4. */
#include "compiler/cpu/cost.h"

#include "compiler/cpu/check_hooks.h"
#include "compiler/cpu/math.h"
#include "compiler/cpu/widen.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { ASSUMED_ROUNDS = 32, CACHE_LINE = 64, MAX_RECURRENCES = 6 };
enum { OVERLAPPED_OPERATIONS = 96 }; /* how far the processor looks ahead */
enum { CACHE_WAY = 4096, CACHE_WAYS = 8, CROWDING_STRIDE = 512, MISS_CYCLES = 3 };
enum { UNKNOWN_STEP = INT32_MAX };

typedef struct {
    const us_shapes *s;
    const us_cpu_kernel *k;
    bool scalar;
} model;

static double copies_of(const model *m, unsigned ids)
{
    const unsigned *jam = m->s->plan.jam;
    return m->scalar ? 1 : (ids & US_ALONG ? jam[0] : 1) * (ids & US_ACROSS ? jam[1] : 1);
}

static double registers_of(const model *m, LLVMTypeRef type)
{
    if (type == m->k->ir->none)
        return 1;
    uint64_t bits = LLVMSizeOfTypeInBits(m->k->ir->layout, type);
    return (double)us_divide_up(bits * m->s->plan.width, m->k->target.vector_bits);
}

static bool is_wide(const model *m, LLVMValueRef value)
{
    return !m->scalar && us_shape_of(m->s, value).kind > US_SHAPE_ADDRESS;
}

static bool is_slow_arithmetic(LLVMValueRef in)
{
    return us_opcode(in) == LLVMFDiv || us_is_intrinsic(in, "llvm.sqrt") ||
           (us_is_division(in) && !LLVMIsAConstant(LLVMGetOperand(in, 1)));
}

/* How much `value` grows in a round of the loop. */
static int64_t step_of(const model *m, const us_loop *loop, LLVMValueRef value, unsigned depth)
{
    const us_block *block = us_cfg_block_of(m->s->cfg, value);
    if (!us_loop_holds(loop, block))
        return 0;
    LLVMOpcode op = us_opcode(value);
    if (op == LLVMPHI && block == loop->header) {
        LLVMValueRef next = us_loop_next(loop, value);
        bool counts = (us_opcode(next) == LLVMAdd || us_opcode(next) == LLVMGetElementPtr) &&
                      LLVMIsAConstantInt(LLVMGetOperand(next, 1));
        return counts ? LLVMConstIntGetSExtValue(LLVMGetOperand(next, 1)) % UNKNOWN_STEP
                      : UNKNOWN_STEP;
    }
    bool linear =
        op == LLVMAdd || op == LLVMSub || op == LLVMOr || op == LLVMGetElementPtr ||
        LLVMIsACastInst(value) ||
        ((op == LLVMShl || op == LLVMMul) && LLVMIsAConstantInt(LLVMGetOperand(value, 1)));
    if (!linear || !depth)
        return UNKNOWN_STEP;
    double step = 0;
    for (int i = 0; i < LLVMGetNumOperands(value); i++) {
        double factor = op == LLVMShl   ? ldexp(1, (int)us_constant_operand(value, 1))
                        : op == LLVMMul ? (double)us_constant_operand(value, 1)
                        : op == LLVMGetElementPtr && i
                            ? (double)us_gep_term_of(m->k->ir, value, i).scale
                            : 1;
        step += factor * (double)llabs(step_of(m, loop, LLVMGetOperand(value, i), depth - 1));
    }
    return (int64_t)fmin(step, UNKNOWN_STEP);
}

bool us_leaps(const us_shapes *s, const us_loop *loop, LLVMValueRef pointer)
{
    enum { DEPTH = 6 };
    return step_of(&(model){s, s->kernel, false}, loop, pointer, DEPTH) > CACHE_LINE;
}

/* A loop that leaps through memory waits for each line, unless its neighbour has just come. */
static double leap_cycles(const model *m, const us_block *block, LLVMValueRef pointer)
{
    if (!block->loop || !us_leaps(m->s, block->loop, pointer))
        return 0;
    LLVMValueRef root = us_pointer_root(pointer);
    if (root && LLVMIsAArgument(root))
        return 0; /* local or private, and so in the cache */
    us_shape shape = us_shape_of(m->s, pointer);
    if (shape.kind == US_SHAPE_VARYING)
        return 0; /* the same under every plan */
    return m->scalar ? 2 : 6 * copies_of(m, shape.ids & US_ACROSS);
}

static double access_cycles(const model *m, LLVMValueRef in)
{
    us_shape shape = us_shape_of(m->s, us_access_pointer(in));
    bool plain = us_is_plain_access(in), stores = us_opcode(in) != LLVMLoad;
    bool locked =
        us_opcode(in) != LLVMLoad && us_opcode(in) != LLVMStore && !LLVMIsAtomicSingleThread(in);
    double one = locked ? 12 : !plain ? 1.2 : stores ? 0.6 : 0.4, width = m->s->plan.width;
    if (m->scalar)
        return one;
    if (us_is_uniform(shape))
        return plain ? one : one + 8;
    us_access_way way = shape.kind == US_SHAPE_VARYING ? US_ACCESS_SEPARATE
                                                       : us_access_way_of(m->k, in, shape.stride);
    if (!plain && (locked || way != US_ACCESS_CONTIGUOUS))
        return width * (one + 3);
    double registers = registers_of(m, us_access_type(in)),
           test = shape.kind == US_SHAPE_LIKELY ? 5 : 0;
    if (way == US_ACCESS_CONTIGUOUS || (test && !shape.stride && !stores))
        return test + registers * (stores ? 1.5 : 0.75);
    unsigned id;
    if (us_butterfly_of(m->s, in, &id))
        return registers * 4;
    if (way == US_ACCESS_SPREAD)
        return test + registers * (stores ? 1.25 : 0.75) * (double)shape.stride /
                          (double)us_size_of(m->k->ir, us_access_type(in));
    double separate = (stores ? 2.2 : 1.4) * (m->k->target.has_masks ? 1 : 1.8);
    return width * (shape.kind <= US_SHAPE_ADDRESS ? 1 : separate);
}

static double check_cycles(const model *m, LLVMValueRef call)
{
    if (us_is_rare_call(call))
        return 0;
    us_shape shape = us_shape_of(m->s, us_check_pointer(call));
    if (m->scalar)
        return us_check_cycles(call, 1, 0, true);
    return us_check_cycles(call, m->s->plan.width, shape.stride, shape.kind <= US_SHAPE_LIKELY);
}

static double issue_cycles(const model *m, LLVMValueRef in)
{
    LLVMOpcode op = us_opcode(in);
    if (us_access_pointer(in))
        return access_cycles(m, in);
    if (op == LLVMPHI || op == LLVMFreeze || op == LLVMBitCast || op == LLVMRet)
        return 0;
    bool math = us_is_intrinsic(in, "us.math"), calls = op == LLVMCall && !us_has_vector_form(in);
    if (us_is_intrinsic(in, "us.check"))
        return check_cycles(m, in);
    if (!is_wide(m, in)) {
        bool is_free =
            op == LLVMGetElementPtr || op == LLVMTrunc || op == LLVMZExt || op == LLVMSExt;
        return math    ? 0.4 * us_cpu_math_cost(in)
               : calls ? 10

               : is_slow_arithmetic(in)      ? 4.5
               : is_free                     ? 0.05
               : us_is_float(LLVMTypeOf(in)) ? 0.4
                                             : 0.25;
    }
    double registers =
        fmax(registers_of(m, LLVMTypeOf(in)),
             op == LLVMCall ? 1 : registers_of(m, LLVMTypeOf(LLVMGetOperand(in, 0))));
    if (calls)
        return 12.0 * m->s->plan.width;
    return registers * (math ? 0.6 * us_cpu_math_cost(in)

                        : us_is_division(in)     ? 16
                        : is_slow_arithmetic(in) ? 7
                                                 : 0.6);
}

static double latency_of(const model *m, LLVMValueRef in)
{
    LLVMOpcode op = us_opcode(in);
    if (op == LLVMPHI || op == LLVMFreeze || op == LLVMBitCast || op == LLVMGetElementPtr)
        return 0;
    if (op == LLVMLoad)
        return is_wide(m, LLVMGetOperand(in, 0)) ? 12 + 3.5 * m->s->plan.width : 6;
    if (is_slow_arithmetic(in))
        return 13;
    if (us_is_float(LLVMTypeOf(in)) && op != LLVMSelect && op != LLVMFNeg)
        return 4;
    return op == LLVMMul || op == LLVMFCmp || (op == LLVMICmp && is_wide(m, in)) ? 3 : 1;
}

/* The longest chain in the loop that starts at `from` and ends at `to`; NULL for anywhere. */
static double chain_cycles(const model *m, const us_loop *loop, LLVMValueRef from, LLVMValueRef to)
{
    us_ir *ir = m->k->ir;
    const us_cfg *cfg = m->s->cfg;
    us_map ready = {0};
    double longest = 0;
    unsigned last = loop ? loop->last : cfg->blocks.count - 1;
    for (unsigned b = loop ? loop->header->index : 0; b <= last; b++) {
        US_EACH_IN_BLOCK (cfg->blocks.at[b]->llvm, in) {
            double start = !from || in == from ? 0 : -1;
            for (int i = 0; i < LLVMGetNumOperands(in); i++) {
                const double *operand = us_map_get(&ready, LLVMGetOperand(in, i));
                start = operand ? fmax(start, *operand) : start;
            }
            if (start < 0)
                continue;
            double *done = US_NEW(&ir->arena, double, 1);
            *done = start + latency_of(m, in);
            us_map_put(ir, &ready, in, done);
            longest = !to || in == to ? fmax(longest, *done) : longest;
        }
    }
    return longest;
}

typedef struct {
    double issue, operations, registers;
    double crowded; /* accesses whose lines fall into one set of the cache */
} totals;

static double recurrence_cycles(const model *m, const us_loop *loop, totals *own)
{
    double longest = 0;
    unsigned count = 0;
    for (LLVMValueRef phi = LLVMGetFirstInstruction(loop->header->llvm); us_opcode(phi) == LLVMPHI;
         phi = LLVMGetNextInstruction(phi)) {
        LLVMValueRef next = us_loop_next(loop, phi);
        if (us_shape_of(m->s, phi).kind == US_SHAPE_EXACT)
            continue;
        own->registers +=
            registers_of(m, LLVMTypeOf(phi)) * copies_of(m, us_shape_of(m->s, phi).ids);
        if (count++ < MAX_RECURRENCES)
            longest = fmax(longest, chain_cycles(m, loop, phi, next));
    }
    return longest;
}

static bool follows_failed_check(const us_block *block)
{
    for (unsigned depth = 0; depth < 2 && block->dominator; depth++, block = block->dominator) {
        LLVMValueRef test = us_block_condition(block->dominator);
        if (test && us_is_intrinsic(test, US_CHECK_ALL) &&
            block->dominator->successors.at[1] == block && block->predecessors.count == 1)
            return true;
    }
    return false;
}

/* Items that disagree on the data's say-so defeat the branch predictor, and most of all where they
 * order two loaded values, as in a sort. */
static double misprediction_cycles(const model *m, LLVMValueRef test)
{
    if (us_opcode(test) != LLVMICmp && us_opcode(test) != LLVMFCmp)
        return 0;
    bool orders = true;
    for (unsigned side = 0; side < 2; side++)
        orders &= us_opcode(LLVMGetOperand(test, side)) == LLVMLoad &&
                  !us_is_uniform(us_shape_of(m->s, LLVMGetOperand(test, side)));
    return orders ? 10 : us_opcode(test) == LLVMFCmp ? 3 : 0;
}

static void add_block(const model *m, const us_block *block, totals *own)
{
    if (follows_failed_check(block))
        return;
    const us_step *step = us_step_of(m->s, block);
    double all = copies_of(m, US_ALL_IDS);
    US_EACH_IN_BLOCK (block->llvm, in) {
        if (step->partial && us_is_rare_call(in))
            return;
    }
    US_EACH_IN_BLOCK (block->llvm, in) {
        us_shape shape =
            us_is_intrinsic(in, US_CHECK_ALL) ? us_derive_shape(m->s, in) : us_shape_of(m->s, in);
        double copies = copies_of(m, shape.ids);
        if (LLVMIsATerminatorInst(in))
            break;
        own->issue += copies * issue_cycles(m, in);
        own->operations += copies * (is_wide(m, in) || m->scalar);
        if (us_access_pointer(in)) {
            int64_t stride = us_shape_of(m->s, us_access_pointer(in)).stride;
            own->issue += leap_cycles(m, block, us_access_pointer(in));
            if (!m->scalar && stride && stride % CROWDING_STRIDE == 0)
                own->crowded += copies * m->s->plan.width *
                                (double)us_min(stride & -stride, CACHE_WAY) / CACHE_WAY;
        }
        if (us_opcode(in) == LLVMPHI && step->joins && !m->scalar)
            own->issue += copies * registers_of(m, LLVMTypeOf(in)) * 0.6;
    }
    bool masks = step->divergent &&
                 !(us_block_leaves(block, block->loop) && us_has_full_rounds(m->s, block->loop));
    if (masks && !m->scalar)
        own->issue += 1 + all * 1.5;
    else if (us_block_condition(block))
        own->issue += 0.5;

    if (m->scalar && step->divergent && !us_block_leaves(block, block->loop))
        own->issue += misprediction_cycles(m, us_block_condition(block));
}

/* A unit stays in a loop until its last lane leaves. Ids alone part lanes by a round at most; data
 * parts them more, the farther they are apart. */
static double lingering(const model *m, const us_loop *loop)
{
    for (unsigned b = loop->header->index; b <= loop->last; b++) {
        const us_block *block = m->s->cfg->blocks.at[b];
        LLVMValueRef test = us_block_condition(block);
        if (!test || !us_block_leaves(block, loop) || us_is_unanimous(m->s, test))
            continue;
        if (us_opcode(test) != LLVMICmp || is_wide(m, LLVMGetOperand(test, 0)) ||
            is_wide(m, LLVMGetOperand(test, 1)))
            return 1.5 + 0.1 * log2(m->s->plan.jam[0]) + 0.05 * log2(m->s->plan.jam[1]);
    }
    return 1;
}

static double loop_cycles(const model *m, const us_loop *loop)
{
    enum { TEMPORARIES = 4, MASK_REGISTERS = 6, CALL_CYCLES = 2 };
    const us_cfg *cfg = m->s->cfg;
    totals own = {0};
    double inner = 0, all = copies_of(m, US_ALL_IDS);
    unsigned last = loop ? loop->last : cfg->blocks.count - 1;
    for (unsigned b = loop ? loop->header->index : 0; b <= last; b++) {
        const us_block *block = cfg->blocks.at[b];
        if (block->loop == loop)
            add_block(m, block, &own);
        else if (block->loop->header == block && block->loop->parent == loop)
            inner += loop_cycles(m, block->loop);
    }
    bool diverges = loop && us_end_of(m->s, loop)->divergent && !us_has_full_rounds(m->s, loop);
    double latency = loop ? recurrence_cycles(m, loop, &own) : 0;
    /* A long body overlaps with its next round only as far as the processor looks ahead. */
    if (!inner)
        latency = fmax(latency, chain_cycles(m, loop, NULL, NULL) *
                                    fmin(1, own.operations / OVERLAPPED_OPERATIONS));
    /* Masks and the values that lanes leave with stay in registers too. */
    if (diverges)
        own.registers += all * (m->k->target.has_masks ? 1 : 2);
    own.registers += fmin(own.operations / 4, TEMPORARIES * all) + 2;
    if (!m->scalar)
        own.issue += fmax(0, own.registers - m->k->target.vector_registers) * (loop ? 1.5 : 1);
    if (loop && own.crowded > CACHE_WAYS)
        own.issue += own.crowded * MISS_CYCLES;
    if (!loop)
        return fmax(own.issue, latency) + inner + (m->scalar ? 0.25 : CALL_CYCLES);

    double rounds = ASSUMED_ROUNDS;
    if (diverges && !m->scalar) {
        rounds *= lingering(m, loop);
        own.issue += fmax(0, all - MASK_REGISTERS) * 2;
        latency += 6;
    }
    return rounds * (fmax(own.issue, latency) + inner + (m->scalar ? 0 : 1));
}

double us_cycles_per_item(const us_shapes *s, bool scalar)
{
    model m = {s, s->kernel, scalar};
    return loop_cycles(&m, NULL) / (scalar ? 1 : s->plan.width * copies_of(&m, US_ALL_IDS));
}
