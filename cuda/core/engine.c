/* How a task reaches the engine's thread, and how it goes back to the runtime. */
#include "cuda/core/engine.h"

#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "task/wait/waiter.h"

#include <sys/prctl.h>

static _Thread_local device_engine *this_engine;

void gears_engine_init_thread(device_engine *engine) {
    this_engine = engine;
    gears_this_worker = &engine->runner;
    prctl(PR_SET_TIMERSLACK, 1000UL); /* or each nap would be 50 microseconds longer */
    /* Or our calls would break a stream capture that the host program makes meanwhile. */
    engine->driver.capture_mode(&(CUstreamCaptureMode){DRIVER_CAPTURE_RELAXED});
}

void gears_device_take(task_record *task) {
    device_engine *engine = runtime_engine(task_runtime(task));
    off_worker_begin(engine->runtime);
    if (engine == this_engine) {
        task_list_append(&engine->ready, task);
        return;
    }
    task_list_append(&lock_inbox(engine)->tasks, task);
    signal_and_unlock_inbox(engine);
}

gears_code gears_engine_exit_code = {LIBRARY_SEGMENT(gears_engine_exit_code), .name = "exit",
                                     .run = gears_do_nothing};

int gears_engine_hand_off(gears_context *context, void *frame) {
    ((engine_frame *)frame)->hand_off = gears_device_take;
    return context_aim(context, &gears_engine_exit_code, STEP_HAND_OFF);
}

void gears_engine_wake(device_engine *engine, task_list *waiters) {
    if (waiters->first) {
        *(engine->ready.first ? &engine->ready.last->link : &engine->ready.first) = waiters->first;
        engine->ready.last = waiters->last;
        waiters->first = NULL;
    }
}

void gears_engine_return(task_record *task) {
    GEARS_ASSERT(this_engine == runtime_engine(task_runtime(task)));
    gears_runtime *runtime = task_runtime(task);
    if (task->context.route == ROUTE_DEVICE || (task->flags & TASK_ACQUIRES)) {
        gears_task_run(&runtime_engine(runtime)->runner, task);
    } else {
        gears_schedule_shared(task);
    }
    gears_off_worker_end(runtime);
}

device *gears_engine_usable_device(device_engine *engine) {
    for (size_t index = 0; engine && index < engine->device_count; index++) {
        if (device_is_open(&engine->devices[index]) && !engine->devices[index].fault) {
            return &engine->devices[index];
        }
    }
    return NULL;
}
