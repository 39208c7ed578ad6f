/* host_access.h: judges the host's accesses to protected memory, and lets them go on.
 *
 * Threads: with the simulator's lock held. */
#pragma once

/* Call before memory is protected, and now and then after. */
void us_host_access_arm(void);
/* Protects again the pages that were opened to let an access through. */
void us_host_access_settle(void);
