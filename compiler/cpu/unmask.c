/* unmask.c: accesses local memory by whole vectors, where the processor has no mask registers.
 *
 *   before:  masked.store %v, %p, %m      after:  store (select %m, %v, (load %p)), %p
 *
 * There a masked store is many times slower than a plain one, and no load is served from it while
 * it is in flight. Only this thread sees the memory, and a vector with an active lane in it ends
 * within its margins. Run last: the new accesses break what LLVM assumes of addresses. */
#include "compiler/cpu/kernel.h"
#include "compiler/ir/build.h"
#include "compiler/ir/masked.h"
#include "compiler/ir/pointers.h"

static void unmask(us_ir *ir, LLVMValueRef call, const us_masked_access *access, LLVMValueRef local)
{
    LLVMBuilderRef b = ir->builder;
    us_build_before(ir, call);
    LLVMTypeRef bits = LLVMIntTypeInContext(ir->context, LLVMGetVectorSize(access->type));
    LLVMValueRef idle = LLVMBuildIsNull(b, LLVMBuildBitCast(b, access->mask, bits, ""), "");
    LLVMValueRef pointer = LLVMBuildSelect(b, idle, local, access->address, "");
    LLVMValueRef old = LLVMBuildLoad2(b, access->type, pointer, "");
    LLVMSetAlignment(old, 1);
    if (!access->stored) {
        us_replace(call, LLVMBuildSelect(b, access->mask, old, access->otherwise, ""));
        return;
    }
    LLVMSetVolatile(old, true); /* or the back end makes a masked store of it again */
    LLVMSetAlignment(
        LLVMBuildStore(b, LLVMBuildSelect(b, access->mask, access->stored, old, ""), pointer), 1);
    us_replace(call, NULL);
}

void us_unmask_local_memory(us_ir *ir, LLVMValueRef function, LLVMValueRef local)
{
    US_EACH_INSTRUCTION (function, in) {
        us_masked_access access;
        if (us_masked_access_of(in, &access) && LLVMTypeOf(access.address) == ir->ptr &&
            us_pointer_root(access.address) == local &&
            us_size_of(ir, access.type) <= US_LOCAL_MARGIN)
            unmask(ir, in, &access, local);
    }
}
