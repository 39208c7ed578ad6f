/* trace_file.h: the file of --timeline, in the Trace Event format that Perfetto opens.
 *
 * It is valid JSON after each append, and any number of processes may append.
 * Threads: any call, from any thread. Its lock is never held while another is taken. */
#pragma once
#include <jansson.h>

/* Starts it anew, unless the launcher has. */
void us_trace_begin(void);
/* Takes the array. */
void us_trace_append(json_t *events);
