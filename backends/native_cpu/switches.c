#include "backends/native_cpu/switches.h"

#include "backends/native_cpu/pool.h"
#include "support/numbers.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WIDTH = 64, MAX_JAM = 16 };

static us_cpu_switches switches;

/* Returns what follows the number, or NULL if there is none from 1 to `limit`. */
static const char *parse_count(const char *text, uint32_t limit, uint32_t *out)
{
    char *end;
    unsigned long value = strtoul(text, &end, 10);
    if (value < 1 || value > limit)
        return NULL;
    *out = value;
    return end;
}

static bool parse_threads(const char *text)
{
    text = parse_count(text, US_POOL_MAX_SEATS, &switches.threads);
    return text && !*text;
}

static bool parse_width(const char *text)
{
    text = parse_count(text, MAX_WIDTH, &switches.width);
    return text && !*text && us_is_power_of_two(switches.width);
}

static bool parse_jam(const char *text)
{
    switches.jam[1] = 1;
    text = parse_count(text, MAX_JAM, &switches.jam[0]);
    if (text && *text == 'x')
        text = parse_count(text + 1, MAX_JAM, &switches.jam[1]);
    return text && !*text;
}

static bool parse_tier(const char *text)
{
    switches.quick = strcmp(text, "quick") == 0;
    switches.optimized = strcmp(text, "optimized") == 0;
    return switches.quick || switches.optimized;
}

static bool parse_target(const char *text)
{
    return snprintf(switches.target, sizeof switches.target, "%s", text) <
           (int)sizeof switches.target;
}

static bool parse_perf_map(const char *text)
{
    switches.perf_map = strcmp(text, "1") == 0;
    return switches.perf_map || strcmp(text, "0") == 0;
}

static void read_switches(void)
{
    static const struct {
        const char *variable, *expected;
        bool (*parse)(const char *text);
    } table[] = {
        {"UNDERSTUDY_CPU_THREADS", "a number from 1 to 256", parse_threads},
        {"UNDERSTUDY_CPU_WIDTH", "a power of two from 1 to 64", parse_width},
        {"UNDERSTUDY_CPU_JAM", "X or XxY, with numbers from 1 to 16", parse_jam},
        {"UNDERSTUDY_CPU_TIER", "quick or optimized", parse_tier},
        {"UNDERSTUDY_CPU_TARGET", "a processor's name, such as x86-64-v3", parse_target},
        {"UNDERSTUDY_PERF_MAP", "0 or 1", parse_perf_map},
    };
    for (size_t i = 0; i < US_COUNT(table); i++) {
        const char *text = getenv(table[i].variable);
        if (text && *text && !table[i].parse(text))
            snprintf(switches.complaint, sizeof switches.complaint, "%s is '%.40s', but must be %s",
                     table[i].variable, text, table[i].expected);
    }
}

const us_cpu_switches *us_cpu_switches_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_switches);
    return &switches;
}
