/* unmask.c: accesses local memory by whole vectors, where the processor has no mask registers.
 *
 *   before:  masked.store %v, %p, %m      after:  store (select %m, %v, (load %p)), %p
 *
 * There a masked store is many times slower than a plain one, and no load is served from it while
 * it is in flight. Only this thread sees the memory, and a vector with an active lane in it ends
 * within its margins. Run last: the new accesses break what LLVM assumes of addresses. */
#include "compiler/cpu/kernel.h"
#include "compiler/ir/build.h"
#include "compiler/ir/pointers.h"

static void unmask(us_ir *ir, LLVMValueRef call, bool stores, LLVMValueRef local)
{
    LLVMBuilderRef b = ir->builder;
    unsigned last = LLVMGetNumArgOperands(call) - 1;
    LLVMValueRef pointer = LLVMGetOperand(call, stores),
                 mask = LLVMGetOperand(call, last - !stores);
    LLVMTypeRef type = LLVMTypeOf(stores ? LLVMGetOperand(call, 0) : call);
    if (us_pointer_root(pointer) != local || us_size_of(ir, type) > US_LOCAL_MARGIN)
        return;
    us_build_before(ir, call);
    LLVMValueRef bits =
        LLVMBuildBitCast(b, mask, LLVMIntTypeInContext(ir->context, LLVMGetVectorSize(type)), "");
    pointer = LLVMBuildSelect(b, LLVMBuildIsNull(b, bits, ""), local, pointer, "");
    LLVMValueRef old = LLVMBuildLoad2(b, type, pointer, "");
    LLVMSetAlignment(old, 1);
    LLVMSetVolatile(old, stores); /* or the back end makes a masked store of it again */
    if (stores)
        LLVMSetAlignment(
            LLVMBuildStore(b, LLVMBuildSelect(b, mask, LLVMGetOperand(call, 0), old, ""), pointer),
            1);
    us_replace(call, stores ? NULL : LLVMBuildSelect(b, mask, old, LLVMGetOperand(call, last), ""));
}

void us_unmask_local_memory(us_ir *ir, LLVMValueRef function, LLVMValueRef local)
{
    US_EACH_INSTRUCTION (function, in) {
        bool stores = us_is_intrinsic(in, "llvm.masked.store");
        if (stores || us_is_intrinsic(in, "llvm.masked.load"))
            unmask(ir, in, stores, local);
    }
}
