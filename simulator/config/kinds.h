/* kinds.h: the kinds of finding by name. */
#pragma once
#include "support/finding_kinds.h"

#include <stddef.h>

typedef struct {
    const char *name, *hint;
} us_kind_info;

extern const us_kind_info us_kinds[US_FINDING_KIND_COUNT];

/* The set of checks that a kind's name, "all" or "memory" stands for; 0 for any other word. */
unsigned us_kinds_named(const char *word, size_t length);
