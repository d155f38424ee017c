/* Noting what blocks an attempt, and putting its task to wait. */
#include "cuda/copy/attempt.h"

#include "base/error.h"
#include "cuda/copy/transfer.h"

void gears_attempt_await(engine_attempt *attempt, task_list *waiters) {
    if (!attempt->batch) {
        attempt->blocker = waiters;
    }
}

/* The newest batch is preferred to any other blocker: it is likely to end last, so few attempts are
 * needed. */
bool gears_attempt_await_stream(engine_attempt *attempt, device_stream *stream, uint64_t limit) {
    stream_batch *batch = gears_stream_find(stream, limit);
    if (batch && (!attempt->batch || batch->id > attempt->batch->id)) {
        attempt->blocker = &batch->waiters;
        attempt->stream = stream;
        attempt->batch = batch;
    }
    return batch != NULL;
}

void gears_task_fail_copy(task_record *task, int status) {
    gears_error_format(status, "task '%s' failed: %s", code_name(task->code), gears_last_error());
    gears_task_note_error(task, status);
    task_note_failed_copy(task);
}

bool gears_attempt_wait_if_blocked(engine_attempt *attempt) {
    task_record *task = attempt->task;
    gears_transfer_start(attempt);
    if (task_has_copies(task)) {
        return true; /* the last of its transfers wakes it */
    }
    if (attempt->batch) {
        gears_stream_seal_batch(attempt->stream, attempt->batch);
    }
    if (!attempt->blocker && !attempt->must_retry) {
        return false;
    }
    task_list_append(attempt->blocker ? attempt->blocker : &attempt->engine->ready, task);
    return true;
}
