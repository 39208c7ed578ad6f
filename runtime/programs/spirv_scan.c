#include "runtime/programs/spirv_scan.h"

#include <byteswap.h>
#include <spirv/unified1/spirv.h>

enum { HEADER_WORDS = 5, ANY = -1 };

static uint32_t word(us_bytes image, size_t at)
{
    const uint32_t *words = image.data;
    return *words == SpvMagicNumber ? words[at] : bswap_32(words[at]);
}

/* The place of the first instruction with this opcode and these operands, past the one at `after`
 * and before any function. The place 0 stands for none. */
static size_t find(us_bytes image, size_t after, SpvOp opcode, unsigned length,
                   const int64_t *operands)
{
    size_t count = image.size / sizeof(uint32_t);
    size_t start = after ? after + (word(image, after) >> SpvWordCountShift) : HEADER_WORDS;
    for (size_t at = start, step; at < count; at += step) {
        step = word(image, at) >> SpvWordCountShift;
        uint32_t found = word(image, at) & SpvOpCodeMask;
        if (!step || step > count - at || found == SpvOpFunction)
            return 0;
        bool matches = found == opcode && step > length;
        for (unsigned i = 0; matches && i < length; i++)
            matches = operands[i] == ANY || operands[i] == word(image, at + 1 + i);
        if (matches)
            return at;
    }
    return 0;
}

#define FIND(image, after, name, ...)                                                   \
    find(image, after, SpvOp##name, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), \
         (int64_t[]){__VA_ARGS__})

bool us_spirv_has_writable_variable(us_bytes image)
{
    for (size_t at = 0; (at = FIND(image, at, Variable, ANY, ANY, SpvStorageClassCrossWorkgroup));)
        if (!FIND(image, 0, Decorate, word(image, at + 2), SpvDecorationConstant))
            return true;
    return false;
}

size_t us_spirv_constant_size(us_bytes image, uint32_t id)
{
    size_t decoration = FIND(image, 0, Decorate, ANY, SpvDecorationSpecId, id);
    if (!decoration)
        return 0;
    size_t constant = FIND(image, 0, SpecConstant, ANY, word(image, decoration + 1));
    if (!constant)
        return 1; /* a boolean */
    size_t type = FIND(image, 0, TypeInt, word(image, constant + 1), ANY);
    if (!type)
        type = FIND(image, 0, TypeFloat, word(image, constant + 1), ANY);
    return type ? word(image, type + 2) / 8 : 0;
}
