#include "simulator/timeline/trace_file.h"

#include "support/options.h"
#include "support/run_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static const char head[] =
    "{\"otherData\":{\"version\":1},\"displayTimeUnit\":\"ns\",\"traceEvents\":[";
static const char tail[] = "\n]}\n";

static bool write_events(FILE *file, json_t *events)
{
    if (flock(fileno(file), LOCK_EX) != 0 || fseek(file, 0, SEEK_END) != 0)
        return false;
    long size = ftell(file);
    if (size == 0 ? fputs(head, file) == EOF : fseek(file, -(long)strlen(tail), SEEK_END) != 0)
        return false;
    bool first = size <= (long)(strlen(head) + strlen(tail));
    for (size_t i = 0; i < json_array_size(events); i++)
        if (fputs(first && i == 0 ? "\n" : ",\n", file) == EOF ||
            json_dumpf(json_array_get(events, i), file, JSON_COMPACT | JSON_REAL_PRECISION(16)) !=
                0)
            return false;
    return fputs(tail, file) != EOF && fflush(file) == 0;
}

/* Each append opens the file for itself, so the file's lock keeps threads apart as well. */
static void append(json_t *events, int flags)
{
    static atomic_bool failed;
    const char *path = us_option_text(US_OPTION_TIMELINE);
    if (failed || !path)
        return;
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | flags, 0666);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r+");
    if ((!file || !write_events(file, events)) && !atomic_exchange(&failed, true))
        (void)fprintf(stderr, "understudy: cannot write the timeline %s: %s\n", path,
                      strerror(errno));
    if (descriptor >= 0)
        flock(descriptor, LOCK_UN); /* a child forked meanwhile would keep it */
    if (file)
        (void)fclose(file);
    else if (descriptor >= 0)
        close(descriptor);
}

void us_trace_begin(void)
{
    append(NULL, getenv(US_RUN_VARIABLE) ? 0 : O_TRUNC);
}

void us_trace_append(json_t *events)
{
    if (json_array_size(events))
        append(events, 0);
    json_decref(events);
}
