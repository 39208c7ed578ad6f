/* tour.h: a program that uses most of the API, and stops at the first error. */
#pragma once
#include "support/program_info.h"

#include <ur_api.h>

/* Once. */
ur_result_t tour_start(void);
/* `il` is test/runtime/kernels.cl. Releases all that it has made. A wrong result, or an error with
 * no cause, fails the test. */
ur_result_t tour(us_bytes il);
