/* files.h: a test's input files. */
#pragma once
#include "support/program_info.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The caller frees the data, which has a NUL after it. A failure ends the process. */
static inline us_bytes read_whole_file(const char *path)
{
    struct stat status = {0};
    FILE *file = stat(path, &status) == 0 ? fopen(path, "rb") : NULL;
    size_t size = status.st_size;
    void *data = file ? calloc(1, size + 1) : NULL;
    if (!data || fread(data, 1, size, file) != size || fclose(file) != 0) {
        perror(path);
        _Exit(EXIT_FAILURE);
    }
    return (us_bytes){data, size};
}
