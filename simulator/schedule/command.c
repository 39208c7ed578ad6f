#include "simulator/schedule/command.h"

#include <stdlib.h>

us_command *us_command_create(const char *what, us_origin *origin)
{
    us_command *command = calloc(1, sizeof *command);
    if (command) {
        command->actor = (us_actor){.what = what, .origin = origin};
        command->references = 1;
    }
    return command;
}

void us_command_drop_task(us_command *command)
{
    if (command->task)
        us_footprint_free(&command->task->footprint);
    free(command->task);
    command->task = NULL;
}

void us_command_release(us_command *command)
{
    if (!command || --command->references)
        return;
    us_command_drop_task(command);
    us_failure_clear(&command->failure);
    us_moment_destroy(&command->moment);
    free(command);
}

void us_command_fail(us_command *command, ur_result_t result, us_log *cause)
{
    static us_failure no_memory = {1, UR_RESULT_ERROR_OUT_OF_HOST_MEMORY, {0}, false};
    us_failure *failure = command->failure ? NULL : malloc(sizeof *failure);
    if (failure) {
        *failure = (us_failure){0, result, *cause, false};
        *cause = (us_log){0};
    }
    us_failure_share(&command->failure, failure ? failure : &no_memory);
    us_log_free(cause);
}

void us_failure_share(us_failure **slot, us_failure *failure)
{
    if (*slot || !failure)
        return;
    failure->references++;
    *slot = failure;
}

void us_failure_clear(us_failure **slot)
{
    if (*slot && --(*slot)->references == 0) {
        us_log_free(&(*slot)->cause);
        free(*slot);
    }
    *slot = NULL;
}
