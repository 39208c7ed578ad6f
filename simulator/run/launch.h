/* launch.h: kernel launches, within the limits of their device.
 *
 * Threads: any call, from any thread, without the simulator's lock. */
#pragma once
#include "simulator/schedule/command.h"

/* Gives the command its task, and compiles the kernel if need be. */
ur_result_t us_launch_prepare(us_unit *unit, const us_launch *launch, us_command *command);
ur_result_t us_launch_run(us_command *command, us_log *cause);

bool us_launch_is_compiling(void); /* on any thread */
/* For us_print_find_text. Gives a stand-in for a pointer that leads nowhere. */
const char *us_launch_find_text(const char *address);

/* These are us_backend's. */
void us_sim_suggest_local_size(us_unit *unit, us_function *function, us_range *range);
uint32_t us_sim_max_cooperative_groups(us_unit *unit, us_function *function, uint32_t group_items,
                                       uint32_t dynamic_local_bytes);
