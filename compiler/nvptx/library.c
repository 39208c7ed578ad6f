/* library.c: what others implement: the driver's printf and assert, and libdevice's math.
 *
 *   before:  us.math.exp.f32(%x)      after:  __nv_expf(%x), with its definition */
#include "compiler/ir/build.h"
#include "compiler/nvptx/kernel.h"
#include "support/numbers.h"
#include "support/plugin.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>
#include <string.h>

static const char *libdevice_name(us_ir *ir, const char *function, bool is_double)
{
    static const char native[] = "native_";
    int length = (int)strcspn(function, ".");
    if (!strncmp(function, "native_divide.", length + 1))
        return "__nv_fast_fdividef";
    if (strncmp(function, native, strlen(native)) != 0)
        return us_text(ir, "__nv_%.*s%s", length, function, is_double ? "" : "f");
    return us_text(ir, "__nv_fast_%.*sf", length - (int)strlen(native), function + strlen(native));
}

static LLVMValueRef call_math(us_ir *ir, LLVMValueRef call)
{
    /* libdevice has no fast form of these, since its plain one is the instruction, or nearly. */
    static const char *const plain[][2] = {{"native_exp2.f32", "__nv_exp2f"},
                                           {"native_rsqrt.f32", "__nv_rsqrtf"},
                                           {"native_sqrt.f32", "llvm.nvvm.sqrt.approx.f"}};
    const char *function = us_callee_name(call) + strlen("us.math.");
    const char *name = libdevice_name(ir, function, LLVMTypeOf(call) == ir->f64);
    for (size_t i = 0; i < US_COUNT(plain); i++)
        if (!strcmp(function, plain[i][0]))
            name = plain[i][1];
    return us_call(ir, name, LLVMTypeOf(call),
                   (LLVMValueRef[]){LLVMGetOperand(call, 0), LLVMGetOperand(call, 1)},
                   LLVMGetNumArgOperands(call));
}

/* Ends the launch, and makes the driver print the message. */
static void fail_assertion(us_ir *ir, LLVMValueRef call)
{
    us_call(ir, "__assertfail", ir->none,
            US_VALUES(LLVMGetOperand(call, 0), LLVMGetOperand(call, 1), LLVMGetOperand(call, 2),
                      LLVMGetOperand(call, 3), us_i64(ir, sizeof(char))));
}

void us_ptx_lower_calls(us_ir *ir)
{
    US_EACH_INSTRUCTION (ir->kernel, in) {
        us_builtin builtin = us_builtin_of(in);
        us_build_before(ir, in);
        if (us_is_intrinsic(in, "us.math")) {
            us_replace(in, call_math(ir, in));
        } else if (builtin == US_PRINTF) {
            /* vprintf counts the arguments, where OpenCL's printf gives 0 or -1. */
            LLVMValueRef count = us_call(ir, "vprintf", ir->i32,
                                         US_VALUES(LLVMGetOperand(in, 0), LLVMGetOperand(in, 1)));
            us_replace(in, LLVMBuildAShr(ir->builder, count, us_i32(ir, 31), ""));
        } else if (builtin == US_ASSERT_FAIL || builtin == US_TRAP) {
            if (builtin == US_ASSERT_FAIL)
                fail_assertion(ir, in);
            us_intrinsic(ir, "llvm.trap", NULL, 0);
            us_replace(in, NULL);
        }
    }
}

static const char *missing_function(const us_ir *ir)
{
    for (LLVMValueRef f = LLVMGetFirstFunction(ir->module); f; f = LLVMGetNextFunction(f)) {
        size_t length;
        const char *name = LLVMGetValueName2(f, &length);
        if (LLVMIsDeclaration(f) && LLVMGetFirstUse(f) && !strncmp(name, "__nv_", strlen("__nv_")))
            return name;
    }
    return NULL;
}

/* Function bodies are read only when the linker wants them. */
static LLVMModuleRef open_libdevice(us_ir *ir)
{
    char path[PATH_MAX], *message = NULL;
    LLVMMemoryBufferRef contents;
    LLVMModuleRef library;
    if (!us_library_path("understudy/libdevice.10.bc", path, ir->log))
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "libdevice cannot be found");
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &contents, &message)) {
        us_log_add(ir->log, "%s: %s", path, message);
        LLVMDisposeMessage(message);
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                   "%s needs libdevice, which a build with the CUDA Toolkit puts there",
                   missing_function(ir));
    }
    if (LLVMGetBitcodeModuleInContext2(ir->context, contents, &library))
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "%s is not LLVM bitcode", path);
    return library;
}

/* libdevice asks how it is compiled. The answers are nvcc's defaults: exact roots, no flushing. */
static void answer_questions(us_ir *ir)
{
    LLVMValueRef reflect = LLVMGetNamedFunction(ir->module, "__nvvm_reflect");
    for (LLVMUseRef use; reflect && (use = LLVMGetFirstUse(reflect));) {
        LLVMValueRef call = LLVMGetUser(use), text = LLVMGetOperand(call, 0);
        while (!LLVMIsAGlobalVariable(text))
            text = LLVMGetOperand(text, 0);
        size_t length;
        const char *question = LLVMGetAsString(LLVMGetInitializer(text), &length);
        us_replace(call, us_i32(ir, !strcmp(question, "__CUDA_ARCH")
                                        ? 10 * US_PTX_OLDEST
                                        : !strcmp(question, "__CUDA_PREC_SQRT")));
    }
}

void us_ptx_link_libdevice(us_ir *ir)
{
    if (!missing_function(ir))
        return;
    LLVMModuleRef library = open_libdevice(ir);
    LLVMSetTarget(library, LLVMGetTarget(ir->module));
    LLVMSetModuleDataLayout(library, ir->layout);
    for (LLVMValueRef f = LLVMGetFirstFunction(library); f; f = LLVMGetNextFunction(f))
        if (!LLVMIsDeclaration(f) && LLVMGetLinkage(f) == LLVMExternalLinkage)
            LLVMSetLinkage(f, LLVMLinkOnceODRLinkage);
    if (LLVMLinkModules2(ir->module, library))
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "libdevice cannot be linked");
    if (missing_function(ir))
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "libdevice lacks %s",
                   missing_function(ir));
    for (LLVMValueRef f = LLVMGetFirstFunction(ir->module); f; f = LLVMGetNextFunction(f))
        if (LLVMGetLinkage(f) == LLVMLinkOnceODRLinkage)
            LLVMSetLinkage(f, LLVMInternalLinkage);
    answer_questions(ir);
}
