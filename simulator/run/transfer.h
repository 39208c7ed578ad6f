/* transfer.h: copies and fills. */
#pragma once
#include "simulator/schedule/command.h"

/* Gives the command its task. Needs no lock. */
ur_result_t us_transfer_prepare(const us_work *work, us_command *command);
/* With the lock, once it has its number: reports bad ranges, and leaves them out of the task. */
void us_transfer_check(us_command *command);
void us_transfer_run(us_command *command); /* without the lock */

bool us_transfer_is_brief(const us_command *command); /* false for any other command */
