#include "compiler/ir/masked.h"

#include "compiler/ir/build.h"

#include <llvm/Config/llvm-config.h>

static const char *const names[2][2] = {{"llvm.masked.load", "llvm.masked.store"},
                                        {"llvm.masked.gather", "llvm.masked.scatter"}};

bool us_masked_access_of(LLVMValueRef in, us_masked_access *out)
{
    for (unsigned stores = 0; stores < 2; stores++) {
        if (!us_is_intrinsic(in, names[0][stores]) && !us_is_intrinsic(in, names[1][stores]))
            continue;
        unsigned last = LLVMGetNumArgOperands(in) - 1;
        LLVMValueRef stored = stores ? LLVMGetOperand(in, 0) : NULL;
        *out = (us_masked_access){LLVMTypeOf(stored ? stored : in), LLVMGetOperand(in, stores),
                                  LLVMGetOperand(in, last - !stores), stored,
                                  stores ? NULL : LLVMGetOperand(in, last)};
        return true;
    }
    return false;
}

LLVMValueRef us_build_masked(us_ir *ir, const us_masked_access *access, unsigned alignment)
{
    LLVMValueRef operands[4];
    unsigned count = 0;
    if (access->stored)
        operands[count++] = access->stored;
    operands[count++] = access->address;
    if (LLVM_VERSION_MAJOR < 22)
        operands[count++] = us_i32(ir, alignment);
    operands[count++] = access->mask;
    if (!access->stored)
        operands[count++] = access->otherwise ? access->otherwise : LLVMGetPoison(access->type);
    LLVMTypeRef overloads[] = {access->type, LLVMTypeOf(access->address)};
    LLVMValueRef call = us_intrinsic_of(ir, names[overloads[1] != ir->ptr][access->stored != NULL],
                                        overloads, 2, operands, count);
    if (LLVM_VERSION_MAJOR >= 22)
        us_add_attribute(ir, call, access->stored ? 2 : 1, "align", alignment);
    return call;
}
