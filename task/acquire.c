#include "task/acquire.h"

#include "base/error.h"
#include "codegear/dispatch.h"
#include "task/lobby.h"
#include "task/store.h"
#include "task/submit.h"
#include "task/worker.h"

static acquisition *acquisition_of(task_record *task) {
    return (acquisition *)(void *)task->frame;
}

static void arrive(task_record *task) {
    gears_runtime *runtime = task_runtime(task);
    acquisition *held = acquisition_of(task);
    task->phase = PHASE_ENDING;
    lobby_enter(runtime);
    if (held->state == ACQUISITION_ABANDONED) {
        gears_schedule_shared(task);
    } else {
        held->state = ACQUISITION_ARRIVED;
        list_append(&runtime->acquisitions, &held->link);
        pthread_cond_broadcast(&runtime->lobby_news);
    }
    lobby_leave(runtime);
}

static int hand_to_thread(gears_context *context, void *frame) {
    (void)context;
    (void)frame;
    return STEP_HAND_OFF;
}

static gears_code acquire_code = {
    .name = "gears_acquire", .run = hand_to_thread, .frame_size = sizeof(acquisition)};

static bool has_arrived(void *task) {
    return acquisition_of(task)->state == ACQUISITION_ARRIVED;
}

/* Called in the lobby, which it leaves. */
static void end_and_leave(gears_runtime *runtime, task_record *task) {
    list_remove(&acquisition_of(task)->link);
    lobby_task_leaves(runtime);
    lobby_leave(runtime);
    gears_task_run(NULL, task);
    gears_lobby_task_returned(runtime);
}

static int wait_for_arrival(gears_runtime *runtime, task_record *task, int64_t timeout_ms) {
    lobby_enter(runtime);
    int status = gears_lobby_wait(runtime, has_arrived, task, timeout_ms);
    if (status != GEARS_OK) {
        acquisition_of(task)->state = ACQUISITION_ABANDONED;
        gears_promises_withdraw(runtime, &task->scope);
    } else if (task->scope.cause) {
        status = gears_failure_report(task->scope.cause, task->scope.rank);
        end_and_leave(runtime, task);
        return status;
    } else {
        gears_task_clear_poison(task);
    }
    lobby_leave(runtime);
    return status;
}

int gears_acquire(gears_scope *scope, gears_access access, int64_t timeout_ms, gears_gear **gear) {
    int status = gears_scope_check(scope);
    if (status == GEARS_OK) {
        status = gears_check_may_block("gears_acquire");
    }
    if (status != GEARS_OK) {
        return status;
    }
    gears_runtime *runtime = scope_runtime(scope);
    acquisition frame = {.hand_off = arrive, .thread = pthread_self()};
    gears_task task = {.code = &acquire_code,
                       .arguments = &frame,
                       .accesses = &access,
                       .access_count = 1,
                       .priority = GEARS_HIGH};
    own_task submitted;
    status = gears_submit_own(&runtime->own_scope->scope, &task, TASK_ACQUIRES | TASK_ALWAYS,
                              &submitted);
    if (status == GEARS_OK) {
        status = wait_for_arrival(runtime, submitted.task, timeout_ms);
    }
    if (status == GEARS_OK && gear) {
        *gear = submitted.gear;
    }
    return status;
}

int gears_release(gears_scope *scope, gears_gear *gear) {
    int status = gears_scope_check(scope);
    if (status != GEARS_OK) {
        return status;
    }
    gears_runtime *runtime = scope_runtime(scope);
    lobby_enter(runtime);
    LIST_EACH (link, &runtime->acquisitions) {
        acquisition *held = CONTAINER_OF(link, acquisition, link);
        task_record *task = task_of_acquisition(held);
        if (gear_of_data(task->context.slots[0]) == gear &&
            pthread_equal(held->thread, pthread_self())) {
            end_and_leave(runtime, task);
            return GEARS_OK;
        }
    }
    lobby_leave(runtime);
    return REFUSE(GEARS_ERROR_INVALID, "this thread has not acquired the gear");
}

void gears_acquisitions_end(gears_runtime *runtime) {
    LIST_EACH (link, &runtime->acquisitions) {
        list_remove(link);
        gears_schedule_shared(task_of_acquisition(CONTAINER_OF(link, acquisition, link)));
    }
}
