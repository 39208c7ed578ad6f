/* link_failure.c: explains why a program of another oneAPI release did not start. Its libsycl asks
 * for symbols that we lack, so the dynamic linker gives up before the library can say anything. */
#include "support/sycl_release.h"
#include "tools/job.h"
#include "tools/tool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROGRAM_VARIABLE "UNDERSTUDY_PROGRAM"

/* The word reaches the shell as a variable, so it stays text. */
static bool explain(const char *word)
{
    setenv(PROGRAM_VARIABLE, word, 1);
    // NOLINTNEXTLINE(bugprone-command-processor)
    FILE *libraries = popen("ldd -- \"$(command -v -- \"$" PROGRAM_VARIABLE "\")\" 2>&-", "re");
    if (!libraries)
        return false;
    us_log log = {0};
    char line[2 * PATH_MAX];
    while (!log.text && fgets(line, sizeof line, libraries)) {
        char *path = strstr(line, " => "), *address = strrchr(line, '(');
        if (!path || !address || address < path + strlen(" => /"))
            continue;
        address[-1] = '\0';
        path += strlen(" => ");
        if (us_is_libsycl(path))
            us_sycl_release_check(path, &log);
    }
    pclose(libraries);
    return log.text && us_log_error(&log, true);
}

/* The program may be any word, as in `env NAME=1 ./app`. */
bool us_explain_link_failure(char *const *command)
{
    enum { MAX_WORDS = 16 };
    for (int i = 0; i < MAX_WORDS && command[i]; i++)
        if ((i == 0 || strchr(command[i], '/')) && explain(command[i]))
            return true;
    return false;
}
