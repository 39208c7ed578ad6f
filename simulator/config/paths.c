#include "simulator/config/paths.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Ends in a slash. */
static bool get_working_folder(char folder[PATH_MAX + 1])
{
    if (!getcwd(folder, PATH_MAX))
        return false;
    if (folder[1])
        memcpy(folder + strlen(folder), "/", sizeof "/");
    return true;
}

const char *us_path_from_working_folder(const char *path)
{
    char folder[PATH_MAX + 1];
    bool below = get_working_folder(folder) && folder[1] && !strncmp(path, folder, strlen(folder));
    return below ? path + strlen(folder) : path;
}

json_t *us_path_uri(const char *path)
{
    char uri[3 * PATH_MAX];
    size_t length = (size_t)snprintf(uri, sizeof uri, "%s", *path == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at && length + 4 < sizeof uri;
         at++)
        length += (size_t)snprintf(
            uri + length, sizeof uri - length,
            (*at < 0x80 && isalnum(*at)) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    return json_string(uri);
}

json_t *us_working_folder_uri(void)
{
    char folder[PATH_MAX + 1];
    return get_working_folder(folder) ? us_path_uri(folder) : NULL;
}
