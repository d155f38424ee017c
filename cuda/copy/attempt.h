/* One step of what a task has come to the engine for: a launch, a fetch or a split.
 *
 * A step looks at all that the task needs, starts the copies that can start, and notes what else
 * holds it up. If anything does the task waits, and later takes the same step from the top. So
 * there is no state to resume from, and nothing is stale after a wait. */
#ifndef GEARS_CUDA_COPY_ATTEMPT_H
#define GEARS_CUDA_COPY_ATTEMPT_H

#include "cuda/core/engine.h"

/* Set the first two members, and leave the rest zero. */
typedef struct {
    device_engine *engine;
    task_record *task;
    device_transfer *open_transfer; /* held back, in case the next leaf continues it */
    size_t compute_stream_bytes;    /* of downloads that it has put on compute streams */
    bool must_retry;                /* it has asked for a download, which may even be over by now */
    task_list *blocker;             /* the waiters of something that holds it up */
    uint64_t transfer_number;       /* if that is a transfer: the newest one's */
    device_stream *stream;          /* if that is a batch: the newest one, and its stream */
    const stream_batch *batch;
} engine_attempt;

/* Notes a blocker. */
void gears_attempt_await(engine_attempt *attempt, task_list *waiters);

/* The same for a stream's batches up to a batch id. Returns whether any is in flight. */
bool gears_attempt_await_stream(engine_attempt *attempt, device_stream *stream, uint64_t limit);

/* Returns true if the task has been put to wait, which ends the step. It waits for its own copies
 * first, so no copy outlives the task that started it. */
bool gears_attempt_wait_if_blocked(engine_attempt *attempt);

#endif
