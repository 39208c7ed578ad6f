/* read.h: what the readers of the formats have in common. */
#pragma once
#include "compiler/format.h"
#include "compiler/ir/ir.h"

/* Each does the work of us_ir_read for its format. */
void us_spirv_read(us_ir *ir, const us_module_entry *kernel, bool lines);
void us_ptx_read(us_ir *ir, const us_module_entry *kernel, bool lines);

/* Adds `ir->kernel`, and puts the builder in its first block. */
void us_begin_kernel(us_ir *ir);

/* A read-only array in the kernel's code. */
LLVMValueRef us_add_data(us_ir *ir, const void *bytes, size_t size, unsigned align);

typedef enum { US_SCOPE_GROUP, US_SCOPE_DEVICE, US_SCOPE_SYSTEM } us_scope;

/* Of an atomic or a fence, which it returns. */
LLVMValueRef us_set_scope(us_ir *ir, us_scope scope, LLVMValueRef atomic);
