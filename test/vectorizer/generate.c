/* generate.c: prints random kernels that are free of races and of undefined behaviour, in what
 * OpenCL C and C (with reference.c) have in common. Usage: generate SEED COUNT */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ONE_OF(...) ((const char *[]){__VA_ARGS__})[below(COUNT(((const char *[]){__VA_ARGS__})))]

typedef enum { FLAT, BARRIERS, SUB_GROUPS } kind;

typedef struct {
    unsigned depth, loops;
    bool together;  /* all items of the group are here */
    bool may_leave; /* a break or continue would pass no barrier */
} place;

static uint64_t state;
static kind kernel_kind;

static unsigned below(size_t bound)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % bound;
}

static void expand(const char *text, place at);

static void expression(place at)
{
    at.depth++;
    if (at.depth > 5 || below(4) == 0) {
        expand(ONE_OF("V", "V", "V", "x", "y", "me", "U", "K", "L", "R"), at);
        return;
    }
    expand(ONE_OF("(E + E)", "(E - E)", "(E * E)", "(E ^ E)", "(E & E)", "(E | K)", "(E << K % 7)",
                  "(E >> E % 32)", "(E / (E | 1))", "(E % (U + 1))", "(uint)((int)E / -7)",
                  "(uint)((ulong)E * E / ((ulong)E + 1))", "(C ? E : E)", "least(E, E)",
                  "(uint)(uchar)E", "(uint)(short)E", "(uint)((float)(E % 999) * 0.37f + (float)K)",
                  "(uint)(((ulong)E * E) >> 20)", "table[E % 6]", "table[U % 6]", "R", "R", "R"),
           at);
}

static void read_memory(place at)
{
    expand(ONE_OF("in[me + K]", "in[(int)y * n + (int)x]", "in[2 * me + 1]", "in[3 * me]",
                  "in[4 * x + K]", "in[INPUTS - 1 - me]", "in[U % INPUTS]", "in[y + L]",
                  "in[x * 17 + y]", "in[E % INPUTS]", "(x >= m ? in[x - m] : 1)",
                  "(me >= 21 ? in[me - 21] : 2)", "in[least(x + K, (uint)n)]",
                  "in[me / (uint)n * 3 + me % (uint)n]", "in[(x & 15) + (x >> 4)]",
                  "in[(uchar)(x + 200)]", "in[x + L * 64]", "in[x ^ m]", "in[(int)(x ^ U % 64)]",
                  "(in[6 * me] + in[6 * me + 4] * in[6 * me + 7])", "(in[2 * x + 1] - in[2 * x])",
                  "again[me]", "again[total + me]", "(uint)((global const uchar *)in)[me + K]",
                  "(uint)((global const ushort *)in)[2 * me]",
                  "(uint)(((global const ulong *)in)[me] >> 7)"),
           at);
}

static void condition(place at)
{
    expand(ONE_OF("(E < E)", "(E & 1)", "(E % 5 == 0)", "(x < (uint)n - K)", "(x > 0 && y > 0)",
                  "(x < 32)", "(y == 1)", "(y < 3)", "(U & 2)", "(me >= K)", "(x == K || E & 4)"),
           at);
}

static void statement_of_one(place at)
{
    if (at.may_leave && below(6) == 0) {
        expand(ONE_OF("if C break;\n", "if C continue;\n"), at);
        return;
    }
    if (kernel_kind == FLAT && at.depth && below(24) == 0) {
        expand("if C { out[me] += V; return; }\n", at);
        return;
    }
    expand(ONE_OF("V = E;\n", "V += E;\n", "V ^= E;\n", "table[E % 6] = E;\n",
                  "table[U % 6] += E;\n", "out[me] += E;\n", "out[total + me] = E;\n",
                  "out[3 * total - 1 - me] ^= E;\n", "out[3 * total + 3 * me + K % 3] = E;\n",
                  "atomic_add(&counters[E % COUNTERS], E);\n",
                  "atomic_add(&counters[K % COUNTERS], E);\n",
                  "out[3 * total + 3 * me + 2] += V; out[3 * total + 3 * me + K % 2] = V;\n",
                  "own[1] = E; own[K % 3] ^= own[K % 3]; own[0] = V; own[2] += V;\n"),
           at);
}

static void statement_of_all(place at)
{
    if (kernel_kind == SUB_GROUPS && below(2)) {
        expand(ONE_OF("V += sub_group_reduce_add(E);\n", "V ^= sub_group_scan_exclusive_add(E);\n",
                      "V += sub_group_scan_inclusive_max(E);\n",
                      "V += sub_group_broadcast(E, 0u);\n",
                      "V += get_sub_group_id() * 64 + get_sub_group_local_id();\n"),
               at);
        return;
    }
    expand(
        ONE_OF(
            "tile[mine] = E;\nSYNC;\nV += tile[E % size];\nSYNC;\n",
            "tile[mine] = E;\nSYNC;\nV += mine >= m ? tile[mine - m] : tile[0];\nSYNC;\n",
            "tile[mine] = E;\nSYNC;\nif (mine < size / 2) V += tile[mine + size / 2];\nSYNC;\n",
            "bins[mine] = 0; SYNC; atomic_add(&bins[E % size], E); SYNC; V += bins[mine]; SYNC;\n",
            "V += work_group_reduce_add(E);\n",
            "tile[mine] = E; SYNC; if ((mine ^ m) < size && C) tile[mine ^ m] += E; SYNC; T",
            "V ^= work_group_scan_inclusive_add(E);\n",
            "V += work_group_broadcast(E, (size_t)0, (size_t)0, (size_t)0);\n",
            "if (in[me] == NEVER) return;\nSYNC;\n"),
        at);
}

static void block(place at)
{
    at.depth++;
    for (unsigned count = 1 + below(3); count--;)
        expand("S", at);
}

static void loop(place at, bool uniform)
{
    unsigned i = at.loops;
    printf("for (uint i%u = ", i);
    expand(uniform ? "0" : ONE_OF("0", "x", "E % 3"), at);
    printf(", end%u = ", i);
    expand(uniform ? ONE_OF("U % 4", "3") : ONE_OF("E % 7", "(uint)n", "5"), at);
    printf("; i%u < end%u; i%u += end%u / 4 + 1) {\n", i, i, i, i);
    at.loops++;
    at.together &= uniform;
    at.may_leave = !at.together;
    block(at);
    puts("}");
}

static void statement(place at)
{
    unsigned choice = at.depth > 2 ? 9 + below(3) : below(12);
    place apart = at;
    apart.together = false;
    if (choice < 3)
        expand(ONE_OF("if C {\nB}\n", "if C {\nB} else {\nB}\n"), apart);
    else if (choice == 3)
        expand("if (U & 1) {\nB} else {\nB}\n", at);
    else if (choice == 4)
        expand("switch (E % 4) {\ncase 0: V += E;\ncase 1: V ^= E; break;\ncase 3: V = E;\n}\n",
               apart);
    else if (choice < 8)
        loop(at, choice == 5 || (at.together && choice == 6));
    else if (at.together && choice < 11)
        statement_of_all(at);
    else
        statement_of_one(at);
}

/* A capital letter that stands alone is a hole to fill. */
static bool is_hole(const char *text, const char *at)
{
    bool after_word = at > text && ((at[-1] >= 'A' && at[-1] <= 'Z') || at[-1] == '_');
    return *at >= 'A' && *at <= 'Z' && !after_word && !(at[1] >= 'A' && at[1] <= 'Z');
}

static void expand(const char *text, place at)
{
    for (const char *c = text; *c; c++) {
        switch (is_hole(text, c) ? *c : 0) {
        case 'B': block(at); break;
        case 'C': condition((place){.depth = 4, .loops = at.loops}); break;
        case 'E':
            expression((place){.depth = at.depth < 3 ? 3 : at.depth, .loops = at.loops});
            break;
        case 'K': printf("%uu", below(12)); break;
        case 'L': at.loops ? printf("(i%u %% 8)", below(at.loops)) : printf("1u"); break;
        case 'R': read_memory(at); break;
        case 'S': statement(at); break;
        case 'T': expand("V += tile[mine];\nSYNC;\n", at); break;
        case 'U': expand(ONE_OF("m", "(uint)n", "group", "(m + K)", "in[m]"), at); break;
        case 'V': printf("v%u", below(4)); break;
        default: putchar(*c);
        }
    }
}

static const char prologue[] = "// NOLINT"
                               "BEGIN: random code is redundant\n"
                               "#include \"test/vectorizer/layout.h\"\n"
                               "#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)\n"
                               "#define NEVER 0xffffffffu\n"
                               "#define ID(d) (uint)(get_global_id(d) - get_global_offset(d))\n"
                               "static uint least(uint a, uint b) { return a < b ? a : b; }\n"
                               "#ifdef __OPENCL_C_VERSION__\n"
                               "#pragma OPENCL FP_CONTRACT OFF\n"
                               "#define LANES(n) __attribute__((intel_reqd_sub_group_size(n)))\n"
                               "#endif\n";

static const char opening[] =
    "uint x = ID(0), y = ID(1), me = (ID(2) * get_global_size(1) + y) * get_global_size(0) + x;\n"
    "uint total = get_global_size(0) * get_global_size(1) * get_global_size(2);\n"
    "global uint *own = out + 3 * total + 3 * me;\n"
    "uint v0 = x, v1 = m, v2 = in[me], v3 = 7, table[6] = {1, 2, 3, 4, 5, 6};\n";

static const char group_opening[] =
    "uint mine = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +\n"
    "            get_local_id(0), group = get_group_id(0) + get_group_id(1);\n"
    "uint size = get_local_size(0) * get_local_size(1) * get_local_size(2);\n";

static unsigned lanes_of(unsigned kernel)
{
    return 8U << kernel / 3 % 3;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    uint64_t seed = strtoull(argv[1], NULL, 0);
    unsigned count = strtoul(argv[2], NULL, 0);
    printf("%s", prologue);
    for (unsigned k = 0; k < count; k++) {
        state = (seed << 20) + k;
        below(1);
        kernel_kind = k % 3;
        printf("LANES(%u) kernel void random%u(RANDOM_KERNEL_PARAMETERS) {\n%s%s", lanes_of(k), k,
               opening, kernel_kind == FLAT ? "uint group = 3;\n" : group_opening);
        for (unsigned statements = 2 + below(4); statements--;)
            statement((place){.together = kernel_kind != FLAT});
        puts("out[6 * total + me] = v0 + 3 * v1 + 5 * v2 + 7 * v3;\n"
             "out[7 * total + me] = table[v0 % 6];\n}");
    }
    puts("#ifndef __OPENCL_C_VERSION__\nconst reference_kernel reference_kernels[] = {");
    for (unsigned k = 0; k < count; k++)
        printf("{\"random%u\", random%u, %u},\n", k, k, lanes_of(k));
    puts("{0}};\n#endif\n// NOLINT"
         "END");
    return 0;
}
