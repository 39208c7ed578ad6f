/* large.c: keeps the time to compile in proportion to a kernel's size. Many of LLVM's steps take
 * quadratic time in the length of a block, or in the blocks or loops of a function. */
#include "compiler/cpu/kernel.h"
#include "compiler/ir/build.h"
#include "compiler/ir/cfg.h"

/* docs/limits.md states these. */
enum { MAX_ITEM_SIZE = 16000, MAX_ENTRY_SIZE = 20000, MAX_ENTRY_LOOPS = 256 };
enum { MAX_BLOCK_SIZE = 2500, PIECE_SIZE = 256 };

size_t us_function_size(LLVMValueRef function)
{
    size_t size = 0;
    US_EACH_INSTRUCTION (function, in)
        size++;
    return size;
}

static void go_on_quickly(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    us_cpu_variant *variant = US_NEW(&ir->arena, us_cpu_variant, 1);
    *variant = *k->variant;
    variant->tier = US_TIER_QUICK;
    k->variant = variant;
    LLVMDisposeTargetMachine(ir->machine);
    ir->machine = us_cpu_machine(variant->cpu, false, ir->log, &k->target);
}

void us_limit_effort_on_item(us_cpu_kernel *k)
{
    if (us_function_size(k->ir->kernel) > MAX_ITEM_SIZE)
        go_on_quickly(k);
}

void us_limit_effort_on_entry(us_cpu_kernel *k, LLVMValueRef entry)
{
    if (us_function_size(entry) > MAX_ENTRY_SIZE ||
        us_cfg_of(k->ir, entry)->loops.count > MAX_ENTRY_LOOPS)
        go_on_quickly(k);
}

/* LLVM joins blocks again, unless their address is in use. */
static void keep_apart(us_ir *ir, LLVMValueRef function, LLVMBasicBlockRef block)
{
    LLVMValueRef holder = LLVMAddGlobal(ir->module, ir->ptr, "");
    LLVMSetInitializer(holder, LLVMBlockAddress(function, block));
    LLVMSetLinkage(holder, LLVMPrivateLinkage);
}

static void cut_block(us_ir *ir, LLVMValueRef function, LLVMBasicBlockRef block, bool for_good)
{
    unsigned size = 0, pieces = 0;
    US_EACH_IN_BLOCK (block, in) {
        size = us_opcode(in) == LLVMPHI || us_opcode(in) == LLVMAlloca ? 0 : size + 1;
        if (size < PIECE_SIZE)
            continue;
        LLVMBasicBlockRef piece = us_split_before(ir, in);
        LLVMBuildBr(ir->builder, block);
        if (pieces++ && for_good)
            keep_apart(ir, function, piece);
        size = 0;
    }
}

void us_cut_long_blocks(us_ir *ir, LLVMValueRef function, bool for_good)
{
    US_EACH_BLOCK (function, block) {
        unsigned size = 0;
        US_EACH_IN_BLOCK (block, in)
            size++;
        if (size > MAX_BLOCK_SIZE)
            cut_block(ir, function, block, for_good);
    }
}
