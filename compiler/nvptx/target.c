/* target.c: how LLVM's NVPTX back end wants things said. */
#include "compiler/ir/build.h"
#include "compiler/nvptx/kernel.h"
#include "support/numbers.h"

#include <ctype.h>
#include <llvm/Config/llvm-config.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* PTX 8.1 is the first with parameters beyond 4 KiB. `llvm` is the first release that knows it. */
static const struct {
    uint32_t architecture, version, llvm;
} architectures[] = {
    {70, 81, 19},  {72, 81, 19},  {75, 81, 19},  {80, 81, 19},  {86, 81, 19},
    {87, 81, 19},  {89, 81, 19},  {90, 81, 19},  {100, 86, 20}, {103, 88, 21},
    {110, 90, 22}, {120, 87, 20}, {121, 88, 21},
};

static void start_llvm(void)
{
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

LLVMTargetMachineRef us_ptx_machine(uint32_t architecture, us_log *log)
{
    static const char triple[] = "nvptx64-nvidia-cuda";
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_llvm);

    char known[8 * US_COUNT(architectures)] = "", name[16], features[16];
    for (size_t i = 0; i < US_COUNT(architectures); i++) {
        if (architectures[i].llvm > LLVM_VERSION_MAJOR)
            continue;
        snprintf(name, sizeof name, "sm_%u", architectures[i].architecture);
        snprintf(features, sizeof features, "+ptx%u", architectures[i].version);
        if (architectures[i].architecture == architecture)
            return LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), triple, name, features,
                                           LLVMCodeGenLevelAggressive, LLVMRelocDefault,
                                           LLVMCodeModelDefault);
        snprintf(known + strlen(known), sizeof known - strlen(known), " %s", name);
    }
    us_log_add(log, "there is no code for sm_%u; the architectures are%s", architecture, known);
    return NULL;
}

void us_ptx_name(us_ir *ir, LLVMValueRef global, const char *name)
{
    char *allowed = (char *)us_text(ir, "%s%s", isdigit((unsigned char)*name) ? "$" : "", name);
    for (char *c = allowed; *c; c++)
        if (*c != '_' && !(isascii(*c) && isalnum((unsigned char)*c)))
            *c = '$';
    /* LLVM would tell equal names apart by a dot, which PTX does not allow. */
    const char *unique = allowed;
    while (strlen(unique) < 1U + !isalpha((unsigned char)*unique) ||
           LLVMGetNamedFunction(ir->module, unique) || LLVMGetNamedGlobal(ir->module, unique))
        unique = us_text(ir, "%s$", unique);
    LLVMSetValueName2(global, unique, strlen(unique));
}

/* LLVM 21 moved these from metadata to attributes. */
static void annotate(us_ir *ir, LLVMValueRef entry, const char *attribute, const char *key,
                     unsigned value)
{
    if (LLVM_VERSION_MAJOR >= 21) {
        LLVMAddTargetDependentFunctionAttr(entry, attribute, us_text(ir, "%u", value));
        return;
    }
    LLVMValueRef name =
        LLVMMetadataAsValue(ir->context, LLVMMDStringInContext2(ir->context, key, strlen(key)));
    LLVMAddNamedMetadataOperand(
        ir->module, "nvvm.annotations",
        LLVMMDNodeInContext(ir->context, US_VALUES(entry, name, us_i32(ir, value))));
}

void us_ptx_make_entry(us_ir *ir, LLVMValueRef function, const char *name, unsigned threads)
{
    LLVMSetValueName2(function, "", 0);
    us_ptx_name(ir, function, name);
    LLVMSetFunctionCallConv(function, LLVMPTXKernelCallConv);
    us_add_attribute(ir, function, LLVMAttributeFunctionIndex, "nounwind", 0);
    /* Keeps the assembler to as many registers as a block of this size can have. */
    annotate(ir, function, "nvvm.maxntid", "maxntidx", threads);
}

/* Left alone, it saves registers for more threads than there are, and so overlaps little. */
void us_ptx_spend_registers(us_ir *ir, LLVMValueRef entry, unsigned blocks)
{
    enum { MOST_BLOCKS = 16 }; /* that every architecture can hold */
    annotate(ir, entry, "nvvm.minctasm", "minctasm", us_min(us_max(blocks, 1), MOST_BLOCKS));
}

void us_ptx_pass_by_value(us_ir *ir, LLVMValueRef entry, unsigned parameter, uint64_t bytes,
                          unsigned alignment)
{
    unsigned kind = LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
    LLVMAddAttributeAtIndex(
        entry, parameter + 1,
        LLVMCreateTypeAttribute(ir->context, kind, LLVMArrayType2(ir->i8, bytes)));
    us_add_attribute(ir, entry, parameter + 1, "align", alignment);
}

LLVMValueRef us_ptx_register(us_ir *ir, const char *name, unsigned dimension, uint32_t low,
                             uint32_t end)
{
    LLVMValueRef value = us_intrinsic(
        ir, us_text(ir, "llvm.nvvm.read.ptx.sreg.%s.%c", name, "xyz"[dimension]), NULL, 0);
    us_set_metadata(ir, value, "range", US_VALUES(us_i32(ir, low), us_i32(ir, end)));
    return value;
}

void us_ptx_barrier(us_ir *ir)
{
#if LLVM_VERSION_MAJOR >= 21
    us_intrinsic(ir, "llvm.nvvm.barrier.cta.sync.aligned.all", US_VALUES(us_i32(ir, 0)));
#else
    us_intrinsic(ir, "llvm.nvvm.barrier0", NULL, 0);
#endif
}

LLVMValueRef us_ptx_instruction(us_ir *ir, const char *text, const char *constraints,
                                LLVMValueRef *operands, unsigned count)
{
    LLVMTypeRef types[count];
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(operands[i]);
    LLVMTypeRef signature = LLVMFunctionType(types[count - 1], types, count, false);
    bool has_effects = strstr(constraints, "~{memory}");
    LLVMValueRef code =
        LLVMGetInlineAsm(signature, text, strlen(text), constraints, strlen(constraints),
                         has_effects, false, LLVMInlineAsmDialectATT, false);
    return LLVMBuildCall2(ir->builder, signature, code, operands, count, "");
}

void us_ptx_widen_short_abs(us_ir *ir)
{
    LLVMValueRef function = LLVMGetNamedFunction(ir->module, "llvm.abs.i16");
    for (LLVMUseRef use; function && (use = LLVMGetFirstUse(function));) {
        LLVMValueRef call = LLVMGetUser(use);
        us_build_before(ir, call);
        LLVMValueRef wide = LLVMBuildSExt(ir->builder, LLVMGetOperand(call, 0), ir->i32, "");
        wide = us_ptx_instruction(ir, "abs.s32 $0, $1;", "=r,r", &wide, 1);
        us_replace(call, LLVMBuildTrunc(ir->builder, wide, ir->i16, ""));
    }
}
