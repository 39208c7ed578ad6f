#include "compiler/cpu/target.h"

#include "support/numbers.h"

#include <pthread.h>
#include <string.h>

/* LLVM's C API gives the features of the host alone, so other processors come from a table. */
static const struct {
    const char *name, *features;
} processors[] = {
    {"x86-64", "+sse2"},
    {"x86-64-v2", "+sse4.2"},
    {"x86-64-v3", "+avx2,+fma"},
    {"haswell", "+avx2,+fma"},
    {"znver3", "+avx2,+fma"},
    {"x86-64-v4", "+avx512f,+avx512bw,+avx2,+fma"},
    {"skylake-avx512", "+avx512f,+avx512bw,+avx2,+fma"},
    {"znver4", "+avx512f,+avx512bw,+avx2,+fma"},
};

static void start_llvm(void)
{
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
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
        return (us_cpu_target){512, 32, .has_masks = true, .has_fma = has_fma};
    if (has_feature(features, "+avx2"))
        return (us_cpu_target){256, 16, .has_fma = has_fma};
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
    const char *features = *name ? NULL : host_features;
    for (size_t i = 0; i < US_COUNT(processors); i++)
        if (!strcmp(name, processors[i].name))
            features = processors[i].features;

    LLVMTargetMachineRef machine = NULL;
    LLVMTargetRef architecture;
    if (!features) {
        us_log_add(log,
                   "unknown processor \"%s\"; use one of x86-64, x86-64-v2, x86-64-v3 and "
                   "x86-64-v4",
                   name);
    } else if (LLVMGetTargetFromTriple(triple, &architecture, &message)) {
        us_log_add(log, "%s", message);
    } else {
        *target = describe(features);
        machine = LLVMCreateTargetMachine(architecture, triple, *name ? name : host, features,
                                          optimize ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone,
                                          LLVMRelocPIC, LLVMCodeModelSmall);
    }
    LLVMDisposeMessage(message);
    LLVMDisposeMessage(host_features);
    LLVMDisposeMessage(host);
    LLVMDisposeMessage(triple);
    return machine;
}
