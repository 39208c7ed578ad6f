/* forward.c: keeps local memory in registers through straight code.
 *
 *   before:  store %a, tile; store %b, tile + 64      after:  %v = shufflevector %a, %b
 *            %v = load tile + 60
 *
 * A processor cannot serve a load from two stores in flight, or a masked load from any, and stalls
 * until they retire. That is the pattern of every scan and tree reduction whose unit is the group.
 * LLVM forwards only loads that lie within one store. */
#include "compiler/cpu/kernel.h"
#include "compiler/ir/build.h"
#include "compiler/ir/masked.h"
#include "compiler/ir/pointers.h"

enum { MAX_KNOWN = 64 };

typedef struct {
    LLVMValueRef base, value;
    int64_t offset, size;
} span;

typedef struct {
    us_ir *ir;
    LLVMValueRef local;
    span known[MAX_KNOWN];
    unsigned count;
} forwarder;

static span span_of(const us_ir *ir, LLVMValueRef pointer, LLVMValueRef value)
{
    span at = {.value = value, .size = (int64_t)us_size_of(ir, LLVMTypeOf(value))};
    at.base = us_strip_offset(ir, pointer, &at.offset);
    return at;
}

static bool is_vector(LLVMValueRef value)
{
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
}

static bool is_active(LLVMValueRef mask, unsigned lane)
{
    return !mask || !LLVMIsAConstant(mask) || !LLVMIsNull(LLVMGetAggregateElement(mask, lane));
}

/* Builds the lanes of `wanted` that `mask` may select from at most two known vectors, or fails. */
static LLVMValueRef assemble(const forwarder *f, const span *wanted, LLVMValueRef mask)
{
    us_ir *ir = f->ir;
    LLVMTypeRef type = LLVMTypeOf(wanted->value);
    unsigned width = LLVMGetVectorSize(type);
    int64_t size = wanted->size / width;
    LLVMValueRef sources[2] = {NULL, NULL}, *picks = US_NEW(&ir->arena, LLVMValueRef, width);
    for (unsigned lane = 0; lane < width; lane++) {
        int64_t offset = wanted->offset + lane * size;
        picks[lane] = is_active(mask, lane) ? NULL : LLVMGetPoison(ir->i32);
        for (const span *k = f->known; k < f->known + f->count && !picks[lane]; k++) {
            if (k->base != wanted->base || LLVMTypeOf(k->value) != type || offset < k->offset ||
                offset >= k->offset + k->size || (offset - k->offset) % size)
                continue;
            unsigned side = sources[0] && sources[0] != k->value;
            if (sources[side] && sources[side] != k->value)
                return NULL;
            sources[side] = k->value;
            picks[lane] = us_i32(ir, (int64_t)side * width + (offset - k->offset) / size);
        }
        if (!picks[lane])
            return NULL;
    }
    if (!sources[0])
        return NULL;
    return LLVMBuildShuffleVector(ir->builder, sources[0], sources[sources[1] != NULL],
                                  LLVMConstVector(picks, width), "");
}

static void remember(forwarder *f, const span *at)
{
    if (is_vector(at->value) && f->count < MAX_KNOWN &&
        LLVMGetElementType(LLVMTypeOf(at->value)) != f->ir->i1)
        f->known[f->count++] = *at;
}

static void on_load(forwarder *f, LLVMValueRef load, LLVMValueRef mask)
{
    LLVMValueRef pointer = LLVMGetOperand(load, 0);
    if (!is_vector(load) || us_pointer_root(pointer) != f->local)
        return;
    span at = span_of(f->ir, pointer, load);
    us_build_before(f->ir, load);
    LLVMValueRef value = assemble(f, &at, mask);
    if (value && mask)
        value = LLVMBuildSelect(f->ir->builder, mask, value,
                                LLVMGetOperand(load, LLVMGetNumArgOperands(load) - 1), "");
    if (value)
        us_replace(load, value);
    else if (!mask)
        remember(f, &at);
}

static void on_store(forwarder *f, LLVMValueRef store, LLVMValueRef mask)
{
    LLVMValueRef pointer = LLVMGetOperand(store, 1), root = us_pointer_root(pointer);
    if (root != f->local) {
        if (!root || (us_opcode(root) != LLVMAlloca && us_argument_offset(f->ir, root) < 0))
            f->count = 0;
        return;
    }
    span at = span_of(f->ir, pointer, LLVMGetOperand(store, 0));
    us_build_before(f->ir, store);
    LLVMValueRef old = mask ? assemble(f, &at, NULL) : NULL;
    unsigned kept = 0;
    for (const span *k = f->known; k < f->known + f->count; k++)
        if (k->base == at.base &&
            (k->offset >= at.offset + at.size || at.offset >= k->offset + k->size))
            f->known[kept++] = *k;
    f->count = kept;
    if (old) {
        at.value = LLVMBuildSelect(f->ir->builder, mask, at.value, old, "");
        LLVMSetAlignment(LLVMBuildStore(f->ir->builder, at.value, pointer), 1);
        us_replace(store, NULL);
    }
    if (old || !mask)
        remember(f, &at);
}

void us_forward_local_memory(us_ir *ir, LLVMValueRef function, LLVMValueRef local)
{
    US_EACH_BLOCK (function, block) {
        forwarder f = {ir, local, .count = 0};
        US_EACH_IN_BLOCK (block, in) {
            us_masked_access masked;
            if (us_is_plain_access(in))
                (us_opcode(in) == LLVMLoad ? on_load : on_store)(&f, in, NULL);
            else if (us_masked_access_of(in, &masked) && LLVMTypeOf(masked.address) == ir->ptr)
                (masked.stored ? on_store : on_load)(&f, in, masked.mask);
            else if (us_opcode(in) != LLVMPHI && !us_is_pure(in) &&
                     !us_is_intrinsic(in, "llvm.prefetch") &&
                     !us_is_intrinsic(in, "llvm.masked.gather"))
                f.count = 0;
        }
    }
}
