/* dpcpp.h: finds the SYCL runtime that a program will load.
 *
 * The libsycl of another oneAPI release asks for symbols that we lack, so the dynamic linker gives
 * up before the library can say anything. The launcher must find the cause from outside. */
#pragma once
#include <limits.h>
#include <stdbool.h>

/* The one that some word of the command links with, as in `env NAME=1 ./app`. */
bool us_dpcpp_of_command(char *const *command, char libsycl[PATH_MAX]);

/* The one that LD_LIBRARY_PATH or PATH leads to. */
bool us_dpcpp_of_environment(char libsycl[PATH_MAX]);
