#include "compiler/ir/read.h"

#include "compiler/ir/build.h"
#include "compiler/ir/passes.h"

#include <llvm/Config/llvm-config.h>
#include <string.h>

void us_ir_read(us_ir *ir, us_module *module, uint32_t kernel, bool lines)
{
    ur_result_t result = us_module_kernel(module, kernel, ir->log, &ir->info);
    if (result != UR_RESULT_SUCCESS)
        us_ir_fail(ir, result, "the kernel cannot be compiled");
    (module->format->id == US_FORMAT_PTX ? us_ptx_read
                                         : us_spirv_read)(ir, &module->kernels.at[kernel], lines);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    us_ir_verify(ir);
}

void us_begin_kernel(us_ir *ir)
{
    ir->kernel =
        LLVMAddFunction(ir->module, "kernel", LLVMFunctionType(ir->none, &ir->ptr, 1, false));
    us_add_attribute(ir, ir->kernel, LLVMAttributeFunctionIndex, "nounwind", 0);
    us_describe_arguments(ir, ir->kernel);
    LLVMPositionBuilderAtEnd(ir->builder,
                             LLVMAppendBasicBlockInContext(ir->context, ir->kernel, ""));
}

LLVMValueRef us_add_data(us_ir *ir, const void *bytes, size_t size, unsigned align)
{
    LLVMValueRef contents = LLVMConstStringInContext2(ir->context, bytes, size, true);
    LLVMValueRef data = LLVMAddGlobal(ir->module, LLVMTypeOf(contents), "data");
    LLVMSetInitializer(data, contents);
    LLVMSetGlobalConstant(data, true);
    LLVMSetLinkage(data, LLVMPrivateLinkage);
    LLVMSetAlignment(data, align);
    return data;
}

LLVMValueRef us_set_scope(us_ir *ir, us_scope scope, LLVMValueRef atomic)
{
    if (scope != US_SCOPE_GROUP)
        us_set_metadata(ir, atomic, scope == US_SCOPE_DEVICE ? "us.device" : "us.system", NULL, 0);
#if LLVM_VERSION_MAJOR >= 20 /* before, the C API has only the default scope, which is wider */
    else
        LLVMSetAtomicSyncScopeID(atomic,
                                 LLVMGetSyncScopeID(ir->context, "workgroup", strlen("workgroup")));
#endif
    return atomic;
}
