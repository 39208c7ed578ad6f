#include "simulator/drivers/cuda/image.h"

#include <elf.h>
#include <lz4.h>
#include <stdio.h>
#include <zstd.h>

/* NVIDIA does not document fatbins; this is what its tools write. */
enum { PTX_ENTRY = 1, BY_LZ4 = 0x2000, BY_ZSTD = 0x8000, MOST_TEXT_BYTES = 1 << 30 };
static const char fatbin_magic[] = "\x50\xed\x55\xba", wrapper_magic[] = "\xb1\x43\x62\x46";

typedef struct {
    char magic[4];
    uint16_t version, header_size;
    uint64_t entries_size;
} fatbin_header;

typedef struct {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t compressed_size, options_offset;
    uint16_t minor, major;
    uint32_t architecture, name_offset, name_size;
    uint64_t flags, unknown, text_size;
} fatbin_entry;

/* What nvcc puts in a host object. */
typedef struct {
    char magic[4];
    uint32_t version;
    const void *fatbin;
} fatbin_wrapper;

static bool starts_with(us_bytes image, const char *magic)
{
    return image.size >= strlen(magic) && !strncmp(image.data, magic, strlen(magic));
}

static CUresult damaged(us_log *log)
{
    us_log_add(log, "the fatbin is truncated or damaged");
    return CUDA_ERROR_INVALID_IMAGE;
}

static CUresult has_no_ptx(us_log *log, int architecture)
{
    us_log_add(
        log,
        "the module has no PTX for sm_%d, and machine code cannot be simulated: build it with "
        "nvcc -ptx, or add -gencode arch=compute_%d,code=compute_%d",
        architecture, architecture, architecture);
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
}

static CUresult unpack(const fatbin_entry *entry, const char *bytes, us_log *log, char **out)
{
    if (!(entry->flags & (BY_LZ4 | BY_ZSTD)))
        return (*out = strndup(bytes, entry->padded_size)) ? CUDA_SUCCESS
                                                           : CUDA_ERROR_OUT_OF_MEMORY;
    if (entry->compressed_size > entry->padded_size || entry->text_size > MOST_TEXT_BYTES)
        return damaged(log);
    char *text = calloc(1, entry->text_size + 1);
    US_CU_REQUIRE(text, OUT_OF_MEMORY);
    size_t size = entry->flags & BY_ZSTD
                      ? ZSTD_decompress(text, entry->text_size, bytes, entry->compressed_size)
                      : (size_t)LZ4_decompress_safe(bytes, text, (int)entry->compressed_size,
                                                    (int)entry->text_size);
    if (size != entry->text_size) {
        free(text);
        return damaged(log);
    }
    *out = text;
    return CUDA_SUCCESS;
}

static CUresult from_fatbin(us_bytes image, int architecture, us_log *log, char **out)
{
    fatbin_header header;
    if (image.size < sizeof header)
        return damaged(log);
    memcpy(&header, image.data, sizeof header);
    if (header.header_size > image.size || header.entries_size > image.size - header.header_size)
        return damaged(log);
    const char *at = (const char *)image.data + header.header_size, *best_bytes = NULL;
    fatbin_entry entry, best = {0};
    for (uint64_t left = header.entries_size; left;) {
        if (left < sizeof entry)
            return damaged(log);
        memcpy(&entry, at, sizeof entry);
        if (entry.header_size < sizeof entry || entry.header_size > left ||
            entry.padded_size > left - entry.header_size)
            return damaged(log);
        if (entry.kind == PTX_ENTRY && entry.architecture <= (uint32_t)architecture &&
            entry.architecture >= best.architecture) {
            best = entry;
            best_bytes = at + entry.header_size;
        }
        at += entry.header_size + entry.padded_size;
        left -= entry.header_size + entry.padded_size;
    }
    return best_bytes ? unpack(&best, best_bytes, log, out) : has_no_ptx(log, architecture);
}

CUresult us_cu_extract_ptx(us_bytes image, int architecture, us_log *log, char **out)
{
    if (image.size == SIZE_MAX && starts_with(image, wrapper_magic))
        image.data = ((const fatbin_wrapper *)image.data)->fatbin;
    if (starts_with(image, fatbin_magic))
        return from_fatbin(image, architecture, log, out);
    if (starts_with(image, ELFMAG))
        return has_no_ptx(log, architecture);
    char *text = strndup(image.data, image.size < MOST_TEXT_BYTES ? image.size : MOST_TEXT_BYTES);
    US_CU_REQUIRE(text, OUT_OF_MEMORY);
    if (strstr(text, ".version")) {
        *out = text;
        return CUDA_SUCCESS;
    }
    free(text);
    us_log_add(log, "the image is neither a fatbin nor PTX, which starts with .version");
    return CUDA_ERROR_INVALID_IMAGE;
}

CUresult us_cu_read_image(const char *path, us_bytes *out)
{
    US_CU_REQUIRE(path, INVALID_VALUE);
    FILE *file = fopen(path, "rbe");
    US_CU_REQUIRE(file, FILE_NOT_FOUND);
    long size = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    void *bytes =
        size >= 0 && size < INT32_MAX && !fseek(file, 0, SEEK_SET) ? malloc(size + 1) : NULL;
    *out = (us_bytes){bytes, bytes ? fread(bytes, 1, size, file) : 0};
    (void)fclose(file);
    return bytes ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}
