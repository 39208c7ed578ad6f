/* references.c: counts the references that the program itself holds, apart from the core's own, to
 * report those that it leaks and to refuse the release of one that it does not have. */
#include "runtime/error.h"
#include "runtime/exports/kinds.h"
#include "runtime/layers/layers.h"
#include "support/fork.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const void *handle;
    us_kind kind;
    uint32_t count;
    const char *function; /* that gave the first reference */
    char location[];
} holding;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *holdings;  /* a search tree */
static bool incomplete; /* memory ran out, so an unknown handle proves nothing */

US_RESET_AFTER_FORK(lock)

static int compare(const void *left, const void *right)
{
    return us_compare_addresses(((const holding *)left)->handle, ((const holding *)right)->handle);
}

/* The others belong to the runtime or to their command buffer, or exist before the layers. */
static bool is_counted(us_kind kind)
{
    return kind != US_KIND_PLATFORM && kind != US_KIND_DEVICE && kind != US_KIND_COMMAND &&
           kind != US_KIND_LOADER_CONFIG;
}

static void gain(const us_call *call, const void *handle, us_kind kind)
{
    char location[512];
    us_code_location(location, sizeof location);
    size_t length = strlen(location) + 1;
    holding *fresh = malloc(sizeof *fresh + length);
    if (fresh) {
        *fresh = (holding){handle, kind, 0, call->info->name};
        memcpy(fresh->location, location, length);
    }

    pthread_mutex_lock(&lock);
    holding **found = fresh ? (holding **)tsearch(fresh, &holdings, compare) : NULL;
    if (found)
        (*found)->count++;
    else
        incomplete = true;
    if (!found || *found != fresh)
        free(fresh);
    pthread_mutex_unlock(&lock);
}

/* False if the program has no reference to lose. */
static bool lose(const void *handle)
{
    const holding key = {.handle = handle};
    pthread_mutex_lock(&lock);
    holding **found = (holding **)tfind(&key, &holdings, compare);
    holding *held = found ? *found : NULL;
    bool owned = held || incomplete;
    if (held && --held->count == 0) {
        tdelete(&key, &holdings, compare);
        free(held);
    }
    pthread_mutex_unlock(&lock);
    return owned;
}

static void gain_outputs(const us_call *call)
{
    if (call->id == US_CALL_urUSMPoolGetDefaultDevicePoolExp ||
        call->id == US_CALL_urUSMPoolGetDevicePoolExp)
        return; /* these lend */
    for (uint32_t i = 0; i < call->info->parameter_count; i++) {
        void **output = us_call_new_handle(call, i);
        us_kind kind = call->info->parameters[i].kind;
        if (output && is_counted(kind) && *output)
            gain(call, *output, kind);
    }
}

ur_result_t us_references_call(const us_call *call, bool refuse_unowned)
{
    void *handle = NULL;
    us_kind kind = US_KIND_NONE;
    int change = us_call_counting(call, &handle, &kind);
    if (!is_counted(kind))
        change = 0;

    /* Before the call, after which another thread may be given the same address. */
    if (change < 0 && !lose(handle) && refuse_unowned) {
        us_fail(us_kind_error(kind), "%s: the program holds no reference to %s %p",
                call->info->name, us_kind_noun(kind), handle);
        fprintf(stderr, "understudy: error: %s\n", us_last_error());
        return us_kind_error(kind);
    }

    ur_result_t result = us_call_stubs[call->id](call->params, US_STEP_RUN);
    if (result == UR_RESULT_SUCCESS ? change > 0 : change < 0)
        gain(call, handle, kind);
    /* A failed link still gives a program, for its log. */
    if (result == UR_RESULT_SUCCESS || (result == UR_RESULT_ERROR_PROGRAM_LINK_FAILURE &&
                                        strstr(call->info->name, "urProgramLink")))
        gain_outputs(call);
    return result;
}

static void report_leak(const void *node, VISIT visit, int depth)
{
    (void)depth;
    const holding *held = *(holding *const *)node;
    if (visit == postorder || visit == leaf)
        fprintf(stderr, "understudy: leak: %u reference%s to %s %p, from %s%s\n", held->count,
                held->count == 1 ? "" : "s", us_kind_noun(held->kind), held->handle, held->function,
                held->location);
}

void us_references_end(bool report)
{
    pthread_mutex_lock(&lock);
    if (report)
        twalk(holdings, report_leak);
    tdestroy(holdings, free);
    holdings = NULL;
    incomplete = false;
    pthread_mutex_unlock(&lock);
}
