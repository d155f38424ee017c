#include "cores.h"

#include "common/program.h"

#include <mpi.h>
#include <sched.h>

void confine_rank(size_t cores) {
    int rank = 0;
    int ranks = 0;
    cpu_set_t allowed;
    cpu_set_t own;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof allowed, &allowed);
    if ((size_t)CPU_COUNT(&allowed) < cores * (size_t)ranks) {
        program_fail(EXIT_BAD_INPUT, "%d ranks cannot each have %zu of %d cores", ranks, cores,
                     CPU_COUNT(&allowed));
    }
    for (size_t core = 0, seen = 0; cores > 0 && core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &allowed) && seen++ / cores == (size_t)rank) {
            CPU_SET(core, &own);
        }
    }
    sched_setaffinity(0, sizeof own, cores > 0 ? &own : &allowed);
}
