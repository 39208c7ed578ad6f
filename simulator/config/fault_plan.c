#include "simulator/config/fault_plan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_DELAY_MS = 20, DELAY_LIMIT_MS = 60000 };

static bool take(const char **at, const char *word)
{
    if (strncmp(*at, word, strlen(word)) != 0)
        return false;
    *at += strlen(word);
    return true;
}

static bool take_number(const char **at, uint64_t least, uint64_t most, uint64_t *out)
{
    if (!isdigit((unsigned char)**at))
        return false;
    char *end = NULL;
    *out = strtoull(*at, &end, 10);
    *at = end;
    return *out >= least && *out <= most;
}

static bool take_count(const char **at, uint64_t *out)
{
    return take_number(at, 1, INT64_MAX, out);
}

static bool take_link_end(const char **at, uint32_t device_count, uint64_t *out)
{
    *out = US_MAX_DEVICES;
    return take(at, "host") || take_number(at, 0, device_count - 1, out);
}

/* fault: "oom=" N | "build=" N | "launch=" N | "lost=" DEVICE ["@" N] | "slow=" A "-" B ["@" MS] */
static bool take_fault(const char **at, uint32_t device_count, us_fault_plan *plan)
{
    uint64_t a = 0;
    uint64_t b = 0;
    uint64_t delay = DEFAULT_DELAY_MS;
    if (take(at, "oom="))
        return take_count(at, &plan->allocation);
    if (take(at, "build="))
        return take_count(at, &plan->build);
    if (take(at, "launch="))
        return take_count(at, &plan->launch);
    if (take(at, "lost=")) {
        if (!take_number(at, 0, device_count - 1, &a))
            return false;
        plan->lost_at[a] = 1;
        return !take(at, "@") || take_count(at, &plan->lost_at[a]);
    }
    if (!take(at, "slow=") || !take_link_end(at, device_count, &a) || !take(at, "-") ||
        !take_link_end(at, device_count, &b) ||
        (take(at, "@") && !take_number(at, 1, DELAY_LIMIT_MS, &delay)))
        return false;
    plan->delay_ms[a][b] = plan->delay_ms[b][a] = (uint32_t)delay;
    return true;
}

bool us_fault_plan_parse(const char *spec, uint32_t device_count, us_fault_plan *plan, us_log *log)
{
    memset(plan, 0, sizeof *plan);
    for (const char *at = spec; at; at = *at ? at + 1 : NULL) {
        const char *start = at;
        if (!take_fault(&at, device_count, plan) || (*at && *at != ',')) {
            us_log_add(log,
                       "--fail: cannot read '%.*s'; it takes oom=N, build=N, launch=N, "
                       "lost=DEVICE[@N] and slow=A-B[@MS], with N from 1 and devices 0 to %u",
                       (int)strcspn(start, ","), start, device_count - 1);
            return false;
        }
    }
    return true;
}
