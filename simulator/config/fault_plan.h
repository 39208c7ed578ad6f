/* fault_plan.h: the faults that --fail asks for. Plain data; zero asks for none. */
#pragma once
#include "support/options.h"

typedef struct {
    uint64_t allocation, build, launch; /* which one fails, from 1 */
    uint64_t lost_at[US_MAX_DEVICES];   /* the device is lost at this command of its own, from 1 */
    /* What each copy between the two takes longer. Index US_MAX_DEVICES is the host. */
    uint32_t delay_ms[US_MAX_DEVICES + 1][US_MAX_DEVICES + 1];
} us_fault_plan;

/* `spec` may be NULL. On failure the log says why. */
bool us_fault_plan_parse(const char *spec, uint32_t device_count, us_fault_plan *plan, us_log *log);
