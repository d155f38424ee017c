/* The limits that Linux control groups, version 1 or 2, put on a process. */
#ifndef GEARS_BASE_CGROUP_H
#define GEARS_BASE_CGROUP_H

#include <stdint.h>

typedef struct {
    const char *membership; /* the path of a file like /proc/self/cgroup */
    const char *mount;      /* the path of a folder like /sys/fs/cgroup */
} cgroup_paths;

extern const cgroup_paths gears_system_cgroup;

/* The tightest limit on the process's group and the groups above it, or UINT64_MAX. A file that is
 * missing or garbled sets no limit. */
uint64_t gears_cgroup_cores(cgroup_paths paths); /* rounded up */
uint64_t gears_cgroup_memory(cgroup_paths paths);

#endif
