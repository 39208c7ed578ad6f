#include "tools/dpcpp.h"

#include "support/sycl_release.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROGRAM_VARIABLE "UNDERSTUDY_PROGRAM"

/* The word reaches the shell as a variable, so it stays text. */
static bool find_linked(const char *word, char libsycl[PATH_MAX])
{
    setenv(PROGRAM_VARIABLE, word, 1);
    // NOLINTNEXTLINE(bugprone-command-processor)
    FILE *libraries = popen("ldd -- \"$(command -v -- \"$" PROGRAM_VARIABLE "\")\" 2>&-", "re");
    if (!libraries)
        return false;
    bool found = false;
    char line[2 * PATH_MAX];
    while (!found && fgets(line, sizeof line, libraries)) {
        char *path = strstr(line, " => "), *address = strrchr(line, '(');
        if (!path || !address || address < path + strlen(" => /"))
            continue;
        address[-1] = '\0';
        path += strlen(" => ");
        found = us_is_libsycl(path) && realpath(path, libsycl);
    }
    pclose(libraries);
    return found;
}

bool us_dpcpp_of_command(char *const *command, char libsycl[PATH_MAX])
{
    enum { MAX_WORDS = 16 };
    for (int i = 0; i < MAX_WORDS && command[i]; i++)
        if ((i == 0 || strchr(command[i], '/')) && find_linked(command[i], libsycl))
            return true;
    return false;
}

static bool find_listed(const char *variable, const char *below, char libsycl[PATH_MAX])
{
    const char *folders = getenv(variable);
    while (folders && *(folders += strspn(folders, ":"))) {
        int length = (int)strcspn(folders, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%slibsycl.so", length, folders, below);
        if (realpath(path, libsycl))
            return true;
        folders += length;
    }
    return false;
}

bool us_dpcpp_of_environment(char libsycl[PATH_MAX])
{
    return find_listed("LD_LIBRARY_PATH", "", libsycl) || find_listed("PATH", "../lib/", libsycl);
}
