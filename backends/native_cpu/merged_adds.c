#include "backends/native_cpu/merged_adds.h"

#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { LINE = 64 };

/* It is widened to whole lines, so that a copy is aligned as the original. */
typedef struct {
    unsigned word;
    bool wide;
    char *start;
    size_t size;
    size_t offset; /* of the copy, in a seat's block */
} merged_array;

struct us_merged_adds {
    const void *args;
    size_t args_size, block_size;
    merged_array arrays[US_KNOWN_POINTERS];
    unsigned array_count, seats;
    char *blocks[]; /* for each seat that has come: the arguments, then the copies */
};

static char *pointer_at(const void *args, unsigned word)
{
    char *pointer;
    memcpy((void *)&pointer, (const char *)args + word * sizeof pointer, sizeof pointer);
    return pointer;
}

us_merged_adds *us_merged_begin(const us_cpu_launch *launch, unsigned seats)
{
    us_merged_adds *merged = calloc(1, sizeof *merged + seats * sizeof *merged->blocks);
    if (!merged)
        return NULL;
    merged->args = launch->args;
    merged->args_size = us_jit_kernel_info(launch->kernel)->args_size;
    merged->block_size = us_round_up(merged->args_size, LINE);
    merged->seats = seats;

    us_find_allocation *find = us_jit_kernel_settings(launch->kernel)->find_allocation;
    const uint64_t *masks = launch->code->traits->merged_adds;
    for (uint64_t words = masks[0] | masks[1]; words; words &= words - 1) {
        unsigned word = __builtin_ctzll(words);
        us_bytes allocation;
        if (!find(pointer_at(launch->args, word), &allocation)) {
            free(merged);
            return NULL;
        }
        size_t lead = (uintptr_t)allocation.data % LINE;
        merged_array *array = &merged->arrays[merged->array_count++];
        *array = (merged_array){.word = word,
                                .wide = masks[1] >> word & 1,
                                .start = (char *)allocation.data - lead,
                                .size = us_round_up(lead + allocation.size, LINE),
                                .offset = merged->block_size};
        merged->block_size += array->size;
    }
    return merged;
}

const void *us_merged_args(us_merged_adds *merged, unsigned seat)
{
    if (merged->blocks[seat])
        return merged->blocks[seat];
    char *block = aligned_alloc(LINE, merged->block_size);
    if (!block)
        return NULL;
    memset(block, 0, merged->block_size);
    memcpy(block, merged->args, merged->args_size);
    for (unsigned i = 0; i < merged->array_count; i++) {
        const merged_array *array = &merged->arrays[i];
        char *moved = block + array->offset + (pointer_at(block, array->word) - array->start);
        memcpy(block + array->word * sizeof moved, (void *)&moved, sizeof moved);
    }
    merged->blocks[seat] = block;
    return block;
}

/* Zeros are skipped, so nothing is touched that the kernel did not touch. */
#define ADD_COPY(type, array, block)                                                  \
    for (size_t at = 0; at < (array)->size; at += sizeof(type)) {                     \
        type sum = *(const type *)((block) + (array)->offset + at);                   \
        if (sum)                                                                      \
            __atomic_fetch_add((type *)((array)->start + at), sum, __ATOMIC_RELAXED); \
    }

void us_merged_end(us_merged_adds *merged)
{
    for (unsigned seat = 0; seat < merged->seats; seat++) {
        char *block = merged->blocks[seat];
        for (unsigned i = 0; block && i < merged->array_count; i++) {
            const merged_array *array = &merged->arrays[i];
            if (array->wide) {
                ADD_COPY(uint64_t, array, block)
            } else {
                ADD_COPY(uint32_t, array, block)
            }
        }
        free(block);
    }
    free(merged);
}
