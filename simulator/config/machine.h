/* machine.h: the simulated machine, and its description as JSON. Plain data. */
#pragma once
#include "runtime/backend.h"
#include "support/options.h"

#include <stdio.h>

#define US_MACHINE_PRESETS "h100x8, pcie4, consumer2"

typedef struct {
    uint32_t device_count;
    us_unit_info devices[US_MAX_DEVICES];          /* `target` is the file's "architecture" */
    us_link links[US_MAX_DEVICES][US_MAX_DEVICES]; /* [from][to]; nothing on the diagonal */
    bool gpu_aware_mpi;                            /* MPI may be handed device pointers */
} us_machine;

/* `source` is a preset or a file, of which `count` keeps the first devices (0 for all). NULL gives
 * `count` fully linked generic devices, at least one. On failure the log says why. */
bool us_machine_load(const char *source, uint32_t count, us_machine *machine, us_log *log);
/* The same from JSON text; `name` is for messages. */
bool us_machine_parse(const char *name, const char *text, us_machine *machine, us_log *log);

bool us_machine_write(FILE *file, const us_machine *machine);
