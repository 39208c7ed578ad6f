#include "backends/cuda/ptx_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LABELS = 64 };

/* A word, with its dots; a string; or one other character. Empty at the end. */
typedef struct {
    const char *start;
    int length;
} token;

static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n");
        if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
            return at;
        const char *closer = at[1] == '/' ? "\n" : "*/", *end = strstr(at + 2, closer);
        at = end ? end + strlen(closer) : at + strlen(at);
    }
}

static token next(token previous)
{
    const char *start = skip_blanks(previous.start + previous.length), *end = start;
    while (isalnum((unsigned char)*end) || (*end && strchr("_$%.", *end)))
        end++;
    if (*start == '"')
        end += 1 + strcspn(start + 1, "\"\n");
    return (token){start, (int)(end - start) + (*end && (end == start || *start == '"'))};
}

/* The word alone, or with modifiers after it. */
static bool is(token t, const char *word)
{
    int length = (int)strlen(word);
    return !strncmp(t.start, word, length) && (t.length == length || t.start[length] == '.');
}

/* .reqntid x [, y [, z]] */
static token read_required_size(token t, uint32_t size[3])
{
    size[1] = size[2] = 1;
    int d = 0;
    do {
        t = next(t);
        size[d++] = strtoul(t.start, NULL, 0);
        t = next(t);
    } while (d < 3 && is(t, ","));
    return t;
}

/* `t` is the opening brace; returns the closing one. */
static token read_body(token t, bool *straight)
{
    token labels[MOST_LABELS], previous = t;
    unsigned label_count = 0;
    *straight = true;
    for (int depth = 1; depth && (t = next(t)).length; previous = t) {
        depth += is(t, "{") - is(t, "}");
        bool is_label = is(t, ":") && t.start[1] != ':' && t.start[-1] != ':';
        if (is(t, "call") || is(t, "brx") || (is_label && label_count == MOST_LABELS))
            *straight = false;
        else if (is_label)
            labels[label_count++] = previous;
        for (unsigned i = 0; is(previous, "bra") && i < label_count; i++)
            *straight &=
                labels[i].length != t.length || memcmp(labels[i].start, t.start, t.length) != 0;
    }
    return t;
}

void us_ptx_read_entries(const char *text,
                         void (*found)(void *context, const char *name, int length,
                                       const us_ptx_entry_notes *notes),
                         void *context)
{
    for (token t = next((token){text, 0}); t.length; t = next(t)) {
        if (!is(t, ".entry"))
            continue;
        token name = t = next(t);
        us_ptx_entry_notes notes = {0};
        while (t.length && !is(t, "{") && !is(t, ";"))
            t = is(t, ".reqntid") ? read_required_size(t, notes.required_group_size) : next(t);
        if (!is(t, "{"))
            continue;
        t = read_body(t, &notes.straight);
        found(context, name.start, name.length, &notes);
    }
}
