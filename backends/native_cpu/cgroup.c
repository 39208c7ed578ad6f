#include "backends/native_cpu/cgroup.h"

#include "support/numbers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Leaves a value 0 where the file has no positive number, as with "max" and "-1". */
static void read_numbers(const char *folder, const char *name, uint64_t *values, int count)
{
    char path[2 * PATH_MAX], text[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *at = fgets(text, sizeof text, file);
    for (int i = 0; at && i < count; i++) {
        long long value = strtoll(at, &at, 10);
        values[i] = value > 0 ? value : 0;
    }
    fclose(file);
}

static void read_group(const char *folder, const char *controller, us_cgroup_limits *limits)
{
    uint64_t quota[2] = {0}, memory = 0;
    if (!*controller) {
        read_numbers(folder, "cpu.max", quota, 2);
        read_numbers(folder, "memory.max", &memory, 1);
    } else if (strcmp(controller, "cpu") == 0) {
        read_numbers(folder, "cpu.cfs_quota_us", &quota[0], 1);
        if (quota[0])
            read_numbers(folder, "cpu.cfs_period_us", &quota[1], 1);
    } else {
        read_numbers(folder, "memory.limit_in_bytes", &memory, 1);
    }
    if (quota[0] && quota[1])
        limits->cores = us_min(limits->cores, us_divide_up(quota[0], quota[1]));
    if (memory)
        limits->memory_bytes = us_min(limits->memory_bytes, memory);
}

/* Every ancestor limits too. In a container the path may not exist, and the root is ours. */
static void read_ancestors(const char *mount, const char *controller, char *group,
                           us_cgroup_limits *limits)
{
    char *end = group + (strcmp(group, "/") == 0 ? 0 : strlen(group));
    for (; end; end = strrchr(group, '/')) {
        *end = '\0';
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s/%s%s", mount, controller, group);
        read_group(folder, controller, limits);
    }
}

us_cgroup_limits us_cgroup_read(const char *membership, const char *mount)
{
    us_cgroup_limits limits = {UINT64_MAX, UINT64_MAX};
    FILE *file = fopen(membership, "re");
    if (!file)
        return limits;

    /* Each line is ID:CONTROLLER,...:PATH, and version 2 names no controller. */
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        while (group && controllers) {
            const char *controller = strsep(&controllers, ",");
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s", group);
            if (!*controller || strcmp(controller, "cpu") == 0 || strcmp(controller, "memory") == 0)
                read_ancestors(mount, controller, path, &limits);
        }
    }
    fclose(file);
    return limits;
}
