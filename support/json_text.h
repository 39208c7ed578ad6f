/* json_text.h: users' names and paths as JSON strings. Whoever includes this links Jansson. */
#pragma once
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* Text that is not UTF-8 keeps its ASCII, with '?' for the rest. NULL for NULL. */
static inline json_t *us_json_text(const char *text)
{
    json_t *string = json_string(text);
    char *ascii = string || !text ? NULL : strdup(text);
    if (!ascii)
        return string;
    for (char *at = ascii; *at; at++)
        if (*at & 0x80)
            *at = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}
