#include "compiler/cpu/target.h"

#include "support/numbers.h"

#include <pthread.h>
#include <string.h>

/* LLVM's C API gives the features of the host alone, so other processors come from a table. */
#define X86 "x86_64-unknown-linux-gnu"
#define AVX2 "+avx2,+fma"
#define AVX512 "+avx512f,+avx512bw," AVX2
typedef struct {
    const char *name, *triple, *cpu, *features;
} processor;

static const processor processors[] = {
    {"x86-64", X86, "x86-64", "+sse2"},
    {"x86-64-v2", X86, "x86-64-v2", "+sse4.2"},
    {"x86-64-v3", X86, "x86-64-v3", AVX2},
    {"haswell", X86, "haswell", AVX2},
    {"znver3", X86, "znver3", AVX2},
    {"x86-64-v4", X86, "x86-64-v4", AVX512},
    {"skylake-avx512", X86, "skylake-avx512", AVX512},
    {"znver4", X86, "znver4", AVX512},
    {"aarch64", "aarch64-unknown-linux-gnu", "generic", "+neon"},
};

static void start_llvm(void)
{
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
}

static bool has_feature(const char *features, const char *feature)
{
    for (const char *at = features; (at = strstr(at, feature)); at++)
        if (at[strlen(feature)] == ',' || !at[strlen(feature)])
            return true;
    return false;
}

static us_cpu_target describe(const char *features)
{
    bool has_fma = has_feature(features, "+fma");
    if (has_feature(features, "+avx512bw"))
        return (us_cpu_target){512, 32, .permuted_words = 16, .has_masks = true,
                               .has_fma = has_fma};
    if (has_feature(features, "+avx2"))
        return (us_cpu_target){256, 16, .permuted_words = 8, .has_fma = has_fma};
    if (has_feature(features, "+neon"))
        return (us_cpu_target){128, 32, .has_fma = true};
    return (us_cpu_target){128, 16, .has_fma = has_fma};
}

LLVMTargetMachineRef us_cpu_machine(const char *name, bool optimize, us_log *log,
                                    us_cpu_target *target)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_llvm);

    char *triple = LLVMGetDefaultTargetTriple(), *message = NULL;
    char *host = LLVMGetHostCPUName(), *host_features = LLVMGetHostCPUFeatures();
    processor chosen = {name, triple, host, *name ? NULL : host_features};
    for (size_t i = 0; i < US_COUNT(processors); i++)
        if (!strcmp(name, processors[i].name))
            chosen = processors[i];

    LLVMTargetMachineRef machine = NULL;
    LLVMTargetRef architecture;
    if (!triple || !host || !host_features) {
        us_log_add(log, "no memory to describe the processor");
    } else if (!chosen.features) {
        us_log_add(log,
                   "unknown processor \"%s\"; use one of x86-64, x86-64-v2, x86-64-v3, "
                   "x86-64-v4 and aarch64",
                   name);
    } else if (LLVMGetTargetFromTriple(chosen.triple, &architecture, &message)) {
        us_log_add(log, "%s", message);
    } else {
        *target = describe(chosen.features);
        machine = LLVMCreateTargetMachine(architecture, chosen.triple, chosen.cpu, chosen.features,
                                          optimize ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone,
                                          LLVMRelocPIC, LLVMCodeModelSmall);
    }
    LLVMDisposeMessage(message);
    LLVMDisposeMessage(host_features);
    LLVMDisposeMessage(host);
    LLVMDisposeMessage(triple);
    return machine;
}
