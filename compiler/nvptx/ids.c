/* ids.c: a work-item's ids, from the special registers and the us_ptx_grid.
 *
 *   before:  %x = us.GLOBAL_ID(0)      after:  %x = zext (ctaid.x * 256 + tid.x)
 *
 * A compact range is computed in 32 bits, and needs neither the first group nor the offset. */
#include "compiler/ir/build.h"
#include "compiler/nvptx/kernel.h"
#include "support/numbers.h"

#include <stddef.h>

static LLVMValueRef load_field(us_ir *ir, LLVMTypeRef type, size_t offset)
{
    LLVMValueRef at = us_i64(ir, (int64_t)(us_ptx_grid_offset(ir->info) + offset));
    LLVMValueRef load =
        LLVMBuildLoad2(ir->builder, type, us_byte_offset(ir, LLVMGetParam(ir->kernel, 0), at), "");
    us_set_metadata(ir, load, "invariant.load", NULL, 0);
    return load;
}

LLVMValueRef us_ptx_grid_field(us_ir *ir, size_t offset)
{
    return load_field(ir, ir->i64, offset);
}

#define GRID(ir, field, dimension) \
    us_ptx_grid_field(ir, offsetof(us_ptx_grid, field) + (dimension) * sizeof(uint64_t))

static LLVMValueRef widen(us_ir *ir, LLVMValueRef value)
{
    return LLVMBuildZExt(ir->builder, value, ir->i64, "");
}

static LLVMValueRef multiply_add(us_ir *ir, LLVMValueRef a, LLVMValueRef b, LLVMValueRef c)
{
    return LLVMBuildNSWAdd(ir->builder, LLVMBuildNSWMul(ir->builder, a, b, ""), c, "");
}

/* The items of a block along a dimension, or 0 if only the launch knows. */
static uint32_t known_tile(const us_ptx_kernel *k, unsigned d)
{
    return k->traits.tile[d] || k->traits.flat ? k->traits.tile[d]
                                               : k->variant->known.local_size[d];
}

static LLVMValueRef tile(const us_ptx_kernel *k, unsigned d)
{
    return known_tile(k, d) ? us_i32(k->ir, known_tile(k, d))
                            : us_ptx_register(k->ir, "ntid", d, 1, US_PTX_MAX_GROUP_ITEMS + 1);
}

static LLVMValueRef local_id(const us_ptx_kernel *k, unsigned d)
{
    us_ir *ir = k->ir;
    unsigned items = d < 2 ? k->jam.items[d] : 1;
    uint32_t threads = known_tile(k, d) ? known_tile(k, d) / items : US_PTX_MAX_GROUP_ITEMS;
    if (threads == 1)
        return us_i32(ir, 0);
    return LLVMBuildNSWMul(ir->builder, us_ptx_register(ir, "tid", d, 0, threads),
                           us_i32(ir, d < 2 && k->jam.adjacent[d] ? items : 1), "");
}

static LLVMValueRef block_id(const us_ptx_kernel *k, unsigned d)
{
    uint32_t end = us_ptx_is_compact(k)
                       ? us_divide_up(US_PTX_COMPACT_SIZE, us_max(known_tile(k, d), 1))
                       : INT32_MAX;
    return us_ptx_register(k->ir, "ctaid", d, 0, d ? us_min(end, UINT16_MAX) : end);
}

static LLVMValueRef group_id(const us_ptx_kernel *k, unsigned d)
{
    us_ir *ir = k->ir;
    LLVMValueRef block = widen(ir, block_id(k, d));
    return us_ptx_is_compact(k) ? block
                                : LLVMBuildAdd(ir->builder, block, GRID(ir, first_group, d), "");
}

static LLVMValueRef global_id(const us_ptx_kernel *k, unsigned d)
{
    us_ir *ir = k->ir;
    if (us_ptx_is_compact(k))
        return widen(ir, multiply_add(ir, block_id(k, d), tile(k, d), local_id(k, d)));
    LLVMValueRef id = LLVMBuildMul(ir->builder, group_id(k, d), widen(ir, tile(k, d)), "");
    id = LLVMBuildAdd(ir->builder, id, widen(ir, local_id(k, d)), "");
    return k->variant->known.facts & US_FACT_NO_OFFSET
               ? id
               : LLVMBuildAdd(ir->builder, id, GRID(ir, global_offset, d), "");
}

static LLVMValueRef size_field(const us_ptx_kernel *k, size_t field, unsigned d)
{
    us_ir *ir = k->ir;
    size_t offset = field + d * sizeof(uint64_t);
    if (!us_ptx_is_compact(k))
        return us_ptx_grid_field(ir, offset);
    LLVMValueRef size = load_field(ir, ir->i32, offset);
    us_set_metadata(ir, size, "range",
                    US_VALUES(us_i32(ir, 1), us_i32(ir, US_PTX_COMPACT_SIZE + 1)));
    return widen(ir, size);
}

static LLVMValueRef lowered(const us_ptx_kernel *k, LLVMValueRef call)
{
    us_ir *ir = k->ir;
    us_builtin builtin = us_builtin_of(call);
    unsigned d =
        builtin >= US_GLOBAL_ID && builtin <= US_GROUP_COUNT ? us_constant_operand(call, 0) : 0;
    switch (builtin) {
    case US_GLOBAL_ID: return global_id(k, d);
    case US_GLOBAL_SIZE: return size_field(k, offsetof(us_ptx_grid, global_size), d);
    case US_GLOBAL_OFFSET: return us_ptx_is_compact(k) ? us_i64(ir, 0) : GRID(ir, global_offset, d);
    case US_LOCAL_ID: return widen(ir, local_id(k, d));
    case US_LOCAL_SIZE: return widen(ir, tile(k, d));
    case US_GROUP_ID: return group_id(k, d);
    case US_GROUP_COUNT: return size_field(k, offsetof(us_ptx_grid, group_count), d);
    case US_DIMENSIONS: return LLVMBuildTrunc(ir->builder, GRID(ir, dimensions, 0), ir->i32, "");
    case US_LOCAL_INDEX: {
        LLVMValueRef row = multiply_add(ir, local_id(k, 2), tile(k, 1), local_id(k, 1));
        return widen(ir, multiply_add(ir, row, tile(k, 0), local_id(k, 0)));
    }
    default: return NULL;
    }
}

void us_ptx_lower_ids(us_ptx_kernel *k)
{
    US_EACH_INSTRUCTION (k->ir->kernel, in) {
        if (!us_builtin_of(in))
            continue;
        us_build_before(k->ir, in);
        LLVMValueRef value = lowered(k, in);
        if (value)
            us_replace(in, value);
    }
}

void us_ptx_guard_range(us_ptx_kernel *k)
{
    us_ir *ir = k->ir;
    LLVMBuilderRef b = ir->builder;
    LLVMBasicBlockRef body = LLVMGetEntryBasicBlock(ir->kernel);
    LLVMPositionBuilderAtEnd(b, LLVMInsertBasicBlockInContext(ir->context, body, ""));
    US_EACH_IN_BLOCK (body, in) {
        if (us_opcode(in) == LLVMAlloca) {
            LLVMInstructionRemoveFromParent(in);
            LLVMInsertIntoBuilder(b, in);
        }
    }
    LLVMValueRef inside = NULL;
    for (int d = 0; d < 3; d++) {
        LLVMValueRef dimension = us_i32(ir, d), id = us_call_builtin(ir, US_GLOBAL_ID, &dimension);
        id = LLVMBuildSub(b, id, us_call_builtin(ir, US_GLOBAL_OFFSET, &dimension), "");
        LLVMValueRef fits =
            LLVMBuildICmp(b, LLVMIntULT, id, us_call_builtin(ir, US_GLOBAL_SIZE, &dimension), "");
        inside = inside ? LLVMBuildAnd(b, inside, fits, "") : fits;
    }
    LLVMBasicBlockRef outside = LLVMAppendBasicBlockInContext(ir->context, ir->kernel, "");
    LLVMBuildCondBr(b, inside, body, outside);
    LLVMPositionBuilderAtEnd(b, outside);
    LLVMBuildRetVoid(b);
}
