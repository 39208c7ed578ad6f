#include "backends/cuda/image.h"

#include "backends/cuda/code.h"
#include "support/numbers.h"

#include <elf.h>
#include <string.h>

static bool starts_with(us_bytes image, const char *magic)
{
    return image.size >= strlen(magic) && memcmp(image.data, magic, strlen(magic)) == 0;
}

static CUjitInputType format_of(us_bytes image)
{
    if (starts_with(image, ELFMAG))
        return CU_JIT_INPUT_CUBIN;
    return starts_with(image, "\x50\xed\x55\xba") ? CU_JIT_INPUT_FATBINARY : CU_JIT_INPUT_PTX;
}

static bool holds(us_bytes image, uint64_t offset, uint64_t size)
{
    return offset <= image.size && size <= image.size - offset;
}

/* The driver takes no size, and trusts the one in the header. */
static bool is_whole(us_bytes image)
{
    Elf64_Ehdr elf;
    struct {
        uint32_t magic;
        uint16_t version, header_size;
        uint64_t contents_size;
    } fatbin;
    switch (format_of(image)) {
    case CU_JIT_INPUT_CUBIN:
        return holds(image, 0, sizeof elf) && memcpy(&elf, image.data, sizeof elf) &&
               holds(image, elf.e_shoff, (uint64_t)elf.e_shnum * elf.e_shentsize) &&
               holds(image, elf.e_phoff, (uint64_t)elf.e_phnum * elf.e_phentsize);
    case CU_JIT_INPUT_FATBINARY:
        return holds(image, 0, sizeof fatbin) && memcpy(&fatbin, image.data, sizeof fatbin) &&
               holds(image, fatbin.header_size, fatbin.contents_size);
    default: return true;
    }
}

/* A copy with a NUL after it, and without the mark that some editors put before text. */
static ur_result_t keep_image(us_arena *arena, us_bytes image, us_log *log, us_bytes *out)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (starts_with(image, byte_order_mark))
        image = (us_bytes){(const char *)image.data + strlen(byte_order_mark),
                           image.size - strlen(byte_order_mark)};
    if (!is_whole(image)) {
        us_log_add(log, "the binary is cut short: its header speaks of more than its %zu bytes",
                   image.size);
        return UR_RESULT_ERROR_INVALID_BINARY;
    }
    char *copy = US_NEW(arena, char, image.size + 1);
    if (!copy)
        return us_core_no_memory("a program");
    *out = (us_bytes){memcpy(copy, image.data, image.size), image.size};
    return UR_RESULT_SUCCESS;
}

static ur_result_t link_sources(us_arena *arena, const us_build *build, CUlinkState linker,
                                us_cuda_jit_log *jit, us_log *log, us_bytes *out)
{
    us_bytes image = {0};
    for (uint32_t i = 0; i < build->source_count; i++) {
        US_TRY(keep_image(arena, build->sources[i].image, log, &image));
        CUjitInputType format = format_of(image);
        size_t size = format == CU_JIT_INPUT_PTX ? strlen(image.data) + 1 : image.size;
        CUresult added = us_cuda.cuLinkAddData(linker, format, (void *)image.data, size, "program",
                                               0, NULL, NULL);
        US_TRY(us_cuda_jit_log_check(jit, added, "cuLinkAddData", log));
    }
    if (build->partial)
        return UR_RESULT_SUCCESS;
    CUresult linked = us_cuda.cuLinkComplete(linker, (void **)&image.data, &image.size);
    if (us_cuda_jit_log_check(jit, linked, "cuLinkComplete", log) != UR_RESULT_SUCCESS)
        return UR_RESULT_ERROR_PROGRAM_LINK_FAILURE;
    return keep_image(arena, image, log, out);
}

ur_result_t us_cuda_make_image(us_arena *arena, const us_build *build, us_log *log, us_bytes *out)
{
    *out = (us_bytes){0};
    if (build->source_count == 1 && !build->partial)
        return keep_image(arena, build->sources[0].image, log, out);
    us_cuda_jit_log jit;
    us_cuda_jit_log_start(&jit);
    CUlinkState linker;
    US_TRY(US_CUDA(cuLinkCreate, US_COUNT(jit.options), jit.options, jit.values, &linker));
    ur_result_t result = link_sources(arena, build, linker, &jit, log, out);
    us_cuda.cuLinkDestroy(linker);
    return result;
}

bool us_cuda_is_ptx(us_bytes image)
{
    return format_of(image) == CU_JIT_INPUT_PTX;
}
