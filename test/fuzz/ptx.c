/* PTX, changed word by word and line by line, with the words that the reader knows. */
#include "compiler/ptx/index/tables.h"
#include "support/numbers.h"
#include "test/fuzz/target.h"

#include <ctype.h>
#include <string.h>

#define ONE_OF(seed, list) ((list)[below(seed, US_COUNT(list))])

#define X(name, handler, fewest, most) {#name, fewest, most},
static const struct {
    const char *name;
    unsigned fewest, most;
} opcodes[] = {PTX_OPCODES(X)};
#undef X
#define X(name) "." #name,
static const char *const modifiers[] = {PTX_MODIFIERS(X)};
#undef X
#define X(name, ...) "." #name,
static const char *const types[] = {PTX_TYPES(X)};
#undef X
#define X(name) "%" #name,
static const char *const specials[] = {PTX_SPECIALS(X)};
#undef X
static const char *const numbers[] = {"0",          "1",
                                      "-1",         "3",
                                      "15",         "31",
                                      "32",         "63",
                                      "64",         "255",
                                      "65536",      "0x80000000",
                                      "0xffffffff", "0x8000000000000000",
                                      "0f7FC00000", "0dFFF0000000000000",
                                      "1.5"};

typedef struct {
    char *text;
    size_t size, limit;
    unsigned seed;
} draft;

typedef struct {
    size_t begin, end;
} span;

/* Copies first, since `with` may lie in the text. */
static void replace(draft *d, span old, const char *with, size_t length)
{
    char copy[512];
    size_t size = d->size - (old.end - old.begin) + length;
    if (length > sizeof copy || size > d->limit)
        return;
    memcpy(copy, with, length);
    memmove(d->text + old.begin + length, d->text + old.end, d->size - old.end);
    memcpy(d->text + old.begin, copy, length);
    d->size = size;
}

static span some_line(draft *d)
{
    size_t at = below(&d->seed, d->size);
    const char *before = memrchr(d->text, '\n', at),
               *end = memchr(d->text + at, '\n', d->size - at);
    return (span){before ? before + 1 - d->text : 0, end ? (size_t)(end + 1 - d->text) : d->size};
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

/* The next word from `at` on that begins with one of `starts`; empty if there is none. */
static span word_from(const draft *d, size_t at, const char *starts)
{
    while (at < d->size && (!d->text[at] || !strchr(starts, d->text[at]) ||
                            (at && is_in_word(d->text[at]) && is_in_word(d->text[at - 1]))))
        at++;
    size_t end = us_min(at + 1, d->size);
    while (end < d->size && is_in_word(d->text[end]))
        end++;
    return (span){at, end};
}

static span some_word(draft *d, const char *starts)
{
    return word_from(d, below(&d->seed, d->size), starts);
}

/* One from close by is likely to be declared. */
static span register_near(draft *d, size_t at)
{
    return word_from(d, at - us_min(below(&d->seed, 200), at), "%");
}

static void add_instruction(draft *d)
{
    char line[512];
    FILE *out = fmemopen(line, sizeof line, "w");
    size_t at = some_line(d).begin, opcode = below(&d->seed, US_COUNT(opcodes));
    (void)fputs(opcodes[opcode].name, out);
    for (size_t i = below(&d->seed, 3); i; i--)
        (void)fputs(ONE_OF(&d->seed, modifiers), out);
    for (size_t i = 1 + below(&d->seed, 2); i; i--)
        (void)fputs(ONE_OF(&d->seed, types), out);
    size_t count = opcodes[opcode].fewest;
    count += below(&d->seed, opcodes[opcode].most - count + 1);
    for (size_t i = 0; i < count; i++) {
        span name = register_near(d, at);
        (void)fprintf(out, "%s %.*s", i ? "," : "", (int)(name.end - name.begin),
                      d->text + name.begin);
    }
    (void)fputs(";\n", out);
    (void)fclose(out);
    replace(d, (span){at, at}, line, strnlen(line, sizeof line));
}

static void put_word(draft *d, span old, const char *word)
{
    replace(d, old, word, strlen(word));
}

static void put_copy(draft *d, span old, span from)
{
    replace(d, old, d->text + from.begin, from.end - from.begin);
}

static void mutate(draft *d)
{
    span line = some_line(d), dotted = some_word(d, "."), name = some_word(d, "%$");
    span opcode = word_from(d, line.begin, "abcdefghijklmnopqrstuvwxyz");
    switch (below(&d->seed, 12)) {
    case 0: put_word(d, dotted, ONE_OF(&d->seed, modifiers)); break;
    case 1: put_word(d, dotted, ONE_OF(&d->seed, types)); break;
    case 2: put_word(d, (span){dotted.begin, dotted.begin}, ONE_OF(&d->seed, modifiers)); break;
    case 3: put_word(d, below(&d->seed, 2) ? dotted : line, ""); break;
    case 4: put_word(d, opcode, ONE_OF(&d->seed, opcodes).name); break;
    case 5: put_word(d, some_word(d, "0123456789"), ONE_OF(&d->seed, numbers)); break;
    case 6:
        put_word(d, name,
                 below(&d->seed, 2) ? ONE_OF(&d->seed, numbers) : ONE_OF(&d->seed, specials));
        break;
    case 7: put_copy(d, name, register_near(d, name.begin)); break;
    case 8: put_copy(d, name, some_word(d, "%$_")); break;
    case 9: put_copy(d, (span){line.begin, line.begin}, some_line(d)); break;
    default: add_instruction(d);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed)
{
    if (below(&seed, 8) == 0)
        return LLVMFuzzerMutate(data, size, limit);
    draft d = {(char *)data, us_min(size, limit), limit, seed};
    mutate(&d);
    return d.size;
}
