/* refine.c: tidies the range tests once the kernel is specialised and optimised.
 *
 * A test of local memory carries the same question in plain arithmetic. Where the sizes of the
 * array and the group are known, LLVM can often answer that, and the test goes. */
#include "compiler/check/checker.h"
#include "compiler/specialization.h"

enum { PLAIN_TEST = 4 };

uint64_t us_check_useful_words(const us_ir *ir)
{
    uint64_t words = 0;
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (us_builtin_of(in) != US_LOCAL_MEMORY)
            continue;
        int64_t offset = us_argument_offset(ir, LLVMGetOperand(in, 1));
        if (offset >= 0 && offset / sizeof(uint32_t) < US_KNOWN_WORDS)
            words |= UINT64_C(1) << offset / sizeof(uint32_t);
    }
    return words;
}

/* A test is cheaper to repeat than to keep, above all across a barrier. */
static void sink_to_branches(us_ir *ir, LLVMValueRef test)
{
    for (LLVMUseRef use = LLVMGetFirstUse(test), next; use; use = next) {
        LLVMValueRef user = LLVMGetUser(use);
        next = LLVMGetNextUse(use);
        if (us_opcode(user) != LLVMBr ||
            LLVMGetInstructionParent(user) == LLVMGetInstructionParent(test))
            continue;
        LLVMValueRef copy = LLVMInstructionClone(test);
        us_build_before(ir, user);
        LLVMInsertIntoBuilder(ir->builder, copy);
        LLVMSetCondition(user, copy);
    }
    if (!LLVMGetFirstUse(test))
        us_replace(test, NULL);
}

bool us_check_refine(us_ir *ir)
{
    bool proved = false;
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (!us_is_intrinsic(in, US_CALL_INSIDE))
            continue;
        if (LLVMGetOperand(in, PLAIN_TEST) == LLVMConstAllOnes(ir->i1)) {
            us_replace(in, LLVMConstAllOnes(ir->i1));
            proved = true;
        } else {
            LLVMSetOperand(in, PLAIN_TEST, LLVMConstNull(ir->i1));
            sink_to_branches(ir, in);
        }
    }
    return proved;
}
