#include "task/acquire.h"

#include "base/error.h"
#include "codegear/dispatch.h"
#include "task/lobby.h"
#include "task/meta.h"
#include "task/relay.h"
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
        list_remove(&held->link);
        gears_schedule_shared(task);
    } else {
        held->state = ACQUISITION_ARRIVED;
        list_append(&runtime->acquisitions, &held->link);
        pthread_cond_broadcast(&runtime->lobby_news);
    }
    lobby_leave(runtime);
}

bool gears_acquisition_commit(task_record *task) {
    acquisition *held = acquisition_of(task);
    lobby_enter(task_runtime(task));
    bool is_wanted = held->state == ACQUISITION_PENDING;
    if (is_wanted) {
        held->state = ACQUISITION_COMMITTED;
    } else {
        list_remove(&held->link); /* so that nobody adopts it */
    }
    lobby_leave(task_runtime(task));
    return is_wanted;
}

static int hand_to_thread(gears_context *context, void *frame) {
    (void)context;
    (void)frame;
    return STEP_HAND_OFF;
}

static gears_code acquire_code = {LIBRARY_SEGMENT(acquire_code), .name = "gears_acquire",
                                  .run = hand_to_thread, .frame_size = sizeof(acquisition)};

static bool has_arrived(void *task) {
    return acquisition_of(task)->state == ACQUISITION_ARRIVED;
}

/* Called in the lobby, which it leaves. */
static void end_and_leave(gears_runtime *runtime, task_record *task) {
    list_remove(&acquisition_of(task)->link);
    lobby_task_leaves(runtime);
    lobby_leave(runtime);
    gears_lobby_run_elsewhere(NULL, task);
}

static void abandon(gears_runtime *runtime, task_record *task) {
    acquisition *held = acquisition_of(task);
    held->state = ACQUISITION_ABANDONED;
    if (task_claims(task)->mode & GEARS_PROMISE) {
        list_init(&held->link);
        gears_promise_withdraw(task_claims(task));
    } else {
        list_append(&runtime->abandoned_acquisitions, &held->link);
    }
}

static bool nothing_is_behind(task_record *task) {
    bool is_last = true;
    for (size_t index = 0; is_last && index < task->claim_count; index++) {
        claim *own = &task_claims(task)[index];
        spin_take(&own->node->lock);
        is_last = own->node->tail == own || (!own->node->tail && atomic_load(&own->granted));
        spin_give(&own->node->lock);
    }
    return is_last;
}

/* A claim cannot leave its queue, so a thread that polls would pile them up. But one that was
 * abandoned, and that nothing has queued behind, stands just where a new one would. */
static task_record *adopt(gears_scope *scope, gears_access access) {
    gears_runtime *runtime = scope_runtime(scope);
    task_record *adopted = NULL;
    lobby_enter(runtime);
    if (!access.gear && !list_is_empty(&runtime->abandoned_acquisitions)) {
        gears_find(scope, access.key, &access.gear);
    }
    LIST_EACH (link, &runtime->abandoned_acquisitions) {
        acquisition *held = CONTAINER_OF(link, acquisition, link);
        task_record *task = task_of_acquisition(held);
        if (!adopted && held->mode == access.mode &&
            gear_of_data(task->context.slots[0]) == access.gear && nothing_is_behind(task)) {
            list_remove(link);
            held->state = ACQUISITION_PENDING;
            held->thread = pthread_self();
            adopted = task;
        }
    }
    lobby_leave(runtime);
    return adopted;
}

static int enqueue(gears_scope *scope, gears_access access, task_record **queued) {
    *queued = adopt(scope, access);
    if (*queued) {
        return GEARS_OK;
    }
    acquisition frame = {.hand_off = arrive, .thread = pthread_self(), .mode = access.mode};
    gears_task task = {.code = &acquire_code,
                       .arguments = &frame,
                       .accesses = &access,
                       .access_count = 1,
                       .priority = GEARS_HIGH};
    own_task submitted = {0};
    int status =
        gears_submit_own(&scope_runtime(scope)->own_scope->scope, &task, TASK_ACQUIRES, &submitted);
    *queued = submitted.task;
    return status;
}

static int wait_for_arrival(gears_runtime *runtime, task_record *task, int64_t timeout_ms) {
    rush_end(&runtime->rush);
    lobby_enter(runtime);
    int status = gears_lobby_wait(runtime, has_arrived, task, timeout_ms);
    if (status != GEARS_OK && acquisition_of(task)->state == ACQUISITION_COMMITTED) {
        status = gears_lobby_wait(runtime, has_arrived, task, INT64_MAX);
    }
    if (status != GEARS_OK) {
        abandon(runtime, task);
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
    if (relay_of(scope)) {
        return relay_of(scope)->acquire(scope, access, timeout_ms, gear);
    }
    int status = gears_scope_check(scope, __func__);
    if (status == GEARS_OK) {
        status = gears_check_may_block("gears_acquire");
    }
    task_record *task = NULL;
    if (status == GEARS_OK) {
        status = enqueue(scope, access, &task);
    }
    if (status == GEARS_OK) {
        status = wait_for_arrival(scope_runtime(scope), task, timeout_ms);
    }
    if (task && scope_runtime(scope)->inspector) {
        gears_meta_acquired(scope_runtime(scope), status == GEARS_OK ? task : NULL, status);
    }
    if (status == GEARS_OK && gear) {
        *gear = gear_of_data(task->context.slots[0]);
    }
    return status;
}

int gears_release(gears_scope *scope, gears_gear *gear) {
    if (relay_of(scope)) {
        return relay_of(scope)->release(scope, gear);
    }
    int status = gears_scope_check(scope, __func__);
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
