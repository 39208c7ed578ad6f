#include "tools/environment.h"

#include "simulator/config/conclusion.h"
#include "support/options.h"
#include "support/plugin.h"
#include "support/run_folder.h"
#include "tools/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((format(printf, 2, 3))) static bool set(const char *variable, const char *format, ...)
{
    char *value = NULL;
    va_list arguments;
    va_start(arguments, format);
    bool ok = vasprintf(&value, format, arguments) >= 0;
    va_end(arguments);
    if (ok) {
        ok = setenv(variable, value, 1) == 0;
        free(value);
    }
    if (!ok)
        us_error("cannot set %s: %s", variable, strerror(errno));
    return ok;
}

static bool make_absolute(us_option_id id)
{
    const char *path = us_option_text(id);
    char folder[PATH_MAX];
    if (!path || *path == '/' || !getcwd(folder, sizeof folder))
        return true;
    return set(us_options[id].variable, "%s/%s", folder, path);
}

static bool settle_output(us_option_id id)
{
    if (!make_absolute(id))
        return false;
    const char *path = us_option_text(id);
    if (!path)
        return true;
    if (us_mpi_rank() >= 0) {
        const char *dot = strrchr(basename(path), '.');
        const char *suffix = dot ? dot : strchr(path, '\0');
        if (!set(us_options[id].variable, "%.*s.rank%d%s", (int)(suffix - path), path,
                 us_mpi_rank(), suffix))
            return false;
        path = us_option_text(id);
    }
    /* Better to fail now than after the run, and no stale file may pass for its result. */
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file < 0) {
        us_error("cannot write --%s %s: %s", us_options[id].option, path, strerror(errno));
        return false;
    }
    close(file);
    return true;
}

bool us_environment_settle_files(void)
{
    const char *machine = us_option_text(US_OPTION_MACHINE);
    if (machine && access(machine, F_OK) == 0 && !make_absolute(US_OPTION_MACHINE))
        return false;
    return make_absolute(US_OPTION_SUPPRESS) && make_absolute(US_OPTION_CACHE_DIR) &&
           settle_output(US_OPTION_REPORT) && settle_output(US_OPTION_TIMELINE);
}

static bool join(const char *variable, const char *before, const char *after)
{
    return set(variable, "%s%s%s", before ? before : "",
               before && *before && after && *after ? ":" : "", after ? after : "");
}

/* The path of a part, or of a link to it where that path could not stand in a list. */
static bool find_part(const char *part, const char *run_folder, char path[PATH_MAX])
{
    us_log log = {0};
    if (!us_library_path(part, path, &log)) {
        us_log_error(&log, EXIT_FAILURE);
        return false;
    }
    char link[PATH_MAX];
    snprintf(link, sizeof link, "%s/%s", run_folder, basename(part));
    bool needs_link = strpbrk(path, US_LIST_SEPARATORS);
    if (access(path, R_OK) != 0 || (needs_link && symlink(path, link) != 0)) {
        us_error("cannot use %s: %s", path, strerror(errno));
        return false;
    }
    if (needs_link)
        memcpy(path, link, sizeof link);
    return true;
}

/* After the user's own, since a sanitizer's runtime must come first. */
static bool preload(const char *part, const char *run_folder)
{
    char path[PATH_MAX];
    return find_part(part, run_folder, path) && join("LD_PRELOAD", getenv("LD_PRELOAD"), path);
}

/* For programs that call the vendor's API themselves. */
static bool offer_driver(const char *run_folder)
{
    if (!us_option_switch(US_OPTION_SIMULATE_DRIVER))
        return true;
    if (strcmp(us_option_backend(), "cuda") == 0)
        return preload("understudy/driver_cuda.so", run_folder);
    char path[PATH_MAX];
    return find_part("understudy/driver_level_zero.so", run_folder, path) &&
           set("ZE_ENABLE_ALT_DRIVERS", "%s", path);
}

/* Before the user's own options, which win. */
static bool prepare_sanitizers(const char *run_folder)
{
    char path[PATH_MAX], option[sizeof "suppressions=" + PATH_MAX];
    if (!find_part("understudy/tsan.supp", run_folder, path))
        return false;
    snprintf(option, sizeof option, "suppressions=%s", path);
    return join("TSAN_OPTIONS", option, getenv("TSAN_OPTIONS")) &&
           join("ASAN_OPTIONS", "verify_asan_link_order=0", getenv("ASAN_OPTIONS"));
}

bool us_environment_enter(const char *run_folder)
{
    unsetenv(us_options[US_OPTION_EXPLORE].variable);
    /* Otherwise DPC++'s sycl.conf hides every device that is not Intel's. */
    setenv("SYCL_DEVICE_ALLOWLIST", "", 0);
    /* libsycl finds its own loader by RPATH, which only a preload beats. */
    return set(US_RUN_VARIABLE, "%s", run_folder) && preload("libur_loader.so.0", run_folder) &&
           (!us_option_simulated() || preload("understudy/system_calls.so", run_folder)) &&
           offer_driver(run_folder) && prepare_sanitizers(run_folder);
}
