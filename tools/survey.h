/* survey.h: the devices that a program would see, as the library itself reports them. */
#pragma once
#include "simulator/config/machine.h"

typedef struct {
    char platform[128];
    us_machine machine;
} us_survey;

/* Starts the backend that the options select, in this process; so at most once. On failure the log
 * says why. */
bool us_survey_take(us_survey *survey, us_log *log);

/* Takes a survey in a child process, of `backend` or else as the options say. The log gets one
 * line: the devices if there are any, or else why not. */
bool us_survey_probe(const char *backend, us_log *log);
