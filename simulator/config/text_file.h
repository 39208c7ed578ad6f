/* text_file.h: reads a small text file that a user wrote. */
#pragma once
#include "support/log.h"

/* The whole file without a byte-order mark, with LF for each line end, and NUL-terminated; the
 * caller frees it. On failure returns NULL, and the log says why. */
char *us_text_file_read(const char *path, us_log *log);
