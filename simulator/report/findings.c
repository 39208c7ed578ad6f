#include "simulator/report/findings.h"

#include "simulator/config/conclusion.h"
#include "simulator/report/describe.h"
#include "simulator/state.h"
#include "simulator/timeline/timeline.h"
#include "support/plugin.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

static struct {
    pthread_mutex_t lock;
    json_t *met;     /* keys: the hashes of all that was reported before, and the ids of records */
    json_t *records; /* what was printed */
    bool forked;
} findings = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_new(const char *key)
{
    if (!findings.met)
        findings.met = json_object();
    if (!key || json_object_get(findings.met, key))
        return false;
    json_object_set_new(findings.met, key, json_true());
    return true;
}

/* Origins and names are interned, so a repeat is known without looking up a single line. */
static bool is_new_unsymbolized(const us_finding *finding)
{
    uint64_t hash = finding->kind;
    for (uint32_t i = 0; i < finding->access_count; i++) {
        const us_access *access = &finding->accesses[i];
        const us_actor *actor = access->actor;
        uintptr_t words[] = {(uintptr_t)(actor ? actor->origin : access->origin),
                             (uintptr_t)(actor ? actor->kernel : NULL), access->place.line,
                             finding->allocation ? (uintptr_t)finding->allocation->made_at : 0};
        hash = XXH3_64bits_withSeed(words, sizeof words, hash);
        if (access->place.file)
            hash = XXH3_64bits_withSeed(access->place.file, strlen(access->place.file), hash);
    }
    char key[24];
    (void)snprintf(key, sizeof key, "@%" PRIx64, hash);
    return is_new(key);
}

/* In one write, so that processes never mix their lines. */
static bool write_line(int file, const char *prefix, const char *text)
{
    struct iovec parts[] = {
        {(char *)prefix, strlen(prefix)}, {(char *)text, strlen(text)}, {"\n", 1}};
    return writev(file, parts, 3) > 0;
}

static void tell_launcher(const json_t *record)
{
    const char *folder = getenv(US_RUN_VARIABLE);
    if (!folder)
        return;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/" US_FINDINGS_FILE, folder);
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    char *line = json_dumps(record, JSON_COMPACT);
    if (file < 0 || !line || !write_line(file, "", line))
        write_line(STDERR_FILENO, "understudy: warning: cannot record the finding in ", path);
    free(line);
    if (file >= 0)
        close(file);
}

static void mark_timeline(const char *kind, const char *text)
{
    if (!us_option_text(US_OPTION_TIMELINE))
        return;
    us_log log = {0};
    __typeof__(us_timeline_mark) *mark = us_plugin_symbol("timeline", "us_timeline_mark", &log);
    if (mark)
        mark(kind, text);
    us_log_free(&log);
}

static void publish(json_t *record)
{
    const char *text = json_string_value(json_object_get(record, "text"));
    if (!findings.records)
        findings.records = json_array();
    json_array_append(findings.records, record);
    if (!text)
        return;
    write_line(STDERR_FILENO, "understudy: error: ", text);
    tell_launcher(record);
    mark_timeline(json_string_value(json_object_get(record, "kind")), text);
}

void us_report(const us_finding *finding)
{
    if (!(us_sim.settings.checks >> finding->kind & 1))
        return;
    pthread_mutex_lock(&findings.lock);
    json_t *record = is_new_unsymbolized(finding) ? us_describe(finding) : NULL;
    if (is_new(json_string_value(json_object_get(record, "id"))))
        publish(record);
    json_decref(record);
    pthread_mutex_unlock(&findings.lock);
}

void us_findings_name_actor(us_log *log, const char *prefix, const us_actor *actor)
{
    pthread_mutex_lock(&findings.lock);
    char *text = us_describe_actor(actor);
    pthread_mutex_unlock(&findings.lock);
    us_log_add(log, "%s%s", prefix, text ? text : actor->what);
    free(text);
}

void us_findings_finish(void)
{
    pthread_mutex_lock(&findings.lock);
    if (!findings.records)
        findings.records = json_array();
    bool found = json_array_size(findings.records) > 0;
    us_log log = {0};
    if (!getenv(US_RUN_VARIABLE) &&
        !us_findings_conclude(findings.records,
                              findings.forked ? NULL : us_option_text(US_OPTION_REPORT), &log))
        (void)fprintf(stderr, "understudy: %s", log.text ? log.text : "cannot write the report\n");
    us_log_free(&log);
    if (found) {
        (void)fcloseall();
        _exit(US_FINDINGS_STATUS);
    }
    pthread_mutex_unlock(&findings.lock);
}

void us_findings_before_fork(void)
{
    pthread_mutex_lock(&findings.lock);
}

void us_findings_after_fork(bool in_child)
{
    if (in_child) {
        json_array_clear(findings.records);
        findings.forked = true;
    }
    pthread_mutex_unlock(&findings.lock);
}
