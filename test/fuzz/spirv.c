/* SPIR-V, changed instruction by instruction, so that most inputs get past the first checks. */
#include "compiler/spirv/index/index.h"
#include "support/numbers.h"
#include "test/fuzz/target.h"

#include <string.h>

enum { HEADER_WORDS = 5, BOUND = 3 };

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

static size_t open_gap(uint32_t *words, size_t count, size_t at, size_t length)
{
    memmove(&words[at + length], &words[at], (count - at) * sizeof *words);
    return count + length;
}

/* Puts a copy right after it, or anywhere later, with a result of its own. */
static size_t copy_instruction(uint32_t *words, size_t count, size_t limit, size_t at,
                               unsigned *seed)
{
    size_t length = length_at(words, count, at);
    size_t to = us_max(some_instruction(words, count, seed), at + length);
    if (count + length > limit)
        return count;
    count = open_gap(words, count, to, length);
    memcpy(&words[to], &words[at], length * sizeof *words);
    uint32_t result = spv_result_word(words[at] & SpvOpCodeMask);
    if (result && result < length)
        words[to + result] = words[BOUND]++;
    return count;
}

/* Adds or drops the last operand. */
static size_t resize_instruction(uint32_t *words, size_t count, size_t limit, size_t at,
                                 unsigned *seed)
{
    size_t end = at + length_at(words, count, at);
    if (count < limit && below(seed, 2)) {
        words[at] += 1U << SpvWordCountShift;
        count = open_gap(words, count, end, 1);
        words[end] = below(seed, words[BOUND]);
        return count;
    }
    words[at] -= 1U << SpvWordCountShift;
    memmove(&words[end - 1], &words[end], (count - end) * sizeof *words);
    return count - 1;
}

/* Returns the new count. */
static size_t mutate(uint32_t *words, size_t count, size_t limit, unsigned seed)
{
#define X(opcode, handler, literals) SpvOp##opcode,
    static const uint16_t opcodes[] = {SPV_OPCODES(X)};
#undef X
    static const uint32_t extremes[] = {0, 1, 3, 24, 65, 128, 4097, 1 << 20, 1U << 31, UINT32_MAX};
    if (count <= HEADER_WORDS)
        return count;
    size_t at = some_instruction(words, count, &seed), length = length_at(words, count, at);
    uint32_t *operand = &words[at + us_min(1 + below(&seed, length - 1), length - 1)];
    switch (below(&seed, 11)) {
    case 0: *operand = below(&seed, words[BOUND]); break;
    case 1: *operand += below(&seed, 9) - 4; break;
    case 2: *operand = extremes[below(&seed, US_COUNT(extremes))]; break;
    case 3: *operand = words[below(&seed, count)]; break;
    case 4: words[below(&seed, count)] ^= 1U << below(&seed, 32); break;
    case 5: words[at] = (words[at] & ~0xffffU) | opcodes[below(&seed, US_COUNT(opcodes))]; break;
    case 6: words[at] += below(&seed, 7) - 3; break;
    case 7: { /* an id from close by, which is often of the right type, and defined */
        size_t near = at - us_min(below(&seed, 40), at);
        *operand = words[near] < words[BOUND] ? words[near] : *operand;
        break;
    }
    case 8: return copy_instruction(words, count, limit, at, &seed);
    case 9: return resize_instruction(words, count, limit, at, &seed);
    default:
        memmove(&words[at], &words[at + length], (count - at - length) * sizeof *words);
        return count - length;
    }
    return count;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed)
{
    enum { WORD = sizeof(uint32_t) };
    if (below(&seed, 8) == 0)
        return LLVMFuzzerMutate(data, size, limit);
    return mutate((uint32_t *)data, us_min(size, limit) / WORD, limit / WORD, seed) * WORD;
}
