/* How many cores and how much memory the process may use, within its affinity and control group. */
#include <gears/machine.h>

#include "base/cgroup.h"
#include "base/cores.h"

#include <unistd.h>

size_t gears_machine_cores(void) {
    core_set cores;
    return gears_cores_of_thread(&cores) ? gears_cores_usable(&cores) : 1;
}

uint64_t gears_machine_memory(void) {
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limit = gears_cgroup_memory(gears_system_cgroup);
    return limit < physical ? limit : physical;
}
