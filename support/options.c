#include "support/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define X(ID, option, argument, help) {option, "UNDERSTUDY_" #ID, argument, help},
const us_option_info us_options[US_OPTION_COUNT] = {US_OPTIONS(X)};
#undef X

const char *us_option_text(us_option_id id)
{
    const char *text = getenv(us_options[id].variable);
    return text && *text ? text : NULL;
}

bool us_option_switch(us_option_id id)
{
    const char *text = us_option_text(id);
    return text && strcmp(text, "0") != 0;
}

static bool parse_number(const char *text, uint64_t *out)
{
    char *end = NULL;
    errno = 0;
    *out = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0;
}

uint64_t us_option_number(us_option_id id, uint64_t absent)
{
    const char *text = us_option_text(id);
    uint64_t number = 0;
    return text && parse_number(text, &number) ? number : absent;
}

const char *us_option_backend(void)
{
    const char *named = us_option_text(US_OPTION_BACKEND);
    if (named)
        return named;
    return us_option_text(US_OPTION_DEVICES) || us_option_text(US_OPTION_MACHINE) ? "sim" : NULL;
}

static bool backend_is(const char *name)
{
    const char *backend = us_option_backend();
    return backend && strcmp(backend, name) == 0;
}

static bool backend_has_driver(void)
{
    return backend_is("cuda") || backend_is("level_zero");
}

bool us_option_simulated(void)
{
    return backend_is("sim") ||
           (backend_has_driver() && us_option_switch(US_OPTION_SIMULATE_DRIVER));
}

static bool check_number(us_option_id id, uint64_t least, uint64_t most, us_log *log)
{
    const char *text = us_option_text(id);
    uint64_t number = 0;
    if (!text || (parse_number(text, &number) && number >= least && number <= most))
        return true;
    us_log_add(log, "--%s (%s) takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
               us_options[id].option, us_options[id].variable, least, most, text);
    return false;
}

static bool check_backend(us_log *log)
{
    const char *backend = us_option_backend();
    if (backend && !backend_is("cpu") && !backend_is("sim") && !backend_has_driver()) {
        us_log_add(log, "--backend (%s) takes %s, not '%s'", us_options[US_OPTION_BACKEND].variable,
                   us_options[US_OPTION_BACKEND].argument, backend);
        return false;
    }
    if (us_option_switch(US_OPTION_SIMULATE_DRIVER) && !backend_has_driver()) {
        us_log_add(log, "--simulate-driver needs --backend cuda or --backend level_zero");
        return false;
    }
    return true;
}

bool us_options_check(us_log *log)
{
    return check_backend(log) && check_number(US_OPTION_DEVICES, 1, US_MAX_DEVICES, log) &&
           check_number(US_OPTION_SEED, 0, UINT64_MAX, log) &&
           check_number(US_OPTION_EXPLORE, 1, UINT32_MAX, log) &&
           check_number(US_OPTION_CACHE_MAX_MB, 0, UINT32_MAX, log);
}
