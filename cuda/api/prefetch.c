/* gears_prefetch. To send a gear home, its task has it fetched. For a GPU, the task takes the first
 * steps of a launch: it reserves memory and uploads, but puts no kernel on a stream. */
#include "base/error.h"
#include "codegear/dispatch.h"
#include "cuda/copy/fetch.h"
#include "cuda/launch/frame.h"
#include "cuda/launch/launch.h"
#include "cuda/launch/reserve.h"
#include "task/proxy.h"
#include "task/submit/submit.h"

static void end_in_engine(task_record *task) {
    task_go_on(task, CHAIN_ENDS);
    task_leave_workers(task);
    gears_engine_return(task);
}

/* ---- Home. */

static void download(device_engine *engine, task_record *task) {
    if (gears_fetch_advance(&(engine_attempt){.engine = engine, .task = task})) {
        end_in_engine(task);
    }
}

/* On a worker, the task has had its gear fetched as any does. */
static int send_home(gears_context *context, void *frame) {
    if (context->route != ROUTE_DEVICE) {
        return gears_exit(context);
    }
    ((engine_frame *)frame)->step = download;
    return gears_engine_hand_off(context, frame);
}

static gears_code to_host_code = {LIBRARY_SEGMENT(to_host_code), .name = "gears_prefetch",
                                  .run = send_home, .frame_size = sizeof(engine_frame),
                                  .cuda = &gears_no_launch};

/* ---- To a GPU. */

static void finish(task_record *task) {
    gears_reserve_end(task);
    end_in_engine(task);
}

/* Later launches on the gear wait for this task, and so do not hold up a stream meanwhile. */
static void await_uploads(device_engine *engine, task_record *task) {
    engine_attempt attempt = {.engine = engine, .task = task};
    gears_reserve_end(task);
    gears_order_await(&attempt);
    if (!gears_attempt_wait_if_blocked(&attempt)) {
        finish(task);
    }
}

static bool must_stop(task_record *task) {
    return task_has_failed_copy(task) || launch_of(task)->gpu->fault ||
           task_take_cancellation(task);
}

static void upload(device_engine *engine, task_record *task) {
    engine_attempt attempt = {.engine = engine, .task = task};
    launch_order order = {.attempt = &attempt};
    if (!must_stop(task)) {
        gears_order_survey(&order);
    }
    if (gears_attempt_wait_if_blocked(&attempt)) {
        return;
    }
    if (order.missing_entries == 0) {
        finish(task);
        return;
    }
    launch_of(task)->header.step = await_uploads;
    gears_order_upload(&order);
    if (!gears_attempt_wait_if_blocked(&attempt)) {
        await_uploads(engine, task);
    }
}

/* It is no error if the GPU has no room. */
static void reserve(device_engine *engine, task_record *task) {
    launch_of(task)->gpu = &engine->devices[task->context.device];
    engine_attempt attempt = {.engine = engine, .task = task};
    int status = must_stop(task) ? GEARS_ERROR_CANCELLED : gears_prepare_and_reserve(&attempt);
    if (status == GEARS_OK) {
        launch_of(task)->header.step = upload;
        upload(engine, task);
    } else if (status != RESERVE_WAITS) {
        finish(task);
    }
}

/* It runs on a worker only if the GPU was not open. */
static int prefetch(gears_context *context, void *frame) {
    if (context->route != ROUTE_DEVICE &&
        !gears_gpu_is_at_hand(task_runtime(task_of_context(context)), context->device)) {
        return gears_exit(context);
    }
    int status = gears_launch_describe(context, &gears_no_launch, frame);
    if (status != GEARS_OK) {
        return status;
    }
    ((launch_frame *)frame)->header.step = reserve;
    return gears_engine_hand_off(context, frame);
}

static gears_code to_gpu_code = {LIBRARY_SEGMENT(to_gpu_code), .name = "gears_prefetch",
                                 .run = prefetch, .frame_size = sizeof(launch_frame),
                                 .cuda = &gears_no_launch};

int gears_prefetch(gears_scope *scope, gears_gear *gear, gears_processor to, size_t index) {
    bool is_for_gpu = to == GEARS_CUDA;
    gears_task task = {
        .code = is_for_gpu ? &to_gpu_code : &to_host_code,
        .on = GEARS_EITHER,
        .device = is_for_gpu ? index : 0,
        GEARS_USES(gears_use(gear, is_for_gpu ? GEARS_READ | GEARS_ORDER_ONLY : GEARS_READ))};
    if (is_for_gpu || to == GEARS_CPU) {
        return gears_submit(scope, &task);
    }
    int status = proxy_ops_of(scope) ? GEARS_OK : gears_scope_check(scope, "gears_prefetch");
    if (status != GEARS_OK) {
        return status;
    }
    return gears_refuse_task(
        scope, task.code,
        REFUSE(GEARS_ERROR_INVALID, "it is to GEARS_CPU or GEARS_CUDA, and not to %d", (int)to));
}
