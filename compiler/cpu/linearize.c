/* linearize.c: the order in which a unit goes through blocks, and where its lanes part and join. */
#include "compiler/cpu/shapes.h"
#include "support/numbers.h"

#include <string.h>

us_step *us_step_of(const us_shapes *s, const us_block *block)
{
    return &s->steps.at[s->block_step[block->index]];
}

us_step *us_end_of(const us_shapes *s, const us_loop *loop)
{
    return &s->steps.at[s->end_step[loop->index]];
}

static size_t set_words(const us_shapes *s)
{
    return us_divide_up(s->steps.count, 64);
}

void us_list_steps(us_ir *ir, us_shapes *s)
{
    s->block_step = US_NEW(&ir->arena, unsigned, s->cfg->blocks.count);
    s->end_step = US_NEW(&ir->arena, unsigned, s->cfg->loops.count);
    for (unsigned b = 0; b < s->cfg->blocks.count; b++) {
        us_block *block = s->cfg->blocks.at[b];
        s->block_step[b] = s->steps.count;
        US_PUSH(&ir->arena, s->steps, (us_step){.block = block, .loop = block->loop});
        for (us_loop *loop = block->loop; loop && loop->last == b; loop = loop->parent) {
            s->end_step[loop->index] = s->steps.count;
            US_PUSH(&ir->arena, s->steps, (us_step){.loop = loop});
        }
    }
    s->waiting = US_NEW(&ir->arena, uint64_t, (s->steps.count + 1) * set_words(s));
}

static uint64_t *waiting_at(const us_shapes *s, unsigned step)
{
    return s->waiting + step * set_words(s);
}

static bool holds(const uint64_t *set, unsigned step)
{
    return set[step / 64] >> step % 64 & 1;
}

static unsigned earliest(const us_shapes *s, const uint64_t *set)
{
    for (size_t i = 0; i < set_words(s); i++)
        if (set[i])
            return 64 * i + __builtin_ctzll(set[i]);
    return US_NO_STEP;
}

/* Goes to the earliest of the targets, where the others then wait. */
static unsigned go(const us_shapes *s, const uint64_t *targets)
{
    unsigned next = earliest(s, targets);
    if (next == US_NO_STEP)
        return next;
    uint64_t *waiting = waiting_at(s, next);
    for (size_t i = 0; i < set_words(s); i++)
        waiting[i] |= targets[i];
    waiting[next / 64] &= ~(UINT64_C(1) << next % 64);
    return next;
}

static bool set_flag(bool *flag)
{
    bool changed = !*flag;
    *flag = true;
    return changed;
}

/* Adds the step that an edge from within `loop` to `to` leads to. `parts` says that other lanes may
 * go another way. Returns true on new divergence. */
static bool add_edge(const us_shapes *s, unsigned from, const us_loop *loop, const us_block *to,
                     bool parts, uint64_t *targets)
{
    const uint64_t *waiting = waiting_at(s, from);
    unsigned first_waiting = earliest(s, waiting), target = s->block_step[to->index];
    bool changed = false, direct = true;
    for (; loop && (to == loop->header || !us_loop_holds(loop, to)); loop = loop->parent) {
        unsigned end = s->end_step[loop->index];
        if (to != loop->header && (parts || (first_waiting != US_NO_STEP && first_waiting <= end)))
            changed |= set_flag(&s->steps.at[end].divergent);
        if (to == loop->header || s->steps.at[end].divergent) {
            target = end;
            direct = false;
            break;
        }
    }
    if (direct && holds(waiting, target))
        changed |= set_flag(&s->steps.at[target].joins);
    targets[target / 64] |= UINT64_C(1) << target % 64;
    return changed;
}

static bool route_block(us_shapes *s, unsigned index, uint64_t *targets)
{
    us_step *step = &s->steps.at[index];
    const us_blocks *successors = &step->block->successors;
    LLVMValueRef condition = us_block_condition(step->block);
    bool changed = condition && !us_is_unanimous(s, condition) && set_flag(&step->divergent);

    step->skip = earliest(s, waiting_at(s, index));
    step->partial =
        step->skip != US_NO_STEP && (!step->loop || step->skip <= s->end_step[step->loop->index]);
    if (step->partial)
        go(s, waiting_at(s, index));

    for (unsigned i = 0; i < successors->count; i++) {
        if (i == 0 || !step->divergent)
            memcpy(targets, waiting_at(s, index), set_words(s) * sizeof *targets);
        changed |= add_edge(s, index, step->loop, successors->at[i], step->divergent, targets);
        if (!step->divergent)
            step->next[i] = go(s, targets);
    }
    if (step->divergent)
        step->next[0] = go(s, targets);
    return changed;
}

/* When no lane repeats a divergent loop, all its exits have lanes waiting. */
static bool route_end(us_shapes *s, unsigned index, uint64_t *targets)
{
    us_step *step = &s->steps.at[index];
    const us_loop *loop = step->loop;
    bool changed = false;
    memcpy(targets, waiting_at(s, index), set_words(s) * sizeof *targets);
    for (unsigned b = loop->header->index; b <= loop->last; b++) {
        const us_blocks *successors = &s->cfg->blocks.at[b]->successors;
        for (unsigned i = 0; i < successors->count; i++) {
            if (us_loop_holds(loop, successors->at[i]))
                continue;
            changed |= set_flag(&us_step_of(s, successors->at[i])->joins);
            changed |= add_edge(s, index, loop->parent, successors->at[i], true, targets);
        }
    }
    step->next[0] = go(s, targets);
    return changed;
}

bool us_route_steps(us_shapes *s)
{
    uint64_t *targets = waiting_at(s, s->steps.count);
    memset(s->waiting, 0, s->steps.count * set_words(s) * sizeof *targets);
    bool changed = false;
    for (unsigned i = 0; i < s->steps.count; i++) {
        if (s->steps.at[i].block)
            changed |= route_block(s, i, targets);
        else if (s->steps.at[i].divergent)
            changed |= route_end(s, i, targets);
    }
    return changed;
}

bool us_may_be_pending(const us_shapes *s, const us_block *block, const us_block *later)
{
    return holds(waiting_at(s, s->block_step[block->index]), s->block_step[later->index]);
}

bool us_runs_with_all(const us_shapes *s, const us_block *block)
{
    while (!us_step_of(s, block)->partial && block->loop && !us_end_of(s, block->loop)->divergent)
        block = block->loop->header->dominator;
    return !us_step_of(s, block)->partial && !block->loop;
}
