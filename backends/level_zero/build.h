/* build.h: makes a module of the driver, from the disk cache if it can.
 *
 * Threads: any call, from any thread. */
#pragma once
#include "backends/level_zero/device.h"

/* `digest` stands for the whole build. On failure the log has the driver's own. */
ur_result_t us_ze_build_spirv(us_unit *unit, const us_build *build, us_bytes digest, us_log *log,
                              ze_module_handle_t *out);
ur_result_t us_ze_load_binary(us_unit *unit, us_bytes binary, us_log *log, ze_module_handle_t *out);

/* The caller frees out->data. */
ur_result_t us_ze_binary_of(ze_module_handle_t module, us_bytes *out);
