/* windows.c: turns a gather or scatter of local memory into shuffles, if its offsets are constants
 * that lie close together.
 *
 *   before:  %v = gather tile, <0, 1, 4, 5>      after:  %v = shufflevector (load tile),
 *                                                             (load tile + 16), <0, 1, 4, 5>
 *
 * Offsets become constants where the unit is the group, as in the last steps of an FFT or a sorting
 * network. forward.c can then keep such steps in registers. */
#include "compiler/cpu/kernel.h"
#include "compiler/ir/build.h"
#include "compiler/ir/masked.h"
#include "compiler/ir/pointers.h"

enum { VECTORS = 2, IDLE = -1 };

typedef struct {
    LLVMValueRef base;
    int64_t start, vector_bytes; /* of the window, which is VECTORS vectors from `base + start` */
    unsigned width;
    int element[US_MAX_WIDTH]; /* of the window, for each lane; or IDLE */
} window;

static bool find_window(const us_ir *ir, const us_masked_access *access, window *out)
{
    LLVMValueRef gep = access->address;
    if (us_opcode(gep) != LLVMGetElementPtr || LLVMGetNumOperands(gep) != 2 ||
        LLVMTypeOf(LLVMGetOperand(gep, 0)) != ir->ptr || !LLVMIsAConstant(LLVMGetOperand(gep, 1)) ||
        !LLVMIsAConstant(access->mask) || LLVMGetVectorSize(access->type) > US_MAX_WIDTH)
        return false;
    int64_t size = (int64_t)us_size_of(ir, LLVMGetElementType(access->type)), shift,
            offsets[US_MAX_WIDTH], lowest = INT64_MAX;
    out->width = LLVMGetVectorSize(access->type);
    out->vector_bytes = size * out->width;
    out->base = us_strip_offset(ir, LLVMGetOperand(gep, 0), &shift);
    for (unsigned i = 0; i < out->width; i++) {
        LLVMValueRef index = LLVMGetAggregateElement(LLVMGetOperand(gep, 1), i);
        out->element[i] =
            LLVMGetAggregateElement(access->mask, i) == LLVMConstAllOnes(ir->i1) ? 0 : IDLE;
        if (out->element[i] == IDLE)
            continue;
        if (!index || !LLVMIsAConstantInt(index))
            return false;
        offsets[i] = (int64_t)(shift + (uint64_t)LLVMConstIntGetSExtValue(index) *
                                           us_gep_term_of(ir, gep, 1).scale);
        lowest = offsets[i] < lowest ? offsets[i] : lowest;
    }
    if (lowest < 0 || lowest == INT64_MAX || out->vector_bytes * VECTORS > US_LOCAL_MARGIN)
        return false;
    out->start = lowest - lowest % out->vector_bytes;
    for (unsigned i = 0; i < out->width; i++) {
        if (out->element[i] == IDLE)
            continue;
        if (offsets[i] % size || offsets[i] - out->start >= VECTORS * out->vector_bytes)
            return false;
        out->element[i] = (int)((offsets[i] - out->start) / size);
    }
    return true;
}

static LLVMValueRef vector_at(us_ir *ir, const window *w, unsigned number)
{
    return us_byte_offset(ir, w->base, us_i64(ir, w->start + number * w->vector_bytes));
}

static LLVMValueRef pick(us_ir *ir, int element)
{
    return element == IDLE ? LLVMGetPoison(ir->i32) : us_i32(ir, element);
}

static LLVMValueRef gather(us_ir *ir, const us_masked_access *access, const window *w)
{
    LLVMValueRef vectors[VECTORS], picks[US_MAX_WIDTH];
    for (unsigned v = 0; v < VECTORS; v++) {
        vectors[v] = LLVMBuildLoad2(ir->builder, access->type, vector_at(ir, w, v), "");
        LLVMSetAlignment(vectors[v], 1);
    }
    for (unsigned i = 0; i < w->width; i++)
        picks[i] = pick(ir, w->element[i]);
    LLVMValueRef picked = LLVMBuildShuffleVector(ir->builder, vectors[0], vectors[1],
                                                 LLVMConstVector(picks, w->width), "");
    return LLVMBuildSelect(ir->builder, access->mask, picked, access->otherwise, "");
}

static void scatter(us_ir *ir, const us_masked_access *access, const window *w)
{
    for (unsigned v = 0; v < VECTORS; v++) {
        LLVMValueRef picks[US_MAX_WIDTH], written[US_MAX_WIDTH];
        for (unsigned e = 0; e < w->width; e++) {
            int source = IDLE; /* the last lane wins */
            for (unsigned i = 0; i < w->width; i++)
                source = w->element[i] == (int)(v * w->width + e) ? (int)i : source;
            picks[e] = pick(ir, source);
            written[e] = us_const_int(ir->i1, source != IDLE);
        }
        LLVMValueRef value = LLVMBuildShuffleVector(ir->builder, access->stored, access->stored,
                                                    LLVMConstVector(picks, w->width), "");
        us_build_masked(ir,
                        &(us_masked_access){access->type, vector_at(ir, w, v),
                                            LLVMConstVector(written, w->width), .stored = value},
                        1);
    }
}

void us_shuffle_local_windows(us_ir *ir, LLVMValueRef function, LLVMValueRef local)
{
    US_EACH_INSTRUCTION (function, in) {
        us_masked_access access;
        window w;
        if (!us_masked_access_of(in, &access) || LLVMTypeOf(access.address) == ir->ptr ||
            !find_window(ir, &access, &w) || us_pointer_root(w.base) != local)
            continue;
        us_build_before(ir, in);
        if (access.stored)
            scatter(ir, &access, &w);
        us_replace(in, access.stored ? NULL : gather(ir, &access, &w));
    }
}
