/* Finding device memory for all of a launch's operands at once.
 *
 * A launch *holds* its buffers from when it reserves them until it is sent, and a held buffer is
 * not evicted. A launch that holds memory never waits for more, and launches take turns, in order,
 * as the GPU's *reserver*. So whatever fits in the budget gets its room in the end, and whatever
 * does not fails at once.
 *
 * A launch that has all its buffers already *passes* the reserver, so that what is on the GPU is
 * used before it is evicted. It cannot starve the reserver: it does not pass to a buffer that the
 * reserver has begun to evict, nor while the reserver waits for buffers that are held. */
#ifndef GEARS_CUDA_LAUNCH_RESERVE_H
#define GEARS_CUDA_LAUNCH_RESERVE_H

#include "cuda/copy/attempt.h"
#include "cuda/launch/frame.h"

enum {
    RESERVE_WAITS = 1 /* beside the statuses: the task has been put to wait */
};

/* Gives each operand a buffer, which the launch holds, and each of its leaves a replica there. */
int gears_reserve(engine_attempt *attempt);

/* In prepare.c: the same for a task that may have views or temporaries. */
int gears_prepare_and_reserve(engine_attempt *attempt);

/* Refuses a launch that can never fit. Otherwise each operand's root then has its `on_device`. */
int gears_reserve_check(const launch_frame *frame);

/* Whether gears_reserve would give each operand the only buffer of its root, with no wait. */
bool gears_reserve_takes_wholes(const task_record *task);

/* Stops holding the buffers, and passes the turn on if the task is the reserver. */
void gears_reserve_end(task_record *task);

#endif
