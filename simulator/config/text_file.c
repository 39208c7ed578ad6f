#include "simulator/config/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE_LIMIT = 1 << 20 };

static void make_plain(char *text)
{
    static const char mark[] = "\xEF\xBB\xBF";
    const char *from = text + (strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0);
    for (; *from; from++)
        if (*from != '\r')
            *text++ = *from;
        else if (from[1] != '\n')
            *text++ = '\n';
    *text = 0;
}

char *us_text_file_read(const char *path, us_log *log)
{
    const char *problem = NULL;
    char *text = calloc(SIZE_LIMIT + 1, 1);
    FILE *file = text ? fopen(path, "re") : NULL;
    size_t size = file ? fread(text, 1, SIZE_LIMIT + 1, file) : 0;
    if (!file || ferror(file))
        problem = strerror(errno);
    else if (size > SIZE_LIMIT)
        problem = "it is larger than 1 MiB";
    else if (memchr(text, 0, size))
        problem = "it is not UTF-8 text: it has NUL bytes, as UTF-16 does";
    if (file)
        (void)fclose(file);
    if (problem || !text) {
        us_log_add(log, "cannot read %s: %s", path, problem);
        free(text);
        return NULL;
    }
    make_plain(text);
    return text;
}
