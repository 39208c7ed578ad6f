#include "simulator/config/sarif.h"

#include "simulator/config/kinds.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *us_path_from_working_folder(const char *path)
{
    char folder[PATH_MAX];
    size_t length = getcwd(folder, sizeof folder) ? strlen(folder) : 0;
    return length && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1
                                                                               : path;
}

/* Code scanning matches a file only by its path from the checkout, which is usually the working
 * folder. */
static json_t *file_uri(const char *path)
{
    char uri[3 * PATH_MAX];
    path = us_path_from_working_folder(path);
    size_t length = (size_t)snprintf(uri, sizeof uri, "%s", *path == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at && length + 4 < sizeof uri;
         at++)
        length += (size_t)snprintf(
            uri + length, sizeof uri - length,
            (*at < 0x80 && isalnum(*at)) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    return json_string(uri);
}

static void add_location(json_t *locations, json_t *place, json_t *message)
{
    const char *file = json_string_value(json_object_get(place, "file"));
    json_t *line = json_object_get(place, "line");
    if (!file || json_integer_value(line) < 1)
        return;
    json_array_append_new(locations,
                          json_pack("{sI s{s{so} s{sO}} s{sO}}", "id",
                                    (json_int_t)json_array_size(locations), "physicalLocation",
                                    "artifactLocation", "uri", file_uri(file), "region",
                                    "startLine", line, "message", "text", message));
}

static json_t *result_of(json_t *finding)
{
    json_t *related = json_array();
    json_t *accesses = json_object_get(finding, "accesses");
    for (size_t i = json_array_size(accesses); i--;) {
        json_t *access = json_array_get(accesses, i);
        json_t *text = json_object_get(access, "text");
        add_location(related, json_object_get(access, "place"), text);
        add_location(related, json_array_get(json_object_get(access, "stack"), 0), text);
    }
    json_t *memory = json_object_get(finding, "memory");
    add_location(related, json_array_get(json_object_get(memory, "made_at"), 0),
                 json_object_get(memory, "text"));
    json_t *primary = json_array();
    json_array_append(primary, json_array_get(related, 0));
    json_array_remove(related, 0);
    json_t *result =
        json_pack("{sO ss s{sO} so so s{sO}}", "ruleId", json_object_get(finding, "kind"), "level",
                  "error", "message", "text", json_object_get(finding, "text"), "locations",
                  primary, "relatedLocations", related, "partialFingerprints", "understudy/v1",
                  json_object_get(finding, "id"));
    return result;
}

json_t *us_sarif_log(json_t *findings)
{
    json_t *rules = json_array();
    for (size_t kind = 0; kind < US_FINDING_KIND_COUNT; kind++)
        json_array_append_new(rules, json_pack("{ss s{ss} s{ss}}", "id", us_kinds[kind].name,
                                               "shortDescription", "text", us_kinds[kind].name,
                                               "help", "text", us_kinds[kind].hint));
    json_t *results = json_array();
    for (size_t i = 0; i < json_array_size(findings); i++)
        json_array_append_new(results, result_of(json_array_get(findings, i)));
    return json_pack("{ss ss s[{s{s{ss so}} so}]}", "$schema",
                     "https://json.schemastore.org/sarif-2.1.0.json", "version", "2.1.0", "runs",
                     "tool", "driver", "name", "Understudy", "rules", rules, "results", results);
}
