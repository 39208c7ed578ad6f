/* compile.c: the steps from a module to one kernel's PTX, in order. */
#include "compiler/ir/build.h"
#include "compiler/ir/passes.h"
#include "compiler/nvptx/kernel.h"

#include <llvm-c/DebugInfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Leaves the kernel as the plan should see it: short loops unrolled and arrays in registers. */
static const char item_passes[] = "function(" US_ITEM_PASSES ",lcssa)";

static const char final_passes[] =
    "always-inline,function(sroa,infer-address-spaces),default<O3>,"
    "function(infer-address-spaces,infer-alignment,load-store-vectorizer," US_COMBINE "),globaldce";

static void show(const us_ir *ir, const char *stage)
{
    if (!getenv("UNDERSTUDY_CUDA_DUMP"))
        return;
    char *text = LLVMPrintModuleToString(ir->module);
    (void)fprintf(stderr, "; %s\n%s\n", stage, text);
    LLVMDisposeMessage(text);
}

static void prepare(us_ptx_kernel *k)
{
    us_ir *ir = k->ir;
    us_ir_inline(ir);
    LLVMStripModuleDebugInfo(ir->module);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    us_add_attribute(ir, ir->kernel, LLVMAttributeFunctionIndex, "convergent", 0);
    us_describe_arguments(ir, ir->kernel);
    us_ir_passes(ir, "function(simplifycfg,sroa,early-cse,adce,simplifycfg)");
    us_fix_contraction(ir, true);
    us_fold_space_tests(ir);

    bool bounded;
    k->traits.flat = !k->standalone && us_ignores_groups(ir);
    k->traits.estimated_cost = us_estimate_cost(ir, &bounded);
    k->traits.bounded = bounded;
    show(ir, "as it was read");
    us_ir_passes(ir, "function(scalarizer,sroa," US_COMBINE ")");
    us_specialize(ir, &k->variant->known, k->sub_group_size);
    k->traits.useful_words = us_ptx_useful_words(ir);
    us_mark_no_alias(ir, &k->variant->known);
    us_ir_passes(ir, item_passes);
    us_ptx_index_pointers(ir);
}

void us_ptx_lower(us_ptx_kernel *k, uint32_t kernel)
{
    us_ir *ir = k->ir;
    us_ir_read(ir, k->module, kernel, false);
    uint32_t required = ir->info->required_sub_group_size;
    if (required > US_WARP || US_WARP % (required ? required : US_WARP))
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                   "kernel %s needs sub-groups of %u, which do not divide a warp", ir->info->name,
                   required);
    k->sub_group_size = required ? required : US_WARP;
    prepare(k);
    us_ptx_mark_read_only(k);
    if (k->traits.flat)
        us_ptx_guard_range(k);
    show(ir, "as one work-item");

    const us_divergence *divergence = us_divergence_of(ir, ir->kernel);
    us_ptx_mark_converged(ir, divergence);
    us_ptx_plan(k, divergence);
    us_ptx_jam(k, divergence);
    us_ptx_choose_unrolling(k);

    us_ptx_lower_atomics(ir);
    us_ptx_lower_groups(k);
    us_ptx_lower_memory(k);
    us_ptx_lower_ids(k);
    us_ptx_lower_calls(ir);
}

void us_ptx_finish(us_ir *ir, void **text, size_t *size)
{
    us_ptx_link_libdevice(ir);
    us_ir_verify(ir);
    us_ir_passes(ir, final_passes);
    us_ptx_widen_short_abs(ir);
    show(ir, "finished");
    us_ir_emit(ir, LLVMAssemblyFile, text, size);
}

static unsigned most_threads(const us_ptx_kernel *k)
{
    const uint32_t *size = k->traits.block[0] ? k->traits.block : k->variant->known.local_size;
    if (k->traits.flat && !k->traits.block[0])
        return US_PTX_FLAT_THREADS;
    return size[0] ? size[0] * size[1] * size[2] : US_PTX_MAX_GROUP_ITEMS;
}

typedef struct {
    us_ptx_kernel k;
    uint32_t kernel;
    void *text;
    size_t length;
} job;

static void compile(us_ir *ir, void *argument)
{
    job *j = argument;
    j->k.ir = ir;
    us_ptx_lower(&j->k, j->kernel);
    us_ptx_make_entry(ir, ir->kernel, ir->info->name, most_threads(&j->k));
    if (j->k.resident_threads)
        us_ptx_spend_registers(ir, ir->kernel, j->k.resident_threads / most_threads(&j->k));
    us_ptx_pass_by_value(ir, ir->kernel, 0, us_ptx_grid_offset(ir->info) + sizeof(us_ptx_grid),
                         US_ARGS_ALIGN);
    us_ptx_finish(ir, &j->text, &j->length);
}

__attribute__((visibility("default"))) ur_result_t us_compile_ptx(us_module *module,
                                                                  uint32_t kernel,
                                                                  const void *ptx_variant,
                                                                  us_log *log, void **object,
                                                                  size_t *size)
{
    const us_ptx_variant *variant = ptx_variant;
    if (kernel == US_PTX_WHOLE_MODULE)
        return us_compile_ptx_module(module, variant->architecture, log, object, size);
    *object = NULL;
    job j = {.k = {.module = module, .variant = variant}, .kernel = kernel};
    LLVMTargetMachineRef machine = us_ptx_machine(variant->architecture, log);
    ur_result_t result =
        machine ? us_ir_run(machine, log, compile, &j) : UR_RESULT_ERROR_INVALID_VALUE;
    if (result != UR_RESULT_SUCCESS)
        return result;

    *size = sizeof j.k.traits + j.length + 1;
    *object = malloc(*size);
    if (*object)
        memcpy(mempcpy(*object, &j.k.traits, sizeof j.k.traits), j.text, j.length + 1);
    else
        us_log_add(log, "no memory for a kernel's code");
    free(j.text);
    return *object ? UR_RESULT_SUCCESS : UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
}
