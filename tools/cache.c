#include "support/disk_cache.h"
#include "support/options.h"
#include "tools/commands.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int us_command_cache(int argc, char **argv)
{
    int status = 0;
    if (!us_arguments_parse(argc, argv, &(us_syntax){.takes_options = true}, &status))
        return status;
    const char *action = optind == argc - 1 ? argv[optind] : "";
    bool clear = strcmp(action, "clear") == 0;
    if (!clear && strcmp(action, "info") != 0)
        return us_usage_error("cache takes info or clear");

    us_log log = {0};
    if (!us_options_check(&log))
        return us_log_error(&log, US_EXIT_USAGE);

    us_cache_usage usage = {0};
    int error = clear ? us_cache_clear(&usage) : us_cache_measure(&usage);
    if (error)
        return us_error("cannot %s the cache %s: %s", clear ? "clear" : "read", usage.directory,
                        strerror(error));
    if (clear)
        printf("removed %" PRIu64 " %s (%s) from %s\n", usage.entries,
               usage.entries == 1 ? "entry" : "entries", us_format_size(usage.bytes).text,
               usage.directory);
    else
        printf("folder:  %s\nentries: %" PRIu64 "\nsize:    %s\nlimit:   %s\n", usage.directory,
               usage.entries, us_format_size(usage.bytes).text,
               us_format_size(usage.limit_bytes).text);
    return EXIT_SUCCESS;
}
