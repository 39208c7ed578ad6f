/* phases.c: finds the local accesses that cannot race, and so need no tracking.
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

void us_check_mark_local_races(us_checker *checker)
{
    mark_phase(checker, checker->prologue_end);
    US_EACH_INSTRUCTION (checker->ir->kernel, in) {
        if (us_is_group_barrier(in))
            mark_phase(checker, LLVMGetNextInstruction(in));
    }
}
