/* generate.c: prints random kernels by the rules of grammar.c. Usage: generate SEED COUNT
 *
 * Each kernel goes without a random share of the rules, so that the others meet more often. */
#include "support/numbers.h"
#include "test/vectorizer/dice.h"
#include "test/vectorizer/grammar.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    unsigned holds;
    unsigned room[NESTINGS]; /* for further nesting */
} place;

typedef struct {
    dice dice;
    uint64_t taste;   /* decides which rules the kernel goes without */
    unsigned dropped; /* their share, in quarters */
    unsigned uses;    /* of rules */
} writer;

static bool applies(const rules *set, char hole, place at)
{
    return set->hole == hole && !(set->needs & ~(at.holds | (at.room[set->nests] ? DEEPER : 0)));
}

static const rules *choose_set(writer *w, char hole, place at)
{
    const rules *chosen = NULL;
    unsigned total = 0;
    for (const rules *set = grammar; set->hole; set++)
        if (applies(set, hole, at) && roll(&w->dice, total += set->weight) < set->weight)
            chosen = set;
    return chosen;
}

static const char *choose_text(writer *w, const rules *set)
{
    unsigned count = 0, chosen = 0;
    while (set->texts[count])
        count++;
    for (unsigned tries = 0; tries < count; tries++) {
        chosen = roll(&w->dice, count);
        dice liking = {w->taste + 64 * (set - grammar) + chosen};
        if (roll(&liking, 4) >= w->dropped)
            break;
    }
    return set->texts[chosen];
}

static bool is_in_word(char c)
{
    return isalpha((unsigned char)c) || c == '_';
}

static void expand(writer *w, const char *text, place at);

static void fill(writer *w, char hole, place at)
{
    const rules *set = choose_set(w, hole, at);
    at.room[set->nests] -= (set->needs & DEEPER) != 0;
    at.holds = (at.holds | set->sets) & ~set->clears;
    expand(w, choose_text(w, set), at);
}

static void expand(writer *w, const char *text, place at)
{
    unsigned use = w->uses++;
    uint64_t twins = roll(&w->dice, UINT32_MAX);
    for (const char *c = text; *c; c++) {
        bool follows_word = c > text && (is_in_word(c[-1]) || isdigit((unsigned char)c[-1]));
        if (*c == '@') {
            printf("%u", use);
        } else if (!isupper((unsigned char)*c) || follows_word || is_in_word(c[1])) {
            putchar(*c);
        } else if (isdigit((unsigned char)c[1])) {
            writer twin = *w;
            twin.dice.state = twins << 16 | c[0] << 8 | c[1];
            fill(&twin, *c++, at);
        } else {
            fill(w, *c, at);
        }
    }
}

static const char opening[] =
    "const num x = ID(0), y = ID(1), z = ID(2), i = 1, j = 2;\n"
    "const num width = get_global_size(0), height = get_global_size(1);\n"
    "const num me = (z * height + y) * width + x, total = width * height * get_global_size(2);\n"
    "const num place = P;\n"
    "global uint *own = RECORDS + FIELDS * me;\n"
    "uint v0 = x, v1 = m, v2 = in[me], u = 7, table[6] = {1, 2, 3, 4, 5, 6};\n"
    "uchar text[9] = {9, 8, 7};\n"
    "record list[3] = {{1, {2, 3, 4}, 5}};\n"
    "float f = 0.5f;\n"
    "double d = 1;\n"
    "uint4 q = {1, 2, 3, 4};\n";

static const char group_opening[] =
    "const num lx = get_local_id(0), mine = get_local_linear_id();\n"
    "const num size = get_local_size(0) * get_local_size(1) * get_local_size(2);\n";

static const char ending[] = "results[me] = v0 + 3 * v1 + 5 * v2 + 7 * u + float_bits(f) +\n"
                             "double_bits(d) + (q[0] ^ q[1]) + (q[2] ^ q[3]);\n}\n";

static const struct {
    unsigned holds;
    const char *opening;
} kinds[] = {
    {MAY_RETURN, ""},
    {GROUPS | TOGETHER | COLLECTIVES | MAY_LOCK, ""},
    {GROUPS | MAY_RETURN, ""},
    {MAY_RETURN | MAY_LOCK, ""},
    {GROUPS | TOGETHER | COLLECTIVES | IN_STEP, "const uint lanes = get_sub_group_size();\n"},
    /* Items may read what those that have returned would have written. */
    {GROUPS | TOGETHER | MAY_RETURN, "tile[mine] = bins[mine] = 0; SYNC;\n"},
    {0, ""},
};

static unsigned lanes_of(unsigned kernel)
{
    return 8U << kernel % 3;
}

static void write_kernel(uint64_t seed, unsigned index)
{
    writer w = {.dice = {seed << 20 | index}};
    w.taste = (uint64_t)roll(&w.dice, UINT32_MAX) << 16;
    w.dropped = roll(&w.dice, 4);
    unsigned kind = index % US_COUNT(kinds);
    place at = {kinds[kind].holds, {0}};
    at.room[STATEMENTS] = 1 + roll(&w.dice, 2);
    at.room[VALUES] = 1 + roll(&w.dice, 2);
    at.room[INDICES] = 1 + roll(&w.dice, 3);

    printf("LANES(%u) kernel void random%u(RANDOM_KERNEL_PARAMETERS) {\n", lanes_of(index), index);
    printf("typedef %s num;\n", roll(&w.dice, 3) ? "int" : "long");
    printf("enum { FIELDS = %u };\n", 2 + roll(&w.dice, 7));
    expand(&w, opening, at);
    printf("%s%s", at.holds & GROUPS ? group_opening : "", kinds[kind].opening);
    expand(&w, "S B", at);
    printf("%s", ending);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    uint64_t seed = strtoull(argv[1], NULL, 0);
    unsigned count = strtoul(argv[2], NULL, 0);
    puts("// NOLINT"
         "BEGIN: random code is redundant\n#include \"test/vectorizer/prelude.cl\"");
    for (unsigned k = 0; k < count; k++)
        write_kernel(seed, k);
    puts("#ifndef __OPENCL_C_VERSION__\nconst reference_kernel reference_kernels[] = {");
    for (unsigned k = 0; k < count; k++)
        printf("{\"random%u\", random%u, %u, %d, %llu},\n", k, k, lanes_of(k),
               (kinds[k % US_COUNT(kinds)].holds & TOGETHER) != 0,
               (unsigned long long)seed << 20 | k);
    puts("{0}};\n#endif\n// NOLINT"
         "END");
    return 0;
}
