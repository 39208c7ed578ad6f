/* divergence.h: which values differ between work-items, and where items that part meet again.
 *
 * The function must be in LCSSA form. Results live in the compile's arena. */
#pragma once
#include "compiler/ir/cfg.h"

/* What a value may depend on. */
enum {
    US_BY_X = 1,
    US_BY_Y = 2,
    US_BY_Z = 4,
    US_BY_IDS = 7,
    US_BY_DATA = 8, /* with an id: through memory or reals, so that neighbours often differ */
};

typedef struct {
    unsigned parts;   /* what its branch depends on */
    bool conditional; /* some items may be elsewhere while others run it */
    /* Only if it parts: the first block that all paths from it reach, or NULL for the end; and all
     * that they can run before. That includes the block itself if it leaves a loop. */
    us_block *join;
    us_blocks region;
} us_fork;

typedef struct {
    const us_cfg *cfg;
    us_fork *forks; /* by block index */
    us_map values;
} us_divergence;

us_divergence *us_divergence_of(us_ir *ir, LLVMValueRef function);
unsigned us_varies_by(const us_divergence *d, LLVMValueRef value);
/* True if the fork of `block` decides whether a loop goes on. */
bool us_fork_repeats(const us_divergence *d, const us_block *block);
