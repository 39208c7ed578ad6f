/* program.h: PTX, parsed, with every name resolved.
 *
 * Ownership and threads: see format.h. */
#pragma once
#include "compiler/format.h"
#include "compiler/ptx/index/tables.h"

#define X(name, handler, fewest, most) PTX_OP_##name,
typedef enum { PTX_OPCODES(X) PTX_OP_LABEL } ptx_opcode;
#undef X

#define X(name) PTX_##name,
typedef enum { PTX_MODIFIERS(X) PTX_MODIFIER_COUNT } ptx_modifier;
#undef X

#define X(name) PTX_SPECIAL_##name,
typedef enum { PTX_SPECIALS(X) } ptx_special;
#undef X

typedef enum { PTX_PREDICATE, PTX_BITS, PTX_UNSIGNED, PTX_SIGNED, PTX_REAL, PTX_BRAIN } ptx_class;

typedef struct {
    const char *name;
    ptx_class class;
    unsigned bits, lanes;
} ptx_type;

/* Where something is in the text. */
typedef struct {
    uint32_t line, column;
} ptx_place;

/* Where it was in the source, by a .loc. */
typedef struct ptx_origin {
    uint32_t file, line, column;
    const struct ptx_origin *inlined_at;
    struct ptx_origin *previous; /* in the text */
    const char *path;            /* "" if no .file names it */
} ptx_origin;

typedef enum {
    PTX_UNRESOLVED, /* a use that came before the declaration */
    PTX_REGISTER,
    PTX_REGISTER_RANGE,
    PTX_VARIABLE,
    PTX_LABEL,
    PTX_LABEL_LIST,
    PTX_FUNCTION,
    PTX_PROTOTYPE, /* or a list of functions; what a call passes tells as much */
    PTX_OPAQUE,    /* a texture or the like */
} ptx_kind;

typedef struct ptx_symbol ptx_symbol;
typedef struct ptx_function ptx_function;
typedef US_LIST(ptx_symbol *) ptx_symbols;

typedef enum {
    PTX_NAME,    /* `symbol`, plus `bits` */
    PTX_INTEGER, /* `bits`, as the next two */
    PTX_SINGLE,
    PTX_DOUBLE,
    PTX_SPECIAL, /* `special`, in the dimension `bits`; some tell where `symbol` is */
    PTX_GROUP,   /* `items`, in braces or parentheses, or joined by a bar */
    PTX_SINK,
} ptx_form;

typedef struct ptx_operand {
    ptx_form form;
    bool negated, in_brackets;
    ptx_special special;
    uint64_t bits;
    ptx_symbol *symbol; /* see ptx_defined */
    US_LIST(struct ptx_operand) items;
} ptx_operand;

struct ptx_symbol {
    const char *name;
    ptx_kind kind;
    ptx_place place;
    ptx_symbol *definition; /* itself, unless a later declaration defines it */
    ptx_symbol *shadowed;   /* the parser's: the next in its chain of names */
    unsigned depth;         /* of its scope */
    bool is_extern, is_visible, is_weak;
    uint32_t visit; /* under the module's lock: the last walk that came by */

    const ptx_type *type;
    ptx_modifier space;
    uint64_t size; /* of a variable, in bytes; of a range, in registers */
    uint32_t align;
    uint64_t offset;    /* in the module's block of variables; or a function's address, or 0 */
    bool is_pinned;     /* an initializer holds its address */
    bool is_text;       /* a string literal, which goes into the kernel's code */
    ptx_operand values; /* a variable's first values, or a list's labels */
    ptx_function *function;
};

enum { PTX_MAX_TYPES = 3, PTX_MAX_OPERANDS = 5 };

typedef struct {
    ptx_opcode op;
    ptx_place place;
    const char *name; /* with its modifiers */
    uint64_t modifiers[2];
    const ptx_type *types[PTX_MAX_TYPES];
    const ptx_operand *guard;    /* or NULL */
    const ptx_operand *operands; /* a label's one is its name */
    unsigned operand_count;
    const ptx_origin *origin; /* or NULL */
} ptx_statement;

struct ptx_function {
    ptx_symbol *symbol;
    bool is_entry;
    ptx_symbols results, parameters;
    ptx_symbols used; /* the variables and functions that it names */
    US_LIST(ptx_statement) statements;
    uint32_t required_size[3], max_items;
    uint32_t counted_barriers; /* as in ptx_kernel */
    const char *refusal;       /* the first thing in it that is not supported */
    ptx_place refused_at;
};

typedef struct {
    const ptx_symbol *variable;
    uint32_t offset;
} ptx_shared;

typedef struct {
    ptx_symbols variables; /* global and constant ones */
    ptx_symbols addressed; /* the functions whose address is taken */
    /* What a GPU's driver provides for cooperative groups; NULL unless some function asks. */
    ptx_symbol *grid_workspace, *reserved_shared;
    uint32_t visits;
} ptx_program;

/* The `detail` of a us_module_entry. */
typedef struct {
    const ptx_program *program;
    ptx_function *function;
    ptx_function *with_offset; /* runs in its place if the launch has a global offset; or NULL */
    US_LIST(ptx_shared) shared;
    const ptx_symbol *reserved_shared; /* the program's, if it is among them */
    uint32_t counted_barriers; /* the numbers of those that it may use with a count of threads */
} ptx_kernel;

_Noreturn void ptx_fail(const us_escape *escape, ptx_place place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A use may lead to a declaration, and that to a definition. */
static inline ptx_symbol *ptx_defined(const ptx_symbol *symbol)
{
    return symbol->definition->definition;
}

static inline bool ptx_has(const ptx_statement *statement, ptx_modifier modifier)
{
    return statement->modifiers[modifier / 64] >> modifier % 64 & 1;
}

/* The first from `first` to `last` that it has, else PTX_MODIFIER_COUNT. */
static inline ptx_modifier ptx_which(const ptx_statement *statement, ptx_modifier first,
                                     ptx_modifier last)
{
    while (first <= last && !ptx_has(statement, first))
        first++;
    return first <= last ? first : PTX_MODIFIER_COUNT;
}

/* These two take a bar or barrier instruction for a block. */
static inline bool ptx_counts_threads(const ptx_statement *barrier)
{
    return barrier->operand_count > (ptx_has(barrier, PTX_red) ? 3 : 1);
}

/* A bit for each number that the barrier may have. */
static inline uint32_t ptx_barriers_of(const ptx_statement *barrier)
{
    const ptx_operand *number =
        &barrier->operands[ptx_has(barrier, PTX_red) && barrier->operand_count > 1];
    return number->form == PTX_INTEGER ? UINT32_C(1) << number->bits % 16 : UINT32_MAX;
}

/* A literal as `type`, which has at least 32 bits if the literal is real. */
uint64_t ptx_literal_bits(const ptx_operand *literal, const ptx_type *type);
/* Into zeros. `block` is the address of the module's variables. */
void ptx_write_variable(const ptx_symbol *variable, uint64_t block, unsigned char *bytes);

/* A function's "slots" are its results and then its parameters. */
static inline unsigned ptx_slot_count(const ptx_function *function)
{
    return function->results.count + function->parameters.count;
}

static inline const ptx_symbol *ptx_slot_of(const ptx_function *function, unsigned index)
{
    return index < function->results.count
               ? function->results.at[index]
               : function->parameters.at[index - function->results.count];
}

typedef struct {
    const ptx_operand *results, *arguments; /* groups */
    const ptx_operand *target;              /* NULL if it is missing */
    const ptx_function *function;           /* NULL if the target is a pointer */
} ptx_call;

/* calls.c */
ptx_call ptx_call_of(const ptx_statement *statement);
const ptx_operand *ptx_given_for(const ptx_call *call, unsigned slot);
bool ptx_is_parameter(const ptx_operand *operand); /* a .param variable, which is passed in place */
bool ptx_counts_agree(const ptx_call *call, const ptx_function *function);
bool ptx_may_call(const ptx_call *call, const ptx_function *function); /* through a pointer */
