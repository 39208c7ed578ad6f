/* plan.c: how many work-items a thread runs, and which.
 *
 * A short kernel gains from four, since one item cannot keep enough loads in flight. A loop gains
 * only if the items share its loads or its barriers; unrolling serves the others. */
#include "compiler/ir/build.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/pointers.h"
#include "compiler/nvptx/kernel.h"
#include "support/numbers.h"

enum {
    USUAL_ITEMS = 4,
    WIDEST_ACCESS = 16,
    FEWEST_THREADS = 64, /* a multiprocessor holds 32 blocks, so smaller ones cannot fill it */
    FEW_LOADS = 5,
    PLANE_ROWS = 4,    /* of threads in a block */
    ENOUGH_LOADS = 12, /* in flight from one item */
    SIZE_LIMIT = 3000, /* of jammed code, against spills and slow compiles */
    SEARCH_DEPTH = 10,
    KNOWN_ZEROS = 6, /* see US_POINTER_ALIGNED */
};

/* Only a guide: no code relies on it. */
typedef struct {
    bool known;
    int64_t stride; /* from one x to the next */
    unsigned zeros; /* low bits that are 0 where x is a multiple of USUAL_ITEMS */
} slope;

static slope sum(slope a, slope b)
{
    return (slope){a.known && b.known, (int64_t)((uint64_t)a.stride + b.stride),
                   us_min(a.zeros, b.zeros)};
}

static slope constant(int64_t value)
{
    return (slope){true, 0, __builtin_ctzll(value | INT64_MIN)};
}

static slope scaled(slope a, int64_t factor)
{
    return (slope){a.known, (int64_t)((uint64_t)a.stride * factor),
                   a.zeros + constant(factor).zeros};
}

static slope slope_of(const us_ptx_kernel *k, const us_divergence *d, LLVMValueRef value,
                      unsigned depth)
{
    const slope opaque = {.known = !(us_varies_by(d, value) & US_BY_X)};
    if (LLVMIsAConstantInt(value))
        return constant(LLVMConstIntGetSExtValue(value));
    if (us_builtin_of(value) == US_GLOBAL_ID && !opaque.known)
        return (slope){true, 1, constant(USUAL_ITEMS).zeros};
    int word = us_pointer_word(k->ir, value);
    if (word >= 0 && k->variant->known.pointer_facts[word] & US_POINTER_ALIGNED)
        return (slope){true, 0, KNOWN_ZEROS};
    us_induction walk = us_induction_of(k->ir, value);
    if (walk.step && depth)
        return sum(slope_of(k, d, walk.start, depth - 1), constant(walk.step));
    LLVMOpcode op = us_opcode(value);
    if (!depth || !op || !us_is_pure(value) || op == LLVMCall)
        return opaque;

    slope first = slope_of(k, d, LLVMGetOperand(value, 0), depth - 1);
    LLVMValueRef last = LLVMGetOperand(value, LLVMGetNumOperands(value) - 1);
    int64_t factor = LLVMIsAConstantInt(last) ? LLVMConstIntGetSExtValue(last) : 0;
    switch (op) {
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMSExt: return first;
    case LLVMOr:
    case LLVMAdd: return sum(first, slope_of(k, d, last, depth - 1));
    case LLVMMul: return factor ? scaled(first, factor) : opaque;
    case LLVMShl: return factor > 0 && factor < 32 ? scaled(first, INT64_C(1) << factor) : opaque;
    case LLVMGetElementPtr:
        for (int i = 1; i < LLVMGetNumOperands(value); i++) {
            us_gep_term term = us_gep_term_of(k->ir, value, i);
            first =
                sum(first, term.scale ? scaled(slope_of(k, d, LLVMGetOperand(value, i), depth - 1),
                                               term.scale)
                                      : constant(term.bytes));
        }
        return first;
    default: return opaque;
    }
}

typedef struct {
    unsigned loads;     /* from global memory, by one item */
    unsigned shared_in; /* the ids along which items share a load in an innermost loop */
    unsigned widest;    /* of the accesses that vary in x */
    bool loops, waits_in_loop;
    bool uneven;  /* data decides whether an item goes on in a loop */
    bool gathers; /* or what it loads there from global memory */
    bool merges;  /* neighbours in x would merge each such access into an aligned, wider one */
} survey;

static bool is_innermost(const us_cfg *cfg, const us_loop *loop)
{
    for (unsigned i = 0; loop && i < cfg->loops.count; i++)
        if (cfg->loops.at[i]->parent == loop)
            return false;
    return loop != NULL;
}

static void note_access(const us_ptx_kernel *k, const us_divergence *d, const us_block *block,
                        LLVMValueRef in, survey *s)
{
    LLVMValueRef pointer = us_access_pointer(in), root = us_pointer_root(pointer);
    unsigned by = us_varies_by(d, pointer), size = us_size_of(k->ir, us_access_type(in));
    if (us_opcode(in) == LLVMLoad && us_argument_offset(k->ir, in) < 0) {
        bool is_global = !root || us_builtin_of(root) != US_LOCAL_MEMORY;
        s->loads += is_global;
        s->gathers |= is_global && by & US_BY_DATA && block->loop;
        if (is_innermost(d->cfg, block->loop))
            s->shared_in |= ~by & (US_BY_X | US_BY_Y);
    }
    if (!(by & US_BY_X))
        return;
    slope along = slope_of(k, d, pointer, SEARCH_DEPTH);
    s->widest = us_max(s->widest, size);
    s->merges &= along.known && along.stride == size && us_is_plain_access(in) &&
                 along.zeros >= constant((int64_t)us_min(WIDEST_ACCESS, size * USUAL_ITEMS)).zeros;
}

static survey survey_of(const us_ptx_kernel *k, const us_divergence *d)
{
    survey s = {.merges = k->traits.flat};
    for (unsigned b = 0; b < d->cfg->blocks.count; b++) {
        const us_block *block = d->cfg->blocks.at[b];
        const us_fork *fork = &d->forks[b];
        if (us_block_leaves(block, block->loop)) {
            s.uneven |= (fork->parts & US_BY_DATA) != 0;
            /* A loop that strides over the range has few rounds if there are this many items. */
            s.loops |= !fork->parts;
        }
        US_EACH_IN_BLOCK (block->llvm, in) {
            s.waits_in_loop |= block->loop && us_builtin_of(in) == US_BARRIER;
            if (us_access_pointer(in))
                note_access(k, d, block, in, &s);
        }
    }
    s.merges &= s.widest && s.widest < WIDEST_ACCESS;
    return s;
}

static us_jam plan_flat(const us_ptx_kernel *k, const survey *s)
{
    us_ptx_form form = k->variant->form;
    us_jam jam = {{1, 1}, {s->merges, true}};
    unsigned column = form == US_FORM_LARGE_PLANE ? 2 * USUAL_ITEMS : USUAL_ITEMS;
    unsigned row = s->merges ? us_min(USUAL_ITEMS, WIDEST_ACCESS / s->widest) : USUAL_ITEMS;
    if (form != US_FORM_ROWS && s->loops && s->shared_in == (US_BY_X | US_BY_Y)) {
        jam.items[0] = row;
        jam.items[1] = column;
    } else if (form == US_FORM_ROWS || (s->loops ? !(s->shared_in & US_BY_Y) : s->merges)) {
        jam.items[0] = row;
    } else {
        jam.items[1] = s->loads <= FEW_LOADS ? column : USUAL_ITEMS;
    }
    return jam;
}

/* Each warp keeps the items that it would have had, and so its pattern of accesses. */
static us_jam plan_groups(const uint32_t size[3])
{
    unsigned dimension = size[1] > 1;
    us_jam jam = {.items = {1, 1}};
    for (unsigned items = 2; items <= USUAL_ITEMS && size[dimension] % items == 0; items *= 2) {
        unsigned layer = size[0] * size[1] / items;
        if (layer % US_WARP == 0 && layer * size[2] >= FEWEST_THREADS)
            jam.items[dimension] = items;
    }
    return jam;
}

static bool is_worth_it(const survey *s, const us_jam *jam)
{
    if (s->uneven || s->gathers)
        return false;
    if (s->loops)
        return s->waits_in_loop || s->shared_in & us_jammed_ids(jam);
    return s->loads < ENOUGH_LOADS || jam->adjacent[0];
}

static us_jam choose(us_ptx_kernel *k, const us_divergence *d, const survey *s)
{
    const us_jam none = {.items = {1, 1}};
    const uint32_t *size = k->variant->known.local_size, *forced = k->variant->jam;
    if (!us_ptx_is_compact(k) || (!k->traits.flat && !size[0]) ||
        (!forced[0] && k->variant->form < US_FORM_ROWS))
        return none;

    if (forced[0]) {
        us_jam jam = {{forced[0], forced[1]}, {s->merges, k->traits.flat}};
        bool divides = k->traits.flat || (size[0] % forced[0] == 0 && size[1] % forced[1] == 0);
        return divides && us_ptx_jammed_size(k->ir, d, &jam) ? jam : none;
    }
    us_jam jam = k->traits.flat ? plan_flat(k, s) : plan_groups(size);
    while (us_jammed_ids(&jam) && is_worth_it(s, &jam)) {
        uint64_t jammed_size = us_ptx_jammed_size(k->ir, d, &jam);
        if (!jammed_size)
            break;
        if (jammed_size <= SIZE_LIMIT)
            return jam;
        jam.items[jam.items[1] >= jam.items[0]] /= 2;
    }
    return none;
}

/* The assembler saves registers to fit many threads. Fewer with more registers do better if there
 * are few anyway, if each runs many items, or if each must overlap chains of loads. */
static unsigned resident_threads(const us_ptx_kernel *k, const survey *s)
{
    unsigned items = k->jam.items[0] * k->jam.items[1];
    if (s->loops && items > USUAL_ITEMS * USUAL_ITEMS)
        return 384;
    if (k->variant->form == US_FORM_FEW || (s->loops && items > USUAL_ITEMS))
        return 512;
    return s->gathers ? 1024 : 0;
}

void us_ptx_plan(us_ptx_kernel *k, const us_divergence *d)
{
    const survey s = survey_of(k, d);
    k->jam = choose(k, d, &s);
    k->resident_threads = resident_threads(k, &s);
    if (!us_jammed_ids(&k->jam))
        return;
    bool planar = k->variant->form >= US_FORM_PLANE || k->jam.items[1] > 1;
    const uint32_t threads[] = {planar ? US_WARP : US_PTX_FLAT_THREADS, planar ? PLANE_ROWS : 1, 1};
    for (unsigned i = 0; i < 3; i++) {
        unsigned items = i < 2 ? k->jam.items[i] : 1;
        k->traits.block[i] = k->traits.flat ? threads[i] : k->variant->known.local_size[i] / items;
        k->traits.tile[i] = k->traits.block[i] * items;
    }
}

/* The words of the arguments that `value` is made of. False if anything else goes into it. */
static bool gather_words(const us_ir *ir, LLVMValueRef value, unsigned depth, uint64_t *words)
{
    enum { WORD = 4 };
    int64_t offset = us_argument_offset(ir, value);
    if (offset >= 0 && offset / WORD + 2 <= US_KNOWN_WORDS)
        *words |= (us_size_of(ir, LLVMTypeOf(value)) > WORD ? UINT64_C(3) : 1) << offset / WORD;
    if (offset >= 0 || LLVMIsAConstant(value))
        return true;
    if (!depth || !(LLVMIsACastInst(value) || LLVMIsABinaryOperator(value)))
        return false;
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        if (!gather_words(ir, LLVMGetOperand(value, i), depth - 1, words))
            return false;
    return true;
}

static uint64_t words_of(const us_ir *ir, LLVMValueRef in, unsigned operand)
{
    enum { DEPTH = 5 };
    uint64_t words = 0;
    return gather_words(ir, LLVMGetOperand(in, operand), DEPTH, &words) ? words : 0;
}

/* Row lengths, and the offsets of accessors and of local arrays, also tell what is aligned. */
uint64_t us_ptx_useful_words(us_ir *ir)
{
    uint64_t words = us_useful_words(ir);
    US_EACH_INSTRUCTION (ir->kernel, in) {
        LLVMOpcode op = us_opcode(in);
        if (op == LLVMMul || us_builtin_of(in) == US_LOCAL_MEMORY)
            words |= words_of(ir, in, 0);
        if (op == LLVMMul || (op == LLVMGetElementPtr && LLVMGetNumOperands(in) == 2))
            words |= words_of(ir, in, 1);
    }
    return words;
}
