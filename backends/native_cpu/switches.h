/* switches.h: the environment variables that steer the CPU engine; see docs/cpu.md.
 *
 * Threads: any call, from any thread. The variables are read once. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Zero leaves each choice to the engine. */
typedef struct {
    uint32_t threads;      /* UNDERSTUDY_CPU_THREADS=N */
    uint32_t width;        /* UNDERSTUDY_CPU_WIDTH=N */
    uint32_t jam[2];       /* UNDERSTUDY_CPU_JAM=X or XxY */
    bool quick, optimized; /* UNDERSTUDY_CPU_TIER=quick|optimized */
    char target[32];       /* UNDERSTUDY_CPU_TARGET=an LLVM processor name */
    bool perf_map;         /* UNDERSTUDY_PERF_MAP=1 */
    char complaint[160];   /* if not empty, what is wrong with one of them */
} us_cpu_switches;

const us_cpu_switches *us_cpu_switches_get(void);
