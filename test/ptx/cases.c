#include "test/ptx/cases.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

static bool begins_with(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

bool case_next(const char **text, ptx_case *out)
{
    do {
        *text = strstr(*text, ".entry ");
        if (!*text || sscanf(*text += strlen(".entry "), "%63[a-zA-Z0-9_]", out->name) != 1)
            return false;
    } while (begins_with(out->name, "_")); /* a library's */
    bool is_plane = begins_with(out->name, "plane_");
    out->block[0] = is_plane ? 12 : 128;
    out->block[1] = is_plane ? 7 : 1;
    out->cooperative = begins_with(out->name, "grid_");
    return true;
}

void case_prepare(uint32_t *in, uint32_t *out)
{
    for (uint32_t i = 0; i < CASE_WORDS; i++) {
        in[i] = XXH32(&i, sizeof i, 0) >> 12;
        out[i] = 0;
    }
}

uint64_t case_digest(const uint32_t *out)
{
    return XXH64(out, CASE_WORDS * sizeof *out, 0);
}
