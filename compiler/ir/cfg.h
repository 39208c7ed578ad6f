/* cfg.h: a snapshot of a function's reachable blocks, their dominators and their natural loops,
 * which LLVM's C API does not offer. Lives in the compile's arena. */
#pragma once
#include "compiler/ir/map.h"

typedef struct us_block us_block;
typedef struct us_loop us_loop;
typedef US_LIST(us_block *) us_blocks;

struct us_block {
    LLVMBasicBlockRef llvm;
    unsigned index; /* in us_cfg.blocks */
    us_blocks predecessors, successors;
    us_block *dominator; /* the immediate one; NULL for the entry */
    us_loop *loop;       /* the innermost one, or NULL */
};

struct us_loop {
    us_block *header;
    us_loop *parent;
    unsigned index; /* in us_cfg.loops */
    unsigned last;  /* its blocks are header->index to last */
    unsigned depth; /* from 1 */
};

typedef struct {
    LLVMValueRef function;
    /* In a reducible function, only back edges go backward, and each loop is one run of blocks. So
     * is all that a block dominates within its loop. */
    us_blocks blocks;
    US_LIST(us_loop *) loops; /* inner ones first */
    us_map by_llvm;
} us_cfg;

us_cfg *us_cfg_of(us_ir *ir, LLVMValueRef function);

/* NULL if the block is unreachable, or the value is not an instruction. */
us_block *us_cfg_block(const us_cfg *cfg, LLVMBasicBlockRef block);
us_block *us_cfg_block_of(const us_cfg *cfg, LLVMValueRef value);

bool us_dominates(const us_block *above, const us_block *below);
/* A NULL loop is the whole function; a NULL block is outside every loop. */
bool us_loop_holds(const us_loop *loop, const us_block *block);
bool us_block_leaves(const us_block *block, const us_loop *loop);
/* What a phi of the header takes from the latch. The loop has a preheader and one latch. */
LLVMValueRef us_loop_next(const us_loop *loop, LLVMValueRef phi);
/* The condition of the block's two-way branch, or NULL. */
LLVMValueRef us_block_condition(const us_block *block);
