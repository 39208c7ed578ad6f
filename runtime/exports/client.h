/* client.h: the program that loaded the library.
 *
 * Threads: any call, from any thread. */
#pragma once
#include <stdbool.h>
#include <ur_api.h>

/* The first call checks the options and the release of libsycl, prints what is wrong with them, and
 * tells the launcher. Later calls give the same result. */
ur_result_t us_client_admit(void);

/* Whether platforms must show a backend id to which libsycl hands SPIR-V. */
bool us_client_is_sycl(void);
