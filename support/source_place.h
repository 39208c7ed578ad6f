/* source_place.h: a line of the program, on the host or in a kernel. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Zero is "unknown". Without debug information only the function is known. */
typedef struct {
    const char *file;
    const char *function; /* mangled or not */
    uint32_t line;
} us_place;

/* Whether a report should look past this place, into its caller, for the user's own code: it lies
 * in the headers of SYCL, oneAPI, CUDA or the C++ library. */
bool us_place_is_library(const us_place *place);
