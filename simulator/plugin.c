#include "simulator/simulator.h"

__attribute__((visibility("default"))) ur_result_t us_backend_start(const us_host *host,
                                                                    const us_backend **out)
{
    return us_simulator_start(host, out);
}
