/* statements.c: a function's body. */
#include "compiler/ptx/index/parser.h"
#include "support/numbers.h"

#include <string.h>

void ptx_refuse(ptx_parser *p, ptx_place place, const char *what)
{
    if (!p->function)
        ptx_fail(p->escape, place, "%s is not supported", what);
    if (!p->function->refusal) {
        p->function->refusal = what;
        p->function->refused_at = place;
    }
}

/* `list` has a space on each side of each word. */
static bool is_listed(const char *list, const char *word, size_t length)
{
    for (const char *at = list; (at = memmem(at, strlen(at), word, length)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* Makes *known if this is its first use. */
static ptx_symbol *use_provided(ptx_parser *p, ptx_symbol **known, ptx_token name,
                                ptx_modifier space, uint64_t size)
{
    ptx_program *program = p->module->program;
    if (!*known) {
        *known = ptx_new_symbol(p, name, PTX_VARIABLE);
        (*known)->type = ptx_type_named((ptx_token){PTX_DOTTED, ".b8", strlen(".b8"), name.place});
        (*known)->space = space;
        (*known)->size = size;
        (*known)->align = sizeof(uint64_t);
        if (space == PTX_global)
            US_PUSH(p->arena, program->variables, *known);
    }
    if (p->function)
        US_PUSH(p->arena, p->function->used, *known);
    return *known;
}

/* The sizes are those that the headers of cooperative groups expect. */
static ptx_symbol *variable_behind(ptx_parser *p, ptx_token name, ptx_special special)
{
    enum { WORKSPACE_BYTES = 8, RESERVED_BYTES = 288 };
    ptx_program *program = p->module->program;
    if (special == PTX_SPECIAL_envreg1 || special == PTX_SPECIAL_envreg2)
        return use_provided(p, &program->grid_workspace, name, PTX_global, WORKSPACE_BYTES);
    if (special == PTX_SPECIAL_reserved_smem_offset_1)
        return use_provided(p, &program->reserved_shared, name, PTX_shared, RESERVED_BYTES);
    return NULL;
}

static bool read_special(ptx_parser *p, ptx_token name, ptx_operand *operand)
{
#define X(special) "%" #special,
    static const char *const names[] = {PTX_SPECIALS(X)};
#undef X
    static const char *const others[] = {
        "%cluster", "%ncluster",     "%envreg",        "%pm",        "%is_explicit",
        "%clock_",  "%globaltimer_", "%reserved_smem", "%aggr_smem", "%current_graph"};
    bool found = false;
    for (size_t i = 0; i < US_COUNT(names) && !found; i++) {
        found = ptx_token_is(name, names[i]);
        operand->special = i;
    }
    if (found)
        operand->symbol = variable_behind(p, name, operand->special);
    for (size_t i = 0; i < US_COUNT(others) && !found; i++) {
        found =
            name.length >= strlen(others[i]) && !memcmp(name.text, others[i], strlen(others[i]));
        if (found)
            ptx_refuse(p, name.place, ptx_copy(p, name.text, name.length));
    }
    if (!found)
        return false;
    operand->form = PTX_SPECIAL;
    if (ptx_token_is(p->token, ".x") || ptx_token_is(p->token, ".y") ||
        ptx_token_is(p->token, ".z"))
        operand->bits = ptx_take(p).text[1] - 'x';
    return true;
}

/* name: register | special | symbol [(+ | -) integer] */
static ptx_operand read_name(ptx_parser *p)
{
    ptx_token name = ptx_take(p);
    if (ptx_token_is(name, "_"))
        return (ptx_operand){.form = PTX_SINK};
    ptx_operand operand = {.form = PTX_NAME, .symbol = ptx_find(p, name.text, name.length)};
    if (!operand.symbol && read_special(p, name, &operand))
        return operand;
    /* A label further on in this scope hides one of an outer scope. */
    if (!operand.symbol || operand.symbol->kind == PTX_LABEL)
        operand.symbol = ptx_refer_ahead(p, name);

    ptx_kind kind = operand.symbol->kind;
    if (kind == PTX_OPAQUE || (kind == PTX_REGISTER && !operand.symbol->type)) {
        if (p->function)
            ptx_refuse(p, name.place, operand.symbol->name);
        while (p->token.kind == PTX_DOTTED)
            ptx_take(p);
    } else if (p->function && kind != PTX_REGISTER) {
        US_PUSH(p->arena, p->function->used, operand.symbol);
    }
    if (ptx_accept(p, "+") || ptx_token_is(p->token, "-"))
        operand.bits = ptx_read_literal(p).bits;
    return operand;
}

static ptx_operand read_simple(ptx_parser *p)
{
    bool negated = ptx_accept(p, "!");
    bool is_name = p->token.kind == PTX_WORD && !ptx_token_is(p->token, "WARP_SZ");
    if (!is_name && p->token.kind != PTX_NUMBER && !ptx_token_is(p->token, "-") &&
        p->token.kind != PTX_WORD)
        ptx_unexpected(p, "an operand");
    ptx_operand operand = is_name ? read_name(p) : ptx_read_literal(p);
    operand.negated = negated;
    return operand;
}

/* operand: simple [| simple] | [simple] | {simple, ...} | (simple, ...) */
ptx_operand ptx_read_operand(ptx_parser *p)
{
    if (ptx_accept(p, "[")) {
        ptx_operand address = read_simple(p);
        address.in_brackets = true;
        ptx_expect(p, "]");
        return address;
    }
    ptx_operand group = {.form = PTX_GROUP};
    const char *closer = ptx_accept(p, "{") ? "}" : ptx_accept(p, "(") ? ")" : NULL;
    if (closer && ptx_accept(p, closer))
        return group;
    do {
        ptx_operand item = read_simple(p);
        if (!closer && !group.items.count && !ptx_token_is(p->token, "|"))
            return item;
        US_PUSH(p->arena, group.items, item);
    } while (ptx_accept(p, closer ? "," : "|"));
    if (closer)
        ptx_expect(p, closer);
    return group;
}

/* Returns false for one that is not supported. */
static bool add_modifier(ptx_statement *statement, ptx_token dotted)
{
#define X(name) "." #name,
    static const char *const names[] = {PTX_MODIFIERS(X)};
#undef X
    _Static_assert(PTX_MODIFIER_COUNT < 8 * sizeof statement->modifiers, "the set is too small");
    const ptx_type *type = ptx_type_named(dotted);
    for (int i = 0; type && i < PTX_MAX_TYPES; i++) {
        if (!statement->types[i]) {
            statement->types[i] = type;
            return true;
        }
    }
    /* A block that is in no cluster is one by itself. */
    if (ptx_token_is(dotted, ".shared::cta") || ptx_token_is(dotted, ".shared::cluster") ||
        ptx_token_is(dotted, ".param::entry") || ptx_token_is(dotted, ".param::func"))
        dotted.length = (const char *)memchr(dotted.text, ':', dotted.length) - dotted.text;
    for (size_t i = 0; i < US_COUNT(names); i++) {
        if (dotted.text[1] == names[i][1] && ptx_token_is(dotted, names[i])) {
            statement->modifiers[i / 64] |= UINT64_C(1) << i % 64;
            return true;
        }
    }
    return dotted.text[1] == 'L' ||
           is_listed(PTX_IGNORED_MODIFIERS, dotted.text + 1, dotted.length - 1);
}

static void set_operands(ptx_parser *p, ptx_statement *statement, const ptx_operand *operands,
                         unsigned count)
{
    statement->operands =
        memcpy(US_NEW(p->arena, ptx_operand, count), operands, count * sizeof *operands);
    statement->operand_count = count;
}

/* Keeps what must be known of a kernel before it is compiled. */
static void take_note(ptx_parser *p, const ptx_statement *statement)
{
    if ((statement->op == PTX_OP_bar || statement->op == PTX_OP_barrier) &&
        ptx_counts_threads(statement))
        p->function->counted_barriers |= ptx_barriers_of(statement);
    for (unsigned i = 0; i < statement->operand_count && statement->op != PTX_OP_call; i++) {
        ptx_symbol *symbol = statement->operands[i].symbol;
        if (symbol && (symbol->kind == PTX_FUNCTION || symbol->kind == PTX_UNRESOLVED))
            US_PUSH(p->arena, p->named, symbol);
    }
}

/* instruction: opcode {.modifier} [operand, ...] ; */
static void read_instruction(ptx_parser *p, ptx_token opcode, const ptx_operand *guard)
{
#define X(name, handler, fewest, most) {#name, fewest, most},
    static const struct {
        const char *name;
        unsigned fewest, most;
    } opcodes[] = {PTX_OPCODES(X)};
#undef X
    ptx_statement statement = {
        .place = opcode.place, .guard = guard, .origin = p->origin_holds ? p->origin : NULL};
    while (statement.op < US_COUNT(opcodes) && (*opcode.text != *opcodes[statement.op].name ||
                                                !ptx_token_is(opcode, opcodes[statement.op].name)))
        statement.op++;
    bool supported = statement.op < US_COUNT(opcodes);
    if (!supported && !is_listed(PTX_REFUSED_OPCODES, opcode.text, opcode.length))
        ptx_fail(p->escape, opcode.place, "%.*s is not an instruction", (int)opcode.length,
                 opcode.text);
    for (ptx_token dotted; p->token.kind == PTX_DOTTED;
         opcode.length = dotted.text + dotted.length - opcode.text)
        supported &= add_modifier(&statement, dotted = ptx_take(p));
    statement.name = ptx_copy(p, opcode.text, opcode.length);
    if (!supported) {
        ptx_refuse(p, opcode.place, statement.name);
        ptx_skip_statement(p);
        return;
    }

    ptx_operand operands[PTX_MAX_OPERANDS];
    unsigned count = 0;
    while (count < opcodes[statement.op].most && !ptx_token_is(p->token, ";") &&
           (!count || ptx_accept(p, ",")))
        operands[count++] = ptx_read_operand(p);
    if (statement.op == PTX_OP_vabsdiff4 && p->token.kind == PTX_DOTTED) {
        ptx_refuse(p, p->token.place, "a choice of bytes");
        ptx_skip_statement(p);
        return;
    }
    if (count < opcodes[statement.op].fewest)
        ptx_fail(p->escape, opcode.place, "%s has too few operands", statement.name);
    ptx_expect(p, ";");
    set_operands(p, &statement, operands, count);
    take_note(p, &statement);
    US_PUSH(p->arena, p->function->statements, statement);
}

/* label: name : [.branchtargets name, ... ; | .callprototype ... ; | .calltargets ... ;] */
static void read_label(ptx_parser *p, ptx_token name)
{
    ptx_symbol *label = ptx_new_symbol(p, name, PTX_LABEL);
    if (ptx_accept(p, ".branchtargets")) {
        label->kind = PTX_LABEL_LIST;
        do {
            ptx_operand target = read_simple(p);
            US_PUSH(p->arena, label->values.items, target);
        } while (ptx_accept(p, ","));
        ptx_expect(p, ";");
    } else if (ptx_accept(p, ".callprototype") || ptx_accept(p, ".calltargets")) {
        label->kind = PTX_PROTOTYPE;
        ptx_skip_statement(p);
    } else {
        ptx_statement statement = {.op = PTX_OP_LABEL, .place = name.place, .name = label->name};
        set_operands(p, &statement, &(ptx_operand){.form = PTX_NAME, .symbol = label}, 1);
        US_PUSH(p->arena, p->function->statements, statement);
    }
    ptx_declare(p, label);
}

static ptx_origin read_position(ptx_parser *p)
{
    ptx_origin origin = {.file = ptx_read_number(p, UINT32_MAX)};
    origin.line = ptx_read_number(p, UINT32_MAX);
    origin.column = ptx_read_number(p, UINT32_MAX);
    return origin;
}

static const ptx_origin *add_origin(ptx_parser *p, ptx_origin origin)
{
    origin.previous = p->origin;
    p->origin = US_NEW(p->arena, ptx_origin, 1);
    *p->origin = origin;
    return p->origin;
}

/* The call's own .loc came shortly before, and tells where that was inlined in turn. */
static const ptx_origin *find_call(ptx_parser *p, ptx_origin call)
{
    enum { REACH = 1024 };
    const ptx_origin *earlier = p->origin;
    for (unsigned i = 0; earlier && i < REACH; i++, earlier = earlier->previous)
        if (earlier->file == call.file && earlier->line == call.line &&
            earlier->column == call.column)
            return earlier;
    return add_origin(p, call);
}

/* loc: .loc file line column [, function_name label [+ N], inlined_at file line column] */
static void read_origin(ptx_parser *p)
{
    ptx_origin origin = read_position(p);
    if (ptx_accept(p, ",")) {
        ptx_expect(p, "function_name");
        ptx_take(p);
        if (ptx_accept(p, "+"))
            ptx_read_literal(p);
        ptx_expect(p, ",");
        ptx_expect(p, "inlined_at");
        origin.inlined_at = find_call(p, read_position(p));
    }
    add_origin(p, origin);
    p->origin_holds = true;
}

/* statement: block | variables | loc | .pragma ... ; | label | [@ [!] predicate] instruction */
static void read_statement(ptx_parser *p)
{
    if (ptx_token_is(p->token, "{")) {
        ptx_read_block(p);
    } else if (ptx_accept(p, ".loc")) {
        read_origin(p);
    } else if (ptx_accept(p, ".pragma")) {
        ptx_skip_statement(p);
    } else if (ptx_accept(p, "@")) {
        ptx_operand *guard = US_NEW(p->arena, ptx_operand, 1);
        *guard = read_simple(p);
        read_instruction(p, ptx_expect_kind(p, PTX_WORD, "an instruction"), guard);
    } else if (p->token.kind == PTX_WORD) {
        ptx_token word = ptx_take(p);
        if (ptx_accept(p, ":"))
            read_label(p, word);
        else
            read_instruction(p, word, NULL);
    } else if (!ptx_accept(p, ";") && !ptx_read_variables(p)) {
        ptx_unexpected(p, "a statement");
    }
}

/* block: { {statement} } */
void ptx_read_block(ptx_parser *p)
{
    ptx_expect(p, "{");
    unsigned scope = ptx_open_scope(p);
    while (!ptx_accept(p, "}"))
        read_statement(p);
    ptx_close_scope(p, scope);
}
