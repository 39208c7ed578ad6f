/* strings.c: finds the pointers that printf will read through, and marks them for the checker.
 *
 *   before:  store i64 %s, %values + 8        after:  store ptr (inttoptr %s), %values + 8,
 * !us.string us.PRINTF("%d %s", %values)              us.PRINTF("%d %s", %values) */
#include "compiler/ir/pointers.h"
#include "compiler/ptx/reader.h"
#include "support/numbers.h"

#include <string.h>

/* Compilers fill the values just before the call. */
enum { REACH = 1000 };

static us_term previous(us_term in)
{
    LLVMBasicBlockRef before = LLVMGetPreviousBasicBlock(LLVMGetInstructionParent(in));
    return LLVMGetPreviousInstruction(in) || !before ? LLVMGetPreviousInstruction(in)
                                                     : LLVMGetLastInstruction(before);
}

static bool mark_store(us_ir *ir, us_term call, uint64_t position)
{
    int64_t wanted = 0, offset;
    us_term values = us_strip_offset(ir, LLVMGetOperand(call, 1), &wanted), in = call;
    for (int i = 0; i < REACH && (in = previous(in)); i++) {
        offset = 0;
        if (us_opcode(in) != LLVMStore || LLVMTypeOf(LLVMGetOperand(in, 0)) != ir->i64 ||
            us_strip_offset(ir, LLVMGetOperand(in, 1), &offset) != values ||
            (uint64_t)offset != wanted + position)
            continue;
        us_build_before(ir, in);
        LLVMSetOperand(in, 0, LLVMBuildIntToPtr(ir->builder, LLVMGetOperand(in, 0), ir->ptr, ""));
        us_set_metadata(ir, in, "us.string", NULL, 0);
        return true;
    }
    return false;
}

static bool mark_call(us_ir *ir, us_term call, const char *format)
{
    bool marked = false;
    uint64_t position = 0;
    while ((format = strchr(format, '%'))) {
        size_t length = 1 + strspn(format + 1, "-+ #0123456789.*hljztL");
        char letter = format[length];
        bool is_wide = strchr("spaAeEfFgG", letter);
        for (size_t i = 0; i < length; i++) {
            position += format[i] == '*' ? 4 : 0;
            is_wide |= strchr("ljzt", format[i]) != NULL;
        }
        format += length + (letter != 0);
        if (letter == '%')
            continue;
        position = us_round_up(position, is_wide ? 8 : 4);
        marked |= letter == 's' && mark_store(ir, call, position);
        position += is_wide ? 8 : 4;
    }
    return marked;
}

bool ptx_mark_strings(us_ir *ir)
{
    bool marked = false;
    US_EACH_INSTRUCTION (ir->kernel, in) {
        us_term data =
            us_builtin_of(in) == US_PRINTF ? LLVMIsAGlobalVariable(LLVMGetOperand(in, 0)) : NULL;
        if (!data || !LLVMIsAConstantDataArray(LLVMGetInitializer(data)))
            continue;
        size_t length;
        const char *text = LLVMGetAsString(LLVMGetInitializer(data), &length);
        marked |= mark_call(ir, in, us_text(ir, "%.*s", (int)length, text));
    }
    return marked;
}
