/* state.h: what all parts of the simulator share. The settings never change once it has started.
 *
 * Threads: one lock guards commands, streams, histories and memory accounts. Nothing that holds it
 * may touch an allocation through the program's address, since the fault handler takes it too. */
#pragma once
#include "backends/common/core.h"
#include "simulator/config/settings.h"

#include <pthread.h>

struct us_unit {
    us_unit_info info;
    uint32_t index;
    uint64_t used_bytes;
    uint64_t peers; /* bit d: access to device d is enabled */
    uint64_t commands;
    bool lost;
};

typedef struct {
    us_settings settings;
    us_host host;
    const char *const
        *hints; /* by kind, in the words of a vendor API; it or an entry may be NULL */
    us_unit units[US_MAX_DEVICES];

    pthread_mutex_t lock;
    uint64_t submitted; /* the number of the last command */
    uint64_t host_time; /* rises with each thing that the host does and we can see */
} us_simulator_state;

extern us_simulator_state us_sim;

#define US_CHECKING(ID) ((us_sim.settings.checks & US_CHECK(ID)) != 0)

static inline void us_sim_lock(void)
{
    pthread_mutex_lock(&us_sim.lock);
}

static inline void us_sim_unlock(void)
{
    pthread_mutex_unlock(&us_sim.lock);
}

/* A well-mixed function of the seed and `salt`. */
uint64_t us_seeded(uint64_t salt);

ur_result_t us_sim_out_of_memory(void);
