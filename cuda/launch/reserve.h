/* Finding device memory for all of a launch's gears at once.
 *
 * A launch that holds memory never waits for more, and launches take their turns in order. So
 * whatever fits in the budget gets its room in the end, and whatever does not fails at once. */
#ifndef GEARS_CUDA_LAUNCH_RESERVE_H
#define GEARS_CUDA_LAUNCH_RESERVE_H

#include "cuda/copy/attempt.h"

enum {
    RESERVE_WAITS = 1 /* beside the statuses: the task has been put to wait */
};

/* Gives each operand a buffer, which it holds, and each of their leaves a replica in that. */
int gears_reserve(engine_attempt *attempt);

/* Gives each operand the buffer of its whole root, without holding it. Returns false, and gives
 * none, unless each root has that and no other, and no launch is waiting for room. Then
 * gears_reserve has nothing to wait for, and takes the same buffers. */
bool gears_reserve_peek(task_record *task);

/* Lets go of the buffers, and of the task's turn if it has that. */
void gears_reserve_end(task_record *task);

#endif
