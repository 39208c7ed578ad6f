/* switches.h: the backend's environment variables, which docs/cuda.md describes. */
#pragma once
#include "backends/cuda/driver.h"

typedef struct {
    uint32_t repeat; /* how often each GPU is listed */
    uint32_t jam[2]; /* see us_ptx_variant */
    bool batches;    /* brief launches may share an event, and wait for a graph to fill */
} us_cuda_switches;

/* Set once, by the backend's start. */
extern us_cuda_switches us_cuda_switch;
ur_result_t us_cuda_read_switches(void);
