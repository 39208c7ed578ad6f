/* recursion.c: replaces recursive calls by a loop and a stack of frames, so that all can be
 * inlined.
 *
 *   before:  f(x) { A; f(y); B }      after:  f() { if (frame.resume) goto back;
 *                                                   A; frame.resume = 1; push(f, y); return;
 *                                             back: B; pop(); }
 *                                             run() { while (frame.function) frame.function(); }
 *
 * A frame holds the function's parameters, its variables in memory, and the values that live across
 * its calls. */
#include "compiler/ir/cfg.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/pointers.h"
#include "compiler/ptx/reader.h"
#include "support/numbers.h"

#include <stddef.h>

/* These stand for the thread's stack, and for the offset in it of the latest frame. */
#define STACK "us.ptx.stack"
#define TOP "us.ptx.top"

#define STACK_KIB 128
#define QUOTED(number) #number
#define FITS_STACK(kib) "recursive calls fit a stack of " QUOTED(kib) " KiB"

typedef struct {
    uint32_t function; /* from 1; 0 in the frame at the bottom */
    uint32_t resume;   /* after which of its calls it goes on; 0 at first */
    uint32_t caller;   /* the offset of the frame below */
    uint32_t unused;
} frame_header; /* the parameters follow */

enum { FRAME_ALIGN = 16 };

typedef struct {
    us_term llvm;
    uint32_t number;
    bool is_recursive, has_caller, has_callee;
    uint64_t frame_bytes;
    us_values calls; /* of recursive functions */
} routine;

typedef struct {
    us_ir *ir;
    US_LIST(routine *) all;
    us_map by_llvm;
} program;

static routine *recursive_callee(const program *p, us_term in)
{
    routine *callee =
        us_opcode(in) == LLVMCall ? us_map_get(&p->by_llvm, LLVMGetCalledValue(in)) : NULL;
    return callee && callee->is_recursive ? callee : NULL;
}

static void list_calls(const program *p, routine *caller)
{
    caller->calls.count = 0;
    US_EACH_INSTRUCTION (caller->llvm, in)
        if (recursive_callee(p, in))
            US_PUSH(&p->ir->arena, caller->calls, in);
}

/* Peels off those that no other calls, or that call no other. That leaves the cycles, and what lies
 * between them. Returns whether there are any. */
static bool find_recursive(program *p)
{
    for (unsigned i = 0; i < p->all.count; i++)
        list_calls(p, p->all.at[i]);
    for (unsigned left = p->all.count, before = 0; left != before;) {
        for (unsigned i = 0; i < p->all.count; i++) {
            routine *caller = p->all.at[i];
            for (unsigned j = 0; j < caller->calls.count && caller->is_recursive; j++) {
                routine *callee = recursive_callee(p, caller->calls.at[j]);
                if (callee)
                    caller->has_callee = callee->has_caller = true;
            }
        }
        before = left;
        left = 0;
        for (unsigned i = 0; i < p->all.count; i++) {
            routine *f = p->all.at[i];
            f->is_recursive = f->has_caller && f->has_callee;
            f->has_caller = f->has_callee = false;
            left += f->is_recursive;
        }
        if (!left)
            return false;
    }
    return true;
}

static us_term at(us_ir *ir, us_term frame, uint64_t offset)
{
    return us_byte_offset(ir, frame, us_i64(ir, (int64_t)offset));
}

static us_term word_at(us_ir *ir, us_term frame, uint64_t offset)
{
    return LLVMBuildLoad2(ir->builder, ir->i32, at(ir, frame, offset), "");
}

static us_term top_variable(us_ir *ir)
{
    return us_call(ir, TOP, ir->ptr, NULL, 0);
}

static us_term frame_at(us_ir *ir, us_term offset)
{
    return us_byte_offset(ir, us_call(ir, STACK, ir->ptr, NULL, 0),
                          t_resize(ir, offset, ir->i64, false));
}

static uint64_t parameter_offset(unsigned index)
{
    return sizeof(frame_header) + index * sizeof(uint64_t);
}

/* Builds, in place of `call`, the callee's frame above the one of `bytes` at `caller`. The builder
 * ends up at the end of a block, from which the call's own block is cut off. */
static void push(const program *p, us_term call, us_term caller, uint64_t bytes)
{
    us_ir *ir = p->ir;
    const routine *callee = recursive_callee(p, call);
    us_split_before(ir, call);
    us_term offset = t_offset(ir, caller, (int64_t)bytes);
    LLVMBasicBlockRef pending = us_begin_if(
        ir,
        t_int_is(ir,
                 t_offset(ir, t_resize(ir, offset, ir->i64, false), (int64_t)callee->frame_bytes),
                 LLVMIntUGT, STACK_KIB << 10));
    ptx_build_failure(ir, FITS_STACK(STACK_KIB));
    us_end_if(ir, pending);

    us_term frame = frame_at(ir, offset);
    LLVMBuildStore(ir->builder, offset, top_variable(ir));
    LLVMBuildStore(ir->builder, us_i32(ir, callee->number),
                   at(ir, frame, offsetof(frame_header, function)));
    LLVMBuildStore(ir->builder, us_i32(ir, 0), at(ir, frame, offsetof(frame_header, resume)));
    LLVMBuildStore(ir->builder, caller, at(ir, frame, offsetof(frame_header, caller)));
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        LLVMBuildStore(ir->builder, LLVMGetOperand(call, i), at(ir, frame, parameter_offset(i)));
}

/* Each call is the last thing in its block. */
static bool lives_across_call(const routine *f, const us_cfg *cfg, us_term variable)
{
    unsigned first = UINT32_MAX, last = 0;
    US_EACH_USE (variable, use) {
        us_term user = LLVMGetUser(use);
        const us_block *block = us_cfg_block_of(cfg, user);
        if (!us_is_plain_access(user) ||
            (us_opcode(user) == LLVMStore && LLVMGetOperand(user, 0) == variable))
            return true;
        first = block ? us_min(first, block->index) : first;
        last = block ? us_max(last, block->index) : last;
    }
    for (unsigned i = 0; i < f->calls.count; i++) {
        const us_block *block = us_cfg_block_of(cfg, f->calls.at[i]);
        const us_loop *loop = block ? block->loop : NULL;
        while (loop && loop->parent)
            loop = loop->parent;
        if (loop ? first <= loop->last && last >= loop->header->index
                 : block && first <= block->index && last > block->index)
            return true;
    }
    return false;
}

/* Gives the function a new first block, which finds its frame and still lacks a terminator. */
static void move_to_frame(const program *p, routine *f)
{
    us_ir *ir = p->ir;
    const us_cfg *cfg = us_cfg_of(ir, f->llvm);
    LLVMBasicBlockRef start = LLVMGetEntryBasicBlock(f->llvm);
    us_values moved = {0}, kept = {0};
    US_EACH_IN_BLOCK (start, in) {
        if (us_opcode(in) == LLVMAlloca && lives_across_call(f, cfg, in))
            US_PUSH(&ir->arena, moved, in);
        else if (us_opcode(in) == LLVMAlloca)
            US_PUSH(&ir->arena, kept, in);
    }

    LLVMPositionBuilderAtEnd(ir->builder, LLVMInsertBasicBlockInContext(ir->context, start, ""));
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    for (unsigned i = 0; i < kept.count; i++) {
        LLVMInstructionRemoveFromParent(kept.at[i]);
        LLVMInsertIntoBuilder(ir->builder, kept.at[i]);
    }
    us_term frame = frame_at(ir, word_at(ir, top_variable(ir), 0));
    for (unsigned i = 0; i < LLVMCountParams(f->llvm); i++)
        LLVMReplaceAllUsesWith(
            LLVMGetParam(f->llvm, i),
            LLVMBuildLoad2(ir->builder, ir->ptr, at(ir, frame, parameter_offset(i)), ""));
    uint64_t size = parameter_offset(LLVMCountParams(f->llvm));
    for (unsigned i = 0; i < moved.count; i++) {
        size = us_round_up(size, us_min(LLVMGetAlignment(moved.at[i]), FRAME_ALIGN));
        uint64_t bytes = LLVMABISizeOfType(ir->layout, LLVMGetAllocatedType(moved.at[i]));
        us_replace(moved.at[i], at(ir, frame, size));
        size += bytes;
    }
    f->frame_bytes = us_round_up(size, FRAME_ALIGN);
}

static void make_resumable(const program *p, const routine *f)
{
    us_ir *ir = p->ir;
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(f->llvm);
    LLVMPositionBuilderAtEnd(ir->builder, entry);
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    us_term top = word_at(ir, top_variable(ir), 0), frame = frame_at(ir, top);
    us_term choice =
        LLVMBuildSwitch(ir->builder, word_at(ir, frame, offsetof(frame_header, resume)),
                        LLVMGetNextBasicBlock(entry), f->calls.count);
    US_EACH_INSTRUCTION (f->llvm, in) {
        if (us_opcode(in) != LLVMRet)
            continue;
        us_build_before(ir, in);
        LLVMBuildStore(ir->builder, word_at(ir, frame, offsetof(frame_header, caller)),
                       top_variable(ir));
    }
    for (unsigned i = 0; i < f->calls.count; i++) {
        us_term call = f->calls.at[i];
        push(p, call, top, f->frame_bytes);
        LLVMBuildStore(ir->builder, us_i32(ir, i + 1),
                       at(ir, frame, offsetof(frame_header, resume)));
        LLVMBuildRetVoid(ir->builder);
        LLVMAddCase(choice, us_i32(ir, i + 1), LLVMGetInstructionParent(call));
        us_replace(call, NULL);
    }
}

/* The function that runs frames until only the one at the bottom is left. */
static us_term build_runner(const program *p)
{
    us_ir *ir = p->ir;
    us_term runner =
        us_add_inline_function(ir, "ptx.run", LLVMFunctionType(ir->none, NULL, 0, false));
    LLVMPositionBuilderAtEnd(ir->builder, LLVMAppendBasicBlockInContext(ir->context, runner, ""));
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    LLVMBasicBlockRef end = us_new_block(ir), again = us_new_block(ir);
    LLVMBuildBr(ir->builder, again);
    LLVMPositionBuilderAtEnd(ir->builder, again);
    us_term frame = frame_at(ir, word_at(ir, top_variable(ir), 0));
    us_term choice = LLVMBuildSwitch(
        ir->builder, word_at(ir, frame, offsetof(frame_header, function)), end, p->all.count);
    for (unsigned i = 0; i < p->all.count; i++) {
        const routine *f = p->all.at[i];
        if (!f->is_recursive)
            continue;
        unsigned count = LLVMCountParams(f->llvm);
        us_term *unused = US_NEW(&ir->arena, us_term, count);
        for (unsigned j = 0; j < count; j++)
            unused[j] = LLVMConstNull(ir->ptr);
        LLVMBasicBlockRef block = us_new_block(ir);
        LLVMAddCase(choice, us_i32(ir, f->number), block);
        LLVMPositionBuilderAtEnd(ir->builder, block);
        LLVMBuildCall2(ir->builder, LLVMGlobalGetValueType(f->llvm), f->llvm, unused, count, "");
        LLVMBuildBr(ir->builder, again);
    }
    LLVMPositionBuilderAtEnd(ir->builder, end);
    LLVMBuildRetVoid(ir->builder);
    return runner;
}

static void enter_from_outside(const program *p, us_term call, us_term runner)
{
    us_ir *ir = p->ir;
    push(p, call, us_i32(ir, 0), sizeof(frame_header));
    LLVMBuildStore(ir->builder, us_i32(ir, 0),
                   at(ir, frame_at(ir, us_i32(ir, 0)), offsetof(frame_header, function)));
    LLVMBuildCall2(ir->builder, LLVMGlobalGetValueType(runner), runner, NULL, 0, "");
    LLVMBuildBr(ir->builder, LLVMGetInstructionParent(call));
    us_replace(call, NULL);
}

/* Leaves each call at the end of a block, and no value that is used outside its own block. */
static void isolate_calls(program *p)
{
    us_ir *ir = p->ir;
    us_ir_passes(ir, "function(" US_DROP_UNREACHABLE
                     ",sroa<preserve-cfg>,lower-switch,fix-irreducible)");
    for (unsigned i = 0; i < p->all.count; i++) {
        routine *f = p->all.at[i];
        list_calls(p, f);
        for (unsigned j = 0; j < f->calls.count && f->is_recursive; j++) {
            us_term next = LLVMGetNextInstruction(f->calls.at[j]);
            us_split_before(ir, next);
            LLVMBuildBr(ir->builder, LLVMGetInstructionParent(next));
        }
    }
    us_ir_passes(ir, "function(reg2mem)");
}

void ptx_remove_recursion(us_ir *ir)
{
    program p = {.ir = ir};
    for (us_term f = LLVMGetFirstFunction(ir->module); f; f = LLVMGetNextFunction(f)) {
        if (LLVMIsDeclaration(f))
            continue;
        routine *added = US_NEW(&ir->arena, routine, 1);
        *added = (routine){.llvm = f, .number = p.all.count + 1, .is_recursive = true};
        US_PUSH(&ir->arena, p.all, added);
        us_map_put(ir, &p.by_llvm, f, added);
    }
    if (!find_recursive(&p))
        return;
    isolate_calls(&p);
    for (unsigned i = 0; i < p.all.count; i++)
        if (p.all.at[i]->is_recursive)
            move_to_frame(&p, p.all.at[i]);
    us_term runner = build_runner(&p);
    for (unsigned i = 0; i < p.all.count; i++) {
        const routine *f = p.all.at[i];
        if (f->is_recursive)
            make_resumable(&p, f);
        for (unsigned j = 0; j < f->calls.count && !f->is_recursive; j++)
            enter_from_outside(&p, f->calls.at[j], runner);
    }
}

void ptx_add_stack(us_ir *ir)
{
    if (!LLVMGetNamedFunction(ir->module, STACK))
        return;
    us_build_before(ir, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(ir->kernel)));
    us_term stack = us_variable(ir, LLVMArrayType2(ir->i8, STACK_KIB << 10)),
            top = us_variable(ir, ir->i32);
    LLVMSetAlignment(stack, FRAME_ALIGN);
    US_EACH_INSTRUCTION (ir->kernel, in)
        if (us_is_intrinsic(in, STACK) || us_is_intrinsic(in, TOP))
            us_replace(in, us_is_intrinsic(in, STACK) ? stack : top);
}
