#include "simulator/config/json_field.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

us_json_field us_json_member(const us_json_field *object, const char *key)
{
    return (us_json_field){object->source, object, key, 0, json_object_get(object->value, key)};
}

us_json_field us_json_element(const us_json_field *array, size_t index)
{
    return (us_json_field){array->source, array, NULL, index, json_array_get(array->value, index)};
}

static const char *skip_punctuation(const char *at)
{
    return at + strspn(at, " \t\r\n,:");
}

/* Steps over one value; `is` tells whether it was the string `text`. */
static const char *skip_value(const char *at, const char *text, bool *is)
{
    json_error_t error;
    json_t *value = json_loads(at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error);
    if (is)
        *is = !value || strcmp(json_string_value(value), text) == 0;
    json_decref(value);
    return value ? skip_punctuation(at + error.position) : at;
}

/* Jansson keeps no positions, so the path is followed through the text again. */
static const char *locate(const us_json_field *field)
{
    if (!field->parent)
        return skip_punctuation(field->source->text);
    const char *at = locate(field->parent);
    if (!field->value)
        return at;
    at = skip_punctuation(at + 1);
    if (!field->key) {
        for (size_t i = 0; i < field->index; i++)
            at = skip_value(at, NULL, NULL);
        return at;
    }
    for (bool found = false;; at = skip_value(at, NULL, NULL)) {
        at = skip_value(at, field->key, &found);
        if (found)
            return at;
    }
}

static void write_path(const us_json_field *field, char *path, size_t size)
{
    if (!field->parent)
        return;
    write_path(field->parent, path, size);
    size_t used = strlen(path);
    if (field->key)
        (void)snprintf(path + used, size - used, "%s%s", used ? "." : "", field->key);
    else
        (void)snprintf(path + used, size - used, "[%zu]", field->index);
}

bool us_json_refuse(const us_json_field *field, const char *format, ...)
{
    char path[256] = "";
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    write_path(field, path, sizeof path);
    unsigned line = 1;
    for (const char *at = field->source->text, *end = locate(field); at < end; at++)
        line += *at == '\n';
    us_log_add(field->source->log, "%s:%u: %s: %s", field->source->name, line,
               *path ? path : "the file", message);
    return false;
}
