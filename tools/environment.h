/* environment.h: the variables under which a command runs on Understudy. */
#pragma once
#include <stdbool.h>

/* A path that has one of these cannot stand in a list such as LD_PRELOAD or TSAN_OPTIONS. */
#define US_LIST_SEPARATORS " :,"

/* Both print an error if they fail. */

/* Makes the options' paths hold in any folder, names the outputs of each MPI rank apart, and starts
 * them afresh. */
bool us_environment_settle_files(void);

/* In the process that becomes the command. */
bool us_environment_enter(const char *run_folder);
