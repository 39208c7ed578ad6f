/* trace.c: prints each call with its arguments, its outputs and its result, as one line. */
#include "runtime/error.h"
#include "runtime/layers/layers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_LISTED = 16 };

static void print_text(FILE *out, const char *text)
{
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c == '"' || *c == '\\' || *c == 0x7f)
            fprintf(out, "\\x%02x", *c);
        else
            fputc(*c, out);
    }
    fputc('"', out);
}

static void print_pointer(FILE *out, const void *pointer)
{
    fprintf(out, pointer ? "%p" : "NULL", pointer);
}

static void print_handles(FILE *out, void *const *handles, uint32_t count)
{
    fputc('{', out);
    for (uint32_t i = 0; i < count && i < MAX_LISTED; i++) {
        fputs(i ? ", " : "", out);
        print_pointer(out, handles[i]);
    }
    fputs(count > MAX_LISTED ? ", ...}" : "}", out);
}

static void print_sizes(FILE *out, const size_t *sizes, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        fprintf(out, "%s%zu", i ? ", " : "{", sizes[i]);
    fputc('}', out);
}

static bool has_type(const us_parameter *parameter, const char *type)
{
    return strcmp(parameter->type, type) == 0;
}

static void print_output(FILE *out, const us_parameter *parameter, const void *output)
{
    if (has_type(parameter, "size_t *") || has_type(parameter, "uint64_t *")) {
        fprintf(out, "[%" PRIu64 "]", *(const uint64_t *)output);
    } else if (has_type(parameter, "uint32_t *")) {
        fprintf(out, "[%" PRIu32 "]", *(const uint32_t *)output);
    } else if (has_type(parameter, "void **") || parameter->kind != US_KIND_NONE) {
        fputc('[', out);
        print_pointer(out, *(void *const *)output);
        fputc(']', out);
    } else {
        print_pointer(out, output);
    }
}

/* Lists and outputs are read only after a success, which shows that they can be. */
static void print_pointed(FILE *out, const us_call *call, uint32_t index, bool succeeded)
{
    const us_parameter *parameter = &call->info->parameters[index];
    const void *pointer = us_call_pointer(call, index);
    uint32_t count = 0;
    void *const *handles = us_call_handles(call, index, &count);
    uint64_t dimensions = us_call_named(call, "workDim");
    bool readable = succeeded && pointer;

    if (pointer && has_type(parameter, "const char *"))
        print_text(out, pointer);
    else if (readable && handles)
        print_handles(out, handles, count);
    else if (readable && parameter->role == US_ROLE_OUT)
        print_output(out, parameter, pointer);
    else if (readable && has_type(parameter, "const size_t *") && dimensions && dimensions <= 3)
        print_sizes(out, pointer, dimensions);
    else
        print_pointer(out, pointer);
}

static void print_argument(FILE *out, const us_call *call, uint32_t index, bool succeeded)
{
    const us_parameter *parameter = &call->info->parameters[index];
    const char *name = NULL;
    if (strchr(parameter->type, '*'))
        print_pointed(out, call, index, succeeded);
    else if (strstr(parameter->type, "handle_t") || strstr(parameter->name, "pfn"))
        print_pointer(out, us_call_pointer(call, index));
    else if (strstr(parameter->type, "ur_rect_"))
        print_sizes(out, us_call_argument(call, index), 3);
    else if (strstr(parameter->type, "_flags_t"))
        fprintf(out, "%#" PRIx64, us_call_number(call, index));
    else if ((name = us_enumerator_name(parameter->type, us_call_number(call, index))))
        fputs(name, out);
    else
        fprintf(out, "%" PRIu64, us_call_number(call, index));
}

static void print_result(FILE *out, ur_result_t result)
{
    const char *name = us_enumerator_name("ur_result_t", result);
    if (name)
        fprintf(out, " = %s", name);
    else
        fprintf(out, " = %d", (int)result);
    if (result != UR_RESULT_SUCCESS && *us_last_error()) {
        fputc(' ', out);
        print_text(out, us_last_error());
    }
}

/* `result` is NULL for a call that has not returned. One write keeps threads' lines apart. */
static void print_call(const us_call *call, const ur_result_t *result)
{
    char *line = NULL, location[512];
    size_t length = 0;
    FILE *out = open_memstream(&line, &length);
    if (!out)
        return;
    fprintf(out, "understudy: trace: [%d] %s(", gettid(), call->info->name);
    for (uint32_t i = 0; i < call->info->parameter_count; i++) {
        fprintf(out, "%s%s=", i ? ", " : "", call->info->parameters[i].name);
        print_argument(out, call, i, result && *result == UR_RESULT_SUCCESS);
    }
    us_code_location(location, sizeof location);
    fprintf(out, ")%s", location);
    if (result)
        print_result(out, *result);
    fputs(result ? "\n" : " ...\n", out);
    if (fclose(out) == 0)
        fwrite(line, 1, length, stderr);
    free(line);
}

static bool may_block(const us_call *call)
{
    for (uint32_t i = 0; i < call->info->parameter_count; i++)
        if (strstr(call->info->parameters[i].name, "blocking") && us_call_number(call, i))
            return true;
    return call->id == US_CALL_urQueueFinish || call->id == US_CALL_urEventWait;
}

/* So that the trace of a program that hangs shows where. */
void us_trace_enter(const us_call *call)
{
    if (may_block(call))
        print_call(call, NULL);
}

void us_trace_leave(const us_call *call, ur_result_t result)
{
    print_call(call, &result);
}
