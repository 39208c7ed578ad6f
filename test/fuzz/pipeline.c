/* The target that SPIR-V and PTX share, each with a mutator of its own. It indexes the module,
 * reads and verifies its kernels, and compiles those that it has not seen yet. It is a finding if a
 * refusal has no cause, or if our own passes spoil valid code. */
#include "compiler/cpu/target.h"
#include "compiler/cpu_abi.h"
#include "compiler/nvptx/abi.h"
#include "support/finding_kinds.h"
#include "support/numbers.h"
#include "test/fuzz/target.h"

#include <llvm-c/BitWriter.h>
#include <string.h>
#include <xxhash.h>

static struct {
    unsigned long refused_modules, refused_kernels, compiled_kernels;
} outcomes;

__attribute__((destructor)) static void print_outcomes(void)
{
    (void)fprintf(stderr, "reached: %lu modules refused, %lu kernels refused, %lu compiled\n",
                  outcomes.refused_modules, outcomes.refused_kernels, outcomes.compiled_kernels);
}

typedef struct {
    us_module *module;
    uint32_t kernel;
    uint32_t sub_group_size;
    uint64_t hash; /* of the kernel's IR */
} job;

static void read_kernel(us_ir *ir, void *argument)
{
    job *j = argument;
    us_ir_read(ir, j->module, j->kernel, true);
    LLVMMemoryBufferRef code = LLVMWriteBitcodeToMemoryBuffer(ir->module);
    j->hash = XXH3_64bits(LLVMGetBufferStart(code), LLVMGetBufferSize(code));
    LLVMDisposeMemoryBuffer(code);
    j->sub_group_size = ir->info->required_sub_group_size;
}

/* A change leaves most kernels of a module alone, and compiling takes far longer than reading. */
static bool is_new(uint64_t hash)
{
    static uint64_t seen[1 << 18];
    uint64_t *slot = &seen[hash % US_COUNT(seen)];
    bool found = *slot == hash;
    *slot = hash;
    return !found;
}

/* The hash picks the target and the variant, so that one input always takes one path. */
static ur_result_t compile(const job *j, us_log *log, void **code)
{
    unsigned seed = j->hash >> 32;
    size_t size;
    us_specialization known = {0};
    if (below(&seed, 2))
        known = (us_specialization){.local_size = {64, 1, 1},
                                    .facts = US_FACT_IDS_FIT_INT | US_FACT_NO_OFFSET};
    if (below(&seed, 4) == 0) {
        us_ptx_variant variant = {known, 90, .form = below(&seed, US_FORM_COUNT)};
        return us_compile_ptx(j->module, j->kernel, &variant, log, code, &size);
    }
    us_cpu_variant variant = {known, .sub_group_size = j->sub_group_size ? j->sub_group_size : 16};
    variant.tier = below(&seed, 2) ? US_TIER_OPTIMIZED : US_TIER_QUICK;
    variant.lines = below(&seed, 4) == 0;
    variant.checks = below(&seed, 3) == 0 ? US_CHECKS_ALL : 0;
    return us_compile_cpu(j->module, j->kernel, &variant, log, code, &size);
}

static bool try_kernel(job *j, us_log *log)
{
    us_cpu_target target;
    ur_result_t result = us_ir_run(us_cpu_machine("", false, log, &target), log, read_kernel, j);
    if (result == UR_RESULT_SUCCESS && is_new(j->hash)) {
        void *code = NULL;
        result = compile(j, log, &code);
        free(code);
        outcomes.compiled_kernels += result == UR_RESULT_SUCCESS;
        bool spoiled = log->text && strstr(log->text, "the code is not valid");
        if (spoiled)
            (void)fputs(log->text, stderr);
        REQUIRE(!spoiled);
    }
    REQUIRE(result == UR_RESULT_SUCCESS || log->text);
    outcomes.refused_kernels += result != UR_RESULT_SUCCESS;
    us_log_free(log);
    return result == UR_RESULT_SUCCESS;
}

static void init_variables(const us_module *module)
{
    enum { AFFORDABLE_BYTES = 1 << 20 };
    size_t size = us_module_variables_size(module);
    void *image = size <= AFFORDABLE_BYTES ? malloc(size) : NULL;
    if (image)
        us_module_variables_init(module, 0, image);
    free(image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { KEEP = 0, DISCARD = -1, REFUSED_PER_KEPT = 16 };
    us_bytes image = {data, size};
    bool useful = false;
    us_log log = {0};
    job j = {0};
    us_build build = {&(us_source){.image = image}, 1, "", false};
    if (us_module_create(&build, &log, &j.module) == UR_RESULT_SUCCESS) {
        init_variables(j.module);
        for (; us_module_kernel_name(j.module, j.kernel); j.kernel++)
            useful |= try_kernel(&j, &log);
    } else {
        REQUIRE(log.text);
        outcomes.refused_modules++;
    }
    us_module_destroy(j.module);
    us_log_free(&log);
    /* A refused input seldom has offspring that get further, so few are kept. */
    return useful || XXH3_64bits(data, size) % REFUSED_PER_KEPT == 0 ? KEEP : DISCARD;
}
