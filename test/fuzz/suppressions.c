/* A suppression file is refused with its name and a cause, or gives patterns that match as fnmatch
 * says. Each pattern is tried on its neighbour's text, and on its own. */
#include "simulator/config/suppressions.h"
#include "simulator/config/text_file.h"
#include "test/fuzz/target.h"

#include <fnmatch.h>
#include <string.h>

static bool fnmatch_matches(const char *pattern, const char *subject)
{
    char *quoted = calloc(2 * strlen(pattern) + sizeof "*/", 1);
    REQUIRE(quoted);
    for (char *to = stpcpy(quoted, "*/"); *pattern; pattern++) {
        if (*pattern != '*')
            *to++ = '\\';
        *to++ = *pattern;
    }
    bool found =
        fnmatch(quoted + strlen("*/"), subject, 0) == 0 || fnmatch(quoted, subject, 0) == 0;
    free(quoted);
    return found;
}

static void check_entry(us_suppression entry, const char *subject)
{
    us_suppressions alone = {.entries = &entry, .count = 1};
    REQUIRE(entry.kinds && *entry.pattern && !strpbrk(entry.pattern, "\r\n"));
    us_finding_kind kind = __builtin_ctz(entry.kinds);
    REQUIRE(us_suppressions_match(&alone, kind, entry.pattern));
    REQUIRE(us_suppressions_match(&alone, kind, subject) ==
            fnmatch_matches(entry.pattern, subject));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = as_file((us_bytes){data, size});
    us_log log = {0};
    us_suppressions list;
    char *text = us_text_file_read(path, &log);
    if (!text || !us_suppressions_parse(path, text, &list, &log)) {
        REQUIRE(log.text && strstr(log.text, path));
        us_log_free(&log);
        return 0;
    }
    REQUIRE(!log.text);
    for (size_t i = 0; i < list.count; i++)
        check_entry(list.entries[i], list.entries[(i + 1) % list.count].pattern);
    us_suppressions_free(&list);
    return 0;
}
