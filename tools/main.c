#include "support/sycl_release.h"
#include "tools/commands.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int dispatch(int argc, char **argv)
{
    if (strcmp(argv[0], "--version") == 0) {
        puts("understudy " US_VERSION " (Unified Runtime of oneAPI " US_ONEAPI_RELEASE ")");
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0)
        return us_command_help(1, argv);
#define X(name, ...)                 \
    if (strcmp(argv[0], #name) == 0) \
        return us_command_##name(argc, argv);
    US_COMMANDS(X)
#undef X
    return us_usage_error("there is no command '%s'", argv[0]);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return us_usage_error("name a command, as in: understudy run --devices 4 -- ./app");
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        return us_error("cannot write the output: %s", strerror(errno));
    return status;
}
