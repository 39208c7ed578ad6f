/* declarations.c: a source's directives, variables and function headers. */
#include "compiler/ptx/index/parser.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ALIGN = 1 << 16 };

const ptx_type *ptx_type_named(ptx_token dotted)
{
#define X(name, class, bits, lanes) {"." #name, PTX_##class, bits, lanes},
    static const ptx_type types[] = {PTX_TYPES(X)};
#undef X
    for (size_t i = 0; i < US_COUNT(types); i++)
        if (ptx_token_is(dotted, types[i].name))
            return &types[i];
    return NULL;
}

static bool accept_space(ptx_parser *p, ptx_symbol *shape)
{
    static const char *const spaces[] = {".global", ".shared", ".local", ".const", ".param"};
    for (size_t i = 0; i < US_COUNT(spaces); i++) {
        if (ptx_accept(p, spaces[i])) {
            shape->kind = PTX_VARIABLE;
            shape->space = PTX_global + i;
            return true;
        }
    }
    shape->kind = PTX_REGISTER;
    return ptx_accept(p, ".reg");
}

static void skip_parentheses(ptx_parser *p)
{
    ptx_expect(p, "(");
    for (size_t depth = 1; depth; ptx_take(p)) {
        if (p->token.kind == PTX_END)
            ptx_unexpected(p, ")");
        depth += ptx_token_is(p->token, "(") - ptx_token_is(p->token, ")");
    }
}

static uint32_t read_alignment(ptx_parser *p)
{
    ptx_place place = p->token.place;
    uint32_t align = ptx_read_number(p, MAX_ALIGN);
    if (!us_is_power_of_two(align))
        ptx_fail(p->escape, place, "the alignment %u is not a power of two", align);
    return align;
}

/* attributes: {.attribute(...) | .align N | .vN} type [.ptr [space] [.align N]] */
static void read_attributes(ptx_parser *p, ptx_symbol *shape)
{
    unsigned lanes = 1;
    for (;;) {
        if (ptx_accept(p, ".attribute"))
            skip_parentheses(p);
        else if (ptx_accept(p, ".align"))
            shape->align = read_alignment(p);
        else if (ptx_token_is(p->token, ".v2") || ptx_token_is(p->token, ".v4"))
            lanes = ptx_take(p).text[2] - '0';
        else
            break;
    }
    ptx_token type = ptx_expect_kind(p, PTX_DOTTED, "a type");
    shape->type = ptx_type_named(type);
    if (!shape->type || (shape->kind == PTX_REGISTER && lanes > 1)) {
        static const char others[] = " .texref .samplerref .surfref .b128 ";
        if (!shape->type && !memmem(others, sizeof others, type.text, type.length))
            ptx_fail(p->escape, type.place, "%.*s is not a type", (int)type.length, type.text);
        shape->kind = PTX_OPAQUE;
        return;
    }
    shape->size = us_divide_up(shape->type->bits * shape->type->lanes, 8) * lanes;
    shape->align = us_max(shape->align, shape->size);
    if (ptx_accept(p, ".ptr")) {
        accept_space(p, &(ptx_symbol){0});
        if (ptx_accept(p, ".align"))
            read_alignment(p);
    }
}

/* values: operand | { values, ... } */
static void read_values(ptx_parser *p, ptx_symbol *variable, unsigned depth)
{
    if (depth < PTX_MAX_NESTING && ptx_accept(p, "{")) {
        do
            read_values(p, variable, depth + 1);
        while (ptx_accept(p, ","));
        ptx_expect(p, "}");
        return;
    }
    ptx_place place = p->token.place;
    bool is_generic = ptx_accept(p, "generic");
    if (is_generic)
        ptx_expect(p, "(");
    ptx_operand value = ptx_read_operand(p);
    if (is_generic) {
        ptx_expect(p, ")");
        value.bits += ptx_accept(p, "+") ? ptx_read_literal(p).bits : 0;
    }
    if (value.form > PTX_DOUBLE || (value.form == PTX_NAME && variable->type->bits != 64))
        ptx_fail(p->escape, place, "a first value must be a number or a 64-bit address");
    US_PUSH(p->arena, variable->values.items, value);
    if (value.symbol)
        US_PUSH(p->arena, p->named, value.symbol);
}

/* declarator: name (<N> | {[N]} [= values]) */
static ptx_symbol *read_declarator(ptx_parser *p, const ptx_symbol *shape)
{
    ptx_symbol *symbol = ptx_new_symbol(p, ptx_expect_kind(p, PTX_WORD, "a name"), shape->kind);
    symbol->type = shape->type;
    symbol->space = shape->space;
    symbol->size = shape->size;
    symbol->align = shape->align;
    symbol->is_extern = shape->is_extern;
    symbol->is_visible = shape->is_visible;
    symbol->is_weak = shape->is_weak;
    if (ptx_accept(p, "<")) {
        symbol->kind = PTX_REGISTER_RANGE;
        symbol->type = shape->kind == PTX_REGISTER ? shape->type : NULL;
        symbol->size = ptx_read_number(p, UINT32_MAX);
        ptx_expect(p, ">");
        return symbol;
    }
    bool is_open = false;
    while (symbol->kind != PTX_REGISTER && ptx_accept(p, "[")) {
        is_open |= ptx_token_is(p->token, "]");
        if (!ptx_token_is(p->token, "]"))
            symbol->size *= ptx_read_number(p, PTX_MAX_VARIABLES_BYTES / us_max(symbol->size, 1));
        ptx_expect(p, "]");
    }
    uint64_t given = 0;
    if (symbol->kind == PTX_VARIABLE && ptx_accept(p, "=")) {
        read_values(p, symbol, 0);
        given =
            symbol->values.items.count * us_divide_up(symbol->type->bits * symbol->type->lanes, 8);
    }
    if (is_open)
        symbol->size = us_round_up(given, us_max(symbol->size, 1));
    if (given > symbol->size)
        ptx_fail(p->escape, symbol->place, "%s has too many first values", symbol->name);
    return symbol;
}

static bool read_variables_like(ptx_parser *p, ptx_symbol shape)
{
    if (!accept_space(p, &shape))
        return false;
    read_attributes(p, &shape);
    do {
        ptx_symbol *symbol = read_declarator(p, &shape);
        ptx_declare(p, symbol);
        ptx_program *program = p->module->program;
        if (symbol->kind == PTX_VARIABLE &&
            (symbol->space == PTX_global || symbol->space == PTX_const))
            US_PUSH(p->arena, program->variables, symbol);
    } while (ptx_accept(p, ","));
    if (shape.kind == PTX_OPAQUE)
        ptx_skip_statement(p);
    else
        ptx_expect(p, ";");
    return true;
}

bool ptx_read_variables(ptx_parser *p)
{
    return read_variables_like(p, (ptx_symbol){0});
}

/* parameters: ( [space attributes declarator, ...] ) */
static void read_parameters(ptx_parser *p, ptx_symbols *list)
{
    if (!ptx_accept(p, "(") || ptx_accept(p, ")"))
        return;
    do {
        ptx_symbol shape = {0};
        if (!accept_space(p, &shape))
            ptx_unexpected(p, ".param or .reg");
        read_attributes(p, &shape);
        ptx_symbol *parameter = read_declarator(p, &shape);
        if (parameter->kind != PTX_REGISTER &&
            (parameter->kind != PTX_VARIABLE || parameter->space != PTX_param))
            ptx_refuse(p, parameter->place, "a parameter of this kind");
        US_PUSH(p->arena, *list, parameter);
    } while (ptx_accept(p, ","));
    ptx_expect(p, ")");
}

/* tuning: {.directive [N, ...] | .pragma "...";} */
static void read_tuning(ptx_parser *p, ptx_function *function)
{
    while (p->token.kind == PTX_DOTTED) {
        ptx_token directive = ptx_take(p);
        if (ptx_token_is(directive, ".pragma"))
            ptx_skip_statement(p);
        uint32_t sizes[3] = {1, 1, 1};
        for (int i = 0; i < 3 && p->token.kind == PTX_NUMBER; i++) {
            sizes[i] = us_max(ptx_read_number(p, 1 << 20), 1);
            ptx_accept(p, ",");
        }
        if (ptx_token_is(directive, ".reqntid"))
            memcpy(function->required_size, sizes, sizeof sizes);
        else if (ptx_token_is(directive, ".maxntid"))
            function->max_items = us_min((uint64_t)sizes[0] * sizes[1] * sizes[2], UINT32_MAX);
        else if (ptx_token_is(directive, ".explicitcluster") ||
                 ptx_token_is(directive, ".reqnctapercluster"))
            ptx_refuse(p, directive.place, "a cluster");
    }
}

static void declare_all(ptx_parser *p, const ptx_symbols *symbols)
{
    for (unsigned i = 0; i < symbols->count; i++) {
        symbols->at[i]->depth = p->depth;
        ptx_declare(p, symbols->at[i]);
    }
}

/* function: (.entry | .func [parameters]) name [parameters] tuning (; | block) */
static void read_function(ptx_parser *p, const ptx_symbol *linkage, bool is_entry)
{
    ptx_function *function = p->function = US_NEW(p->arena, ptx_function, 1);
    function->is_entry = is_entry;
    if (ptx_accept(p, ".attribute"))
        skip_parentheses(p);
    if (!is_entry)
        read_parameters(p, &function->results);
    ptx_symbol *symbol = function->symbol =
        ptx_new_symbol(p, ptx_expect_kind(p, PTX_WORD, "a name"), PTX_FUNCTION);
    symbol->function = function;
    read_parameters(p, &function->parameters);
    read_tuning(p, function);
    symbol->is_extern = ptx_accept(p, ";");
    symbol->is_visible = linkage->is_visible;
    symbol->is_weak = linkage->is_weak;
    ptx_declare(p, symbol);
    if (!symbol->is_extern) {
        unsigned scope = ptx_open_scope(p);
        declare_all(p, &function->results);
        declare_all(p, &function->parameters);
        p->origin_holds = false;
        ptx_read_block(p);
        ptx_close_scope(p, scope);
    }
    if (is_entry && !symbol->is_extern && symbol->definition == symbol) {
        ptx_kernel *kernel = US_NEW(p->arena, ptx_kernel, 1);
        *kernel = (ptx_kernel){.program = p->module->program, .function = function};
        US_PUSH(p->arena, p->module->kernels,
                (us_module_entry){.info.name = symbol->name, .detail = kernel});
    }
    p->function = NULL;
}

/* header: .version N.N .target name, ... [.address_size 64] */
static void read_header(ptx_parser *p)
{
    ptx_expect(p, ".version");
    ptx_expect_kind(p, PTX_NUMBER, "a version");
    ptx_expect(p, ".target");
    do
        ptx_expect_kind(p, PTX_WORD, "a target");
    while (ptx_accept(p, ","));
    ptx_place place = p->token.place;
    if (ptx_accept(p, ".address_size") && ptx_read_number(p, 64) != 64)
        ptx_fail(p->escape, place, "only 64-bit addresses are supported");
}

/* file: .file N "folder" ["name"] [, time, size] */
static void read_file(ptx_parser *p)
{
    uint64_t number = ptx_read_number(p, UINT32_MAX);
    ptx_token path = ptx_expect_kind(p, PTX_STRING, "a path");
    while (p->token.kind == PTX_STRING)
        path = ptx_take(p);
    while (ptx_accept(p, ","))
        ptx_read_literal(p);
    US_PUSH(p->arena, p->files, (ptx_file){number, ptx_copy(p, path.text + 1, path.length - 2)});
}

static int compare_files(const void *a, const void *b)
{
    uint64_t x = ((const ptx_file *)a)->number, y = ((const ptx_file *)b)->number;
    return us_compare(x, y);
}

/* Files may be named after they are used, or never. */
static void name_origins(ptx_parser *p)
{
    if (p->files.count)
        qsort(p->files.at, p->files.count, sizeof(ptx_file), compare_files);
    for (; p->origin; p->origin = p->origin->previous) {
        const ptx_file key = {.number = p->origin->file};
        const ptx_file *file =
            p->files.count ? bsearch(&key, p->files.at, p->files.count, sizeof key, compare_files)
                           : NULL;
        p->origin->path = file ? file->path : "";
    }
    p->files.count = 0;
}

static void read_directive(ptx_parser *p)
{
    if (ptx_accept(p, ".file")) {
        read_file(p);
    } else if (ptx_accept(p, ".section")) {
        while (!ptx_accept(p, "}"))
            if (ptx_take(p).kind == PTX_END)
                ptx_unexpected(p, "}");
    } else if (ptx_accept(p, ".pragma") || ptx_accept(p, ".alias")) {
        ptx_skip_statement(p);
    } else {
        ptx_symbol linkage = {.is_extern = ptx_accept(p, ".extern")};
        linkage.is_weak = ptx_accept(p, ".weak") || ptx_accept(p, ".common");
        linkage.is_visible = ptx_accept(p, ".visible") || linkage.is_extern || linkage.is_weak;
        bool is_entry = ptx_accept(p, ".entry");
        if (is_entry || ptx_accept(p, ".func"))
            read_function(p, &linkage, is_entry);
        else if (ptx_token_is(p->token, ".param") || ptx_token_is(p->token, ".reg") ||
                 !read_variables_like(p, linkage))
            ptx_unexpected(p, "a function or a variable");
    }
}

void ptx_read_source(ptx_parser *p, us_bytes text)
{
    ptx_start_text(p, text);
    read_header(p);
    unsigned scope = ptx_open_scope(p);
    while (p->token.kind != PTX_END)
        read_directive(p);
    ptx_close_scope(p, scope);
    name_origins(p);
}
