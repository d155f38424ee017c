/* Reading lists of cores, and finding which cores the process may use. See cores.h. */
#include "base/cores.h"

#include "base/cgroup.h"
#include "base/compiler.h"
#include "base/error.h"
#include "base/options.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

bool gears_cores_of_thread(core_set *cores) {
    return sched_getaffinity(0, sizeof cores->parts, cores->parts) == 0;
}

size_t gears_cores_usable(const core_set *cores) {
    return lesser(core_set_count(cores), gears_cgroup_cores(gears_system_cgroup));
}

/* Only the kernel knows the process's cpuset, and it tells by cutting an affinity down to that. So
 * the calling thread asks for every core, and then goes back to its own. */
static int find_allowed(core_set *allowed) {
    core_set own;
    memset(allowed, 0xff, sizeof *allowed);
    if (!gears_cores_of_thread(&own) ||
        sched_setaffinity(0, sizeof allowed->parts, allowed->parts) != 0) {
        return REFUSE(GEARS_ERROR_SYSTEM, "cannot choose cores: %s", strerror(errno));
    }
    gears_cores_of_thread(allowed);
    sched_setaffinity(0, sizeof own.parts, own.parts);
    return GEARS_OK;
}

typedef struct {
    size_t first;
    size_t last;
} core_range;

/* Reads "4" or "4-7". Returns the text after it, or NULL if it is neither. */
static const char *read_range(const char *text, core_range *range) {
    text = gears_read_count(text, &range->first);
    range->last = range->first;
    if (text && *text == '-') {
        text = gears_read_count(text + 1, &range->last);
    }
    return range->first <= range->last ? text : NULL;
}

static int add_range(core_set *cores, core_range range, const core_set *allowed,
                     const char *source) {
    for (size_t core = range.first; core <= range.last; core++) {
        if (core >= MAX_CORES || !CPU_ISSET_S(core, sizeof allowed->parts, allowed->parts)) {
            return REFUSE(GEARS_ERROR_INVALID, "%s names core %zu, which this process cannot use",
                          source, core);
        }
        CPU_SET_S(core, sizeof cores->parts, cores->parts);
    }
    return GEARS_OK;
}

static int read_ranges(const char *list, const char *source, const core_set *allowed,
                       core_set *cores) {
    memset(cores, 0, sizeof *cores);
    for (const char *text = list;; text++) {
        core_range range = {0};
        text = read_range(text, &range);
        if (!text || (*text != ',' && *text != '\0')) {
            return REFUSE(GEARS_ERROR_INVALID,
                          "%s is '%.100s', and must be 'all' or a list of cores such as 0-3,8",
                          source, list);
        }
        int status = add_range(cores, range, allowed, source);
        if (status != GEARS_OK || *text == '\0') {
            return status;
        }
    }
}

int gears_cores_read(const char *list, const char *source, core_set *cores) {
    core_set allowed;
    int status = find_allowed(&allowed);
    if (status != GEARS_OK) {
        return status;
    }
    if (strcasecmp(list, "all") == 0) {
        *cores = allowed;
        return GEARS_OK;
    }
    return read_ranges(list, source, &allowed, cores);
}

void gears_cores_keep_one(core_set *cores, size_t index) {
    size_t seen = 0;
    for (size_t core = 0; core < MAX_CORES; core++) {
        if (CPU_ISSET_S(core, sizeof cores->parts, cores->parts) && seen++ != index) {
            CPU_CLR_S(core, sizeof cores->parts, cores->parts);
        }
    }
}

/* It allocates nothing, so that a thread needs no arena of malloc's for it. */
static core_place read_place(unsigned core, unsigned node) {
    char path[80];
    char text[16] = "";
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%u/cache/index3/id", core);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = file >= 0 && read(file, text, sizeof text - 1) > 0;
    if (file >= 0) {
        close(file);
    }
    return node << 16 | (is_read ? (uint16_t)strtoul(text, NULL, 10) : 0);
}

/* Each core is looked up once. Relaxed: threads that race store the same value. */
core_place gears_place_of_thread(void) {
    static _Atomic core_place places_plus_one[MAX_CORES];
    unsigned core = (unsigned)sched_getcpu() % MAX_CORES;
    core_place known = atomic_load_explicit(&places_plus_one[core], memory_order_relaxed);
    if (known == 0) {
        unsigned node = 0;
        syscall(SYS_getcpu, &core, &node, NULL);
        known = read_place(core, node) + 1;
        atomic_store_explicit(&places_plus_one[core % MAX_CORES], known, memory_order_relaxed);
    }
    return known - 1;
}
