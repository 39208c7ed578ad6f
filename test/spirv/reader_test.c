/* The IR that the reader makes, and its refusals. What kernels compute is tested in ../language. */
#include "compiler/cpu/target.h"
#include "compiler/ir/build.h"
#include "support/numbers.h"
#include "test/spirv/modules.h"

#include <llvm-c/DebugInfo.h>
#include <spirv/unified1/spirv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    us_module *module;
    const char *kernel;
    char *text;      /* the inlined module */
    char place[256]; /* of the last store, innermost frame first */
} reading;

static void note_place(reading *out, LLVMValueRef in)
{
    size_t used = 0;
    for (LLVMMetadataRef at = LLVMInstructionGetDebugLoc(in); at && LLVMDILocationGetLine(at);
         at = LLVMDILocationGetInlinedAt(at)) {
        unsigned length;
        const char *file =
            LLVMDIFileGetFilename(LLVMDIScopeGetFile(LLVMDILocationGetScope(at)), &length);
        used += snprintf(out->place + used, sizeof out->place - used, "%.*s:%u ", (int)length, file,
                         LLVMDILocationGetLine(at));
    }
}

static void read_and_inline(us_ir *ir, void *argument)
{
    reading *out = argument;
    us_ir_read(ir, out->module, find_kernel(out->module, out->kernel), true);
    us_ir_inline(ir);
    out->text = LLVMPrintModuleToString(ir->module);
    US_EACH_INSTRUCTION (ir->kernel, in)
        if (us_opcode(in) == LLVMStore)
            note_place(out, in);
}

/* Destroys the module. */
static ur_result_t read_kernel(reading *out, us_log *log)
{
    us_cpu_target target;
    ur_result_t result =
        us_ir_run(us_cpu_machine("", false, log, &target), log, read_and_inline, out);
    us_module_destroy(out->module);
    return result;
}

TEST(lines_follow_inlined_calls)
{
    static const char *const cases[][3] = {
        {"plain", "app.c:12 ", "name: \"plain\""},
        {"opencl", "inner.h:7 app.c:21 ", "name: \"helper\""},
        {"non_semantic", "inner.h:7 app.c:21 ", "name: \"outer\""},
    };
    for (size_t i = 0; i < US_COUNT(cases); i++) {
        reading out = {.module = build_module("lines"), .kernel = cases[i][0]};
        assert_int_equal(read_kernel(&out, &(us_log){0}), UR_RESULT_SUCCESS);
        assert_string_equal(out.place, cases[i][1]);
        assert_non_null(strstr(out.text, cases[i][2]));
        LLVMDisposeMessage(out.text);
    }
}

TEST(only_the_kernel_asked_for_is_read)
{
    reading out = {.module = build_module("assorted"), .kernel = "control"};
    assert_int_equal(read_kernel(&out, &(us_log){0}), UR_RESULT_SUCCESS);
    assert_non_null(strstr(out.text, "call i64 @us.GLOBAL_ID(i32 0)"));
    assert_non_null(strstr(out.text, "getelementptr inbounds"));
    assert_null(strstr(out.text, "us.BARRIER"));
    assert_null(strstr(out.text, "us.PRINTF"));
    LLVMDisposeMessage(out.text);
}

TEST(flags_and_scopes_are_kept)
{
    static const char *const cases[][3] = {
        {"core", "flags", "add nsw i32"},
        {"core", "flags", "mul nuw i32"},
        {"core", "flags", "fadd nsz contract float"},
        {"core", "flags", "fmul float"},
        {"core", "flags", "load volatile float, ptr %"},
        {"assorted", "groups", "monotonic"},
    };
    for (size_t i = 0; i < US_COUNT(cases); i++) {
        reading out = {.module = build_module(cases[i][0]), .kernel = cases[i][1]};
        assert_int_equal(read_kernel(&out, &(us_log){0}), UR_RESULT_SUCCESS);
        if (!strstr(out.text, cases[i][2]))
            fail_msg("\"%s\" is not in:\n%s", cases[i][2], out.text);
        LLVMDisposeMessage(out.text);
    }
}

TEST(a_bad_function_is_named_with_its_word)
{
    /* The word becomes the id of the module's first type or constant with opcode `from`. */
    static const struct {
        SpvOp op;
        uint32_t word;
        SpvOp from;
        const char *cause;
    } cases[] = {
        {SpvOpStore, 2, SpvOpTypeInt, "is not a value"},
        {SpvOpStore, 1, SpvOpConstant, "has the wrong type for opcode 62"},
        {SpvOpBranch, 1, SpvOpConstant, "is not a label"},
        {SpvOpBranchConditional, 1, SpvOpConstant, "has the wrong type for opcode 250"},
        {SpvOpSDiv, 1, SpvOpTypeFloat, "cannot work on this type"},
    };
    for (size_t i = 0; i < US_COUNT(cases); i++) {
        image bad = load_image("assorted");
        size_t at = find_instruction(bad, cases[i].op), from = find_instruction(bad, cases[i].from);
        bad.words[at + cases[i].word] = bad.words[from + (cases[i].from == SpvOpConstant ? 2 : 1)];
        us_source source = source_of(bad);
        us_log log = {0};
        reading out = {.kernel = "control"};
        assert_int_equal(us_module_create(&(us_build){&source, 1, "", false}, &log, &out.module),
                         0);
        assert_int_equal(read_kernel(&out, &log), UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE);
        char word[32];
        (void)snprintf(word, sizeof word, "word %zu:", at);
        assert_non_null(strstr(log.text, word));
        assert_logged(&log, cases[i].cause);
        free(bad.words);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_follow_inlined_calls),
        cmocka_unit_test(only_the_kernel_asked_for_is_read),
        cmocka_unit_test(flags_and_scopes_are_kept),
        cmocka_unit_test(a_bad_function_is_named_with_its_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
