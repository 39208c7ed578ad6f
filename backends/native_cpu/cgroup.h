/* cgroup.h: the limits that control groups, of version 1 or 2, set on a process. */
#pragma once
#include <stdint.h>

/* UINT64_MAX where there is no limit. */
typedef struct {
    uint64_t cores; /* the CPU quota, rounded up */
    uint64_t memory_bytes;
} us_cgroup_limits;

/* `membership` is a file like /proc/self/cgroup, and `mount` a folder like /sys/fs/cgroup. */
us_cgroup_limits us_cgroup_read(const char *membership, const char *mount);
