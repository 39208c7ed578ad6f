#include "support/escape.h"

#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { LAST_CHARACTER = 0x10ffff };

static bool steers_terminal(wchar_t c)
{
    return c < L' ' || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

/* The bytes of the first character, or 0 if it must be escaped. iconv ignores the program's locale.
 */
static size_t safe_bytes(iconv_t decoder, const char *text, size_t length, bool for_terminal)
{
    wchar_t character = 0;
    char *in = (char *)text, *out = (char *)&character;
    (void)iconv(decoder, &in, &length, &out, &(size_t){sizeof character});
    if (character > LAST_CHARACTER || (for_terminal && steers_terminal(character)))
        return 0;
    return (size_t)(in - text);
}

static char *escape(const char *text, bool for_terminal)
{
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    if (decoder == (iconv_t)-1) /* NOLINT(performance-no-int-to-ptr) */
        return NULL;
    const char *end = text + strlen(text);
    char *escaped = calloc(end - text + 1, strlen("\\xNN"));
    for (char *to = escaped; to && text < end;) {
        size_t count = safe_bytes(decoder, text, end - text, for_terminal);
        if (count)
            to = mempcpy(to, text, count);
        else
            to += snprintf(to, sizeof "\\xNN", "\\x%02x", (unsigned char)*text);
        text += count ? count : 1;
    }
    iconv_close(decoder);
    return escaped;
}

char *us_escape_invalid(const char *text)
{
    return escape(text, false);
}

char *us_escape_for_terminal(const char *text)
{
    return escape(text, true);
}
