#include "runtime/programs/sources.h"

#include "runtime/error.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

/* For each source: this, its constants, and its image, with 1 to 8 zeros after it. */
typedef struct {
    uint64_t image_size, constant_count;
} stored_source;

typedef struct {
    uint32_t id, size;
    unsigned char value[8];
} stored_constant;

/* Followed by the options with their NUL, and the sources. */
typedef struct {
    char magic[8];
    uint32_t version, type;
    uint64_t options_size;
    uint64_t checksum; /* of all that follows */
} header;

static const char magic[8] = "\x7fUSTUDY";
enum { VERSION = 1 };

static size_t padded(size_t image_size)
{
    return us_round_up(image_size + 1, 8);
}

void us_sources_release(us_sources *sources)
{
    if (!sources || --sources->references)
        return;
    free(sources->list);
    free(sources);
}

/* Counts the sources and constants, and describes them unless `list` is NULL. False if the bytes
 * are not well formed. */
static bool walk(us_sources *sources, size_t *constant_count, us_source *list,
                 us_spec_constant *constants)
{
    sources->count = 0;
    *constant_count = 0;
    for (size_t at = 0; at < sources->size; sources->count++) {
        if (sources->size - at < sizeof(stored_source))
            return false;
        const stored_source *source = (const stored_source *)(sources->bytes + at);
        const stored_constant *stored = (const stored_constant *)(source + 1);
        at += sizeof *source;
        if (source->constant_count > (sources->size - at) / sizeof *stored)
            return false;
        at += source->constant_count * sizeof *stored;
        if (source->image_size >= sources->size - at ||
            padded(source->image_size) > sources->size - at)
            return false;
        if (list)
            list[sources->count] = (us_source){{sources->bytes + at, source->image_size},
                                               constants + *constant_count,
                                               (uint32_t)source->constant_count};
        for (size_t i = 0; i < source->constant_count; i++, ++*constant_count) {
            if (stored[i].size > sizeof stored->value)
                return false;
            if (list)
                constants[*constant_count] =
                    (us_spec_constant){stored[i].id, {stored[i].value, stored[i].size}};
        }
        at += padded(source->image_size);
    }
    return sources->count;
}

static ur_result_t damaged(void)
{
    return us_fail(UR_RESULT_ERROR_INVALID_BINARY, "the program binary is truncated or damaged");
}

static us_sources *allocate(size_t size)
{
    us_sources *sources = size < PTRDIFF_MAX ? calloc(1, sizeof *sources + size) : NULL;
    if (sources) {
        sources->references = 1;
        sources->size = size;
    }
    return sources;
}

/* Takes over sources whose bytes are filled in. */
static ur_result_t complete(us_sources *sources, us_sources **out)
{
    size_t constant_count;
    bool is_well_formed = walk(sources, &constant_count, NULL, NULL);
    if (is_well_formed)
        sources->list = malloc((sources->count * sizeof(us_source)) +
                               (constant_count * sizeof(us_spec_constant)));
    if (!sources->list) {
        free(sources);
        return is_well_formed ? us_out_of_memory() : damaged();
    }
    walk(sources, &constant_count, sources->list,
         (us_spec_constant *)(sources->list + sources->count));
    sources->hash = XXH3_128bits(sources->bytes, sources->size);
    *out = sources;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_sources_create(const us_source *list, uint32_t count, us_sources **out)
{
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (list[i].image.size > UINT32_MAX)
            return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "a program's image is limited to 4 GiB");
        size += sizeof(stored_source) + (list[i].constant_count * sizeof(stored_constant)) +
                padded(list[i].image.size);
    }
    us_sources *sources = allocate(size);
    if (!sources)
        return us_out_of_memory();
    unsigned char *at = sources->bytes;
    for (const us_source *source = list; source < list + count; source++) {
        *(stored_source *)at = (stored_source){source->image.size, source->constant_count};
        stored_constant *stored = (stored_constant *)(at + sizeof(stored_source));
        for (uint32_t i = 0; i < source->constant_count; i++, stored++) {
            stored->id = source->constants[i].id;
            stored->size = (uint32_t)source->constants[i].value.size;
            memcpy(stored->value, source->constants[i].value.data, stored->size);
        }
        memcpy(stored, source->image.data, source->image.size);
        at = (unsigned char *)stored + padded(source->image.size);
    }
    return complete(sources, out);
}

size_t us_binary_size(const us_binary *binary)
{
    return sizeof(header) + strlen(binary->options) + 1 + binary->sources->size;
}

void us_binary_write(const us_binary *binary, void *out)
{
    header head = {.version = VERSION, .type = binary->type};
    memcpy(head.magic, magic, sizeof magic);
    head.options_size = strlen(binary->options) + 1;
    char *body = (char *)out + sizeof head;
    memcpy(body, binary->options, head.options_size);
    memcpy(body + head.options_size, binary->sources->bytes, binary->sources->size);
    head.checksum = XXH3_64bits(body, head.options_size + binary->sources->size);
    memcpy(out, &head, sizeof head);
}

ur_result_t us_binary_read(us_bytes bytes, us_binary *out)
{
    *out = (us_binary){.options = "", .type = UR_PROGRAM_BINARY_TYPE_COMPILED_OBJECT};
    if (bytes.size < sizeof magic || memcmp(bytes.data, magic, sizeof magic) != 0)
        return us_sources_create(&(us_source){.image = bytes}, 1, &out->sources);

    header head;
    if (bytes.size < sizeof head)
        return damaged();
    memcpy(&head, bytes.data, sizeof head);
    if (head.version != VERSION)
        return us_fail(UR_RESULT_ERROR_INVALID_BINARY,
                       "the program binary has format %u, and this release reads format %d",
                       head.version, VERSION);
    const char *body = (const char *)bytes.data + sizeof head;
    size_t size = bytes.size - sizeof head;
    if (head.checksum != XXH3_64bits(body, size) || !head.options_size ||
        head.options_size > size || body[head.options_size - 1] ||
        head.type > UR_PROGRAM_BINARY_TYPE_EXECUTABLE)
        return damaged();
    us_sources *sources = allocate(size - head.options_size);
    if (!sources)
        return us_out_of_memory();
    memcpy(sources->bytes, body + head.options_size, sources->size);
    out->options = body;
    out->type = (ur_program_binary_type_t)head.type;
    return complete(sources, &out->sources);
}
