/* escape.h: makes users' names and paths safe to show, by writing bytes as \xNN.
 *
 * Ownership: the caller frees the result, which is NULL without memory. Threads: any. */
#pragma once

/* Escapes the bytes that are not UTF-8. */
char *us_escape_invalid(const char *text);
/* Also escapes what a terminal would obey: controls, line ends and changes of direction. */
char *us_escape_for_terminal(const char *text);
