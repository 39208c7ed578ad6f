/* paths.h: source files as reports name them. Threads: any. */
#pragma once
#include <jansson.h>

/* The part of `path` after the working folder, if it lies below that. */
const char *us_path_from_working_folder(const char *path);

/* A new string: a file URI, or a relative reference for a relative path. It keeps every byte. */
json_t *us_path_uri(const char *path);
/* The same for the working folder, with a slash at its end; NULL if that is unknown. */
json_t *us_working_folder_uri(void);
