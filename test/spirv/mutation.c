#include "test/spirv/mutation.h"

#include "compiler/cpu/target.h"
#include "compiler/cpu_abi.h"
#include "compiler/spirv/index/opcodes.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { HEADER_WORDS = 5, BOUND = 3 };

static size_t below(unsigned *seed, size_t limit)
{
    return rand_r(seed) % us_max(limit, 1);
}

static size_t length_at(const uint32_t *words, size_t count, size_t at)
{
    return us_min(us_max(words[at] >> 16, 1), count - at);
}

static size_t some_instruction(const uint32_t *words, size_t count, unsigned *seed)
{
    size_t at = HEADER_WORDS, wanted = HEADER_WORDS + below(seed, count - HEADER_WORDS);
    while (at + length_at(words, count, at) <= wanted)
        at += length_at(words, count, at);
    return at;
}

size_t mutate(uint32_t *words, size_t count, unsigned seed)
{
#define X(opcode, handler, literals) SpvOp##opcode,
    static const uint16_t opcodes[] = {SPV_OPCODES(X)};
#undef X
    static const uint32_t extremes[] = {0, 1, 3, 24, 65, 128, 4097, 1 << 20, 1U << 31, UINT32_MAX};
    if (count <= HEADER_WORDS)
        return count;
    size_t at = some_instruction(words, count, &seed), length = length_at(words, count, at);
    uint32_t *operand = &words[at + us_min(1 + below(&seed, length - 1), length - 1)];
    switch (below(&seed, 8)) {
    case 0: *operand = below(&seed, words[BOUND]); break;
    case 1: *operand += below(&seed, 9) - 4; break;
    case 2: *operand = extremes[below(&seed, US_COUNT(extremes))]; break;
    case 3: *operand = words[below(&seed, count)]; break;
    case 4: words[below(&seed, count)] ^= 1U << below(&seed, 32); break;
    case 5: words[at] = (words[at] & ~0xffffU) | opcodes[below(&seed, US_COUNT(opcodes))]; break;
    case 6: words[at] += below(&seed, 7) - 3; break;
    default:
        memmove(&words[at], &words[at + length], (count - at - length) * sizeof *words);
        return count - length;
    }
    return count;
}

typedef struct {
    us_module *module;
    uint32_t kernel;
} job;

static void read_with_lines(us_ir *ir, void *argument)
{
    const job *j = argument;
    us_ir_read(ir, j->module, j->kernel, true);
}

static ur_result_t compile(job j, bool to_code, us_log *log)
{
    us_cpu_target target;
    ur_result_t result =
        us_ir_run(us_cpu_machine("", false, log, &target), log, read_with_lines, &j);
    if (result != UR_RESULT_SUCCESS || !to_code)
        return result;
    void *object;
    size_t size;
    /* The digest picks the tier, so that one input always takes one path. */
    us_cpu_variant variant = {.tier = *(const uint8_t *)us_module_digest(j.module).data & 1,
                              .sub_group_size = 16};
    result = us_compile_cpu(j.module, j.kernel, &variant, log, &object, &size);
    free(object);
    return result;
}

static bool note_refusal(ur_result_t result, us_log *log, unsigned *counter, outcomes *seen)
{
    bool refused = result != UR_RESULT_SUCCESS;
    *counter += refused;
    seen->unexplained += refused && !log->length;
    us_log_free(log);
    return refused;
}

void exercise(us_bytes image, bool to_code, outcomes *seen)
{
    static char variables[1 << 20];
    us_log log = {0};
    job j = {0};
    us_build build = {&(us_source){.image = image}, 1, "", false};
    if (note_refusal(us_module_create(&build, &log, &j.module), &log, &seen->refused_modules, seen))
        return;
    if (us_module_variables_size(j.module) <= sizeof variables)
        us_module_variables_init(j.module, 0, variables);
    for (; us_module_kernel_name(j.module, j.kernel); j.kernel++)
        seen->compiled_kernels +=
            !note_refusal(compile(j, to_code, &log), &log, &seen->refused_kernels, seen);
    us_module_destroy(j.module);
}
