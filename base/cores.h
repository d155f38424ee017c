/* Sets of cores, as Linux numbers them, and how near two cores are. */
#ifndef GEARS_BASE_CORES_H
#define GEARS_BASE_CORES_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_CORES = 8192 /* as many as Linux allows */
};

typedef struct {
    cpu_set_t parts[MAX_CORES / CPU_SETSIZE];
} core_set;

static inline size_t core_set_count(const core_set *cores) {
    return (size_t)CPU_COUNT_S(sizeof cores->parts, cores->parts);
}

/* Stores the calling thread's affinity. Returns false if the system does not tell. */
bool gears_cores_of_thread(core_set *cores);

/* Reads a list such as "0-3,8", and refuses a core that the process may not use. "all" is every
 * core that it may, whatever the calling thread is pinned to. `source` is for messages. */
int gears_cores_read(const char *list, const char *source, core_set *cores);

/* How many workers these cores can keep busy under the cgroup's CPU quota. */
size_t gears_cores_usable(const core_set *cores);

/* Removes all cores but number `index` of those in the set. */
void gears_cores_keep_one(core_set *cores, size_t index);

/* A core's NUMA node, in the upper half, and the last-level cache that it shares. */
typedef uint32_t core_place;

typedef enum {
    SAME_CACHE,
    SAME_NODE,
    OTHER_NODE,
    TOO_FAR /* beyond any distance */
} core_distance;

static inline core_distance distance_between(core_place first, core_place second) {
    if (first == second) {
        return SAME_CACHE;
    }
    return first >> 16 == second >> 16 ? SAME_NODE : OTHER_NODE;
}

/* The place of the core that the calling thread is on. Where the system does not tell of caches,
 * the cores of a node count as sharing one. */
core_place gears_place_of_thread(void);

#endif
