/* lexer.c: PTX's tokens and literals. Nothing here depends on the locale. */
#include "compiler/ptx/index/parser.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void ptx_fail(const us_escape *escape, ptx_place place, const char *format, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    us_escape_with(escape, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "PTX line %u, column %u: %s",
                   place.line, place.column, cause);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_in_word(char c)
{
    return is_digit(c) || ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '_' || c == '$';
}

static char peek(const ptx_parser *p, size_t ahead)
{
    return ahead < (size_t)(p->end - p->at) ? p->at[ahead] : '\0';
}

static bool looks_at(const ptx_parser *p, const char *text)
{
    return strlen(text) <= (size_t)(p->end - p->at) && !memcmp(p->at, text, strlen(text));
}

static void step(ptx_parser *p)
{
    if (*p->at++ == '\n') {
        p->line++;
        p->line_start = p->at;
    }
}

static void skip_blanks(ptx_parser *p)
{
    while (p->at < p->end) {
        if (*p->at == ' ' || (*p->at >= '\t' && *p->at <= '\r')) {
            step(p);
        } else if (*p->at == '/' && (peek(p, 1) == '/' || peek(p, 1) == '*')) {
            const char *closer = peek(p, 1) == '/' ? "\n" : "*/";
            for (p->at += 2; p->at < p->end && !looks_at(p, closer);)
                step(p);
            p->at += looks_at(p, "*/") ? 2 : 0;
        } else {
            return;
        }
    }
}

static void begin(ptx_parser *p, us_bytes text)
{
    p->at = text.data;
    p->end = p->at + strnlen(p->at, text.size);
    p->at += looks_at(p, "\xef\xbb\xbf") ? 3 : 0;
    p->line_start = p->at;
    p->line = 1;
    skip_blanks(p);
}

bool ptx_begins_with_version(us_bytes text)
{
    if (!text.size)
        return false;
    ptx_parser p = {0};
    begin(&p, text);
    return looks_at(&p, ".version");
}

void ptx_start_text(ptx_parser *p, us_bytes text)
{
    begin(p, text);
    ptx_take(p);
}

static ptx_token_kind scan(ptx_parser *p, ptx_place place)
{
    const char *start = p->at;
    char first = *p->at++;
    if (first == '"') {
        while (peek(p, 0) != '"') {
            if (!peek(p, 0) || peek(p, 0) == '\n')
                ptx_fail(p->escape, place, "a string has no end");
            p->at++;
        }
        p->at++;
        return PTX_STRING;
    }
    if (is_digit(first)) {
        while (is_in_word(peek(p, 0)) || peek(p, 0) == '.' ||
               ((peek(p, 0) == '-' || peek(p, 0) == '+') && (p->at[-1] | ' ') == 'e' &&
                (start[1] == '.' || is_digit(start[1]) || p->at == start + 2)))
            p->at++;
        return PTX_NUMBER;
    }
    if (!is_in_word(first) && !((first == '.' || first == '%') && is_in_word(peek(p, 0))))
        return PTX_MARK;
    while (is_in_word(peek(p, 0)) || (first == '.' && looks_at(p, "::")))
        p->at += *p->at == ':' ? 2 : 1;
    return first == '.' ? PTX_DOTTED : PTX_WORD;
}

ptx_token ptx_take(ptx_parser *p)
{
    ptx_token taken = p->token;
    skip_blanks(p);
    p->token = (ptx_token){.text = p->at, .place = {p->line, p->at - p->line_start + 1}};
    p->token.kind = p->at < p->end ? scan(p, p->token.place) : PTX_END;
    p->token.length = p->at - p->token.text;
    return taken;
}

bool ptx_token_is(ptx_token token, const char *text)
{
    return !strncmp(token.text, text, token.length) && !text[token.length];
}

bool ptx_accept(ptx_parser *p, const char *text)
{
    return ptx_token_is(p->token, text) && (ptx_take(p), true);
}

void ptx_unexpected(ptx_parser *p, const char *wanted)
{
    if (p->token.kind == PTX_END)
        ptx_fail(p->escape, p->token.place, "expected %s, but the text ends", wanted);
    ptx_fail(p->escape, p->token.place, "expected %s, not '%.*s'", wanted, (int)p->token.length,
             p->token.text);
}

void ptx_expect(ptx_parser *p, const char *text)
{
    if (!ptx_accept(p, text))
        ptx_unexpected(p, text);
}

ptx_token ptx_expect_kind(ptx_parser *p, ptx_token_kind kind, const char *what)
{
    if (p->token.kind != kind)
        ptx_unexpected(p, what);
    return ptx_take(p);
}

const char *ptx_copy(ptx_parser *p, const char *text, size_t length)
{
    return memcpy(US_NEW(p->arena, char, length + 1), text, length);
}

void ptx_skip_statement(ptx_parser *p)
{
    while (!ptx_accept(p, ";"))
        if (ptx_take(p).kind == PTX_END)
            ptx_unexpected(p, ";");
}

static uint64_t decimal_bits(const ptx_parser *p, const char *text, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        longjmp(*p->escape->exit, 1);
    double value = strtod_l(text, end, plain);
    freelocale(plain);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* literal: [-] (0fBITS | 0dBITS | decimal real | integer [U] | WARP_SZ) */
ptx_operand ptx_read_literal(ptx_parser *p)
{
    bool negative = ptx_accept(p, "-");
    if (ptx_accept(p, "WARP_SZ"))
        return (ptx_operand){.form = PTX_INTEGER, .bits = negative ? -32 : 32};
    ptx_token token = ptx_expect_kind(p, PTX_NUMBER, "a number");
    char text[80] = "", *end = text;
    memcpy(text, token.text, token.length < sizeof text ? token.length : 0);
    int letter = text[0] == '0' ? text[1] | ' ' : 0;
    ptx_operand literal = {.form = letter == 'f'   ? PTX_SINGLE
                                   : letter == 'd' ? PTX_DOUBLE
                                                   : PTX_INTEGER};
    if (literal.form != PTX_INTEGER || letter == 'b') {
        literal.bits = strtoull(text + 2, &end, letter == 'b' ? 2 : 16);
    } else if (letter != 'x' && strpbrk(text, ".eE")) {
        literal = (ptx_operand){.form = PTX_DOUBLE, .bits = decimal_bits(p, text, &end)};
    } else {
        literal.bits = strtoull(text, &end, 0);
    }
    if ((size_t)(end - text) + (*end == 'U') != token.length)
        ptx_fail(p->escape, token.place, "'%.*s' is not a number", (int)token.length, token.text);
    if (negative && literal.form == PTX_INTEGER)
        literal.bits = -literal.bits;
    else if (negative)
        literal.bits ^= UINT64_C(1) << (literal.form == PTX_SINGLE ? 31 : 63);
    return literal;
}

uint64_t ptx_read_number(ptx_parser *p, uint64_t limit)
{
    ptx_place place = p->token.place;
    ptx_operand literal = ptx_read_literal(p);
    if (literal.form != PTX_INTEGER || literal.bits > limit)
        ptx_fail(p->escape, place, "expected an integer up to %llu", (unsigned long long)limit);
    return literal.bits;
}

uint64_t ptx_literal_bits(const ptx_operand *literal, const ptx_type *type)
{
    union {
        uint64_t bits;
        double twice;
        float single;
    } from = {literal->bits}, to = {0};
    bool is_wide = type->bits == 64;
    if (type->class != PTX_REAL || type->bits < 32 ||
        literal->form == (is_wide ? PTX_DOUBLE : PTX_SINGLE))
        return literal->bits;
    double value = literal->form == PTX_DOUBLE   ? from.twice
                   : literal->form == PTX_SINGLE ? from.single
                                                 : (double)(int64_t)literal->bits;
    if (is_wide)
        to.twice = value;
    else
        to.single = (float)value;
    return to.bits;
}
