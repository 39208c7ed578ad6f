/* host_access.h: judges the host's accesses to protected memory, and lets them go on.
 *
 * Threads: with the simulator's lock held. */
#pragma once
#include "simulator/schedule/command.h"

/* Call before memory is protected, and now and then after. */
void us_host_access_arm(void);
/* Protects again the pages that were opened to let an access through. */
void us_host_access_settle(void);

/* Reports where the host touched the footprint while the command was unfinished. Returns true
 * instead if they may have met at an atomic, which is how a kernel and the host talk while it runs.
 */
bool us_host_access_review(const us_command *command, const us_footprint *footprint);
