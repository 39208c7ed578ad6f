/* lines.c: source locations, from OpLine or from the debug instruction sets.
 *
 * Only names, files, lines and the chain of inlined calls are kept. The outermost frame of every
 * location is the LLVM function's own, so LLVM's rules hold whatever the module says. Code with no
 * location has line 0. */
#include "compiler/ir/lines.h"
#include "compiler/spirv/reader.h"

#include <llvm-c/DebugInfo.h>
#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>

/* The sets agree on these numbers. */
#define DEBUG(name) NonSemanticShaderDebugInfo100Debug##name

enum { FIRST = 5, MAX_NESTING = 1024 };

struct spv_lines {
    us_lines out;
    us_map files, inlined_functions; /* by spv_id */

    /* Of the current function. */
    LLVMMetadataRef subprogram;
    us_map call_sites; /* by spv_id */

    /* Of the current instruction. */
    LLVMMetadataRef scope, call_site, file;
    uint32_t line, column;
};

void spv_start_lines(spv_reader *r)
{
    r->lines = US_NEW(&r->ir->arena, struct spv_lines, 1);
    r->lines->out = us_lines_begin(r->ir);
}

void spv_finish_lines(spv_reader *r)
{
    if (r->lines)
        us_lines_end(&r->lines->out);
}

static bool is_debug(const spv_inst *in, uint32_t instruction)
{
    return in->op == SpvOpExtInst && spv_set_of(in) >= SPV_SET_DEBUG_OPENCL &&
           spv_word(in, 4) == instruction;
}

static spv_inst operand(const spv_inst *in, uint32_t index)
{
    return spv_definition(in, spv_word(in, index));
}

static uint32_t number(const spv_inst *in, uint32_t index)
{
    return spv_set_of(in) == SPV_SET_DEBUG_OPENCL ? spv_word(in, index)
                                                  : spv_number(in, spv_word(in, index));
}

/* Of an OpString or a DebugSource; else "". */
static const char *text(const spv_inst *in, uint32_t index)
{
    spv_inst string = operand(in, index);
    if (is_debug(&string, DEBUG(Source)))
        string = operand(&string, FIRST);
    return string.op == SpvOpString ? spv_string(&string, 2, NULL) : "";
}

static LLVMMetadataRef file_at(spv_reader *r, const spv_inst *in, uint32_t index)
{
    const spv_id *key = spv_lookup(in, spv_word(in, index));
    LLVMMetadataRef file = us_map_get(&r->lines->files, key);
    if (!file) {
        file = us_lines_file(&r->lines->out, text(in, index));
        us_map_put(r->ir, &r->lines->files, key, file);
    }
    return file;
}

/* `function` is a DebugFunction, or NULL. */
static LLVMMetadataRef new_subprogram(spv_reader *r, const spv_inst *function, const char *linkage)
{
    const struct spv_lines *lines = r->lines;
    const char *name = function ? text(function, FIRST) : linkage;
    LLVMMetadataRef file = function ? file_at(r, function, FIRST + 2) : lines->out.no_file;
    uint32_t line = function ? number(function, FIRST + 3) : 0;
    if (function && *text(function, FIRST + 6))
        linkage = text(function, FIRST + 6);
    return us_lines_function(&lines->out, name, linkage, file, line);
}

/* Returns the subprogram of the scope at word `index`, and the scope's own file. */
static LLVMMetadataRef find_scope(spv_reader *r, const spv_inst *in, uint32_t index, bool inlined,
                                  LLVMMetadataRef *file)
{
    struct spv_lines *lines = r->lines;
    spv_inst scope = operand(in, index);
    *file = NULL;
    for (unsigned depth = 0; depth < MAX_NESTING; depth++) {
        bool is_block = is_debug(&scope, DEBUG(LexicalBlock));
        if (!is_block && !is_debug(&scope, DEBUG(LexicalBlockDiscriminator)))
            break;
        *file = *file ? *file : file_at(r, &scope, FIRST);
        scope = operand(&scope, FIRST + (is_block ? 3 : 2));
    }
    bool is_function = is_debug(&scope, DEBUG(Function));
    if (!*file)
        *file = is_function ? file_at(r, &scope, FIRST + 2) : lines->out.no_file;
    if (!inlined)
        return lines->subprogram;

    const spv_id *key = &in->unit->ids[spv_word(&scope, spv_result_word(scope.op))];
    LLVMMetadataRef subprogram = us_map_get(&lines->inlined_functions, key);
    if (!subprogram) {
        subprogram = new_subprogram(r, is_function ? &scope : NULL, "");
        us_map_put(r->ir, &lines->inlined_functions, key, subprogram);
    }
    return subprogram;
}

/* Of the DebugInlinedAt at word `index`; NULL if there is none. */
static LLVMMetadataRef call_site(spv_reader *r, const spv_inst *in, uint32_t index, unsigned depth)
{
    if (index >= in->count || depth > MAX_NESTING)
        return NULL;
    const spv_id *key = spv_lookup(in, spv_word(in, index));
    LLVMMetadataRef site = us_map_get(&r->lines->call_sites, key);
    spv_inst call = operand(in, index);
    if (site || !is_debug(&call, DEBUG(InlinedAt)))
        return site;

    bool has_column = spv_set_of(&call) == SPV_SET_DEBUG_200;
    LLVMMetadataRef outer = call_site(r, &call, FIRST + 2 + has_column, depth + 1), file;
    LLVMMetadataRef subprogram = find_scope(r, &call, FIRST + 1 + has_column, outer, &file);
    site = us_lines_location(&r->lines->out, subprogram, file, number(&call, FIRST),
                             has_column ? number(&call, FIRST + 1) : 0, outer);
    us_map_put(r->ir, &r->lines->call_sites, key, site);
    return site;
}

static void apply(spv_reader *r)
{
    const struct spv_lines *lines = r->lines;
    LLVMSetCurrentDebugLocation2(r->ir->builder,
                                 us_lines_location(&r->lines->out, lines->scope, lines->file,
                                                   lines->line, lines->column, lines->call_site));
}

static void set_line(struct spv_lines *lines, LLVMMetadataRef file, uint32_t line, uint32_t column)
{
    lines->file = file;
    lines->line = line;
    lines->column = column;
}

void spv_lines_of_block(spv_reader *r)
{
    struct spv_lines *lines = r->lines;
    if (!lines)
        return;
    lines->scope = lines->subprogram;
    lines->call_site = NULL;
    set_line(lines, LLVMDIScopeGetFile(lines->subprogram), 0, 0);
    apply(r);
}

void spv_lines_of_function(spv_reader *r, LLVMValueRef function, const char *name,
                           const spv_inst *begin)
{
    if (!r->lines)
        return;
    spv_inst described = {0};
    for (spv_inst in = begin ? *begin : described; in.count && in.op != SpvOpFunctionEnd;
         in = spv_next(&in)) {
        if (is_debug(&in, DEBUG(FunctionDefinition))) {
            described = operand(&in, FIRST);
            break;
        }
    }
    r->lines->subprogram =
        new_subprogram(r, is_debug(&described, DEBUG(Function)) ? &described : NULL, name);
    r->lines->call_sites = (us_map){0};
    LLVMSetSubprogram(function, r->lines->subprogram);
    spv_lines_of_block(r);
}

LLVMValueRef spv_read_line(spv_reader *r, const spv_inst *in)
{
    struct spv_lines *lines = r->lines;
    if (!lines)
        return NULL;
    if (in->op == SpvOpLine)
        set_line(lines, file_at(r, in, 1), spv_word(in, 2), spv_word(in, 3));
    else
        set_line(lines, lines->file, 0, 0);
    apply(r);
    return NULL;
}

void spv_read_debug(spv_reader *r, const spv_inst *in)
{
    struct spv_lines *lines = r->lines;
    if (!lines || spv_set_of(in) < SPV_SET_DEBUG_OPENCL)
        return;
    LLVMMetadataRef file;
    switch (spv_word(in, 4)) {
    case DEBUG(Scope):
        lines->call_site = call_site(r, in, FIRST + 1, 0);
        lines->scope = find_scope(r, in, FIRST, lines->call_site, &file);
        break;
    case DEBUG(NoScope):
        lines->call_site = NULL;
        lines->scope = lines->subprogram;
        break;
    case DEBUG(Line):
        set_line(lines, file_at(r, in, FIRST), number(in, FIRST + 1), number(in, FIRST + 3));
        break;
    case DEBUG(NoLine): set_line(lines, lines->file, 0, 0); break;
    default: return;
    }
    apply(r);
}
