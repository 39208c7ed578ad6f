/* read.c: hands a kernel to the reader of its module's format. */
#include "compiler/spirv/reader.h"

void us_ir_read(us_ir *ir, us_module *module, uint32_t kernel, bool lines)
{
    ur_result_t result = us_module_kernel(module, kernel, ir->log, &ir->info);
    if (result != UR_RESULT_SUCCESS)
        us_ir_fail(ir, result, "the kernel cannot be compiled");
    spv_read_kernel(ir, &module->kernels.at[kernel], lines);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    us_ir_verify(ir);
}
