#include "backends/common/defaults.h"

#include "support/clock.h"

ur_result_t us_default_open(us_unit *unit)
{
    (void)unit;
    return UR_RESULT_SUCCESS;
}

void us_default_close(us_unit *unit)
{
    (void)unit;
}

uint64_t us_default_clock(us_unit *unit)
{
    (void)unit;
    return us_nanoseconds();
}
