/* machine.h: the host, as far as this process may use it.
 *
 * Threads: any call, from any thread. */
#pragma once
#include <stdint.h>

typedef struct {
    char name[128], vendor[64];
    uint32_t vendor_id, clock_mhz;
    uint64_t identity; /* a hash of the processor's model and features */
    unsigned cores;    /* by the affinity mask and the cgroup's quota, or UNDERSTUDY_CPU_THREADS */
    uint64_t memory_bytes; /* installed, or the cgroup's limit */
    uint64_t cache_bytes;  /* of the last level */
    uint32_t cache_line_bytes;
} us_machine_info;

const us_machine_info *us_this_machine(void);

/* Lets this thread run wherever the process may, whatever it inherited from its creator. */
void us_cpu_unpin_thread(void);
