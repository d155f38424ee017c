/* An *attempt* is one try at a task's current step in the engine: a step of a launch, a fetch or a
 * split.
 *
 * An attempt looks at all that the task needs, starts the copies that can start, and notes a
 * *blocker*: a batch, a transfer or a reserved buffer that the task must wait for. If there is a
 * blocker the task waits, and later tries the same step from the top. So there is no state to
 * resume from, and nothing is stale after a wait. */
#ifndef GEARS_CUDA_COPY_ATTEMPT_H
#define GEARS_CUDA_COPY_ATTEMPT_H

#include "cuda/core/engine.h"

/* Set the first two members, and leave the rest zero. */
typedef struct {
    device_engine *engine;
    task_record *task;
    device_transfer *open_transfer; /* not started yet: the next leaf may extend it */
    size_t compute_stream_bytes;    /* of its downloads on compute streams */
    bool must_retry;                /* it needed a download, which may be over by now */
    task_list *blocker;             /* the blocker's list of waiters, or NULL */
    uint64_t transfer_number;       /* the newest transfer that blocks it */
    device_stream *stream;          /* the newest batch that blocks it, and its stream */
    const stream_batch *batch;
} engine_attempt;

/* Notes a blocker, by its list of waiters. */
void gears_attempt_await(engine_attempt *attempt, task_list *waiters);

/* Notes a stream's batches up to the id `limit` as blockers. Returns whether any is in flight. */
bool gears_attempt_await_stream(engine_attempt *attempt, device_stream *stream, uint64_t limit);

/* Fails the task for the cause in this thread's error text, as a failed copy. */
void gears_task_fail_copy(task_record *task, int status);

/* Starts the open transfer. Returns true if the task has been put to wait, which ends the attempt.
 * A task waits for its own transfers first, so none of them outlives it. */
bool gears_attempt_wait_if_blocked(engine_attempt *attempt);

#endif
