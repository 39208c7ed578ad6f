#include "tools/archive.h"

#include <ar.h>
#include <string.h>

void us_archive_begin(FILE *out)
{
    fputs(ARMAG, out);
}

/* In the BSD form, where a name of any length precedes the contents. */
void us_archive_add_object(FILE *out, const char *stem, us_bytes object)
{
    size_t name_size = strlen(stem) + strlen(".o"), size = name_size + object.size;
    fprintf(out, "#1/%-13zu%-12d%-6d%-6d%-8o%-10zu" ARFMAG, name_size, 0, 0, 0, 0644, size);
    for (const char *c = stem; *c; c++)
        fputc(*c == '/' ? '_' : *c, out);
    fputs(".o", out);
    fwrite(object.data, 1, object.size, out);
    if (size % 2)
        fputc('\n', out);
}
