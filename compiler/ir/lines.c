#include "compiler/ir/lines.h"

#include "compiler/ir/build.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

static void dispose(void *builder)
{
    LLVMDisposeDIBuilder(builder);
}

us_lines us_lines_begin(us_ir *ir)
{
    US_PUSH(&ir->arena, ir->cleanups, (struct us_ir_cleanup){dispose, NULL});
    us_lines lines = {.ir = ir, .builder = LLVMCreateDIBuilder(ir->module)};
    ir->cleanups.at[ir->cleanups.count - 1].object = lines.builder;

    /* LLVM wants a name for the unit's file. */
    LLVMDIBuilderCreateCompileUnit(lines.builder, LLVMDWARFSourceLanguageOpenCL,
                                   us_lines_file(&lines, "kernel"), "", 0, true, "", 0, 0, "", 0,
                                   LLVMDWARFEmissionLineTablesOnly, 0, false, false, "", 0, "", 0);
    lines.no_file = us_lines_file(&lines, "");
    lines.function_type =
        LLVMDIBuilderCreateSubroutineType(lines.builder, lines.no_file, NULL, 0, LLVMDIFlagZero);
    const char *key = "Debug Info Version";
    LLVMAddModuleFlag(ir->module, LLVMModuleFlagBehaviorWarning, key, strlen(key),
                      LLVMValueAsMetadata(us_i32(ir, LLVMDebugMetadataVersion())));
    return lines;
}

void us_lines_end(const us_lines *lines)
{
    LLVMDIBuilderFinalize(lines->builder);
}

LLVMMetadataRef us_lines_file(const us_lines *lines, const char *path)
{
    return LLVMDIBuilderCreateFile(lines->builder, path, strlen(path), "", 0);
}

LLVMMetadataRef us_lines_function(const us_lines *lines, const char *name, const char *linkage,
                                  LLVMMetadataRef file, unsigned line)
{
    return LLVMDIBuilderCreateFunction(lines->builder, file, name, strlen(name), linkage,
                                       strlen(linkage), file, line, lines->function_type, true,
                                       true, line, LLVMDIFlagZero, true);
}

LLVMMetadataRef us_lines_location(const us_lines *lines, LLVMMetadataRef function,
                                  LLVMMetadataRef file, unsigned line, unsigned column,
                                  LLVMMetadataRef call_site)
{
    LLVMMetadataRef scope =
        file == LLVMDIScopeGetFile(function)
            ? function
            : LLVMDIBuilderCreateLexicalBlockFile(lines->builder, function, file, 0);
    return LLVMDIBuilderCreateDebugLocation(lines->ir->context, line, column, scope, call_site);
}
