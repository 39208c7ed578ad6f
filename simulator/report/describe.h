/* describe.h: a finding in words and as JSON. Threads: one at a time. */
#pragma once
#include "simulator/finding.h"

#include <jansson.h>

/* The record that docs/reports.md describes, which the caller owns. Its "text" is what is printed,
 * and its "id" stands for the kind and the places. NULL if it is suppressed, or without memory. */
json_t *us_describe(const us_finding *finding);

/* "kernel Step on device 1, queue 2, submitted at halo.cpp:57". The caller frees it. */
char *us_describe_actor(const us_actor *actor);
