#include "compiler/ir/ir.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Without a handler, LLVM ends the process on an error. */
static void on_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *argument)
{
    us_ir *ir = argument;
    if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError)
        return;
    char *text = LLVMGetDiagInfoDescription(diagnostic);
    us_log_add(ir->log, "%s", text);
    LLVMDisposeMessage(text);
    ir->result = UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE;
}

static void begin(us_ir *ir)
{
    LLVMContextRef context = ir->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(context, on_diagnostic, ir);
    ir->module = LLVMModuleCreateWithNameInContext("kernel", context);
    ir->builder = LLVMCreateBuilderInContext(context);
    ir->layout = LLVMCreateTargetDataLayout(ir->machine);
    LLVMSetModuleDataLayout(ir->module, ir->layout);
    char *triple = LLVMGetTargetMachineTriple(ir->machine);
    LLVMSetTarget(ir->module, triple);
    LLVMDisposeMessage(triple);

    ir->none = LLVMVoidTypeInContext(context);
    ir->i1 = LLVMInt1TypeInContext(context);
    ir->i8 = LLVMInt8TypeInContext(context);
    ir->i16 = LLVMInt16TypeInContext(context);
    ir->i32 = LLVMInt32TypeInContext(context);
    ir->i64 = LLVMInt64TypeInContext(context);
    ir->f16 = LLVMHalfTypeInContext(context);
    ir->f32 = LLVMFloatTypeInContext(context);
    ir->f64 = LLVMDoubleTypeInContext(context);
    ir->ptr = LLVMPointerTypeInContext(context, 0);
}

static void end(us_ir *ir)
{
    for (unsigned i = ir->cleanups.count; i--;)
        ir->cleanups.at[i].run(ir->cleanups.at[i].object);
    LLVMDisposeBuilder(ir->builder);
    LLVMDisposeModule(ir->module);
    LLVMContextDispose(ir->context);
    LLVMDisposeTargetData(ir->layout);
    LLVMDisposeTargetMachine(ir->machine);
    us_arena_free(&ir->arena);
}

/* Apart from us_ir_run, so that no object that the steps change is local to the setjmp. */
static void attempt(us_ir *ir, void (*steps)(us_ir *, void *), void *argument)
{
    ir->arena.exhausted = &ir->failed;
    if (!setjmp(ir->failed)) {
        steps(ir, argument);
    } else if (ir->result == UR_RESULT_SUCCESS) {
        us_log_add(ir->log, "the compiler ran out of memory");
        ir->result = UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
}

ur_result_t us_ir_run(LLVMTargetMachineRef machine, us_log *log, void (*steps)(us_ir *, void *),
                      void *argument)
{
    us_ir ir = {.machine = machine, .log = log};
    begin(&ir);
    attempt(&ir, steps, argument);
    end(&ir);
    return ir.result;
}

void us_ir_fail(us_ir *ir, ur_result_t result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    us_log_addv(ir->log, format, arguments);
    va_end(arguments);
    ir->result = result;
    longjmp(ir->failed, 1);
}

static _Noreturn void fail_with(us_ir *ir, const char *what, char *cause, void (*dispose)(char *))
{
    us_log_add(ir->log, "%s", cause);
    dispose(cause);
    us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "kernel %s: %s",
               ir->info ? ir->info->name : "", what);
}

/* Before LLVM 20, a pipeline cannot say this. */
static void set_pass_options(void)
{
    if (LLVM_VERSION_MAJOR < 20)
        LLVMParseCommandLineOptions(2, (const char *[]){"understudy", "-scalarize-load-store"}, "");
}

void us_ir_passes(us_ir *ir, const char *pipeline)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_pass_options);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(ir->module, pipeline, ir->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (error)
        fail_with(ir, "LLVM refused a pass", LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
}

void us_ir_verify(us_ir *ir)
{
    char *message = NULL;
    if (LLVMVerifyModule(ir->module, LLVMReturnStatusAction, &message))
        fail_with(ir, "the code is not valid", message, LLVMDisposeMessage);
    LLVMDisposeMessage(message);
}

void us_ir_emit(us_ir *ir, LLVMCodeGenFileType kind, void **bytes, size_t *size)
{
    char *message = NULL;
    LLVMMemoryBufferRef buffer;
    if (LLVMTargetMachineEmitToMemoryBuffer(ir->machine, ir->module, kind, &message, &buffer))
        fail_with(ir, "code generation failed", message, LLVMDisposeMessage);
    *size = LLVMGetBufferSize(buffer);
    *bytes = ir->result == UR_RESULT_SUCCESS ? calloc(1, *size + 1) : NULL;
    if (*bytes)
        memcpy(*bytes, LLVMGetBufferStart(buffer), *size);
    LLVMDisposeMemoryBuffer(buffer);
    if (!*bytes)
        longjmp(ir->failed, 1);
}
