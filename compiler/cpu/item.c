/* item.c: turns the kernel into an item function, in which built-ins have become parameters. */
#include "compiler/cpu/kernel.h"
#include "compiler/ir/build.h"
#include "compiler/ir/clone.h"
#include "support/numbers.h"

/* LLVM needs the ranges of ids to see that an `or` is a sum. */
static void bound(us_ir *ir, LLVMValueRef item, us_item_parameter parameter, uint64_t end)
{
    static const char name[] = "range";
    const uint64_t low = 0;
    LLVMAddAttributeAtIndex(
        item, parameter + 1,
        LLVMCreateConstantRangeAttribute(
            ir->context, LLVMGetEnumAttributeKindForName(name, sizeof name - 1), 64, &low, &end));
}

LLVMValueRef us_add_item_function(const us_cpu_kernel *k)
{
    LLVMValueRef item = us_add_unit_function(k->ir, 0);
    for (unsigned d = 0; d < 3; d++) {
        if (k->extent[d])
            bound(k->ir, item, US_ITEM_LOCAL_ID + d, k->extent[d]);
        if (k->variant->known.facts & US_FACT_IDS_FIT_INT) {
            bound(k->ir, item, US_ITEM_GLOBAL_ID + d, INT32_MAX);
            bound(k->ir, item, US_ITEM_GROUP_ID + d,
                  INT32_MAX / us_max(k->variant->known.local_size[d], 1));
        }
    }
    return item;
}

LLVMValueRef us_add_unit_function(us_ir *ir, unsigned mask_width)
{
    LLVMTypeRef types[US_ITEM_MASK + 1];
    for (unsigned i = 0; i < US_ITEM_MASK; i++)
        types[i] = i < US_ITEM_LOCAL_BYTES ? ir->ptr : ir->i64;
    if (mask_width)
        types[US_ITEM_MASK] = LLVMVectorType(ir->i1, mask_width);
    return us_add_inline_function(
        ir, "item", LLVMFunctionType(ir->none, types, US_ITEM_MASK + (mask_width != 0), false));
}

LLVMValueRef us_item_parameter_here(const us_ir *ir, us_item_parameter parameter)
{
    return LLVMGetParam(LLVMGetBasicBlockParent(LLVMGetInsertBlock(ir->builder)), parameter);
}

uint64_t us_reserve_scratch(us_cpu_kernel *k, uint64_t size, uint64_t alignment)
{
    enum { MAX_SLOT_BYTES = 4 << 20 };
    uint64_t offset = us_round_up(k->slot_bytes, alignment);
    if (size > MAX_SLOT_BYTES || offset + size > MAX_SLOT_BYTES)
        us_ir_fail(k->ir, UR_RESULT_ERROR_OUT_OF_RESOURCES,
                   "kernel %s needs more than %d MiB of private memory per work-item",
                   k->ir->info->name, MAX_SLOT_BYTES >> 20);
    k->slot_bytes = offset + size;
    return offset;
}

LLVMValueRef us_scratch_array(us_ir *ir, LLVMValueRef scratch, LLVMValueRef slots, uint64_t offset)
{
    return us_byte_offset(ir, scratch,
                          LLVMBuildMul(ir->builder, slots, us_i64(ir, (int64_t)offset), ""));
}

LLVMValueRef us_scratch_element(us_ir *ir, uint64_t offset, LLVMValueRef slot, uint64_t size)
{
    LLVMValueRef array = us_scratch_array(ir, us_item_parameter_here(ir, US_ITEM_SCRATCH),
                                          us_item_parameter_here(ir, US_ITEM_SLOTS), offset);
    return us_byte_offset(ir, array,
                          LLVMBuildMul(ir->builder, slot, us_i64(ir, (int64_t)size), ""));
}

LLVMValueRef us_copy_item_function(const us_cpu_kernel *k, LLVMValueRef item, us_map *copies)
{
    LLVMValueRef copy = us_add_item_function(k);
    us_map_parameters(k->ir, copies, item, copy);
    us_clone_blocks(k->ir, LLVMGetEntryBasicBlock(item), copy, copies);
    return copy;
}

void us_normalize_items(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    for (LLVMValueRef f = LLVMGetFirstFunction(ir->module); f; f = LLVMGetNextFunction(f))
        if (!LLVMIsDeclaration(f))
            us_unify_exits(ir, f);
    us_ir_passes(ir, "function(lower-switch,fix-irreducible,loop-simplify,lcssa)");
}

typedef struct {
    LLVMValueRef size[3], local[3], global[3], index;
} ids;

static LLVMValueRef multiply_add(us_ir *ir, LLVMValueRef a, LLVMValueRef b, LLVMValueRef c)
{
    return LLVMBuildNSWAdd(ir->builder, LLVMBuildNSWMul(ir->builder, a, b, ""), c, "");
}

static LLVMValueRef local_size(const us_cpu_kernel *k, unsigned d)
{
    uint32_t known = k->variant->known.local_size[d];
    return known ? us_i64(k->ir, known) : us_item_parameter_here(k->ir, US_ITEM_LOCAL_SIZE + d);
}

static LLVMValueRef position(const us_cpu_kernel *k, unsigned d)
{
    return k->extent[d] == 1 ? us_i64(k->ir, 0)
                             : us_item_parameter_here(k->ir, US_ITEM_LOCAL_ID + d);
}

static LLVMValueRef local_index(const us_cpu_kernel *k)
{
    LLVMValueRef row = multiply_add(k->ir, position(k, 2), local_size(k, 1), position(k, 1));
    return multiply_add(k->ir, row, local_size(k, 0), position(k, 0));
}

LLVMValueRef us_build_slot(const us_cpu_kernel *k)
{
    return k->has_barriers ? local_index(k) : us_item_parameter_here(k->ir, US_ITEM_SLOT);
}

static ids build_ids(const us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    ids id = {.index = local_index(k)};
    for (unsigned d = 0; d < 3; d++) {
        id.size[d] = local_size(k, d);
        id.local[d] = position(k, d);
        id.global[d] = LLVMGetParam(k->item, US_ITEM_GLOBAL_ID + d);
    }
    if (!k->linear)
        return id;
    LLVMValueRef rest = LLVMBuildTrunc(ir->builder, id.index, ir->i32, "");
    for (unsigned d = 0; d < 3; d++) {
        LLVMValueRef size = LLVMBuildTrunc(ir->builder, id.size[d], ir->i32, "");
        id.local[d] =
            LLVMBuildZExt(ir->builder, LLVMBuildURem(ir->builder, rest, size, ""), ir->i64, "");
        rest = LLVMBuildUDiv(ir->builder, rest, size, "");
        LLVMValueRef first =
            multiply_add(ir, LLVMGetParam(k->item, US_ITEM_GROUP_ID + d), id.size[d],
                         LLVMGetParam(k->item, US_ITEM_GLOBAL_OFFSET + d));
        id.global[d] = LLVMBuildAdd(ir->builder, first, id.local[d], "");
    }
    return id;
}

static LLVMValueRef lies_in(us_ir *ir, LLVMValueRef pointer, us_item_parameter start,
                            us_item_parameter size)
{
    LLVMBuilderRef b = ir->builder;
    LLVMValueRef distance =
        LLVMBuildSub(b, LLVMBuildPtrToInt(b, pointer, ir->i64, ""),
                     LLVMBuildPtrToInt(b, us_item_parameter_here(ir, start), ir->i64, ""), "");
    return LLVMBuildICmp(b, LLVMIntULT, distance, us_item_parameter_here(ir, size), "");
}

static LLVMValueRef lower_builtin(const us_cpu_kernel *k, const ids *id, LLVMValueRef call)
{
    us_ir *ir = k->ir;
    LLVMValueRef first = LLVMGetOperand(call, 0);
    unsigned d = LLVMIsAConstantInt(first) ? LLVMConstIntGetZExtValue(first) % 3 : 0;
    us_build_before(ir, call);
    switch (us_builtin_of(call)) {
    case US_GLOBAL_ID: return id->global[d];
    case US_LOCAL_ID: return id->local[d];
    case US_LOCAL_SIZE: return id->size[d];
    case US_LOCAL_INDEX: return id->index;
    case US_GLOBAL_SIZE: return LLVMGetParam(k->item, US_ITEM_GLOBAL_SIZE + d);
    case US_GLOBAL_OFFSET: return LLVMGetParam(k->item, US_ITEM_GLOBAL_OFFSET + d);
    case US_GROUP_ID: return LLVMGetParam(k->item, US_ITEM_GROUP_ID + d);
    case US_GROUP_COUNT: return LLVMGetParam(k->item, US_ITEM_GROUP_COUNT + d);
    case US_DIMENSIONS:
        return LLVMBuildTrunc(ir->builder, LLVMGetParam(k->item, US_ITEM_DIMENSIONS), ir->i32, "");
    case US_IS_COOPERATIVE:
        return LLVMBuildIsNotNull(ir->builder, LLVMGetParam(k->item, US_ITEM_COOPERATIVE), "");
    case US_LOCAL_MEMORY:
        return us_byte_offset(ir, LLVMGetParam(k->item, US_ITEM_LOCAL),
                              LLVMBuildZExt(ir->builder, first, ir->i64, ""));
    case US_LOCAL_BYTES:
        return LLVMBuildTrunc(ir->builder, LLVMGetParam(k->item, US_ITEM_LOCAL_BYTES), ir->i32, "");
    case US_VARIABLE: return us_byte_offset(ir, LLVMGetParam(k->item, US_ITEM_VARIABLES), first);
    case US_IS_LOCAL: return lies_in(ir, first, US_ITEM_LOCAL, US_ITEM_LOCAL_BYTES);
    case US_IS_PRIVATE: return lies_in(ir, first, US_ITEM_SCRATCH, US_ITEM_SCRATCH_BYTES);
    default: return LLVMGetParam(k->item, US_ITEM_CONTEXT);
    }
}

void us_make_item_function(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    k->item = us_add_item_function(k);
    LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(ir->context, k->item, "");
    us_map copies = {0};
    us_map_parameters(ir, &copies, ir->kernel, k->item);
    LLVMBasicBlockRef body =
        us_clone_blocks(ir, LLVMGetEntryBasicBlock(ir->kernel), k->item, &copies);
    LLVMDeleteFunction(ir->kernel);
    ir->kernel = NULL;

    LLVMPositionBuilderAtEnd(ir->builder, entry);
    ids id = build_ids(k);
    LLVMBuildBr(ir->builder, body);
    US_EACH_INSTRUCTION (k->item, in) {
        if (us_builtin_is_pure(us_builtin_of(in)))
            us_replace(in, lower_builtin(k, &id, in));
    }
}
