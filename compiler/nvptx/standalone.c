/* standalone.c: a whole module as a PTX file that any program can load.
 *
 * Each entry has the parameters of its kernel. It builds the argument block and the grid, which
 * the optimiser then takes apart again, and calls the kernel. */
#include "compiler/ir/build.h"
#include "compiler/nvptx/kernel.h"
#include "support/numbers.h"

#include <llvm-c/Linker.h>
#include <stddef.h>
#include <string.h>

static bool is_scalar(const us_param *param)
{
    return param->kind != US_PARAM_VALUE || (param->size <= 8 && us_is_power_of_two(param->size));
}

static LLVMTypeRef type_of(const us_ir *ir, const us_param *param)
{
    if (param->kind == US_PARAM_LOCAL)
        return ir->i32;
    return is_scalar(param) ? LLVMIntTypeInContext(ir->context, 8 * param->size) : ir->ptr;
}

static void store_at(us_ir *ir, LLVMValueRef block, size_t offset, LLVMValueRef value)
{
    LLVMValueRef address = us_byte_offset(ir, block, us_i64(ir, (int64_t)offset));
    LLVMSetAlignment(LLVMBuildStore(ir->builder, value, address), 1);
}

static void store_arguments(us_ir *ir, LLVMValueRef entry, LLVMValueRef block)
{
    for (uint32_t i = 0; i < ir->info->param_count; i++) {
        const us_param *param = &ir->info->params[i];
        if (is_scalar(param)) {
            store_at(ir, block, param->offset, LLVMGetParam(entry, i));
            continue;
        }
        unsigned alignment = 1U << __builtin_ctz(param->size | US_ARGS_ALIGN);
        us_ptx_pass_by_value(ir, entry, i, param->size, alignment);
        LLVMBuildMemCpy(ir->builder, us_byte_offset(ir, block, us_i64(ir, param->offset)), 1,
                        LLVMGetParam(entry, i), alignment, us_i64(ir, param->size));
    }
}

/* CUDA does not pass the number of dimensions, so it is taken from the sizes. */
static void store_grid(us_ir *ir, LLVMValueRef grid, LLVMValueRef offsets)
{
    LLVMBuilderRef b = ir->builder;
    LLVMValueRef dimensions = us_i64(ir, 1);
    for (unsigned d = 0; d < 3; d++) {
        LLVMValueRef groups =
            us_ptx_register(ir, "nctaid", d, 1, d ? UINT16_MAX + 1 : INT32_MAX + 1U);
        LLVMValueRef items = us_ptx_register(ir, "ntid", d, 1, US_PTX_MAX_GROUP_ITEMS + 1);
        groups = LLVMBuildZExt(b, groups, ir->i64, "");
        items = LLVMBuildMul(b, groups, LLVMBuildZExt(b, items, ir->i64, ""), "");
        LLVMValueRef offset =
            offsets ? LLVMBuildLoad2(b, ir->i32, us_byte_offset(ir, offsets, us_i64(ir, 4 * d)), "")
                    : us_i32(ir, 0);
        size_t at = d * sizeof(uint64_t);
        store_at(ir, grid, offsetof(us_ptx_grid, global_size) + at, items);
        store_at(ir, grid, offsetof(us_ptx_grid, global_offset) + at,
                 LLVMBuildZExt(b, offset, ir->i64, ""));
        store_at(ir, grid, offsetof(us_ptx_grid, group_count) + at, groups);
        store_at(ir, grid, offsetof(us_ptx_grid, first_group) + at, us_i64(ir, 0));
        dimensions = LLVMBuildSelect(b, LLVMBuildICmp(b, LLVMIntUGT, items, us_i64(ir, 1), ""),
                                     us_i64(ir, d + 1), dimensions, "");
    }
    store_at(ir, grid, offsetof(us_ptx_grid, dimensions), dimensions);
}

static void add_entry(us_ir *ir, bool with_offset)
{
    const us_kernel_info *info = ir->info;
    LLVMTypeRef *types = US_NEW(&ir->arena, LLVMTypeRef, info->param_count + 1);
    for (uint32_t i = 0; i < info->param_count; i++)
        types[i] = type_of(ir, &info->params[i]);
    types[info->param_count] = ir->ptr;
    LLVMValueRef entry = LLVMAddFunction(
        ir->module, "", LLVMFunctionType(ir->none, types, info->param_count + with_offset, false));
    us_ptx_make_entry(ir, entry, us_text(ir, "%s%s", info->name, with_offset ? "_with_offset" : ""),
                      US_PTX_MAX_GROUP_ITEMS);
    if (with_offset)
        us_ptx_pass_by_value(ir, entry, info->param_count, 3 * sizeof(uint32_t), sizeof(uint32_t));

    LLVMPositionBuilderAtEnd(ir->builder, LLVMAppendBasicBlockInContext(ir->context, entry, ""));
    uint32_t grid = us_ptx_grid_offset(info);
    LLVMValueRef block = us_variable(ir, LLVMArrayType2(ir->i8, grid + sizeof(us_ptx_grid)));
    LLVMSetAlignment(block, US_ARGS_ALIGN);
    store_arguments(ir, entry, block);
    store_grid(ir, us_byte_offset(ir, block, us_i64(ir, grid)),
               with_offset ? LLVMGetLastParam(entry) : NULL);
    LLVMBuildCall2(ir->builder, LLVMGlobalGetValueType(ir->kernel), ir->kernel, &block, 1, "");
    LLVMBuildRetVoid(ir->builder);
}

typedef struct {
    us_module *module;
    us_ptx_variant variant;
    LLVMModuleRef whole; /* while the us_ir holds one kernel's module */
    void **text;
    size_t *size;
} job;

static void add_kernel(us_ir *ir, job *j, uint32_t kernel)
{
    j->whole = ir->module;
    ir->module = LLVMModuleCreateWithNameInContext("kernel", ir->context);
    LLVMSetModuleDataLayout(ir->module, ir->layout);
    LLVMSetTarget(ir->module, LLVMGetTarget(j->whole));

    us_ptx_kernel k = {.ir = ir, .module = j->module, .variant = &j->variant, .standalone = true};
    us_ptx_lower(&k, kernel);
    /* The entries write the block, so it is not invariant after all. */
    US_EACH_INSTRUCTION (ir->kernel, in)
        us_copy_metadata(ir, NULL, in, "invariant.load");
    LLVMSetValueName2(ir->kernel, "", 0);
    LLVMSetLinkage(ir->kernel, LLVMInternalLinkage);
    us_add_attribute(ir, ir->kernel, LLVMAttributeFunctionIndex, "alwaysinline", 0);
    add_entry(ir, false);
    add_entry(ir, true);

    LLVMModuleRef part = ir->module;
    ir->module = j->whole;
    j->whole = NULL;
    if (LLVMLinkModules2(ir->module, part))
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                   "kernel %s has no name of its own in PTX", ir->info->name);
}

/* After a failure the context disposes of `whole`. */
static void compile(us_ir *ir, void *argument)
{
    job *j = argument;
    for (uint32_t kernel = 0; us_module_kernel_name(j->module, kernel); kernel++)
        add_kernel(ir, j, kernel);
    for (LLVMValueRef g = LLVMGetFirstGlobal(ir->module); g; g = LLVMGetNextGlobal(g))
        if (LLVMGetLinkage(g) == LLVMWeakAnyLinkage)
            LLVMSetLinkage(g, LLVMExternalLinkage);
    us_ptx_finish(ir, j->text, j->size);
}

__attribute__((visibility("default"))) ur_result_t us_compile_ptx_module(us_module *module,
                                                                         uint32_t architecture,
                                                                         us_log *log, void **text,
                                                                         size_t *size)
{
    job j = {module, {.architecture = architecture}, NULL, text, size};
    *text = NULL;
    LLVMTargetMachineRef machine = us_ptx_machine(architecture, log);
    return machine ? us_ir_run(machine, log, compile, &j) : UR_RESULT_ERROR_INVALID_VALUE;
}
