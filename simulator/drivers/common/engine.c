#include "simulator/drivers/common/engine.h"

#include "simulator/finding.h"
#include "simulator/schedule/scheduler.h"
#include "simulator/state.h"
#include "simulator/timeline/timeline.h"
#include "support/plugin.h"
#include "support/run_folder.h"
#include "support/sycl_release.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

us_backend us_engine;

static _Thread_local char cause[512];

__attribute__((format(printf, 3, 4))) static ur_result_t
fail(ur_result_t result, int32_t native_code, const char *format, ...)
{
    (void)native_code;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return result;
}

const char *us_engine_cause(void)
{
    return cause;
}

void us_engine_print_cause(const char *call)
{
    static char printed[sizeof cause];
    us_sim_lock();
    bool is_new = strcmp(printed, cause) != 0;
    memcpy(printed, cause, sizeof cause);
    us_sim_unlock();
    if (is_new)
        (void)fprintf(stderr, "understudy: %s fails: %s\n", call, cause);
}

/* Our own backend above this driver is traced instead: it sees the program's queues and events. */
static bool serves_own_backend(void)
{
    char name[64];
    char path[PATH_MAX];
    us_log log = {0};
    const char *backend = us_option_backend();
    (void)snprintf(name, sizeof name, "understudy/backend_%s.so", backend ? backend : "");
    bool loaded = us_library_path(name, path, &log) && dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    us_log_free(&log);
    return loaded;
}

static ur_result_t add_timeline(const us_backend **backend)
{
    if (!us_option_text(US_OPTION_TIMELINE) || serves_own_backend())
        return UR_RESULT_SUCCESS;
    us_log log = {0};
    __typeof__(us_timeline_wrap) *wrap = us_plugin_symbol("timeline", "us_timeline_wrap", &log);
    if (wrap)
        *backend = wrap(*backend);
    return us_core_report(wrap ? UR_RESULT_SUCCESS : UR_RESULT_ERROR_UNINITIALIZED, &log);
}

static void start(void)
{
    const us_backend *backend = NULL;
    us_run_note(US_RUN_USED);
    if (us_simulator_start(&(us_host){.fail = fail}, &backend) == UR_RESULT_SUCCESS &&
        add_timeline(&backend) == UR_RESULT_SUCCESS)
        us_engine = *backend;
    else
        (void)fprintf(stderr, "understudy: error: the simulated driver cannot start: %s\n", cause);
}

bool us_engine_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return us_engine.submit != NULL;
}

us_origin *us_engine_origin(void)
{
    us_origin *origin = NULL;
    us_engine.origins->capture(&origin);
    return origin;
}

static int is_runtime(struct dl_phdr_info *library, size_t size, void *backend)
{
    (void)size;
    return us_is_libsycl(library->dlpi_name) || strstr(basename(library->dlpi_name), backend);
}

void us_engine_offer_hints(const char *const hints[US_FINDING_KIND_COUNT], const char *backend)
{
    if (!dl_iterate_phdr(is_runtime, (void *)backend))
        us_sim.hints = hints;
}

void us_engine_report_misuse(const char *call, const char *summary, const char *hint)
{
    us_report(&(us_finding){.kind = US_FINDING_API_MISUSE,
                            .summary = summary,
                            .accesses = {{.verb = call, .origin = us_engine_origin()}},
                            .access_count = 1,
                            .hint = hint});
}

void us_engine_code_free(us_engine_code *code)
{
    if (code->instance)
        us_engine.instance_unload(code->instance);
    if (code->code)
        us_engine.code_destroy(code->code);
    free(code);
}

void us_engine_code_release(us_engine_code *code)
{
    static STAILQ_HEAD(, us_engine_code) retirees = STAILQ_HEAD_INITIALIZER(retirees);
    if (--code->references)
        return;
    us_engine_code *next;
    us_sim_lock();
    code->last_command = us_sim.submitted;
    STAILQ_INSERT_TAIL(&retirees, code, among_retired);
    while ((next = STAILQ_FIRST(&retirees)) &&
           next->last_command < us_scheduler_oldest_unfinished()) {
        STAILQ_REMOVE_HEAD(&retirees, among_retired);
        us_sim_unlock();
        us_engine_code_free(next);
        us_sim_lock();
    }
    us_sim_unlock();
}

bool us_engine_has_lost(const us_unit *unit)
{
    us_sim_lock();
    bool lost = unit->lost;
    us_sim_unlock();
    return lost;
}
