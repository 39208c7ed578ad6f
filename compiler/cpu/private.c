/* private.c: moves the private variables that stay in memory to scratch.
 *
 *   before:  load %array + 4 * k      after:  load scratch + (k * slots + slot) * 4
 *
 * With the lanes interleaved so, a uniform index gives a vector access. A variable whose address is
 * used for anything but aligned accesses gets a block per slot instead. */
#include "compiler/cpu/kernel.h"
#include "compiler/ir/build.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

/* The size of the pieces that are interleaved, which no access crosses; 0 if there is none. */
static uint64_t granule_of(const us_ir *ir, const us_values *accesses)
{
    uint64_t granule = 0;
    for (unsigned i = 0; i < accesses->count; i++) {
        uint64_t size = us_size_of(ir, us_access_type(accesses->at[i]));
        if (!us_is_power_of_two(size) || LLVMGetAlignment(accesses->at[i]) < size)
            return 0;
        granule = us_max(granule, size);
    }
    return granule;
}

static void interleave(us_cpu_kernel *k, LLVMValueRef access, uint64_t array, uint64_t granule)
{
    us_ir *ir = k->ir;
    LLVMBuilderRef b = ir->builder;
    uint64_t size = us_size_of(ir, us_access_type(access));
    us_build_before(ir, access);
    LLVMValueRef offset = LLVMBuildPtrToInt(b, us_access_pointer(access), ir->i64, "");
    LLVMValueRef address = us_scratch_element(ir, array, us_build_slot(k), granule);
    if (size < granule) {
        LLVMValueRef within = LLVMBuildAnd(b, offset, us_i64(ir, (int64_t)granule - 1), "");
        address = us_byte_offset(ir, address, within);
        offset = LLVMBuildSub(b, offset, within, "");
    }
    offset = LLVMBuildMul(b, offset, LLVMGetParam(k->item, US_ITEM_SLOTS), "");
    LLVMSetOperand(access, us_access_pointer_index(access), us_byte_offset(ir, address, offset));
    LLVMSetAlignment(access, size);
}

static void lower_variable(us_cpu_kernel *k, LLVMValueRef variable)
{
    us_ir *ir = k->ir;
    uint64_t size, alignment = us_min(us_max(LLVMGetAlignment(variable), 1), US_LOCAL_ALIGN);
    if (!LLVMIsAConstantInt(LLVMGetOperand(variable, 0)) ||
        __builtin_mul_overflow(LLVMABISizeOfType(ir->layout, LLVMGetAllocatedType(variable)),
                               us_constant_operand(variable, 0), &size))
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                   "kernel %s has a private array whose length is not a constant", ir->info->name);

    us_values accesses = {0}, derived = {0};
    uint64_t granule = k->width > 1 && us_find_accesses(ir, variable, &accesses, &derived)
                           ? granule_of(ir, &accesses)
                           : 0;
    alignment = us_max(alignment, granule);
    size = us_round_up(size, alignment);
    uint64_t array = us_reserve_scratch(k, size, alignment);
    if (!granule) {
        us_build_before(ir, variable);
        us_replace(variable, us_scratch_element(ir, array, us_build_slot(k), size));
        return;
    }
    /* Counted from null, each derived address is its offset in the variable. */
    for (unsigned i = 0; i < derived.count; i++)
        us_drop_promises(derived.at[i]);
    for (unsigned i = 0; i < accesses.count; i++)
        interleave(k, accesses.at[i], array, granule);
    us_replace(variable, LLVMConstNull(ir->ptr));
}

void us_lower_private_memory(us_cpu_kernel *k)
{
    US_EACH_INSTRUCTION (k->item, in) {
        if (us_opcode(in) == LLVMAlloca)
            lower_variable(k, in);
    }
}
