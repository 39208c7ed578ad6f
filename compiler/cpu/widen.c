/* widen.c: builds the function that runs a unit, step by step.
 *
 * An edge does not carry lanes to its target at once: it adds them to the target's mask, and blends
 * their values into the target's phis. Masks and phis are variables, which mem2reg turns into SSA.
 */
#include "compiler/cpu/widen.h"

#include "compiler/ir/pointers.h"

typedef struct {
    LLVMBasicBlockRef start;
    us_copies arriving; /* variables, if the step has a mask of its own */
    us_copies mask;
} step_state;

typedef struct {
    us_widener w;
    step_state *steps;
    us_map phis; /* to the us_copies of their variables */
    LLVMTypeRef mask_type;
} builder;

static step_state *state_of(const builder *b, const us_block *block)
{
    return &b->steps[b->w.shapes->block_step[block->index]];
}

static bool heads_loop(const us_block *block)
{
    return block->loop && block->loop->header == block;
}

static bool has_own_mask(const us_shapes *s, const us_block *block)
{
    return us_step_of(s, block)->partial ||
           (heads_loop(block) && us_end_of(s, block->loop)->divergent);
}

static LLVMValueRef load_variable(us_ir *ir, LLVMValueRef variable)
{
    return LLVMBuildLoad2(ir->builder, LLVMGetAllocatedType(variable), variable, "");
}

static void add_parameters(builder *b, LLVMValueRef item, LLVMValueRef function)
{
    us_widener *w = &b->w;
    const us_plan *plan = &w->shapes->plan;
    for (unsigned p = 0; p < US_ITEM_MASK; p++) {
        us_copies *copies = US_NEW(&w->ir->arena, us_copies, 1);
        unsigned ids = us_shape_of(w->shapes, LLVMGetParam(item, p)).ids;
        for (unsigned c = 0; c < w->copy_count; c++) {
            unsigned first = us_first_sharing(w, ids, c);
            unsigned distance = ids == US_ACROSS ? c / plan->jam[0] : first * w->width;
            copies->of[c] = first == c && distance
                                ? LLVMBuildNSWAdd(w->ir->builder, LLVMGetParam(function, p),
                                                  us_i64(w->ir, distance), "")
                            : first == c ? LLVMGetParam(function, p)
                                         : copies->of[first];
        }
        us_map_put(w->ir, &w->values, LLVMGetParam(item, p), copies);
    }
}

static void add_variables(builder *b, const us_block *block)
{
    us_widener *w = &b->w;
    for (unsigned c = 0; c < w->copy_count && has_own_mask(w->shapes, block); c++) {
        state_of(b, block)->arriving.of[c] = us_variable(w->ir, b->mask_type);
        LLVMBuildStore(w->ir->builder, LLVMConstNull(b->mask_type),
                       state_of(b, block)->arriving.of[c]);
    }
    for (LLVMValueRef phi = LLVMGetFirstInstruction(block->llvm); us_opcode(phi) == LLVMPHI;
         phi = LLVMGetNextInstruction(phi)) {
        us_shape shape = us_shape_of(w->shapes, phi);
        LLVMTypeRef type =
            shape.kind == US_SHAPE_EXACT ? LLVMTypeOf(phi) : us_wide_type(w, LLVMTypeOf(phi));
        us_copies *variables = US_NEW(&w->ir->arena, us_copies, 1);
        for (unsigned c = 0; c < w->copy_count; c++) {
            if (us_first_sharing(w, shape.ids, c) != c)
                continue;
            variables->of[c] = us_variable(w->ir, type);
            LLVMBuildStore(w->ir->builder, LLVMGetPoison(type), variables->of[c]);
        }
        us_map_put(w->ir, &b->phis, phi, variables);
    }
}

/* Reading empties the variables, so that nothing lives on into the next round of a loop. */
static void take_phi(builder *b, LLVMValueRef phi)
{
    us_widener *w = &b->w;
    const us_copies *variables = us_map_get(&b->phis, phi);
    us_copies *copies = US_NEW(&w->ir->arena, us_copies, 1);
    for (unsigned c = 0; c < w->copy_count; c++) {
        if (variables->of[c]) {
            copies->of[c] = load_variable(w->ir, variables->of[c]);
            LLVMBuildStore(w->ir->builder, LLVMGetPoison(LLVMTypeOf(copies->of[c])),
                           variables->of[c]);
        }
        copies->of[c] = copies->of[us_first_sharing(w, us_shape_of(w->shapes, phi).ids, c)];
    }
    us_map_put(w->ir, &w->values, phi, copies);
}

static void take_mask(builder *b, const us_block *block)
{
    us_widener *w = &b->w;
    step_state *state = state_of(b, block);
    if (has_own_mask(w->shapes, block)) {
        for (unsigned c = 0; c < w->copy_count; c++) {
            state->mask.of[c] = load_variable(w->ir, state->arriving.of[c]);
            LLVMBuildStore(w->ir->builder, LLVMConstNull(b->mask_type), state->arriving.of[c]);
        }
    } else if (heads_loop(block)) {
        state->mask = state_of(b, block->dominator)->mask;
    } else {
        state->mask = block->loop ? state_of(b, block->loop->header)->mask : b->steps[0].mask;
    }
    w->mask = state->mask;
}

static LLVMValueRef any_copy(const us_widener *w, const us_copies *mask)
{
    LLVMValueRef lanes = mask->of[0];
    for (unsigned c = 1; c < w->copy_count; c++)
        lanes = LLVMBuildOr(w->ir->builder, lanes, mask->of[c], "");
    return us_any(w, lanes);
}

static LLVMValueRef incoming(LLVMValueRef phi, const us_block *from)
{
    unsigned i = 0;
    while (LLVMGetIncomingBlock(phi, i) != from->llvm)
        i++;
    return LLVMGetIncomingValue(phi, i);
}

static void take_edge(builder *b, const us_block *from, const us_block *to, const us_copies *lanes)
{
    us_widener *w = &b->w;
    us_ir *ir = w->ir;
    for (unsigned c = 0; c < w->copy_count && has_own_mask(w->shapes, to); c++) {
        LLVMValueRef arriving = state_of(b, to)->arriving.of[c];
        LLVMBuildStore(ir->builder,
                       LLVMBuildOr(ir->builder, load_variable(ir, arriving), lanes->of[c], ""),
                       arriving);
    }
    for (LLVMValueRef phi = LLVMGetFirstInstruction(to->llvm); us_opcode(phi) == LLVMPHI;
         phi = LLVMGetNextInstruction(phi)) {
        const us_copies *variables = us_map_get(&b->phis, phi);
        bool exact = us_shape_of(w->shapes, phi).kind == US_SHAPE_EXACT;
        LLVMValueRef source = incoming(phi, from);
        for (unsigned c = 0; c < w->copy_count && !LLVMIsPoison(source); c++) {
            if (!variables->of[c])
                continue;
            LLVMValueRef value = (exact ? us_as_built : us_wide)(w, source, c);
            /* Lanes that go the other way get their value later, or never need one. */
            if (us_step_of(w->shapes, to)->joins)
                value = us_blend(w, w->mask.of[c], value, load_variable(ir, variables->of[c]));
            LLVMBuildStore(ir->builder, value, variables->of[c]);
        }
    }
}

static void go_to(builder *b, unsigned step)
{
    if (step == US_NO_STEP)
        LLVMBuildUnreachable(b->w.ir->builder);
    else
        LLVMBuildBr(b->w.ir->builder, b->steps[step].start);
}

static void leave_divergently(builder *b, const us_step *step)
{
    us_widener *w = &b->w;
    LLVMBuilderRef builder = w->ir->builder;
    us_copies lanes[2];
    for (unsigned c = 0; c < w->copy_count; c++) {
        /* Poison in an inactive lane would spread to the whole mask. */
        LLVMValueRef taken =
            LLVMBuildFreeze(builder, us_wide(w, us_block_condition(step->block), c), "");
        lanes[0].of[c] = LLVMBuildAnd(builder, w->mask.of[c], taken, "");
        lanes[1].of[c] = LLVMBuildAnd(builder, w->mask.of[c], LLVMBuildNot(builder, taken, ""), "");
    }
    for (unsigned i = 0; i < 2; i++)
        take_edge(b, step->block, step->block->successors.at[i], &lanes[i]);
    go_to(b, step->next[0]);
}

static void leave(builder *b, const us_step *step)
{
    us_widener *w = &b->w;
    const us_block *block = step->block;
    if (step->divergent) {
        leave_divergently(b, step);
        return;
    }
    if (!block->successors.count) {
        LLVMBuildRetVoid(w->ir->builder);
        return;
    }
    if (us_block_condition(block)) {
        LLVMBasicBlockRef from = LLVMGetInsertBlock(w->ir->builder);
        LLVMBasicBlockRef otherwise =
            us_begin_if(w->ir, us_as_built(w, us_block_condition(block), 0));
        us_copy_metadata(w->ir, LLVMGetBasicBlockTerminator(block->llvm),
                         LLVMGetBasicBlockTerminator(from), "prof");
        take_edge(b, block, block->successors.at[0], &w->mask);
        go_to(b, step->next[0]);
        LLVMPositionBuilderAtEnd(w->ir->builder, otherwise);
    }
    unsigned last = block->successors.count - 1;
    take_edge(b, block, block->successors.at[last], &w->mask);
    go_to(b, step->next[last]);
}

typedef enum { RUN_ANYWAY, SKIP_IF_IDLE, USUALLY_IDLE } idling;

/* A block must be skipped when idle if it acts for the whole unit; it should be if it is costly. */
static idling idling_of(const us_shapes *s, const us_step *step)
{
    enum { ACCESS_COST = 7, MAX_IDLE_COST = 12 };
    const us_block *block = step->block;
    bool skip = (us_block_condition(block) && !step->divergent) ||
                (block->successors.count == 1 && heads_loop(block->successors.at[0]) &&
                 block->successors.at[0]->dominator == block);
    unsigned cost = 0;
    US_EACH_IN_BLOCK (block->llvm, in) {
        LLVMValueRef pointer = us_access_pointer(in);
        bool calls = us_opcode(in) == LLVMCall;
        if (us_is_rare_call(in))
            return USUALLY_IDLE;
        skip |= (calls && !LLVMIsAIntrinsicInst(in)) || us_is_division(in) ||
                us_opcode(in) == LLVMFence ||
                (pointer && us_shape_of(s, pointer).kind > US_SHAPE_ADDRESS) ||
                (pointer && !us_shape_of(s, pointer).stride);
        cost += pointer ? ACCESS_COST : us_opcode(in) != LLVMPHI;
    }
    return skip || cost > MAX_IDLE_COST ? SKIP_IF_IDLE : RUN_ANYWAY;
}

static void build_block(builder *b, const us_step *step)
{
    us_widener *w = &b->w;
    us_ir *ir = w->ir;
    take_mask(b, step->block);
    LLVMValueRef in = LLVMGetFirstInstruction(step->block->llvm);
    for (; us_opcode(in) == LLVMPHI; in = LLVMGetNextInstruction(in))
        take_phi(b, in);

    idling idle = step->partial ? idling_of(w->shapes, step) : RUN_ANYWAY;
    w->reached = !step->partial || idle != RUN_ANYWAY;
    if (idle != RUN_ANYWAY) {
        LLVMBasicBlockRef body = us_new_block(ir);
        LLVMValueRef branch =
            LLVMBuildCondBr(ir->builder, any_copy(w, &w->mask), body, b->steps[step->skip].start);
        if (idle == USUALLY_IDLE)
            us_mark_likely(ir, branch, false);
        LLVMPositionBuilderAtEnd(ir->builder, body);
    }
    for (; !LLVMIsATerminatorInst(in); in = LLVMGetNextInstruction(in))
        us_widen_instruction(w, in);
    leave(b, step);
}

static void build_end(builder *b, const us_step *step)
{
    us_widener *w = &b->w;
    const step_state *header = state_of(b, step->loop->header);
    if (!step->divergent) {
        LLVMBuildBr(w->ir->builder, header->start);
        return;
    }
    us_copies repeating = {0};
    for (unsigned c = 0; c < w->copy_count; c++)
        repeating.of[c] = load_variable(w->ir, header->arriving.of[c]);
    LLVMBasicBlockRef done = us_new_block(w->ir);
    LLVMBuildCondBr(w->ir->builder, any_copy(w, &repeating), header->start, done);
    LLVMPositionBuilderAtEnd(w->ir->builder, done);
    /* They are empty already; saying so ends their lives here. */
    for (unsigned c = 0; c < w->copy_count; c++)
        LLVMBuildStore(w->ir->builder, LLVMConstNull(b->mask_type), header->arriving.of[c]);
    go_to(b, step->next[0]);
}

static bool is_guard(LLVMValueRef item)
{
    US_EACH_IN_BLOCK (LLVMGetEntryBasicBlock(item), in) {
        if (us_is_intrinsic(in, US_REQUIRE))
            return true;
    }
    return false;
}

LLVMValueRef us_widen(us_cpu_kernel *k, LLVMValueRef item, us_plan plan)
{
    us_ir *ir = k->ir;
    const us_shapes *s = us_shapes_of(k, us_cfg_of(ir, item), plan);
    builder b = {
        .w = {ir, k, s, .width = plan.width, .copy_count = plan.jam[0] * plan.jam[1],
              .doubted = us_find_doubted(s)},
        .steps = US_NEW(&ir->arena, step_state, s->steps.count),
        .mask_type = LLVMVectorType(ir->i1, plan.width),
    };
    if (is_guard(item))
        b.w.row_shapes = us_shapes_of(k, s->cfg, (us_plan){plan.width, {1, 1}, plan.axis, false});
    LLVMValueRef function = us_add_unit_function(ir, plan.masked ? plan.width : 0);
    LLVMPositionBuilderAtEnd(ir->builder, LLVMAppendBasicBlockInContext(ir->context, function, ""));
    add_parameters(&b, item, function);
    for (unsigned i = 0; i < s->steps.count; i++) {
        b.steps[i].start = LLVMAppendBasicBlockInContext(ir->context, function, "");
        if (s->steps.at[i].block)
            add_variables(&b, s->steps.at[i].block);
    }
    for (unsigned c = 0; c < b.w.copy_count; c++)
        b.steps[0].mask.of[c] =
            plan.masked ? LLVMGetParam(function, US_ITEM_MASK) : LLVMConstAllOnes(b.mask_type);
    LLVMBuildBr(ir->builder, b.steps[0].start);

    for (unsigned i = 0; i < s->steps.count; i++) {
        LLVMPositionBuilderAtEnd(ir->builder, b.steps[i].start);
        (s->steps.at[i].block ? build_block : build_end)(&b, &s->steps.at[i]);
    }
    us_lower_scalar(k, function); /* the calls that run lane by lane */
    return function;
}
