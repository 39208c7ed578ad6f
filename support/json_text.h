/* json_text.h: users' names and paths as JSON strings. Whoever includes this links Jansson. */
#pragma once
#include "support/escape.h"

#include <jansson.h>
#include <stdlib.h>

/* Bytes that are not UTF-8 become \xNN. NULL for NULL. */
static inline json_t *us_json_text(const char *text)
{
    json_t *string = json_string(text);
    if (string || !text)
        return string;
    char *escaped = us_escape_invalid(text);
    string = json_string(escaped);
    free(escaped);
    return string;
}
