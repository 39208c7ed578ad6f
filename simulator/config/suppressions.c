#include "simulator/config/suppressions.h"

#include "simulator/config/kinds.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

/* With those that pasting and joining files leave: no-break and zero-width spaces, and the BOM. */
static const char *const blanks[] = {" ", "\t", "\xC2\xA0", "\xE2\x80\x8B", "\xEF\xBB\xBF"};

static char *skip_blanks(char *text)
{
    for (size_t i = 0; i < US_COUNT(blanks);) {
        size_t length = strlen(blanks[i]);
        bool found = strncmp(text, blanks[i], length) == 0;
        text += found ? length : 0;
        i = found ? 0 : i + 1;
    }
    return text;
}

/* Cuts off the blanks at both ends, and a comment: a '#' that begins a word. */
static char *trim(char *text)
{
    text = skip_blanks(text);
    char *end = text;
    for (char *at = text; *at && (*at != '#' || (at == end && at != text)); at = skip_blanks(end))
        end = at + 1;
    *end = 0;
    return text;
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_line(char *line, us_suppressions *list)
{
    if (!*line)
        return NULL;
    if (strncmp(line, "version", strlen("version")) == 0)
        return strcmp(skip_blanks(line + strlen("version")), "1") == 0
                   ? NULL
                   : "this Understudy reads only 'version 1'";
    char *colon = strchr(line, ':');
    if (!colon)
        return "expected KIND:PATTERN";
    *colon = 0;
    const char *kind = trim(line);
    us_suppression entry = {strcmp(kind, "*") == 0 ? US_CHECKS_ALL
                                                   : us_kinds_named(kind, strlen(kind)),
                            trim(colon + 1)};
#define X(ID, name, hint) ", " name
    if (!entry.kinds)
        return "there is no such kind of finding; the kinds are *, memory" US_FINDING_KINDS(X);
#undef X
    if (!*entry.pattern)
        return "the pattern is empty; '*' matches everything";
    list->entries[list->count++] = entry;
    return NULL;
}

bool us_suppressions_parse(const char *name, char *text, us_suppressions *out, us_log *log)
{
    size_t lines = 1;
    for (const char *at = text; *at; at++)
        lines += *at == '\n';
    *out = (us_suppressions){text, calloc(lines, sizeof *out->entries), 0};
    for (size_t number = 1; text; number++) {
        char *line = trim(strsep(&text, "\n"));
        const char *problem = out->entries ? parse_line(line, out) : "out of memory";
        if (problem) {
            us_log_add(log, "%s:%zu: '%.80s': %s", name, number, line, problem);
            us_suppressions_free(out);
            return false;
        }
    }
    return true;
}

void us_suppressions_free(us_suppressions *list)
{
    free(list->entries);
    free(list->text);
    *list = (us_suppressions){0};
}

/* Not fnmatch, to which the brackets of C++ names mean something. */
static bool matches(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

bool us_suppressions_match(const us_suppressions *list, us_finding_kind kind, const char *subject)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!(list->entries[i].kinds >> kind & 1))
            continue;
        for (const char *tail = subject; tail;) {
            if (matches(list->entries[i].pattern, tail))
                return true;
            tail = strchr(tail, '/');
            tail = tail ? tail + 1 : NULL;
        }
    }
    return false;
}
