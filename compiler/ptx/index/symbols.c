/* symbols.c: names in nested scopes. */
#include "compiler/ptx/index/parser.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static ptx_symbol **chain_of(const ptx_parser *p, const char *name, size_t length)
{
    return &p->chains[XXH3_64bits(name, length) % p->chain_count];
}

static ptx_symbol *find(const ptx_parser *p, const char *name, size_t length, bool range)
{
    ptx_symbol *symbol = *chain_of(p, name, length);
    while (symbol && (strncmp(symbol->name, name, length) != 0 || symbol->name[length] ||
                      (symbol->kind == PTX_REGISTER_RANGE) != range))
        symbol = symbol->shadowed;
    return symbol;
}

static void insert(ptx_parser *p, ptx_symbol *symbol)
{
    ptx_symbol **link = chain_of(p, symbol->name, strlen(symbol->name));
    while (*link && (*link)->depth > symbol->depth)
        link = &(*link)->shadowed;
    symbol->shadowed = *link;
    *link = symbol;
    US_PUSH(p->arena, p->declared, symbol);
}

static void withdraw(ptx_parser *p, const ptx_symbol *symbol)
{
    ptx_symbol **link = chain_of(p, symbol->name, strlen(symbol->name));
    while (*link != symbol)
        link = &(*link)->shadowed;
    *link = symbol->shadowed;
}

ptx_symbol *ptx_new_symbol(ptx_parser *p, ptx_token name, ptx_kind kind)
{
    ptx_symbol *symbol = US_NEW(p->arena, ptx_symbol, 1);
    *symbol = (ptx_symbol){.name = ptx_copy(p, name.text, name.length),
                           .kind = kind,
                           .place = name.place,
                           .definition = symbol,
                           .depth = p->depth};
    return symbol;
}

/* A register of a range such as %r<100> is made when it is first named. */
ptx_symbol *ptx_find(ptx_parser *p, const char *name, size_t length)
{
    ptx_symbol *symbol = find(p, name, length, false);
    size_t stem = length;
    uint64_t number = 0;
    for (uint64_t unit = 1; stem && unit <= UINT32_MAX && (unsigned)(name[stem - 1] - '0') < 10;
         unit *= 10)
        number += unit * (name[--stem] - '0');
    const ptx_symbol *range = stem < length ? find(p, name, stem, true) : NULL;
    if (!range || number >= range->size || (symbol && symbol->depth >= range->depth))
        return symbol;
    symbol = ptx_new_symbol(p, (ptx_token){PTX_WORD, name, length, range->place}, PTX_REGISTER);
    symbol->type = range->type;
    symbol->depth = range->depth;
    insert(p, symbol);
    return symbol;
}

void ptx_declare(ptx_parser *p, ptx_symbol *symbol)
{
    ptx_symbol *earlier =
        find(p, symbol->name, strlen(symbol->name), symbol->kind == PTX_REGISTER_RANGE);
    if (!earlier || earlier->depth < symbol->depth) {
        insert(p, symbol);
        return;
    }
    ptx_symbol *known = earlier->definition;
    bool repeats = symbol->is_extern || (symbol->is_weak && !known->is_extern);
    if (earlier->kind != symbol->kind || earlier->space != symbol->space ||
        !(repeats || known->is_extern))
        ptx_fail(p->escape, symbol->place, "%s is defined twice", symbol->name);
    if (repeats) {
        symbol->definition = known;
    } else {
        earlier->definition = symbol;
        earlier->is_visible |= symbol->is_visible;
    }
}

ptx_symbol *ptx_refer_ahead(ptx_parser *p, ptx_token name)
{
    ptx_symbol *symbol = ptx_new_symbol(p, name, PTX_UNRESOLVED);
    US_PUSH(p->arena, p->unresolved, symbol);
    return symbol;
}

unsigned ptx_open_scope(ptx_parser *p)
{
    if (++p->depth > PTX_MAX_NESTING)
        ptx_fail(p->escape, p->token.place, "braces nest more than %d deep", PTX_MAX_NESTING);
    US_PUSH(p->arena, p->declared, NULL); /* marks where the scope begins */
    return p->unresolved.count;
}

void ptx_close_scope(ptx_parser *p, unsigned first_unresolved)
{
    unsigned kept = first_unresolved;
    for (unsigned i = first_unresolved; i < p->unresolved.count; i++) {
        ptx_symbol *use = p->unresolved.at[i],
                   *found = find(p, use->name, strlen(use->name), false);
        if (found && found->depth == p->depth)
            use->definition = found->definition;
        else if (p->depth > 1)
            p->unresolved.at[kept++] = use;
        else
            ptx_fail(p->escape, use->place, "%s is not declared", use->name);
    }
    p->unresolved.count = kept;

    /* The registers of an outer range stay, and so do the names that other sources may use. */
    unsigned first = p->declared.count;
    while (first && p->declared.at[first - 1])
        first--;
    kept = first ? first - 1 : 0;
    for (unsigned i = first; i < p->declared.count; i++) {
        ptx_symbol *symbol = p->declared.at[i];
        if (symbol->depth < p->depth || (p->depth == 1 && symbol->is_visible))
            p->declared.at[kept++] = symbol;
        else
            withdraw(p, symbol);
    }
    p->declared.count = kept;
    p->depth--;
}
