/* compile.c: the steps from a module to a CPU object, in order. */
#include "compiler/cpu/check_hooks.h"
#include "compiler/cpu/kernel.h"
#include "compiler/cpu/math.h"
#include "compiler/ir/build.h"

#include "compiler/ir/cfg.h"
#include "compiler/ir/passes.h"

#include "support/numbers.h"

#include <llvm-c/DebugInfo.h>
#include <stdio.h>
#include <stdlib.h>

static const char scalar_passes[] = "function(" US_ITEM_PASSES ")";

/* For regions that run one item at a time, whose own loops may still vectorize. No instcombine may
 * follow: see transfer in widen_memory.c. */
static const char loop_passes[] =
    "function(loop-mssa(loop-rotate,licm),loop-vectorize,slp-vectorizer,early-cse,simplifycfg)";

typedef struct {
    us_cpu_kernel k;
    us_module *module;
    uint32_t kernel;
    void **object;
    size_t *size;
} job;

static bool optimizes(const us_cpu_kernel *k)
{
    return k->variant->tier == US_TIER_OPTIMIZED;
}

static void show(const us_cpu_kernel *k, const char *stage)
{
    if (!getenv("UNDERSTUDY_CPU_DUMP"))
        return;
    char *text = LLVMPrintModuleToString(k->ir->module);
    (void)fprintf(stderr, "; %s, %s\n%s\n", k->ir->info->name, stage, text);
    LLVMDisposeMessage(text);
    for (unsigned i = 0; i < k->regions.count; i++) {
        const us_region *region = &k->regions.at[i];
        (void)fprintf(stderr, "; plan of region %u: width %u along %c, jam %ux%u%s\n", i,
                      region->plan.width, "xy"[region->plan.axis], region->plan.jam[0],
                      region->plan.jam[1], region->guard ? ", guarded" : "");
    }
}

static void prepare(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    us_ir_inline(ir);
    if (k->variant->checks)
        k->announces = us_check_instrument(ir, k->variant->checks);
    if (!k->variant->lines)
        LLVMStripModuleDebugInfo(ir->module);
    k->source = LLVMGetSubprogram(ir->kernel);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    us_lower_host_calls(ir);
    us_describe_arguments(ir, ir->kernel);
    us_ir_passes(ir, "function(simplifycfg,sroa,early-cse,adce,simplifycfg)");
    if (!k->variant->checks) /* else the checker has done it */
        us_mark_waits(ir);
    us_fix_contraction(ir, k->target.has_fma);
    us_fold_space_tests(ir);
    bool bounded;
    k->traits.flat = !k->announces && us_ignores_groups(ir);
    k->traits.any_order = us_ignores_order(ir);
    k->traits.estimated_cost = us_estimate_cost(ir, &bounded);
    k->traits.bounded_cost = bounded ? k->traits.estimated_cost : 0;
    us_limit_effort_on_item(k);
    if (optimizes(k))
        us_ir_passes(ir, "function(" US_SCALARIZE ",sroa," US_COMBINE ")");
    us_specialize(ir, &k->variant->known, k->variant->sub_group_size);
    k->traits.useful_words =
        us_useful_words(ir) | (k->variant->checks ? us_check_useful_words(ir) : 0);
    if (optimizes(k)) {
        us_mark_no_alias(ir, &k->variant->known);
        us_ir_passes(ir, scalar_passes);
    }
    while (k->variant->checks && us_check_refine(ir))
        us_ir_passes(ir, optimizes(k) ? scalar_passes : "function(simplifycfg)");
    us_cpu_inline_math(ir);
    us_choose_width(k);
    us_lower_for_lanes(k);
    if (k->width > 1)
        us_ir_passes(ir, "function(" US_SCALARIZE ",early-cse,simplifycfg)");

    us_mark_owned_memory(k);
}

static void widen_region(us_cpu_kernel *k, us_region *region)
{
    us_plan plan = region->plan;
    LLVMValueRef items[] = {region->item, region->whole == region->item ? NULL : region->whole,
                            region->guard};
    for (size_t i = 0; i < US_COUNT(items); i++)
        if (items[i])
            us_guard_divisions(k->ir, items[i]);
    if (plan.width == 1) {
        us_lower_scalar(k, region->item);
        return;
    }
    if (region->part)
        region->part =
            us_widen(k, region->part, (us_plan){plan.width, {1, 1}, plan.axis, .masked = true});
    if (region->whole && optimizes(k))
        us_add_prefetches(k, region->whole, plan);
    if (region->whole)
        region->whole = us_widen(k, region->whole, plan);
    if (region->guard)
        region->guard = us_widen(k, region->guard, plan);
    for (size_t i = 0; i < US_COUNT(items); i++)
        if (items[i])
            LLVMDeleteFunction(items[i]);
}

static void speculate(us_cpu_kernel *k, bool (*step)(us_cpu_kernel *k, us_region *region))
{
    bool changed = false;
    for (unsigned i = 0; i < k->regions.count; i++)
        changed |= step(k, &k->regions.at[i]);
    if (!changed)
        return;
    us_ir_passes(k->ir,
                 "function(simplifycfg,instsimplify,simplifycfg,early-cse,loop-mssa(licm),adce)");
    us_normalize_items(k);
}

static void vectorize(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    us_make_item_function(k);
    us_arrange_meetings(k);
    us_lower_private_memory(k);
    us_cut_regions(k);
    if (k->width > 1) {
        us_ir_passes(ir, "function(mem2reg,early-cse," US_COMBINE ",simplifycfg," US_SCALARIZE ")");
        us_normalize_items(k);
    }
    if (k->width > 1 && optimizes(k) && !k->independent) {
        speculate(k, us_speculate_branches);
        speculate(k, us_speculate_values);
    }
    for (unsigned i = 0; i < k->regions.count; i++)
        us_choose_plan(k, &k->regions.at[i]);
    if (k->variant->checks && optimizes(k))
        speculate(k, us_speculate_checks);
    bool split = false;
    for (unsigned i = 0; i < k->regions.count && optimizes(k); i++)
        split |= us_split_off_full_rounds(k, &k->regions.at[i]);
    if (split)
        us_normalize_items(k);
    show(k, "before widening");
    for (unsigned i = 0; i < k->regions.count; i++)
        widen_region(k, &k->regions.at[i]);
}

static void export_traits(const us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    LLVMValueRef bytes =
        LLVMConstStringInContext2(ir->context, (const char *)&k->traits, sizeof k->traits, true);
    LLVMValueRef traits = LLVMAddGlobal(ir->module, LLVMTypeOf(bytes), US_CPU_TRAITS);
    LLVMSetInitializer(traits, bytes);
    LLVMSetGlobalConstant(traits, true);
    LLVMSetAlignment(traits, _Alignof(us_cpu_traits));
}

static bool has_scalar_region(const us_cpu_kernel *k)
{
    for (unsigned i = 0; i < k->regions.count; i++)
        if (k->regions.at[i].plan.width == 1)
            return true;
    return false;
}

static void polish(us_cpu_kernel *k, LLVMValueRef entry)
{
    /* LLVM's analyses of loops take quadratic time, so large code goes without. */
    enum { MAX_VECTORIZED_SIZE = 3000, MAX_HOISTED_BLOCKS = 1024, MAX_ANALYZED_LOOPS = 64 };
    us_ir *ir = k->ir;
    us_cut_long_blocks(ir, entry, false);
    us_ir_passes(ir, "function(" US_COMBINE ",simplifycfg)");
    if (LLVMCountBasicBlocks(entry) <= MAX_HOISTED_BLOCKS)
        us_ir_passes(ir, "function(loop-mssa(licm))");
    if (k->variant->known.facts & US_FACT_SMALL_ALLOCATIONS)
        us_relate_neighbors(ir, entry);
    bool analyzable = us_cfg_of(ir, entry)->loops.count <= MAX_ANALYZED_LOOPS;
    if (analyzable)
        us_ir_passes(ir, "function(loop(indvars,loop-deletion),early-cse<memssa>," US_COMBINE
                         ",simplifycfg)");
    LLVMValueRef local = us_driver_local_memory(ir, entry);
    if (k->width > 1 && local) {
        us_shuffle_local_windows(ir, entry, local);
        us_forward_local_memory(ir, entry, local);
        us_ir_passes(ir, "function(sroa," US_COMBINE ",dse)");
    }
    if (analyzable && k->variant->width != 1 && (k->tracked || has_scalar_region(k)) &&
        us_function_size(entry) <= MAX_VECTORIZED_SIZE)
        us_ir_passes(ir, loop_passes);
    if (k->target.has_masks)
        return;
    local = us_driver_local_memory(ir, entry);
    if (local)
        us_unmask_local_memory(ir, entry, local);
    us_widen_masks(k, entry);
}

/* Undefined behaviour that LLVM has seen through must not run off the end of the code. */
static void return_where_unreachable(us_ir *ir, LLVMValueRef entry)
{
    US_EACH_BLOCK (entry, block) {
        LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
        if (us_opcode(last) != LLVMUnreachable)
            continue;
        us_build_before(ir, last);
        LLVMBuildRetVoid(ir->builder);
        us_replace(last, NULL);
    }
}

static void compile(us_ir *ir, void *argument)
{
    job *j = argument;
    us_cpu_kernel *k = &j->k;
    k->ir = ir;
    ir->notes_orders = k->variant->checks != 0;
    us_ir_read(ir, j->module, j->kernel, k->variant->checks || k->variant->lines);
    prepare(k);
    vectorize(k);
    LLVMValueRef entry = us_build_driver(k);
    export_traits(k);
    us_ir_verify(ir);
    us_ir_passes(ir, "function(mem2reg),always-inline,globaldce");
    if (k->source)
        LLVMSetSubprogram(entry, k->source);
    us_lower_owned_atomics(ir, entry);
    if (optimizes(k)) {
        us_ir_passes(ir, "function(sroa,early-cse,simplifycfg)");
        us_limit_effort_on_entry(k, entry);
    }
    if (optimizes(k))
        polish(k, entry);
    else
        us_ir_passes(ir, "function(sroa,simplifycfg,dce)");
    return_where_unreachable(ir, entry);
    us_cut_long_blocks(ir, entry, true);
    show(k, "finished");
    us_ir_emit(ir, LLVMObjectFile, j->object, j->size);
}

static bool is_valid(const us_cpu_variant *variant, us_log *log)
{
    bool valid = (!variant->width ||
                  (us_is_power_of_two(variant->width) && variant->width <= US_MAX_WIDTH)) &&
                 us_is_power_of_two(variant->sub_group_size) && variant->sub_group_size <= 32;
    if (!valid)
        us_log_add(log,
                   "the width must be a power of two up to %d, and the sub-group size one up to 32",
                   US_MAX_WIDTH);
    return valid;
}

__attribute__((visibility("default"))) ur_result_t us_compile_cpu(us_module *module,
                                                                  uint32_t kernel,
                                                                  const void *cpu_variant,
                                                                  us_log *log, void **object,
                                                                  size_t *size)
{
    const us_cpu_variant *variant = cpu_variant;
    job j = {
        .k.variant = variant, .module = module, .kernel = kernel, .object = object, .size = size};
    *object = NULL;
    LLVMTargetMachineRef machine =
        is_valid(variant, log) ? us_cpu_machine(variant->cpu, optimizes(&j.k), log, &j.k.target)
                               : NULL;
    return machine ? us_ir_run(machine, log, compile, &j) : UR_RESULT_ERROR_INVALID_VALUE;
}
