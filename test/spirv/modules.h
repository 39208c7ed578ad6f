/* modules.h: this folder's compiled modules, for tests. A failure fails the test. */
#pragma once
#include "test/common/modules.h"

typedef struct {
    uint32_t *words; /* from malloc */
    size_t count;
} image;

image load_image(const char *name); /* without the .spv */
us_source source_of(image from);
/* The word offset of the first instruction with that opcode. */
size_t find_instruction(image in, unsigned opcode);

us_module *build_module(const char *name);

/* Also frees the log. */
void assert_logged(us_log *log, const char *text);
