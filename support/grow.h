/* grow.h: room in an array on the heap. NULL with a capacity of 0 is an empty one.
 *
 * Ownership: the caller frees the array. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Makes room for `needed` items; new room is zeroed. Without memory it gives false, and leaves the
 * array as it was. */
#define US_GROW(array, capacity, needed) \
    ((needed) <= (capacity) || us_grow((void *)&(array), &(capacity), needed, sizeof *(array)))

bool us_grow(void *array_variable, uint32_t *capacity, uint64_t needed, size_t item_size);
