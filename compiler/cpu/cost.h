/* cost.h: a model of the cycles that an item function takes under a plan. */
#pragma once
#include "compiler/cpu/shapes.h"

/* Per work-item. At width 1 the shapes only tell which branches differ between items. */
double us_cycles_per_item(const us_shapes *s, bool scalar);

/* True if the address may move by more than a cache line in each round of the loop. */
bool us_leaps(const us_shapes *s, const us_loop *loop, LLVMValueRef pointer);

/* full_rounds.c: true for a divergent loop that will mostly run without masks. */
bool us_has_full_rounds(const us_shapes *s, const us_loop *loop);
