/* parser.h: the state of parsing, shared by the files that read PTX's text. */
#pragma once
#include "compiler/ptx/index/program.h"

/* docs/limits.md states these. */
enum { PTX_MAX_TEXT_BYTES = 1 << 30, PTX_MAX_NESTING = 64 };
#define PTX_MAX_VARIABLES_BYTES (UINT64_C(1) << 32)

typedef enum { PTX_END, PTX_WORD, PTX_DOTTED, PTX_NUMBER, PTX_STRING, PTX_MARK } ptx_token_kind;

typedef struct {
    ptx_token_kind kind;
    const char *text; /* has no NUL after it */
    size_t length;
    ptx_place place;
} ptx_token;

typedef struct {
    uint64_t number;
    const char *path;
} ptx_file;

typedef struct {
    us_module *module;
    us_arena *arena;
    const us_escape *escape;

    const char *at, *end, *line_start;
    uint32_t line;
    ptx_token token; /* the next one */

    ptx_symbol **chains; /* by the hash of a name, innermost first */
    size_t chain_count;
    ptx_symbols declared, unresolved;
    ptx_symbols named; /* those used as a value, which may be functions */
    unsigned depth;

    ptx_function *function; /* whose body this is, or NULL */
    ptx_origin *origin;     /* the last of this source */
    bool origin_holds;      /* it is in this function */
    US_LIST(ptx_file) files;
} ptx_parser;

/* lexer.c */
void ptx_start_text(ptx_parser *p, us_bytes text);
bool ptx_begins_with_version(us_bytes text);
ptx_token ptx_take(ptx_parser *p);
bool ptx_token_is(ptx_token token, const char *text);
bool ptx_accept(ptx_parser *p, const char *text);
void ptx_expect(ptx_parser *p, const char *text);
ptx_token ptx_expect_kind(ptx_parser *p, ptx_token_kind kind, const char *what);
_Noreturn void ptx_unexpected(ptx_parser *p, const char *wanted);
ptx_operand ptx_read_literal(ptx_parser *p);
uint64_t ptx_read_number(ptx_parser *p, uint64_t limit);
const char *ptx_copy(ptx_parser *p, const char *text, size_t length);
void ptx_skip_statement(ptx_parser *p); /* through its semicolon */

/* symbols.c */
ptx_symbol *ptx_find(ptx_parser *p, const char *name, size_t length); /* NULL if it is unknown */
ptx_symbol *ptx_new_symbol(ptx_parser *p, ptx_token name, ptx_kind kind);
void ptx_declare(ptx_parser *p, ptx_symbol *symbol);
/* For a name that may be declared later, in this scope or an outer one. */
ptx_symbol *ptx_refer_ahead(ptx_parser *p, ptx_token name);
/* Returns what ptx_close_scope takes. */
unsigned ptx_open_scope(ptx_parser *p);
void ptx_close_scope(ptx_parser *p, unsigned first_unresolved);

/* declarations.c */
const ptx_type *ptx_type_named(ptx_token dotted); /* NULL if it is none */
bool ptx_read_variables(ptx_parser *p);           /* false if none begin here */
void ptx_read_source(ptx_parser *p, us_bytes text);

/* Once all sources are read. */
void ptx_link_heap(ptx_parser *p);         /* heap.c */
void ptx_address_functions(ptx_parser *p); /* calls.c */

/* statements.c */
ptx_operand ptx_read_operand(ptx_parser *p);
void ptx_read_block(ptx_parser *p);
/* Fails the current function's kernels, not the module. */
void ptx_refuse(ptx_parser *p, ptx_place place, const char *what);
