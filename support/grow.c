#include "support/grow.h"

#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

bool us_grow(void *array_variable, uint32_t *capacity, uint64_t needed, size_t item_size)
{
    uint32_t larger = (uint32_t)us_min(needed + *capacity + 3, UINT32_MAX);
    char *items;
    memcpy((void *)&items, array_variable, sizeof items);
    items = needed <= larger ? reallocarray(items, larger, item_size) : NULL;
    if (!items)
        return false;
    memset(items + (*capacity * item_size), 0, (larger - *capacity) * item_size);
    memcpy(array_variable, (void *)&items, sizeof items);
    *capacity = larger;
    return true;
}
