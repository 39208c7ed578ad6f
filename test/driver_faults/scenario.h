/* scenario.h: a program for two devices that takes most of a backend's paths. */
#pragma once
#include <understudy.h>

typedef enum {
    SCENARIO_RIGHT,
    SCENARIO_NO_DEVICES, /* which a process finds out only once */
    SCENARIO_ERROR,
    SCENARIO_WRONG,
} scenario_outcome;

/* Stops at the first error, and releases all that it has made. */
scenario_outcome scenario_run(void);
