/* lines.h: source locations for readers. Only names, files, lines and inlined calls are kept.
 *
 * Ownership: the us_ir's. */
#pragma once
#include "compiler/ir/ir.h"

typedef struct {
    us_ir *ir;
    LLVMDIBuilderRef builder;
    LLVMMetadataRef no_file, function_type;
} us_lines;

us_lines us_lines_begin(us_ir *ir);
void us_lines_end(const us_lines *lines);

LLVMMetadataRef us_lines_file(const us_lines *lines, const char *path);
/* For one LLVM function, or for any number of inlined calls. */
LLVMMetadataRef us_lines_function(const us_lines *lines, const char *name, const char *linkage,
                                  LLVMMetadataRef file, unsigned line);
/* LLVM requires that the outermost frame, whose `call_site` is NULL, be the function's own. */
LLVMMetadataRef us_lines_location(const us_lines *lines, LLVMMetadataRef function,
                                  LLVMMetadataRef file, unsigned line, unsigned column,
                                  LLVMMetadataRef call_site);
