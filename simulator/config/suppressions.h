/* suppressions.h: known findings, one "KIND:PATTERN" to a line. Zero is a valid empty list. */
#pragma once
#include "support/finding_kinds.h"
#include "support/log.h"

#include <stdbool.h>

typedef struct {
    unsigned kinds;
    const char *pattern;
} us_suppression;

typedef struct {
    char *text; /* owns the patterns */
    us_suppression *entries;
    size_t count;
} us_suppressions;

/* Takes `text`, which is from malloc, also on failure. `name` is for messages. */
bool us_suppressions_parse(const char *name, char *text, us_suppressions *out, us_log *log);
void us_suppressions_free(us_suppressions *list);

/* `subject` is a finding's FILE:LINE, file, function or kernel. A pattern matches all of it, or
 * all after a '/', and '*' stands for any text. */
bool us_suppressions_match(const us_suppressions *list, us_finding_kind kind, const char *subject);
