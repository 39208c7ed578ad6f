/* units.h: the driver's loops over the items of one region, a unit at a time. */
#pragma once
#include "compiler/cpu/kernel.h"

typedef struct {
    us_cpu_kernel *k;
    us_ir *ir;
    LLVMValueRef values[US_ITEM_MASK + 1]; /* the arguments of the next call */
    LLVMValueRef begin[3], end[3];         /* of the items that each region runs */
    LLVMValueRef origin[3];                /* the global id at position 0 */
    LLVMValueRef items;                    /* in a group */
} us_driver;

/* The place at `offset` in the block that the running region saves to. */
LLVMValueRef us_saving_at(const us_driver *d, unsigned offset);
/* Calls an item or unit function for the items that start at `position`. */
void us_call_at(us_driver *d, LLVMValueRef function, const LLVMValueRef position[3]);
void us_run_region(us_driver *d, const us_region *region);
