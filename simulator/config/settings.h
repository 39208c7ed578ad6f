/* settings.h: all that the options ask of the simulator. */
#pragma once
#include "simulator/config/fault_plan.h"
#include "simulator/config/machine.h"
#include "simulator/config/suppressions.h"

typedef struct {
    us_machine machine;
    uint32_t checks; /* US_CHECK bits */
    uint64_t seed;   /* 0 runs everything in the order of submission */
    us_fault_plan faults;
    us_suppressions suppressions;
} us_settings;

/* Reads the options and the files that they name. On failure the log says why, and there is
 * nothing to free. */
bool us_settings_read(us_settings *settings, us_log *log);

/* Whether us_settings_read would succeed. */
bool us_settings_check(us_log *log);

/* The value of --check; NULL is "all". */
bool us_checks_parse(const char *text, uint32_t *checks, us_log *log);
