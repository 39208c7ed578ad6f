#include "backends/native_cpu/print.h"

#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *bytes;
    size_t offset;
} argument_block;

typedef struct {
    char flags[8];
    int width, precision; /* the precision is negative if there is none */
    unsigned lanes;       /* 0 for a scalar */
    unsigned size;        /* in bytes, by the length modifier; 0 if there is none */
    char letter;
} conversion;

const char *(*us_print_find_text)(const char *address);

const char *us_print_text(const char *address)
{
    return us_print_find_text ? us_print_find_text(address) : address;
}

static const char *take(argument_block *block, size_t size)
{
    block->offset = us_round_up(block->offset, size) + size;
    return block->bytes + block->offset - size;
}

static int parse_number(const char **text, argument_block *block)
{
    int value = 0;
    if (**text == '*') {
        ++*text;
        memcpy(&value, take(block, sizeof value), sizeof value);
    } else if (**text >= '0' && **text <= '9') {
        value = (int)us_min(strtoul(*text, (char **)text, 10), INT32_MAX);
    }
    return value;
}

static unsigned parse_length(const char **text)
{
    static const struct {
        char text[3];
        unsigned size;
    } lengths[] = {{"hh", 1}, {"hl", 4}, {"h", 2}, {"ll", 8},
                   {"l", 8},  {"z", 8},  {"j", 8}, {"t", 8}};
    for (size_t i = 0; i < US_COUNT(lengths); i++) {
        size_t length = strlen(lengths[i].text);
        if (strncmp(*text, lengths[i].text, length) == 0) {
            *text += length;
            return lengths[i].size;
        }
    }
    return 0;
}

static bool is_one_of(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

/* conversion = flag* [width] ["." precision] ["v" lanes] [length] letter
 * Returns what follows it, or NULL. */
static const char *parse_conversion(const char *text, argument_block *block, conversion *out)
{
    *out = (conversion){.precision = -1};
    for (; is_one_of(*text, "-+ #0"); text++)
        if (!strchr(out->flags, *text))
            out->flags[strlen(out->flags)] = *text;
    out->width = parse_number(&text, block);
    if (*text == '.') {
        text++;
        out->precision = parse_number(&text, block);
    }
    if (*text == 'v') {
        out->lanes = us_min(strtoul(text + 1, (char **)&text, 10), 32);
        if (out->lanes < 2 || out->lanes > 16 ||
            (out->lanes != 3 && !us_is_power_of_two(out->lanes)))
            return NULL;
    }
    out->size = parse_length(&text);
    out->letter = *text;
    bool valid = is_one_of(*text, "diouxX") || (is_one_of(*text, "fFeEgGaA") && out->size != 1) ||
                 (is_one_of(*text, "csp") && !out->lanes);
    return valid ? text + 1 : NULL;
}

static double read_real(const char *bytes, size_t size)
{
    union {
        _Float16 half;
        float single;
        double twice;
    } value;
    memcpy(&value, bytes, size);
    if (size == sizeof value.half)
        return value.half;
    return size == sizeof value.single ? value.single : value.twice;
}

static unsigned long long read_integer(const char *bytes, size_t size, bool is_signed)
{
    uint64_t value = 0, sign = is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    memcpy(&value, bytes, size);
    return (value ^ sign) - sign;
}

static void print_element(FILE *out, const conversion *c, const char *bytes, size_t size)
{
    bool is_integer = is_one_of(c->letter, "diouxX");
    char format[24];
    snprintf(format, sizeof format, "%%%s*.*%s%c", c->flags, is_integer ? "ll" : "", c->letter);
    if (is_integer) {
        fprintf(out, format, c->width, c->precision,
                read_integer(bytes, size, is_one_of(c->letter, "di")));
    } else if (c->letter == 'c') {
        fprintf(out, format, c->width, -1, *bytes);
    } else if (is_one_of(c->letter, "sp")) {
        const void *pointer;
        memcpy((void *)&pointer, bytes, sizeof pointer);
        fprintf(out, format, c->width, c->precision,
                c->letter == 's' ? us_print_text(pointer) : pointer);
    } else {
        fprintf(out, format, c->width, c->precision, read_real(bytes, size));
    }
}

static void print_argument(FILE *out, const conversion *c, argument_block *block)
{
    size_t size = c->size ? c->size : sizeof(int);
    if (!c->lanes) { /* scalars were promoted */
        if (!is_one_of(c->letter, "diouxXc"))
            size = sizeof(double);
        print_element(out, c, take(block, us_max(size, sizeof(int))), size);
        return;
    }
    const char *vector = take(block, size * (c->lanes == 3 ? 4 : c->lanes));
    for (unsigned lane = 0; lane < c->lanes; lane++) {
        if (lane)
            fputc(',', out);
        print_element(out, c, vector + lane * size, size);
    }
}

bool us_print(FILE *out, const char *format, const void *values)
{
    argument_block block = {.bytes = values};
    format = us_print_text(format);
    flockfile(out);
    const char *percent;
    while ((percent = strchr(format, '%'))) {
        if (percent[1] == '%') {
            fwrite(format, 1, percent + 1 - format, out);
            format = percent + 2;
            continue;
        }
        conversion c;
        const char *rest = parse_conversion(percent + 1, &block, &c);
        if (!rest)
            break;
        fwrite(format, 1, percent - format, out);
        print_argument(out, &c, &block);
        format = rest;
    }
    fputs(format, out);
    funlockfile(out);
    return !percent;
}
