/* kernel.h: kernels and their launches.
 *
 * A kernel's arguments and group size are state of its handle until a launch copies them, so each
 * handle has a lock. Threads: any call, from any thread. */
#pragma once
#include "backends/level_zero/commands.h"
#include "backends/level_zero/module.h"

ur_result_t us_ze_code_function(us_code *code, uint32_t index, us_function **function,
                                const us_kernel_info **info);
void us_ze_kernel_destroy(us_ze_kernel *kernel); /* NULL is allowed */

void us_ze_suggest_local_size(us_unit *unit, us_function *function, us_range *range);
uint32_t us_ze_max_cooperative_groups(us_unit *unit, us_function *function, uint32_t group_items,
                                      uint32_t dynamic_local_bytes);
ur_result_t us_ze_append_launch(ze_command_list_handle_t list, const us_unit *unit,
                                const us_launch *launch, us_ze_events events);

ur_result_t us_ze_kernel_expose(us_instance *instance, us_function *function,
                                ur_native_handle_t *out);
ur_result_t us_ze_kernel_adopt(us_code *code, ur_native_handle_t native, bool owned,
                               uint32_t *index);
