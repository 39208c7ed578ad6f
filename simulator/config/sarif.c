#include "simulator/config/sarif.h"

#include "simulator/config/kinds.h"
#include "simulator/config/paths.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define SCHEMA \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
#define ROOT_ID "SRCROOT"

/* In a message, {0} is a placeholder and [text](target) a link. */
static json_t *message_of(const json_t *record)
{
    const char *text = json_string_value(json_object_get(record, "text"));
    char *escaped = text ? calloc(strlen(text) + 1, 2) : NULL;
    if (!escaped)
        return NULL;
    bool has_link = strstr(text, "](");
    for (char *to = escaped; *text; *to++ = *text++) {
        if (strchr("{}", *text))
            *to++ = *text;
        else if (has_link && strchr("[]\\", *text))
            *to++ = '\\';
    }
    json_t *message = json_pack("{ss}", "text", escaped);
    free(escaped);
    return message;
}

/* Code scanning matches a file only by its path from the checkout, which is usually the working
 * folder. */
static json_t *artifact_at(const char *uri, const json_t *root)
{
    if (root && !strncmp(uri, json_string_value(root), json_string_length(root)))
        uri += json_string_length(root);
    return json_pack("{ss ss*}", "uri", uri, "uriBaseId", strchr(uri, ':') ? NULL : ROOT_ID);
}

/* `about` has the text. */
static void add_location(json_t *locations, json_t *place, const json_t *about, const json_t *root)
{
    const char *uri = json_string_value(json_object_get(place, "uri"));
    json_t *line = json_object_get(place, "line");
    if (!uri || json_integer_value(line) < 1)
        return;
    json_array_append_new(
        locations, json_pack("{sI s{so s{sO}} so}", "id", (json_int_t)json_array_size(locations),
                             "physicalLocation", "artifactLocation", artifact_at(uri, root),
                             "region", "startLine", line, "message", message_of(about)));
}

static json_t *result_of(json_t *finding, const json_t *root)
{
    json_t *related = json_array();
    json_t *accesses = json_object_get(finding, "accesses");
    for (size_t i = json_array_size(accesses); i--;) {
        json_t *access = json_array_get(accesses, i);
        add_location(related, json_object_get(access, "place"), access, root);
        add_location(related, json_array_get(json_object_get(access, "stack"), 0), access, root);
    }
    json_t *memory = json_object_get(finding, "memory");
    add_location(related, json_array_get(json_object_get(memory, "made_at"), 0), memory, root);
    add_location(related, json_array_get(json_object_get(memory, "freed_at"), 0), memory, root);
    json_t *primary = json_array();
    json_array_append(primary, json_array_get(related, 0));
    json_array_remove(related, 0);
    return json_pack("{sO ss so so so s{sO}}", "ruleId", json_object_get(finding, "kind"), "level",
                     "error", "message", message_of(finding), "locations", primary,
                     "relatedLocations", related, "partialFingerprints", "understudy/v1",
                     json_object_get(finding, "id"));
}

static json_t *describe_tool(void)
{
    json_t *rules = json_array();
    for (size_t kind = 0; kind < US_FINDING_KIND_COUNT; kind++)
        json_array_append_new(rules, json_pack("{ss s{ss} s{ss}}", "id", us_kinds[kind].name,
                                               "shortDescription", "text", us_kinds[kind].name,
                                               "help", "text", us_kinds[kind].hint));
    return json_pack("{s{ss ss so}}", "driver", "name", "Understudy", "version", US_VERSION,
                     "rules", rules);
}

json_t *us_sarif_log(json_t *findings)
{
    json_t *root = us_working_folder_uri();
    json_t *results = json_array();
    for (size_t i = 0; i < json_array_size(findings); i++)
        json_array_append_new(results, result_of(json_array_get(findings, i), root));
    return json_pack("{ss ss s[{so s{s{so*}} so}]}", "$schema", SCHEMA, "version", "2.1.0", "runs",
                     "tool", describe_tool(), "originalUriBaseIds", ROOT_ID, "uri", root, "results",
                     results);
}
