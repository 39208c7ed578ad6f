#include "simulator/config/kinds.h"

#include <stdbool.h>
#include <string.h>

#define X(ID, name, hint) {name, hint},
const us_kind_info us_kinds[US_FINDING_KIND_COUNT] = {US_FINDING_KINDS(X)};
#undef X

static bool is(const char *word, size_t length, const char *name)
{
    return strlen(name) == length && memcmp(word, name, length) == 0;
}

unsigned us_kinds_named(const char *word, size_t length)
{
    if (is(word, length, "all"))
        return US_CHECKS_ALL;
    if (is(word, length, "memory"))
        return US_CHECKS_MEMORY;
    for (unsigned kind = 0; kind < US_FINDING_KIND_COUNT; kind++)
        if (is(word, length, us_kinds[kind].name))
            return 1U << kind;
    return 0;
}
