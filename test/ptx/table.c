#include "support/numbers.h"
#include "test/ptx/rows.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { EDGES = 32, POSITIONS = 4, MAX_ROWS = 1024 };

/* h, i, l: integers of 16, 32 and 64 bits. z, Z: divisors. n: counts, and m: those below 256.
 * H, B, f, d: half, bfloat16, float, double. P, Q: pairs of H and B. a: floats up to pi. */
static const char kinds[] = "hilzZnmHBfdPQa";

static int bits_of(char kind)
{
    return strchr("hHB", kind) ? 16 : strchr("lZd", kind) ? 64 : 32;
}

static int fraction_of(char kind)
{
    return strchr("HP", kind)   ? 10
           : strchr("BQ", kind) ? 7
           : kind == 'd'        ? 52
           : strchr("fa", kind) ? 23
                                : 0;
}

static uint64_t scrambled(uint64_t seed)
{
    return XXH64(&seed, sizeof seed, 0);
}

static uint64_t edge_integer(int bits, unsigned index)
{
    uint64_t top = UINT64_C(1) << (bits - 1), half = UINT64_C(1) << bits / 2;
    const uint64_t edges[] = {0,        1,         2,     127,      128,  255,
                              0x800000, 0x1000001, 65519, half - 1, half, top - 1};
    if (index == 1)
        return top;
    if (index >= 2 * US_COUNT(edges))
        return scrambled(index) >> index % 4 * 3;
    return index % 2 ? -edges[index / 2] : edges[index / 2];
}

static uint64_t edge_real(int bits, int fraction, unsigned index)
{
    uint64_t unit = UINT64_C(1) << fraction, sign = UINT64_C(1) << (bits - 1);
    uint64_t infinity = sign - unit, one = (infinity >> 1) & -unit;
    uint64_t quiet_nan = infinity + unit / 2 + unit / 8 + 1,
             signalling_nan = sign + infinity + unit / 4 + 2;
    const uint64_t edges[] = {
        0, 1, unit, one, one + unit + unit / 4, one - unit, infinity - 1, infinity};
    const uint64_t others[] = {quiet_nan, unit - 1, one + 1, one - 1, signalling_nan};
    if (index < 2 * US_COUNT(edges))
        return edges[index / 2] | (index % 2 ? sign : 0);
    if (index < 21)
        return others[index - 16];
    /* Ordinary numbers, and some near where integers and narrower reals end. */
    static const int exponents[] = {0, -1, 1, -7, 8, 15, -15, 31, 63, -126, 127};
    int64_t exponent = exponents[index - 21] % (int64_t)(one / unit + 1);
    return (one + exponent * unit) | (scrambled(index) & (sign | (unit - 1)));
}

static uint64_t edge(char kind, unsigned index)
{
    static const uint32_t counts[] = {0, 1, 4, 7, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 255};
    int bits = bits_of(kind);
    if (kind == 'P' || kind == 'Q')
        return edge_real(16, fraction_of(kind), index) |
               edge_real(16, fraction_of(kind), (index * 5 + 3) % EDGES) << 16;
    if (kind == 'a') {
        float angle = ((float)index - 15.25f) / 5.1f;
        uint32_t word;
        memcpy(&word, &angle, sizeof word);
        return word;
    }
    if (fraction_of(kind))
        return edge_real(bits, fraction_of(kind), index);
    if (kind == 'n' || kind == 'm')
        return index < US_COUNT(counts)     ? counts[index]
               : index == 16 && kind == 'n' ? 0x80000103
                                            : scrambled(index) % 40;
    return strchr("zZ", kind) && (index == 0 || index == 3) ? 3 + index : edge_integer(bits, index);
}

/* The first two operands take every pair of values. */
static uint64_t operand_of(char kind, size_t position, unsigned thread)
{
    unsigned a = thread % EDGES, b = thread / EDGES;
    const unsigned indexes[POSITIONS] = {a, b, scrambled(thread), a * 3 + b * 11};
    return edge(kind, indexes[position] % EDGES);
}

const uint64_t *table_operands(size_t *bytes)
{
    static uint64_t operands[sizeof kinds - 1][POSITIONS][TABLE_THREADS];
    for (size_t k = 0; kinds[k]; k++)
        for (size_t position = 0; position < POSITIONS; position++)
            for (unsigned thread = 0; thread < TABLE_THREADS; thread++)
                operands[k][position][thread] = operand_of(kinds[k], position, thread);
    *bytes = sizeof operands;
    return &operands[0][0][0];
}

static table_row rows[MAX_ROWS];
static size_t row_count;

static void expand(table_row row)
{
    static char texts[MAX_ROWS][160];
    const char *open = strchr(row.text, '<'), *close = open ? strchr(open, '>') : NULL;
    if (!close) {
        (void)snprintf(texts[row_count], sizeof *texts, "%s", row.text);
        rows[row_count] = (table_row){texts[row_count], row.kinds, row.tolerance};
        row_count++;
        return;
    }
    for (const char *choice = open + 1; choice <= close; choice += strcspn(choice, "|>") + 1) {
        char text[512];
        (void)snprintf(text, sizeof text, "%.*s%.*s%s", (int)(open - row.text), row.text,
                       (int)strcspn(choice, "|>"), choice, close + 1);
        expand((table_row){text, row.kinds, row.tolerance});
    }
}

const table_row *table_rows(size_t *count)
{
    for (size_t i = row_count ? US_COUNT(patterns) : 0; i < US_COUNT(patterns); i++)
        expand(patterns[i]);
    *count = row_count;
    return rows;
}

static void write_row(FILE *out, const table_row *row, size_t index)
{
    static const char names[] = "dabce";
    size_t count = strlen(row->kinds);
    (void)fprintf(out, "{\n.reg .pred p, q;\n.reg .b64 out;\nadd.s64 out, results, %zu;\n",
                  index * TABLE_THREADS * 8);
    for (size_t i = 0; i < count; i++) {
        int bits = bits_of(row->kinds[i]);
        size_t column = (strchr(kinds, row->kinds[i]) - kinds) * POSITIONS + i - 1;
        (void)fprintf(out, ".reg .b%d %c;\n", bits, names[i]);
        if (i)
            (void)fprintf(out, "ld.global.b%d %c, [operands+%zu];\n", bits, names[i],
                          column * TABLE_THREADS * 8);
    }
    (void)fputs(row->text, out);
    for (size_t i = 0; i < count && !strchr(row->text, ';'); i++)
        (void)fprintf(out, " %c%c", names[i], i + 1 < count ? ',' : ';');
    (void)fprintf(out, "\nst.global.b%d [out], d;\n}\n", bits_of(row->kinds[0]));
}

const char *table_ptx(void)
{
    static char *text;
    size_t size, count;
    table_rows(&count);
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    (void)fputs(".version 8.0\n.target sm_90\n.address_size 64\n", out);
    for (size_t i = 0; i < count; i++) {
        if (i % TABLE_ROWS_PER_KERNEL == 0)
            (void)fprintf(out,
                          "%s.visible .entry table%zu(.param .u64 first, .param .u64 second)\n{\n"
                          ".reg .b64 results, operands;\n.reg .b32 r<3>;\n"
                          "mov.u32 r0, %%ctaid.x;\nmov.u32 r1, %%ntid.x;\nmov.u32 r2, %%tid.x;\n"
                          "mad.lo.u32 r0, r0, r1, r2;\n"
                          "ld.param.u64 results, [first];\nld.param.u64 operands, [second];\n"
                          "mad.wide.u32 results, r0, 8, results;\n"
                          "mad.wide.u32 operands, r0, 8, operands;\n",
                          i ? "}\n" : "", i / TABLE_ROWS_PER_KERNEL);
        write_row(out, &rows[i], i);
    }
    (void)fputs("}\n", out);
    (void)fclose(out);
    return text;
}

static bool is_double_nan(uint64_t bits)
{
    return bits << 1 > UINT64_C(0x7ff) << 53;
}

/* Which of two NaNs a double result takes depends on the order that the assembler gives the
 * operands. An atomic sum leaves a signalling one as it is, which we do not. */
static bool may_give_any_nan(const table_row *row, size_t thread)
{
    unsigned nans = strstr(row->text, "atom.") != NULL;
    for (size_t i = 1; row->kinds[i]; i++)
        nans += row->kinds[i] == 'd' && is_double_nan(operand_of('d', i - 1, thread));
    return row->kinds[0] == 'd' && nans > 1;
}

uint64_t table_digest(const table_row *row, const uint64_t *results)
{
    uint64_t values[TABLE_THREADS];
    for (size_t i = 0; i < TABLE_THREADS; i++)
        values[i] = is_double_nan(results[i]) && may_give_any_nan(row, i) ? UINT64_MAX : results[i];
    return XXH64(values, sizeof values, 0);
}

double table_real(const table_row *row, uint64_t bits)
{
    union {
        uint64_t bits;
        _Float16 half;
        float single;
        double twice;
    } value = {bits};
    return row->kinds[0] == 'H' ? value.half : row->kinds[0] == 'f' ? value.single : value.twice;
}
