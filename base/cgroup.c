/* Reading a control group's CPU and memory limits from its files. See cgroup.h. */
#include "base/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const cgroup_paths gears_system_cgroup = {"/proc/self/cgroup", "/sys/fs/cgroup"};

typedef uint64_t limit_reader(const char *folder);

static uint64_t tighter(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

/* The positive number that is word `position` of a file, or 0: "max" and "-1" mean no limit. */
static uint64_t read_number(const char *folder, const char *name, int position) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) {
        return 0;
    }
    FILE *file = fopen(path, "re");
    if (!file) {
        return 0;
    }
    char words[2][32];
    int count = fscanf(file, "%31s %31s", words[0], words[1]);
    fclose(file);
    if (count <= position) {
        return 0;
    }
    char *end = NULL;
    long long number = strtoll(words[position], &end, 10);
    return *end == '\0' && number > 0 ? (uint64_t)number : 0;
}

static uint64_t read_cores(const char *folder) {
    uint64_t quota = read_number(folder, "cpu.max", 0);
    uint64_t period = read_number(folder, "cpu.max", 1);
    if (period == 0) {
        quota = read_number(folder, "cpu.cfs_quota_us", 0);
        period = read_number(folder, "cpu.cfs_period_us", 0);
    }
    return quota && period ? (quota + period - 1) / period : UINT64_MAX;
}

static uint64_t read_memory(const char *folder) {
    uint64_t bytes = read_number(folder, "memory.max", 0);
    if (bytes == 0) {
        bytes = read_number(folder, "memory.limit_in_bytes", 0);
    }
    return bytes ? bytes : UINT64_MAX;
}

/* In a container the mount shows only the end of the group's path, so the deeper folders do not
 * exist and the limit is found at the mount itself. */
static uint64_t limit_along(const char *mount, const char *hierarchy, const char *group,
                            limit_reader *read) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s/%s%s", mount, hierarchy, group) >= (int)sizeof folder) {
        return UINT64_MAX;
    }
    char *group_start = folder + strlen(folder) - strlen(group);
    uint64_t limit = read(folder);
    for (char *slash = strrchr(group_start, '/'); slash; slash = strrchr(group_start, '/')) {
        *slash = '\0';
        limit = tighter(limit, read(folder));
    }
    return limit;
}

static bool names_controller(char *controllers, const char *wanted) {
    for (char *name = strsep(&controllers, ","); name; name = strsep(&controllers, ",")) {
        if (strcmp(name, wanted) == 0) {
            return true;
        }
    }
    return false;
}

/* A line is "number:controllers:group". Version 2 has no controllers there, and one hierarchy. */
static uint64_t limit_of_line(char *line, const char *mount, const char *controller,
                              limit_reader *read) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    const char *group = strsep(&line, "\n");
    if (!controllers || !group) {
        return UINT64_MAX;
    }
    if (*controllers == '\0') {
        return limit_along(mount, ".", group, read);
    }
    if (names_controller(controllers, controller)) {
        return limit_along(mount, controller, group, read);
    }
    return UINT64_MAX;
}

static uint64_t limit_of(cgroup_paths paths, const char *controller, limit_reader *read) {
    uint64_t limit = UINT64_MAX;
    FILE *file = fopen(paths.membership, "re");
    if (!file) {
        return limit;
    }
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        limit = tighter(limit, limit_of_line(line, paths.mount, controller, read));
    }
    fclose(file);
    return limit;
}

uint64_t gears_cgroup_cores(cgroup_paths paths) {
    return limit_of(paths, "cpu", read_cores);
}

uint64_t gears_cgroup_memory(cgroup_paths paths) {
    return limit_of(paths, "memory", read_memory);
}
