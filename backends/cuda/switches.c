#include "backends/cuda/switches.h"

#include "support/options.h"

#include <stdlib.h>

enum { MOST_JAMMED = 8 };

us_cuda_switches us_cuda_switch;

/* Reads `count` numbers with an x between them. An unset variable leaves them alone. */
static ur_result_t read_numbers(const char *name, uint32_t low, uint32_t high, unsigned count,
                                uint32_t *out)
{
    const char *text = getenv(name);
    char *at = (char *)text;
    for (unsigned i = 0; text && *text && i < count; i++, at++) {
        const char *digits = at;
        unsigned long number = strtoul(digits, &at, 10);
        if (at == digits || number < low || number > high || *at != (i + 1 < count ? 'x' : '\0'))
            return us_core->fail(UR_RESULT_ERROR_INVALID_VALUE, 0,
                                 "%s is \"%s\", but must be %s from %u to %u", name, text,
                                 count > 1 ? "XxY with numbers" : "a number", low, high);
        out[i] = number;
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_cuda_read_switches(void)
{
    /* A simulated driver must see exactly the program's order, whatever the timing. */
    uint32_t batches = !us_option_simulated();
    us_cuda_switch.repeat = 1;
    US_TRY(read_numbers("UNDERSTUDY_CUDA_REPEAT", 1, US_MAX_DEVICES, 1, &us_cuda_switch.repeat));
    US_TRY(read_numbers("UNDERSTUDY_CUDA_JAM", 1, MOST_JAMMED, 2, us_cuda_switch.jam));
    US_TRY(read_numbers("UNDERSTUDY_CUDA_BATCH", 0, 1, 1, &batches));
    us_cuda_switch.batches = batches;
    return UR_RESULT_SUCCESS;
}
