#include "simulator/config/conclusion.h"

#include "simulator/config/kinds.h"
#include "simulator/config/sarif.h"
#include "support/numbers.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REPORT_VERSION = 1 };

int us_mpi_rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    for (size_t i = 0; i < US_COUNT(variables); i++) {
        const char *text = getenv(variables[i]);
        if (text && *text)
            return (int)us_min(strtoull(text, NULL, 10), INT_MAX);
    }
    return -1;
}

static void print_summary(json_t *findings)
{
    char line[1024];
    size_t total = json_array_size(findings);
    int used =
        snprintf(line, sizeof line, "understudy: %zu finding%s", total, total == 1 ? "" : "s");
    if (us_mpi_rank() >= 0)
        used += snprintf(line + used, sizeof line - used, " on rank %d", us_mpi_rank());
    const char *separator = ":";
    for (size_t kind = 0; kind < US_FINDING_KIND_COUNT; kind++) {
        size_t count = 0;
        for (size_t i = 0; i < total; i++) {
            const char *name =
                json_string_value(json_object_get(json_array_get(findings, i), "kind"));
            count += name && strcmp(name, us_kinds[kind].name) == 0;
        }
        if (count) {
            used += snprintf(line + used, sizeof line - used, "%s %zu %s", separator, count,
                             us_kinds[kind].name);
            separator = ",";
        }
    }
    (void)fprintf(stderr, "%s\n", line);
}

static bool write_report(json_t *findings, const char *path, us_log *log)
{
    const char *suffix = strrchr(path, '.');
    json_t *report = suffix && strcmp(suffix, ".sarif") == 0
                         ? us_sarif_log(findings)
                         : json_pack("{si sO}", "version", REPORT_VERSION, "findings", findings);
    FILE *file = report ? fopen(path, "we") : NULL;
    bool ok = file && json_dumpf(report, file, JSON_INDENT(2)) == 0 && fputc('\n', file) != EOF;
    if (file && fclose(file) != 0)
        ok = false;
    if (!ok)
        us_log_add(log, "cannot write the report %s: %s", path, strerror(errno));
    json_decref(report);
    return ok;
}

bool us_findings_conclude(json_t *findings, const char *report_path, us_log *log)
{
    if (json_array_size(findings))
        print_summary(findings);
    return !report_path || write_report(findings, report_path, log);
}

static void read_findings(FILE *file, json_t *findings)
{
    json_t *known = json_object();
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        json_t *finding = json_loads(line, 0, NULL);
        const char *id = json_string_value(json_object_get(finding, "id"));
        if (id && !json_object_get(known, id)) {
            json_object_set_new(known, id, json_true());
            json_array_append(findings, finding);
        }
        json_decref(finding);
    }
    free(line);
    json_decref(known);
}

bool us_run_conclude(const char *run_dir, const char *report_path, size_t *count, us_log *log)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/" US_FINDINGS_FILE, run_dir);
    *count = 0;
    FILE *file = fopen(path, "re");
    if (!file && errno != ENOENT) {
        us_log_add(log, "cannot read the findings in %s: %s", path, strerror(errno));
        return false;
    }
    json_t *findings = json_array();
    if (file) {
        read_findings(file, findings);
        (void)fclose(file);
    }
    *count = json_array_size(findings);
    bool ok = us_findings_conclude(findings, report_path, log);
    json_decref(findings);
    return ok;
}
