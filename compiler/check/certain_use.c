/* certain_use.c: finds the loads whose values are used whatever happens next.
 *
 *   %x = load ...;  %y = fmul %x, 2.0;  store %y, %global       certainly used
 *   %x = load ...;  store %x, %global                           moved: it needs a shadow
 *   %x = load ...;  %y = select %c, %x, 0.0; ...                perhaps dropped: likewise
 *
 * The run-time reports such a load as soon as it finds a byte undefined, so most arithmetic needs
 * no shadows. "No" is always a safe answer, and is given when the search grows long. */
#include "compiler/check/checker.h"

enum { MAX_STEPS = 1000, MAX_DEPTH = 300, MAX_BLOCKS = 64 };

typedef struct {
    us_checker *checker;
    unsigned steps, depth;
    LLVMValueRef path[MAX_DEPTH];
} search;

/* Whether each path from the end of `from` that leaves the kernel runs through `to`. */
static bool leads_to(LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    if (from == to)
        return true;
    LLVMBasicBlockRef seen[MAX_BLOCKS] = {from, to};
    unsigned count = 2;
    for (unsigned next = 0; next < count; next += next ? 1 : 2) {
        LLVMValueRef terminator = LLVMGetBasicBlockTerminator(seen[next]);
        if (!LLVMGetNumSuccessors(terminator))
            return false;
        for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++) {
            LLVMBasicBlockRef block = LLVMGetSuccessor(terminator, i);
            /* Around a loop the value is made anew, and the last one may have been dropped. */
            if (block == from)
                return false;
            unsigned at = 0;
            while (at < count && seen[at] != block)
                at++;
            if (at == MAX_BLOCKS)
                return false;
            seen[at] = block;
            count += at == count;
        }
    }
    return true;
}

/* LLVM tests the upper field of a struct that it loaded whole as `whole > 0xffffffff`. */
unsigned us_bytes_ignored_by(LLVMValueRef comparison)
{
    LLVMValueRef limit = LLVMGetOperand(comparison, 1);
    LLVMIntPredicate test = LLVMGetICmpPredicate(comparison);
    if (!LLVMIsAConstantInt(limit) ||
        LLVMTypeOf(limit) != LLVMInt64TypeInContext(LLVMGetTypeContext(LLVMTypeOf(limit))) ||
        test == LLVMIntEQ || test == LLVMIntNE)
        return 0;
    bool above =
        test == LLVMIntUGT || test == LLVMIntSGT || test == LLVMIntULE || test == LLVMIntSLE;
    uint64_t edge = LLVMConstIntGetZExtValue(limit) + above;
    return (unsigned)__builtin_ctzll(edge | UINT64_C(1) << 63) / 8;
}

static bool is_used(search *state, LLVMValueRef value, bool computed);

static bool is_used_along(search *state, LLVMValueRef value, bool computed, LLVMBasicBlockRef from,
                          LLVMBasicBlockRef to)
{
    for (LLVMValueRef phi = LLVMGetFirstInstruction(to); us_opcode(phi) == LLVMPHI;
         phi = LLVMGetNextInstruction(phi))
        for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
            if (LLVMGetIncomingValue(phi, i) == value && LLVMGetIncomingBlock(phi, i) == from &&
                is_used(state, phi, computed))
                return true;
    return false;
}

/* Whichever way the block that feeds `phi` is left, some phi must take the value on. */
static bool is_used_through_phi(search *state, LLVMValueRef value, bool computed, LLVMValueRef phi)
{
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, i);
        if (LLVMGetIncomingValue(phi, i) != value ||
            !leads_to(LLVMGetInstructionParent(value), from))
            continue;
        LLVMValueRef terminator = LLVMGetBasicBlockTerminator(from);
        unsigned count = LLVMGetNumSuccessors(terminator), taken = 0;
        while (taken < count &&
               is_used_along(state, value, computed, from, LLVMGetSuccessor(terminator, taken)))
            taken++;
        if (taken == count)
            return true;
    }
    return false;
}

static bool is_used_by(search *state, LLVMValueRef value, bool computed, LLVMValueRef user)
{
    const us_memory_access *access = us_map_get(&state->checker->access_of, user);
    if (access)
        return us_opcode(user) != LLVMStore || LLVMGetOperand(user, 1) == value ||
               (computed && !us_provenance_is_fixed(access->from));
    if (LLVMGetTypeKind(LLVMTypeOf(user)) == LLVMVectorTypeKind)
        return false;
    switch (us_opcode(user)) {
    case LLVMBr:
    case LLVMSwitch: return true;
    case LLVMSelect: return LLVMGetOperand(user, 0) == value && is_used(state, user, true);
    case LLVMICmp: return (computed || !us_bytes_ignored_by(user)) && is_used(state, user, true);
    case LLVMZExt:
    case LLVMFreeze:
    case LLVMBitCast:
    case LLVMIntToPtr:
    case LLVMPtrToInt: return is_used(state, user, computed);
    case LLVMAnd:
    case LLVMOr:
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
    case LLVMTrunc:
        /* These may pick a field, and one side of a logical operator may not matter. */
        return computed && LLVMTypeOf(value) != state->checker->ir->i1 &&
               is_used(state, user, true);
    case LLVMCall: return us_builtin_of(user) == US_NOT_BUILTIN && is_used(state, user, true);
    case LLVMStore:
    case LLVMExtractElement:
    case LLVMExtractValue:
    case LLVMInsertValue: return false;
    default: return is_used(state, user, true);
    }
}

static bool is_used(search *state, LLVMValueRef value, bool computed)
{
    /* A value that comes round a loop is used if it is on each way out, which is being tested. */
    for (unsigned i = 0; i < state->depth; i++)
        if (state->path[i] == value)
            return computed;
    if (state->depth == MAX_DEPTH || ++state->steps > MAX_STEPS)
        return false;
    state->path[state->depth++] = value;
    bool used = false;
    for (LLVMUseRef use = LLVMGetFirstUse(value); use && !used; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        used = us_opcode(user) == LLVMPHI
                   ? is_used_through_phi(state, value, computed, user)
                   : leads_to(LLVMGetInstructionParent(value), LLVMGetInstructionParent(user)) &&
                         is_used_by(state, value, computed, user);
    }
    state->depth--;
    return used;
}

bool us_is_certainly_used(us_checker *checker, LLVMValueRef load)
{
    search state = {.checker = checker};
    return is_used(&state, load, false);
}
