/* launches.h: random launches of a random kernel, all of which one specialization describes. */
#pragma once
#include "compiler/cpu_abi.h"
#include "test/vectorizer/dice.h"
#include "test/vectorizer/reference.h"

/* What the launches have in common. */
typedef struct {
    size_t local[3], offset[3];
    uint32_t scalars[PARAMETERS]; /* 0 where each launch has its own */
    bool aliased;                 /* `again` is `out` */
    bool aligned;                 /* buffers start at a page that faults; else they end at one */
} launch_family;

launch_family choose_family(dice *d);
/* Most of what is true of the family. */
us_specialization facts_of(dice *d, const launch_family *family, const us_kernel_info *info);

typedef void launch_runner(void *context, const launch_shape *shape,
                           const launch_arguments *values);

/* Runs one launch in the reference and through `run`, and prints it if their results differ. */
bool launch_agrees_in(dice *d, const launch_family *family, const reference_kernel *reference,
                      launch_runner *run, void *context);
/* The same for the CPU's code. */
bool launch_agrees(dice *d, const launch_family *family, const reference_kernel *reference,
                   const us_kernel_info *info, us_cpu_entry *entry, const us_cpu_traits *traits);
