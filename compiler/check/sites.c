/* sites.c: numbers the checked instructions, finds the user's line for each, and writes both into
 * the object. */
#include "compiler/check/checker.h"
#include "support/source_place.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

/* The C API reads these only as operands. */
enum { SCOPE_PARENT = 1, SUBPROGRAM_NAME = 2, SUBPROGRAM_LINKAGE_NAME = 3 };

static LLVMValueRef operand_of(us_ir *ir, LLVMMetadataRef node, unsigned index)
{
    LLVMValueRef value = LLVMMetadataAsValue(ir->context, node);
    LLVMValueRef operands[LLVMGetMDNodeNumOperands(value)];
    LLVMGetMDNodeOperands(value, operands);
    return operands[index];
}

static const char *function_of(us_ir *ir, LLVMMetadataRef scope)
{
    while (LLVMGetMetadataKind(scope) != LLVMDISubprogramMetadataKind)
        scope = LLVMValueAsMetadata(operand_of(ir, scope, SCOPE_PARENT));
    LLVMValueRef name = operand_of(ir, scope, SUBPROGRAM_LINKAGE_NAME);
    if (!name)
        name = operand_of(ir, scope, SUBPROGRAM_NAME);
    unsigned length = 0;
    const char *text = name ? LLVMGetMDString(name, &length) : NULL;
    return length ? us_text(ir, "%.*s", (int)length, text) : NULL;
}

static const char *file_of(us_ir *ir, LLVMMetadataRef scope)
{
    LLVMMetadataRef file = LLVMDIScopeGetFile(scope);
    unsigned length = 0, folder_length = 0;
    const char *name = file ? LLVMDIFileGetFilename(file, &length) : NULL;
    if (!length)
        return NULL;
    const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
    if (name[0] == '/' || !folder_length)
        return us_text(ir, "%.*s", (int)length, name);
    return us_text(ir, "%.*s/%.*s", (int)folder_length, folder, (int)length, name);
}

/* The innermost frame outside the libraries, or else the innermost one. */
static us_place own_place(us_ir *ir, LLVMValueRef in)
{
    us_place innermost = {0};
    LLVMMetadataRef first = LLVMInstructionGetDebugLoc(in);
    for (LLVMMetadataRef at = first; at; at = LLVMDILocationGetInlinedAt(at)) {
        LLVMMetadataRef scope = LLVMDILocationGetScope(at);
        us_place place = {file_of(ir, scope), function_of(ir, scope), LLVMDILocationGetLine(at)};
        if (!us_place_is_library(&place))
            return place;
        if (at == first)
            innermost = place;
    }
    return innermost;
}

/* An instruction that the front end merged or moved has lost its line; what makes its operands or
 * takes its result is then the best guess. */
static us_place place_of(us_ir *ir, LLVMValueRef in)
{
    us_place own = own_place(ir, in);
    if (own.line)
        return own;
    for (int i = LLVMGetNumOperands(in); i-- > 0;) {
        LLVMValueRef operand = LLVMGetOperand(in, i);
        us_place place = LLVMIsAInstruction(operand) ? own_place(ir, operand) : own;
        if (place.line && !us_place_is_library(&place))
            return place;
    }
    US_EACH_USE (in, use) {
        us_place place = own_place(ir, LLVMGetUser(use));
        if (place.line && !us_place_is_library(&place))
            return place;
    }
    return own;
}

/* oneAPI's libraries name their kernels, which tells them apart even without lines. */
static bool is_library(const us_ir *ir, const us_place *place)
{
    static const char oneapi[] = "6oneapi";
    const char *name = ir->info->name + strspn(ir->info->name, "_ZTSNK");
    return !strncmp(name, oneapi, strlen(oneapi)) && (!place->line || us_place_is_library(place));
}

static uint32_t add_text(us_checker *checker, const char *text)
{
    if (!text)
        return 0;
    for (unsigned i = checker->text_starts.count; i-- > 0;)
        if (!strcmp(checker->text.at + checker->text_starts.at[i], text))
            return checker->text_starts.at[i];
    uint32_t start = checker->text.count;
    US_PUSH(&checker->ir->arena, checker->text_starts, start);
    do
        US_PUSH(&checker->ir->arena, checker->text, *text);
    while (*text++);
    return start;
}

uint32_t us_check_add_site(us_checker *checker, LLVMValueRef in, us_site_kind kind, unsigned flags)
{
    us_place place = place_of(checker->ir, in);
    us_check_site site = {
        .file = add_text(checker, place.line ? place.file : NULL),
        .function = add_text(checker, place.function),
        .line = place.line,
        .kind = kind,
        .flags = flags | (is_library(checker->ir, &place) ? US_SITE_LIBRARY : 0),
    };
    US_PUSH(&checker->ir->arena, checker->sites, site);
    return checker->sites.count - 1;
}

LLVMValueRef us_check_constant(us_ir *ir, const char *name, const void *data, size_t size)
{
    LLVMValueRef bytes = LLVMConstStringInContext2(ir->context, data, size, true);
    LLVMValueRef global = LLVMAddGlobal(ir->module, LLVMTypeOf(bytes), name ? name : "");
    LLVMSetInitializer(global, bytes);
    LLVMSetGlobalConstant(global, true);
    LLVMSetAlignment(global, sizeof(uint64_t));
    if (!name)
        LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

void us_check_emit_tables(us_checker *checker)
{
    us_ir *ir = checker->ir;
    checker->kernel.site_count = checker->sites.count;
    us_check_constant(ir, US_CHECK_KERNEL, &checker->kernel, sizeof checker->kernel);
    us_check_constant(ir, US_CHECK_SITES, checker->sites.at,
                      checker->sites.count * sizeof *checker->sites.at);
    us_check_constant(ir, US_CHECK_TEXT, checker->text.at, checker->text.count);

    /* Widening counts it up. */
    LLVMValueRef windows = LLVMAddGlobal(ir->module, ir->i32, US_CHECK_WINDOW_COUNT);
    LLVMSetInitializer(windows, us_i32(ir, 0));
    LLVMSetGlobalConstant(windows, true);
}
