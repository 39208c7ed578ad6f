/* json_field.h: a value of a JSON document together with its path, for errors that name the field
 * and the line. */
#pragma once
#include "support/log.h"

#include <jansson.h>
#include <stdbool.h>

typedef struct {
    const char *name, *text; /* of the file; the text is valid JSON */
    us_log *log;
} us_json_source;

typedef struct us_json_field {
    const us_json_source *source;
    const struct us_json_field *parent; /* NULL for the root */
    const char *key;                    /* NULL for an element of an array */
    size_t index;
    json_t *value; /* NULL if absent */
} us_json_field;

us_json_field us_json_member(const us_json_field *object, const char *key);
us_json_field us_json_element(const us_json_field *array, size_t index);

/* Logs "FILE:LINE: PATH: message", and returns false. */
bool us_json_refuse(const us_json_field *field, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
