/* kernel.h: one kernel on its way to PTX, and the steps that take it there. compile.c has their
 * order. */
#pragma once
#include "compiler/ir/builtins.h"
#include "compiler/nvptx/abi.h"
#include "compiler/nvptx/divergence.h"

enum { US_SPACE_GLOBAL = 1, US_SPACE_SHARED = 3 };

/* Which work-items one thread runs. */
typedef struct {
    unsigned items[2]; /* in x and y */
    bool adjacent[2];  /* its items are neighbours; else they lie a block's width apart */
} us_jam;

typedef struct {
    us_ir *ir;
    us_module *module;
    const us_ptx_variant *variant;
    bool standalone; /* for us_compile_ptx_module */
    unsigned sub_group_size;
    us_jam jam;
    /* If not 0, a multiprocessor needs no more threads than this, and they may use all its
     * registers. */
    unsigned resident_threads;
    us_ptx_traits traits;
} us_ptx_kernel;

static inline bool us_ptx_is_compact(const us_ptx_kernel *k)
{
    return k->variant->form != US_FORM_ANY;
}

/* compile.c: reads the kernel and runs all steps that need it to be one function. */
void us_ptx_lower(us_ptx_kernel *k, uint32_t kernel);
/* Optimises the module, whose entries are finished, and writes its text. */
void us_ptx_finish(us_ir *ir, void **text, size_t *size);

/* target.c. Returns NULL, with a line in the log, for an unknown architecture. */
LLVMTargetMachineRef us_ptx_machine(uint32_t architecture, us_log *log);
/* Makes `function` an entry. `threads` is the most in a block. */
void us_ptx_make_entry(us_ir *ir, LLVMValueRef function, const char *name, unsigned threads);
/* Lets the assembler take as many registers as leave room for this many blocks. */
void us_ptx_spend_registers(us_ir *ir, LLVMValueRef entry, unsigned blocks);
/* Gives it a name that PTX allows. */
void us_ptx_name(us_ir *ir, LLVMValueRef global, const char *name);
void us_ptx_pass_by_value(us_ir *ir, LLVMValueRef entry, unsigned parameter, uint64_t bytes,
                          unsigned alignment);
/* A special register, such as "tid", which is known to lie in [low, end). */
LLVMValueRef us_ptx_register(us_ir *ir, const char *name, unsigned dimension, uint32_t low,
                             uint32_t end);
void us_ptx_barrier(us_ir *ir);
/* Calls one PTX instruction, in LLVM's syntax for inline assembly. Its result has the type of the
 * last operand. */
LLVMValueRef us_ptx_instruction(us_ir *ir, const char *text, const char *constraints,
                                LLVMValueRef *operands, unsigned count);
/* The assembler takes abs.s16 of -32768 for 32768, even where it is then read as signed. */
void us_ptx_widen_short_abs(us_ir *ir);

/* ids.c */
/* Makes a flat kernel skip the items beyond the range. */
void us_ptx_guard_range(us_ptx_kernel *k);
/* Afterwards no id built-in is left. Before, an id is that of the thread's first item. */
void us_ptx_lower_ids(us_ptx_kernel *k);
/* The i64 at that offset of the us_ptx_grid. */
LLVMValueRef us_ptx_grid_field(us_ir *ir, size_t offset);

/* plan.c: sets the jam, and the block and tile that go with it. */
void us_ptx_plan(us_ptx_kernel *k, const us_divergence *d);
/* The integer arguments that are worth knowing, as us_ptx_traits.useful_words. */
uint64_t us_ptx_useful_words(us_ir *ir);

/* jam.c */
static inline unsigned us_jammed_ids(const us_jam *jam)
{
    return (jam->items[0] > 1 ? US_BY_X : 0) | (jam->items[1] > 1 ? US_BY_Y : 0);
}
/* About how many instructions us_ptx_jam would make; 0 if the jam is not legal. */
uint64_t us_ptx_jammed_size(us_ir *ir, const us_divergence *d, const us_jam *jam);
void us_ptx_jam(us_ptx_kernel *k, const us_divergence *d);

/* memory.c */
/* Lets loads from allocations that the kernel never writes use the read-only cache. */
void us_ptx_mark_read_only(us_ptx_kernel *k);
/* Gives arguments, local memory and variables their address spaces. */
void us_ptx_lower_memory(us_ptx_kernel *k);
/* A new array in shared memory. */
LLVMValueRef us_ptx_shared_array(us_ir *ir, const char *name, uint64_t bytes);

/* atomics.c */
void us_ptx_lower_atomics(us_ir *ir);

/* groups.c */
/* Notes the sub-group operations that all lanes reach together. */
void us_ptx_mark_converged(us_ir *ir, const us_divergence *d);
void us_ptx_lower_groups(us_ptx_kernel *k);

/* library.c */
/* Calls the driver for printf and assert, and libdevice for math. */
void us_ptx_lower_calls(us_ir *ir);
void us_ptx_link_libdevice(us_ir *ir);

/* loops.c */
typedef struct {
    LLVMValueRef start;
    int64_t step;  /* in bytes for a pointer; 0 if the value is no such phi */
    unsigned back; /* which incoming value is the next one */
} us_induction;
us_induction us_induction_of(const us_ir *ir, LLVMValueRef phi);
/* Turns pointers that walk by a constant into a start and a counter. */
void us_ptx_index_pointers(us_ir *ir);
void us_ptx_choose_unrolling(us_ptx_kernel *k);
/* `latch` is the branch back to a loop's header. A count of 1 forbids unrolling. */
void us_ptx_set_unrolling(us_ir *ir, LLVMValueRef latch, unsigned count);
