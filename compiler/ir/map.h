/* map.h: from LLVM's objects to anything. Lives in the compile's arena; zero is empty. */
#pragma once
#include "compiler/ir/ir.h"

typedef US_LIST(LLVMValueRef) us_values;

typedef struct {
    struct us_map_entry *entries;
    unsigned count, capacity;
} us_map;

void *us_map_get(const us_map *map, const void *key); /* NULL if absent */
void us_map_put(us_ir *ir, us_map *map, const void *key, void *value);
