/* The steps of a launch, from the bottom of the file up: gears_launch_start reserves its memory,
 * gears_launch_gather brings its data to the GPU and then calls send, and await_end waits for its
 * batch. A launch that cannot be sent ends in withdraw. */
#include "cuda/launch/launch.h"

#include "base/error.h"
#include "cuda/copy/fetch.h"
#include "cuda/core/interval.h"
#include "cuda/launch/group.h"
#include "cuda/launch/reserve.h"
#include "cuda/module/image.h"
#include "cuda/module/user_module.h"
#include "task/worker.h"

enum {
    LAUNCHES_PER_BATCH = 32
};

static void fail(task_record *task, int status) {
    const gears_cuda_task *launch = &launch_of(task)->launch;
    if (launch_of(task)->group) {
        gears_group_explain(task, status);
    } else if (launch->kernel) {
        gears_error_format(status, "kernel '%s' of the module %s failed in task '%s': %s",
                           launch->kernel, image_name(launch), code_name(task->code),
                           gears_last_error());
    } else {
        gears_error_format(status, "the host function of task '%s' failed: %s",
                           code_name(task->code), gears_last_error());
    }
    gears_task_note_error(task, status);
}

/* Gives the task back to the runtime. Nothing of the launch is in flight. */
static void finish(task_record *task) {
    if (launch_of(task)->module) {
        gears_user_module_release(launch_of(task)->module);
    }
    bool goes_on = !launch_of(task)->ends_task && !task->scope.cause;
    task_go_on(task, goes_on ? CHAIN_GOES_ON : CHAIN_ENDS);
    gears_launch_frame_end(task);
    gears_engine_return(task);
}

/* ---- The last step. */

/* Waits for the launch's batch. A chain that continues on the CPU fetches its gears meanwhile. */
static void await_end(device_engine *engine, task_record *task) {
    launch_frame *frame = launch_of(task);
    device_stream *stream = &frame->gpu->streams[stream_of(frame->batch_id)];
    if (frame->ends_task && frame->batch_id <= stream->confirmed && !frame->stopped_timers &&
        !gears_stream_find(stream, frame->batch_id)) {
        finish(task);
        return;
    }
    engine_attempt attempt = {.engine = engine, .task = task};
    bool is_in_flight = gears_attempt_await_stream(&attempt, stream, frame->batch_id);
    bool is_lost = !is_in_flight && frame->batch_id > stream->confirmed;
    bool fetches = !frame->ends_task && !is_lost && !task->scope.cause;
    bool must_wait =
        fetches ? !gears_fetch_advance(&attempt) : gears_attempt_wait_if_blocked(&attempt);
    if (must_wait) {
        return;
    }
    int status = gears_timers_collect(frame);
    if (is_lost) {
        status = gears_failure_report(frame->gpu->fault, 0);
    }
    if (status != GEARS_OK) {
        fail(task, status);
    }
    finish(task);
}

/* The last step of a launch that was not sent. Its uploads may have been. */
static void withdraw(device_engine *engine, task_record *task) {
    engine_attempt attempt = {.engine = engine, .task = task};
    gears_reserve_end(task);
    launch_of(task)->header.step = withdraw;
    gears_order_await(&attempt);
    if (gears_attempt_wait_if_blocked(&attempt)) {
        return;
    }
    if (launch_of(task)->group) {
        gears_group_fall_back(task);
    } else {
        finish(task);
    }
}

/* ---- Sending. */

/* Successors need not wait for a kernel that ends its task, since each replica has the kernel's
 * batch id. But they must wait if the launch has no pointer to some leaf, or if the task still has
 * work to do on the CPU: cleanups, timers, or gears and parts that end with it. */
static bool may_release_early(const task_record *task, const launch_order *order) {
    const launch_frame *frame = launch_of(task);
    bool has_cleanups = task->context.extras && task->context.extras->cleanups;
    return frame->ends_task && !order->has_leaf_without_pointer && !task->domain && !has_cleanups &&
           !task->scope.cause && !frame->gpu->fault && !frame->stopped_timers &&
           !(task->flags & TASK_DESTROYS) && !task_runtime(task)->meta.holds_launches;
}

/* Seals the open batch unless the launch may join it. Only small launches of one scope share a
 * batch, so that a wait is never held up for long by work that it is not for. */
static void leave_unsuited_batch(const task_record *task, device_stream *stream) {
    const stream_batch *open = stream->is_open ? newest_batch(stream) : NULL;
    if (open && open->launch_count > 0 &&
        (!launch_of(task)->is_small || open->scope != task->scope.outer)) {
        gears_stream_seal(stream);
    }
}

static stream_batch *commit(task_record *task, device_stream *stream) {
    launch_frame *frame = launch_of(task);
    stream_batch *batch = gears_stream_batch(stream);
    batch->scope = task->scope.outer;
    batch->is_small = frame->is_small;
    unsigned kernels = frame->group ? gears_group_length(task) : 1;
    unsigned weight = frame->group ? gears_group_weight(task) : 1;
    batch->launch_count += weight;
    stream->launch_count += weight;
    if (stream_runs_loop(stream)) { /* which may never make room for the backlog */
        gears_engine_wake(frame->gpu->engine, &stream->backlog);
    }
    frame->batch_id = batch->id;
    frame->header.step = await_end;
    counter_add(&frame->gpu->counters.launches, kernels);
    counter_add(&frame->gpu->counters.graphs, frame->group != NULL);
    gears_order_commit(task);
    if (!frame->ends_task) {
        task_note_launch(task);
    }
    gears_reserve_end(task);
    if (task_runtime(task)->launches_synchronously) {
        gears_stream_drain(stream, task);
    }
    return batch;
}

static bool batch_is_full(const device_stream *stream, const stream_batch *batch) {
    size_t deferred = stream->deferred_count;
    return deferred == MOST_DEFERRED ||
           batch->launch_count >= LAUNCHES_PER_BATCH + (deferred > 0 ? MOST_DEFERRED : 0);
}

/* Releases the task's gears, and leaves the task waiting for its batch. The batch stays open only
 * if no CPU task was released. */
static void release_and_wait(task_record *task, const launch_order *order, stream_batch *batch) {
    task_leave_workers(task);
    if (task_is_inspected(task)) {
        gears_meta_release(task);
    }
    bool cpu_follows = gears_schedule_all(gears_task_release(task));
    task_list_append(&batch->waiters, task);
    if (cpu_follows || !launch_of(task)->is_small || batch_is_full(order->stream, batch)) {
        gears_stream_seal(order->stream);
    }
}

static bool may_have_accumulators(const task_record *task) {
    return (task->flags & (TASK_HAS_TEMPORARIES | TASK_COMBINES)) == TASK_HAS_TEMPORARIES;
}

static int put_on_stream(task_record *task, device_stream *stream) {
    if (launch_of(task)->kernel) {
        int status = gears_kernel_send(task, stream);
        return status == GEARS_OK && UNLIKELY(may_have_accumulators(task))
                   ? gears_accumulators_finish(task, stream)
                   : status;
    }
    gears_deferred_send_all(stream->gpu->engine);
    return launch_of(task)->group ? gears_group_send(task, stream)
                                  : gears_function_call(task, stream);
}

/* Only a launch that has queued up is deferred, so a lone one is as quick as it can be. The tools
 * must see each launch by itself. */
static bool may_defer(task_record *task, const launch_order *order) {
    bool has_queued_up = order->attempt->engine->ready.first || order->stream->launch_count > 0;
    return has_queued_up && launch_of(task)->is_small && may_release_early(task, order) &&
           !(task->flags & TASK_IS_TIMED) && !task_is_inspected(task) &&
           !task_runtime(task)->launches_synchronously;
}

static uint64_t threads_of(const gears_cuda_task *launch) {
    uint64_t blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    uint64_t threads = blocks * launch->block[0] * launch->block[1] * launch->block[2];
    return launch->kernel ? threads : UINT64_MAX;
}

/* For the tools, or for the planner. */
static SLOW_PATH int put_on_stream_timed(task_record *task, device_stream *stream) {
    timed_interval *interval =
        task->flags & TASK_IS_TIMED ? gears_interval_begin(stream) : interval_begin(stream);
    int status = put_on_stream(task, stream);
    if (interval) {
        device_work work = {.task = task, .threads = threads_of(&launch_of(task)->launch)};
        gears_interval_end(interval, stream, status == GEARS_OK ? &work : NULL);
    }
    return status;
}

static SLOW_PATH int put_on_stream_inspected(task_record *task, device_stream *stream) {
    const char *kernel = launch_of(task)->launch.kernel;
    gears_meta_launch(task, kernel ? kernel : code_name(task->code));
    bool is_audited = gears_audit_begin(task, stream);
    int status = put_on_stream_timed(task, stream);
    if (is_audited && status == GEARS_OK) {
        gears_audit_end(task, stream);
    }
    return status;
}

/* Puts the launch on its stream. A host function that fails may have put work there, and so may the
 * start of an accumulator; then the launch counts as sent. */
static void send(task_record *task, const launch_order *order) {
    if (task->claim_count > 0) {
        dep_prefetch_next(task_claims(task)); /* it loads while the driver is busy */
    }
    leave_unsuited_batch(task, order->stream);
    int status = gears_order_follow(order);
    bool starts_accumulators = may_have_accumulators(task);
    bool may_have_work =
        status == GEARS_OK && (launch_of(task)->launch.function || starts_accumulators);
    if (UNLIKELY(starts_accumulators) && status == GEARS_OK) {
        status = gears_accumulators_start(task, order->stream, may_defer(task, order));
    }
    if (status == GEARS_OK && may_defer(task, order) && gears_kernel_defer(task, order->stream)) {
        release_and_wait(task, order, commit(task, order->stream));
        return;
    }
    if (status == GEARS_OK) {
        status = task_is_inspected(task)       ? put_on_stream_inspected(task, order->stream)
                 : task->flags & TASK_IS_TIMED ? put_on_stream_timed(task, order->stream)
                                               : put_on_stream(task, order->stream);
    }
    if (status != GEARS_OK) {
        fail(task, status);
    }
    if (status != GEARS_OK && !may_have_work) {
        withdraw(order->attempt->engine, task);
        return;
    }
    stream_batch *batch = commit(task, order->stream);
    if (may_release_early(task, order)) {
        release_and_wait(task, order, batch);
        gears_fetch_ahead_for_parent(task, order->stream);
    } else {
        await_end(order->attempt->engine, task);
    }
}

static void send_or_queue(task_record *task, const launch_order *order) {
    if (stream_is_full(order->stream)) {
        task_list_append(&order->stream->backlog, task);
    } else {
        send(task, order);
    }
}

/* ---- The steps before sending. */

/* Whether a failed copy, a lost GPU or a cancellation stops the launch. Records the cause if it is
 * new. */
static bool must_withdraw(const engine_attempt *attempt) {
    task_record *task = attempt->task;
    const failure *fault = launch_of(task)->gpu->fault;
    if (task_has_failed_copy(attempt->task)) {
        return true;
    }
    if (fault) {
        fail(task, gears_failure_report(fault, 0));
        return true;
    }
    return task_take_cancellation(task);
}

void gears_launch_gather(device_engine *engine, task_record *task) {
    engine_attempt attempt = {.engine = engine, .task = task};
    if (must_withdraw(&attempt)) {
        withdraw(engine, task);
        return;
    }
    launch_order order = {.attempt = &attempt};
    gears_order_survey(&order);
    if (gears_attempt_wait_if_blocked(&attempt)) {
        return;
    }
    if (order.missing_entries > 0) {
        gears_order_upload(&order);
        if (!gears_attempt_wait_if_blocked(&attempt)) {
            /* This recurses once: nothing is missing now, or the launch must withdraw. */
            gears_launch_gather(engine, task);
        }
    } else {
        send_or_queue(task, &order);
    }
}

/* Returns as gears_reserve does. After GEARS_OK the launch has gone on to its next steps. */
static int reserve_and_go_on(engine_attempt *attempt) {
    task_record *task = attempt->task;
    launch_order order = {.attempt = attempt};
    bool is_resident = gears_order_take_resident(&order);
    int status = is_resident ? GEARS_OK : gears_prepare_and_reserve(attempt);
    if (status != GEARS_OK) {
        return status;
    }
    launch_of(task)->header.step = gears_launch_gather;
    if (is_resident) {
        send_or_queue(task, &order);
    } else {
        gears_launch_gather(attempt->engine, task);
    }
    return GEARS_OK;
}

/* The task repeats this step for as long as it waits for memory. Until it has the memory it has put
 * nothing on a stream, and so can end at once. */
void gears_launch_start(device_engine *engine, task_record *task) {
    launch_frame *frame = launch_of(task);
    frame->gpu = &engine->devices[task->context.device];
    engine_attempt attempt = {.engine = engine, .task = task};
    if (!must_withdraw(&attempt)) {
        int status = gears_launch_prepare(task);
        status = status == GEARS_OK ? reserve_and_go_on(&attempt) : status;
        if (status == GEARS_OK || status == RESERVE_WAITS) {
            return;
        }
        fail(task, status);
    }
    gears_reserve_end(task);
    finish(task);
}
