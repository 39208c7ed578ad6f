/* archive.h: writes an `ar` archive. The caller checks the stream for errors. */
#pragma once
#include "support/program_info.h"

#include <stdio.h>

void us_archive_begin(FILE *out);
/* Adds the member STEM.o. */
void us_archive_add_object(FILE *out, const char *stem, us_bytes object);
