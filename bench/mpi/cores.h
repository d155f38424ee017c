#ifndef BENCH_MPI_CORES_H
#define BENCH_MPI_CORES_H

#include <stddef.h>

/* Keeps the calling thread, and those that it starts later, to so many cores that no other rank
 * has. With 0 it does nothing. It exits if there are too few. */
void confine_rank(size_t cores);

#endif
