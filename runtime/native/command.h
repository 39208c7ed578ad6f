/* command.h: commands that the program enqueues itself, in the vendor's API. On a backend with no
 * API below it, that is the host's code.
 *
 * Threads: any call, from any thread. */
#pragma once
#include <stdbool.h>

/* Whether this thread is inside the program's function for such a command. */
bool us_in_native_command(void);
