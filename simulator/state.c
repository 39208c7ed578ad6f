#include "simulator/state.h"

#include <xxhash.h>

us_simulator_state us_sim = {.lock = PTHREAD_MUTEX_INITIALIZER};

uint64_t us_seeded(uint64_t salt)
{
    return XXH3_64bits_withSeed(&salt, sizeof salt, us_sim.settings.seed);
}

ur_result_t us_sim_out_of_memory(void)
{
    return us_sim.host.fail(UR_RESULT_ERROR_OUT_OF_HOST_MEMORY, 0,
                            "the simulator is out of memory");
}
