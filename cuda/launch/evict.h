/* Making room on a GPU. What cannot be done at once is started, and the errand gets an obstacle. */
#ifndef GEARS_CUDA_LAUNCH_EVICT_H
#define GEARS_CUDA_LAUNCH_EVICT_H

#include "cuda/launch/segment.h"
#include "cuda/memory/record.h"

/* Drops a replica, once it is idle and not the only copy. */
void gears_replica_vacate(errand *step, replica *copy);

/* For a launch: frees so many bytes of buffers that nobody holds, and that it has not chosen. */
void gears_evict(errand *step, size_t bytes);

#endif
