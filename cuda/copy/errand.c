#include "cuda/copy/errand.h"

#include "cuda/copy/transfer.h"

void gears_errand_await(errand *step, task_list *waiters) {
    if (!step->batch) {
        step->obstacle = waiters;
    }
}

/* Waiting for the newest first makes the steps few. */
bool gears_errand_await_stream(errand *step, device_stream *stream, uint64_t limit) {
    stream_batch *batch = gears_stream_find(stream, limit);
    if (batch && (!step->batch || batch->ticket > step->batch->ticket)) {
        step->obstacle = &batch->waiters;
        step->stream = stream;
        step->batch = batch;
    }
    return batch != NULL;
}

bool gears_errand_waits(errand *step) {
    task_record *task = step->task;
    gears_transfer_release(step);
    if (task_is_held(task)) {
        return true; /* the last of its transfers wakes it */
    }
    if (step->batch) {
        gears_stream_seal_batch(step->stream, step->batch);
    }
    if (!step->obstacle && !step->must_look_again) {
        return false;
    }
    task_list_append(step->obstacle ? step->obstacle : &step->engine->ready, task);
    return true;
}
