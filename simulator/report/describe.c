#include "simulator/report/describe.h"

#include "simulator/config/conclusion.h"
#include "simulator/config/kinds.h"
#include "simulator/config/paths.h"
#include "simulator/report/names.h"
#include "simulator/report/symbols.h"
#include "simulator/state.h"
#include "support/json_text.h"
#include "support/numbers.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>
#include <xxhash.h>

enum { STACK_SHOWN = 3, STACK_KEPT = 8, NAME_SHOWN = 100 };

typedef struct {
    FILE *out;
    char *text; /* all that was said, as of the last flush */
    size_t length;
    us_finding_kind kind;
    uint64_t id;
    bool suppressed, lacks_lines;
} writer;

/* Names and paths can neither start a line nor steer the terminal. */
__attribute__((format(printf, 2, 3))) static void say(writer *w, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    char *escaped = text ? us_escape_for_terminal(text) : NULL;
    (void)fputs(escaped ? escaped : "", w->out);
    (void)fflush(w->out);
    free(escaped);
    free(text);
}

/* Returns where its text will start. */
static size_t start_line(writer *w)
{
    (void)fputs("\n  ", w->out);
    (void)fflush(w->out);
    return w->length;
}

static void set_number(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

static void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, us_json_text(text));
}

static void match(writer *w, const char *subject)
{
    w->suppressed |=
        subject && us_suppressions_match(&us_sim.settings.suppressions, w->kind, subject);
}

/* Without "." and "..", from the file system if the file is there. */
static const char *tidy_path(const char *file, char path[PATH_MAX])
{
    return strstr(file, "./") && realpath(file, path) ? path : file;
}

/* A library's kernel may have a name of thousands of characters. The record keeps it whole. */
static void say_name(writer *w, const char *name)
{
    const char *rest = name;
    for (const char *at; strlen(name) > NAME_SHOWN && (at = strchr(rest, '<')); rest = at) {
        say(w, "%.*s<...", (int)(at - rest), rest);
        for (int depth = 1; depth && *++at;)
            depth += (*at == '<') - (*at == '>');
    }
    say(w, "%s", rest);
}

static void say_place(writer *w, const char *lead, const us_place *place)
{
    if (!place->file) {
        say(w, "%s in ", lead);
        say_name(w, us_readable_name(place->function));
        return;
    }
    char path[PATH_MAX];
    say(w, "%s at %s:%u", lead, us_path_from_working_folder(tidy_path(place->file, path)),
        place->line);
}

static json_t *record_place(writer *w, const us_place *place)
{
    json_t *record = json_object();
    if (place->file) {
        char path[PATH_MAX];
        char line[PATH_MAX + 16];
        const char *file = tidy_path(place->file, path);
        (void)snprintf(line, sizeof line, "%s:%u", file, place->line);
        match(w, line);
        match(w, file);
        set_text(record, "file", file);
        json_object_set_new(record, "uri", us_path_uri(file));
        set_number(record, "line", place->line);
    }
    match(w, us_readable_name(place->function));
    set_text(record, "function", us_readable_name(place->function));
    return record;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : seed;
}

static uint64_t hash_frame(const us_frame *frame)
{
    return frame->place.file ? hash_text(frame->place.file, frame->place.line)
                             : hash_text(frame->place.function, frame->offset);
}

static bool same_line(const us_place *a, const us_place *b)
{
    return a->file && b->file && a->line == b->line &&
           strcmp(basename(a->file), basename(b->file)) == 0;
}

/* `known`, if not NULL, is a line that was just said, or else becomes the innermost frame. */
static json_t *describe_stack(writer *w, const char *lead, const us_origin *origin, us_frame *known)
{
    us_frame frames[STACK_KEPT];
    size_t count = us_symbolize(origin, frames, STACK_KEPT);
    bool has_line = known && known->place.file;
    json_t *stack = json_array();
    for (size_t i = 0; i < count; i++) {
        const us_place *place = &frames[i].place;
        if (i == 0 && !(has_line && same_line(place, &known->place)))
            say_place(w, lead, place);
        else if (i > 0 && i < STACK_SHOWN && place->file && !has_line)
            say(w, " from %s:%u", basename(place->file), place->line);
        json_array_append_new(stack, record_place(w, place));
    }
    w->lacks_lines |= count && !frames[0].place.file;
    if (count && known && !has_line)
        *known = frames[0];
    return stack;
}

static void describe_actor(writer *w, const us_actor *actor, json_t *record)
{
    const char *kernel = us_readable_name(actor->kernel);
    match(w, kernel);
    say(w, kernel ? "%s " : "%s", actor->what);
    say_name(w, kernel ? kernel : "");
    say(w, " on device %u", actor->device);
    if (actor->queue)
        say(w, ", queue %u", actor->queue);
    set_text(record, "by", actor->what);
    set_text(record, "kernel", kernel);
    set_number(record, "device", actor->device);
    set_number(record, "queue", actor->queue);
}

static json_t *describe_ids(writer *w, const char *name, const uint64_t *ids, uint32_t dimensions)
{
    json_t *list = json_array();
    say(w, ", %s %s", name, dimensions > 1 ? "(" : "");
    for (uint32_t i = 0; i < dimensions && i < 3; i++) {
        if (dimensions > 1)
            say(w, "%s%c=", i ? ", " : "", "xyz"[i]);
        say(w, "%" PRIu64, ids[i]);
        json_array_append_new(list, json_integer((json_int_t)ids[i]));
    }
    say(w, "%s", dimensions > 1 ? ")" : "");
    return list;
}

static void describe_bytes(writer *w, const us_access *access, json_t *record)
{
    static const char *const modes[] = {"read", "write", "atomic read", "atomic write"};
    const char *verb = access->verb ? access->verb : modes[access->mode];
    say(w, "%s", verb);
    set_text(record, "access", verb);
    if (access->end == access->begin)
        return;
    if (access->end == access->begin + 1)
        say(w, " of byte %" PRId64, access->begin);
    else
        say(w, " of bytes %" PRId64 "..%" PRId64, access->begin, access->end - 1);
    set_number(record, "first_byte", access->begin);
    set_number(record, "last_byte", access->end - 1);
}

static json_t *describe_access(writer *w, const us_access *access)
{
    json_t *record = json_object();
    const us_actor *actor = access->actor;
    size_t start = start_line(w);
    describe_bytes(w, access, record);
    say(w, " by %s", actor ? "" : "the host");
    set_text(record, "by", "host");
    if (actor)
        describe_actor(w, actor, record);
    if (access->has_item)
        json_object_set_new(record, "work_item",
                            describe_ids(w, "work-item", access->item, access->dimensions));
    if (access->has_group)
        json_object_set_new(record, "work_group",
                            describe_ids(w, "work-group", access->group, access->dimensions));

    us_frame place = {access->place, 0};
    if (place.place.file) {
        say_place(w, ",", &place.place);
        json_object_set_new(record, "place", record_place(w, &place.place));
    }
    json_object_set_new(record, "stack",
                        describe_stack(w, actor ? ", submitted" : "",
                                       actor ? actor->origin : access->origin, &place));
    set_text(record, "text", w->text + start);
    /* A sum, so that it does not matter which side ran first. */
    w->id += hash_text(actor && !place.place.file ? actor->kernel : NULL, hash_frame(&place));
    return record;
}

static void say_size(writer *w, uint64_t size)
{
    static const char *const units[] = {"KiB", "MiB", "GiB"};
    size_t unit = 0;
    for (; unit < US_COUNT(units) && size && size % 1024 == 0; unit++)
        size /= 1024;
    say(w, "%" PRIu64 " %s", size, unit ? units[unit - 1] : (size == 1 ? "byte" : "bytes"));
}

static json_t *describe_memory(writer *w, const us_finding *finding)
{
    static const char *const kinds[] = {"host", "device", "shared"};
    const us_allocation *allocation = finding->allocation;
    json_t *record = json_object();
    size_t start = start_line(w);
    if (allocation) {
        const char *kind = allocation->for_buffer ? "buffer" : kinds[allocation->kind];
        kind = allocation->is_reservation ? "virtual" : kind;
        say(w, "in a %s allocation of ", kind);
        say_size(w, allocation->size);
        set_text(record, "kind", kind);
        set_number(record, "size", (int64_t)allocation->size);
        if (allocation->kind != US_MEMORY_HOST) {
            say(w, " on device %u", allocation->device);
            set_number(record, "device", allocation->device);
        }
        json_object_set_new(record, "made_at",
                            describe_stack(w, ", made", allocation->made_at, NULL));
        if (finding->kind == US_FINDING_USE_AFTER_FREE)
            json_object_set_new(record, "freed_at",
                                describe_stack(w, ", freed", allocation->freed_at, NULL));
    } else {
        say(w, "in %s", finding->memory);
    }
    set_text(record, "text", w->text + start);
    return record;
}

static void describe_finding(writer *w, const us_finding *finding, json_t *record)
{
    const us_kind_info *kind = &us_kinds[finding->kind];
    const char *usual =
        us_sim.hints && us_sim.hints[finding->kind] ? us_sim.hints[finding->kind] : kind->hint;
    const char *hint = finding->hint ? finding->hint : usual;
    set_text(record, "kind", kind->name);
    set_text(record, "summary", finding->summary);
    say(w, "%s: %s", kind->name, finding->summary);
    if (us_mpi_rank() >= 0) {
        say(w, " (rank %d)", us_mpi_rank());
        set_number(record, "rank", us_mpi_rank());
    }
    json_t *accesses = json_array();
    for (uint32_t i = 0; i < finding->access_count; i++)
        json_array_append_new(accesses, describe_access(w, &finding->accesses[i]));
    json_object_set_new(record, "accesses", accesses);
    if (finding->allocation || finding->memory)
        json_object_set_new(record, "memory", describe_memory(w, finding));
    for (const char *line = finding->detail; line && *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        start_line(w);
        say(w, "%.*s", length, line);
        line += length;
    }
    start_line(w);
    say(w, "hint: %s", hint);
    if (w->lacks_lines) {
        start_line(w);
        say(w, "hint: build with -g to see files and lines");
    }
    char id[17];
    (void)snprintf(id, sizeof id, "%016" PRIx64,
                   hash_text(kind->name, w->id + (uint64_t)us_mpi_rank()));
    set_text(record, "hint", hint);
    set_text(record, "text", w->text);
    set_text(record, "id", id);
    set_number(record, "process", getpid());
    set_number(record, "seed", (int64_t)us_sim.settings.seed);
    match(w, ""); /* so that "*" holds for a finding with no place */
}

json_t *us_describe(const us_finding *finding)
{
    writer w = {.kind = finding->kind};
    w.out = open_memstream(&w.text, &w.length);
    if (!w.out)
        return NULL;
    json_t *record = json_object();
    describe_finding(&w, finding, record);
    (void)fclose(w.out);
    free(w.text);
    if (!w.suppressed)
        return record;
    json_decref(record);
    return NULL;
}

char *us_describe_actor(const us_actor *actor)
{
    writer w = {0};
    w.out = open_memstream(&w.text, &w.length);
    if (!w.out)
        return NULL;
    describe_actor(&w, actor, NULL);
    json_decref(describe_stack(&w, ", submitted", actor->origin, NULL));
    (void)fclose(w.out);
    return w.text;
}
