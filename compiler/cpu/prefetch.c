/* prefetch.c: asks early for the lines that the processor's own prefetchers cannot foresee.
 *
 * They follow runs of lines. A tile has short runs in many rows, and a loop down a column has no
 * run at all. So a tile's access also asks for the next group's line, and a leaping loop for the
 * line of some rounds ahead. Each request is one scalar instruction per vector. */
#include "compiler/cpu/cost.h"
#include "compiler/ir/build.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/pointers.h"

enum { ROUNDS_AHEAD = 4, GROUPS_AHEAD = 2, MAX_RUN_BYTES = 256, BUDGET = 32 };

/* Lines a power of two apart would push each other out of the first level. */
enum { SECOND_LEVEL = 2 };

typedef struct {
    us_ir *ir;
    const us_cfg *cfg;
    const us_loop *loop; /* NULL to advance the group */
    us_map copies;
    int budget;
} predictor;

static LLVMValueRef later(predictor *p, LLVMValueRef value, LLVMValueRef step, int64_t count)
{
    LLVMBuilderRef b = p->ir->builder;
    return LLVMBuildAdd(b, value, LLVMBuildMul(b, step, us_const_int(LLVMTypeOf(step), count), ""),
                        "");
}

static LLVMValueRef predict_counter(predictor *p, LLVMValueRef phi)
{
    LLVMValueRef next =
        us_cfg_block_of(p->cfg, phi) == p->loop->header ? us_loop_next(p->loop, phi) : NULL;
    if (!next || us_opcode(next) != LLVMAdd)
        return NULL;
    unsigned side = LLVMGetOperand(next, 0) == phi;
    LLVMValueRef step = LLVMGetOperand(next, side);
    bool counts = LLVMGetOperand(next, !side) == phi &&
                  !us_loop_holds(p->loop, us_cfg_block_of(p->cfg, step));
    return counts ? later(p, phi, step, ROUNDS_AHEAD) : NULL;
}

/* What `value` will be; NULL if that depends on memory. What is built in vain is dead code. */
static LLVMValueRef predict(predictor *p, LLVMValueRef value)
{
    LLVMValueRef copy = us_map_get(&p->copies, value);
    const us_block *block = us_cfg_block_of(p->cfg, value);
    if (copy || !block || !us_loop_holds(p->loop, block) || us_argument_offset(p->ir, value) >= 0 ||
        us_get_metadata(p->ir, value, US_SETTLED))
        return copy ? copy : value;
    if (us_opcode(value) == LLVMPHI)
        return p->loop ? predict_counter(p, value) : NULL;
    if (!us_is_pure(value) || us_opcode(value) == LLVMCall || us_is_division(value) ||
        --p->budget < 0)
        return NULL;
    LLVMValueRef *operands = us_operands(p->ir, value);
    for (int i = 0; i < LLVMGetNumOperands(value); i++) {
        operands[i] = predict(p, operands[i]);
        if (!operands[i])
            return NULL;
    }
    copy = us_clone_with(p->ir, value, operands);
    us_drop_promises(copy);
    us_map_put(p->ir, &p->copies, value, copy);
    return copy;
}

static void advance_group(predictor *p, const us_cpu_kernel *k)
{
    LLVMValueRef group = LLVMGetParam(p->cfg->function, US_ITEM_GROUP_ID);
    LLVMValueRef global = LLVMGetParam(p->cfg->function, US_ITEM_GLOBAL_ID);
    us_map_put(p->ir, &p->copies, group, later(p, group, us_i64(p->ir, 1), GROUPS_AHEAD));
    us_map_put(p->ir, &p->copies, global,
               later(p, global, us_i64(p->ir, (int64_t)k->extent[0]), GROUPS_AHEAD));
}

static void prefetch_for(const us_shapes *s, const us_block *block, LLVMValueRef access)
{
    const us_cpu_kernel *k = s->kernel;
    us_ir *ir = k->ir;
    LLVMValueRef pointer = us_access_pointer(access), root = us_pointer_root(pointer);
    us_shape shape = us_shape_of(s, pointer);
    int64_t size = (int64_t)us_size_of(ir, us_access_type(access));
    if (!root || us_argument_offset(ir, root) < 0 || shape.kind > US_SHAPE_ADDRESS ||
        shape.stride != size || us_get_metadata(ir, access, US_STREAMING))
        return;
    bool tiled = !k->linear && k->extent[1] > 1 && k->extent[0] * size <= MAX_RUN_BYTES &&
                 shape.ids & US_ACROSS;
    if (block->loop ? !us_leaps(s, block->loop, pointer) : !tiled)
        return;
    predictor p = {ir, s->cfg, block->loop, .budget = BUDGET};
    us_build_before(ir, access);
    if (!p.loop)
        advance_group(&p, k);
    LLVMValueRef address = predict(&p, pointer);
    if (address)
        us_intrinsic(ir, "llvm.prefetch",
                     US_VALUES(address, us_i32(ir, us_opcode(access) == LLVMStore),
                               us_i32(ir, SECOND_LEVEL), us_i32(ir, 1)));
}

void us_add_prefetches(const us_cpu_kernel *k, LLVMValueRef item, us_plan plan)
{
    const us_shapes *s = us_shapes_of(k, us_cfg_of(k->ir, item), plan);
    for (unsigned b = 0; b < s->cfg->blocks.count; b++) {
        US_EACH_IN_BLOCK (s->cfg->blocks.at[b]->llvm, in) {
            if (us_is_plain_access(in))
                prefetch_for(s, s->cfg->blocks.at[b], in);
        }
    }
}
