/* doctor.c: says what was found on this machine, and what to do about what was not. */
#include "support/disk_cache.h"
#include "support/numbers.h"
#include "support/plugin.h"
#include "support/sycl_release.h"
#include "tools/commands.h"
#include "tools/dpcpp.h"
#include "tools/survey.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each leaves one line in the log. */
typedef bool examination(const char *subject, us_log *log);

static bool examine_llvm(const char *subject, us_log *log)
{
    (void)subject;
    void (*get_version)(unsigned *, unsigned *, unsigned *) =
        us_plugin_symbol("compiler", "LLVMGetVersion", log);
    if (!get_version)
        return false;
    unsigned major = 0, minor = 0, patch = 0;
    get_version(&major, &minor, &patch);
    us_log_add(log, "version %u.%u.%u", major, minor, patch);
    return true;
}

static bool examine_dpcpp(const char *subject, us_log *log)
{
    (void)subject;
    char libsycl[PATH_MAX];
    if (!us_dpcpp_of_environment(libsycl)) {
        us_log_add(log, "no libsycl.so through LD_LIBRARY_PATH or PATH");
        return false;
    }
    if (!us_sycl_release_check(libsycl, log))
        return false;
    us_log_add(log, "oneAPI " US_ONEAPI_RELEASE ", %s", libsycl);
    return true;
}

/* The folder is made on demand, so the nearest one that exists decides. */
static int write_error(const char *directory)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", directory);
    while (access(path, W_OK | X_OK) != 0) {
        char *last = strrchr(path, '/');
        if (errno != ENOENT || !last)
            return errno == ENOENT ? 0 : errno;
        last[last == path] = '\0';
    }
    return 0;
}

static bool examine_cache(const char *subject, us_log *log)
{
    (void)subject;
    us_cache_usage usage = {0};
    int error = us_cache_measure(&usage);
    if (!error)
        error = write_error(usage.directory);
    if (error)
        us_log_add(log, "%s: %s", usage.directory, strerror(error));
    else
        us_log_add(log, "%" PRIu64 " %s, %s, in %s", usage.entries,
                   usage.entries == 1 ? "entry" : "entries", us_format_size(usage.bytes).text,
                   usage.directory);
    return !error;
}

/* The backends come first: their probes fork, which is simplest before LLVM is loaded. */
static const struct {
    const char *subject;
    examination *examine;
    bool essential;
    const char *remedy;
} examinations[] = {
    {"cpu", us_survey_probe, true, "install the libraries named above, or Understudy again"},
    {"sim", us_survey_probe, true, "install the libraries named above, or Understudy again"},
    {"cuda", us_survey_probe, false, "for NVIDIA GPUs, install the driver (libcuda.so.1)"},
    {"level_zero", us_survey_probe, false, "for Intel GPUs, install libze1 and the GPU's driver"},
    {"LLVM", examine_llvm, true, "install the LLVM library named above, such as libllvm22"},
    {"DPC++", examine_dpcpp, false,
     "to build SYCL programs: micromamba create -p DIR -c conda-forge "
     "dpcpp_impl_linux-64=2025.3.2"},
    {"cache", examine_cache, false,
     "set UNDERSTUDY_CACHE_DIR to a folder that you can write, or every run compiles anew"},
};

int us_command_doctor(int argc, char **argv)
{
    int status = EXIT_SUCCESS;
    if (!us_arguments_parse(argc, argv, &(us_syntax){0}, &status))
        return status;
    if (optind < argc)
        return us_usage_error("doctor takes no '%s'", argv[optind]);

    for (size_t i = 0; i < US_COUNT(examinations); i++) {
        us_log log = {0};
        bool found = examinations[i].examine(examinations[i].subject, &log);
        printf("%-8s%-12s%s", found ? "ok" : "missing", examinations[i].subject,
               log.text ? log.text : "\n");
        if (!found)
            printf("%20s%s\n", "", examinations[i].remedy);
        if (!found && examinations[i].essential)
            status = EXIT_FAILURE;
        us_log_free(&log);
    }
    return status;
}
