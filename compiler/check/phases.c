/* phases.c: finds the accesses that need no tracking for races.
 *
 * A phase is all the code that can run from one barrier to the next. Local memory belongs to one
 * group, so two of its accesses can race only if one phase holds both. In
 *
 *   tile[l] = in[i];  barrier();  for (k...) sum += tile[k];  barrier();
 *
 * the reads share their phase with no write. */
#include "compiler/check/checker.h"

typedef struct {
    us_map entered;
    US_LIST(LLVMValueRef) starts;
    US_LIST(us_memory_access *) accesses;
} phase;

bool us_is_group_barrier(LLVMValueRef in)
{
    us_builtin builtin = us_builtin_of(in);
    return builtin == US_BARRIER || builtin == US_GROUP_FOLD || builtin == US_GROUP_BROADCAST;
}

static void enter_successors(us_ir *ir, phase *walk, LLVMValueRef terminator)
{
    for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++) {
        LLVMBasicBlockRef block = LLVMGetSuccessor(terminator, i);
        if (us_map_get(&walk->entered, block))
            continue;
        us_map_put(ir, &walk->entered, block, block);
        US_PUSH(&ir->arena, walk->starts, LLVMGetFirstInstruction(block));
    }
}

static void mark_phase(us_checker *checker, LLVMValueRef start)
{
    us_ir *ir = checker->ir;
    phase walk = {0};
    uint64_t touched[US_SITE_ATOMIC_WRITE + 1] = {0};
    US_PUSH(&ir->arena, walk.starts, start);
    while (walk.starts.count) {
        for (LLVMValueRef in = walk.starts.at[--walk.starts.count]; in && !us_is_group_barrier(in);
             in = LLVMGetNextInstruction(in)) {
            us_memory_access *access = us_map_get(&checker->access_of, in);
            if (access) {
                touched[us_site_of(checker, access)->kind] |= access->from->locals;
                US_PUSH(&ir->arena, walk.accesses, access);
            }
            if (LLVMIsATerminatorInst(in))
                enter_successors(ir, &walk, in);
        }
    }
    uint64_t contested =
        touched[US_SITE_WRITE] | (touched[US_SITE_ATOMIC_WRITE] & touched[US_SITE_READ]);
    for (unsigned i = 0; i < walk.accesses.count; i++)
        if (walk.accesses.at[i]->from->locals & contested)
            us_site_of(checker, walk.accesses.at[i])->flags |= US_SITE_RACES_LOCAL;
}

/* In `a[i] += x`, whatever races with the read races with the write too. */
static void pair_with_read(us_checker *checker, const us_memory_access *write)
{
    enum { MAX_DISTANCE = 100 };
    LLVMValueRef in = write->in;
    for (unsigned i = 0; i < MAX_DISTANCE && (in = LLVMGetPreviousInstruction(in)); i++) {
        const us_memory_access *read = us_map_get(&checker->access_of, in);
        bool synchronizes =
            us_builtin_of(in) != US_NOT_BUILTIN && !us_builtin_is_pure(us_builtin_of(in));
        if (synchronizes || us_opcode(in) == LLVMFence || (read && !us_is_plain_access(in)))
            return;
        if (!read || us_opcode(in) != LLVMLoad ||
            us_access_pointer(in) != us_access_pointer(write->in) ||
            us_site_of(checker, read)->size != us_site_of(checker, write)->size)
            continue;
        us_site_of(checker, read)->flags |= US_SITE_UPDATED;
        us_site_of(checker, write)->flags |= US_SITE_UPDATED;
    }
}

void us_check_mark_races(us_checker *checker)
{
    for (unsigned i = 0; i < checker->accesses.count; i++)
        if (us_site_of(checker, &checker->accesses.at[i])->kind == US_SITE_WRITE)
            pair_with_read(checker, &checker->accesses.at[i]);
    mark_phase(checker, checker->prologue_end);
    US_EACH_INSTRUCTION (checker->ir->kernel, in) {
        if (us_is_group_barrier(in))
            mark_phase(checker, LLVMGetNextInstruction(in));
    }
}
