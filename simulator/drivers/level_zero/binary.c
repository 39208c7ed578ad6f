#include "simulator/drivers/level_zero/binary.h"

#include "support/numbers.h"

#include <spirv/unified1/spirv.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { SPIRV_HEADER_WORDS = 5 };

typedef struct {
    char magic[8];
    uint64_t version;
    uint64_t checksum;
} header;

static const header empty = {"USZEBIN", 1, 0};

static void *add_part(ze_binary *binary, us_bytes part)
{
    uint64_t size = part.size;
    size_t room = sizeof size + us_round_up(size, sizeof size);
    uint8_t *data = realloc(binary->data, binary->size + room);
    if (!data)
        return NULL;
    uint8_t *start = memset(data + binary->size, 0, room);
    *binary = (ze_binary){data, binary->size + room};
    memcpy(start, &size, sizeof size);
    return memcpy(start + sizeof size, part.data, part.size);
}

bool ze_binary_begin(ze_binary *binary, const char *flags)
{
    *binary = (ze_binary){NULL, sizeof(header)}; /* which sealing writes */
    return add_part(binary, (us_bytes){flags, strlen(flags) + 1});
}

typedef struct {
    uint32_t *begin, *end;
} instructions;

/* From `at` on, the next instruction with that opcode and at least `length` words, or NULL. The
 * reader says later what is wrong with a malformed module. */
static uint32_t *find(instructions all, uint32_t *at, SpvOp op, uint32_t length)
{
    for (; at < all.end; at += *at >> SpvWordCountShift) {
        uint32_t words = *at >> SpvWordCountShift;
        if (!words || words > (size_t)(all.end - at) || (*at & SpvOpCodeMask) == SpvOpFunction)
            break;
        if ((*at & SpvOpCodeMask) == op && words >= length)
            return at;
    }
    return NULL;
}

#define EACH(in, all, op, length)                               \
    for (uint32_t *in = find(all, (all).begin, op, length); in; \
         in = find(all, in + (*in >> SpvWordCountShift), op, length))

static void set_number(instructions all, uint32_t *constant, const void *value)
{
    static const SpvOp types[] = {SpvOpTypeInt, SpvOpTypeFloat};
    size_t room = ((*constant >> SpvWordCountShift) - 3) * sizeof *constant;
    for (size_t i = 0; i < US_COUNT(types); i++)
        EACH(type, all, types[i], 3)
        {
            if (type[1] == constant[1])
                memcpy(memset(&constant[3], 0, room), value, us_min(type[2] / 8, room));
        }
}

/* The API gives a value without its size, which only the constant's type tells. */
static void set_constant(instructions all, uint32_t id, const void *value)
{
    static const SpvOp booleans[] = {SpvOpSpecConstantFalse, SpvOpSpecConstantTrue};
    EACH(constant, all, SpvOpSpecConstant, 4)
    {
        if (constant[2] == id)
            set_number(all, constant, value);
    }
    for (size_t i = 0; i < US_COUNT(booleans); i++)
        EACH(constant, all, booleans[i], 3)
        {
            if (constant[2] == id)
                *constant = (*constant & ~SpvOpCodeMask) | booleans[*(const uint8_t *)value != 0];
        }
}

bool ze_binary_add(ze_binary *binary, us_bytes spirv, const ze_module_constants_t *constants)
{
    uint32_t *words = add_part(binary, spirv);
    size_t count = spirv.size / sizeof *words;
    if (!words || !constants || count < SPIRV_HEADER_WORDS)
        return words != NULL;
    if (words[0] == __builtin_bswap32(SpvMagicNumber))
        for (size_t i = 0; i < count; i++)
            words[i] = __builtin_bswap32(words[i]);
    instructions all = {words + SPIRV_HEADER_WORDS, words + count};
    EACH(note, all, SpvOpDecorate, 4)
    {
        for (uint32_t i = 0; note[2] == SpvDecorationSpecId && i < constants->numConstants; i++)
            if (constants->pConstantIds[i] == note[3])
                set_constant(all, note[1], constants->pConstantValues[i]);
    }
    return true;
}

static header header_for(us_bytes bytes)
{
    header made = empty;
    made.checksum = XXH3_64bits((const char *)bytes.data + sizeof made, bytes.size - sizeof made);
    return made;
}

void ze_binary_seal(ze_binary *binary)
{
    *(header *)binary->data = header_for((us_bytes){binary->data, binary->size});
}

bool ze_binary_next(const ze_binary *binary, us_bytes *part)
{
    uint64_t size = 0;
    size_t at = part->data ? (size_t)((const uint8_t *)part->data - binary->data) +
                                 us_round_up(part->size, sizeof size)
                           : sizeof(header);
    if (at + sizeof size > binary->size)
        return false;
    memcpy(&size, binary->data + at, sizeof size);
    at += sizeof size;
    *part = (us_bytes){binary->data + at, size};
    return size <= binary->size - at;
}

ze_result_t ze_binary_load(ze_binary *binary, us_bytes bytes)
{
    if (bytes.size < sizeof(header))
        return ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
    header expected = header_for(bytes);
    if (memcmp(bytes.data, &expected, sizeof expected) != 0)
        return ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
    *binary = (ze_binary){malloc(bytes.size), bytes.size};
    if (!binary->data)
        return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    memcpy(binary->data, bytes.data, bytes.size);
    us_bytes flags = {0};
    return ze_binary_next(binary, &flags) && memchr(flags.data, 0, flags.size)
               ? ZE_RESULT_SUCCESS
               : ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
}

void ze_binary_free(ze_binary *binary)
{
    free(binary->data);
    *binary = (ze_binary){0};
}
