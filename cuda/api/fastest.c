/* GEARS_FASTEST: giving ready tasks to the planner (task/place/planner.h), queuing those that it
 * starts, and telling it how they went. It is for any thread. */
#include <gears/machine.h>

#include "base/clock.h"
#include "cuda/api/place.h"
#include "task/data/exclusion.h"
#include "task/meta.h"
#include "task/run/run.h"

#include <stdlib.h>

/* It reads files, which a pthread_cancel must not cut short. */
static size_t cores_of(const gears_runtime *runtime) {
    int cancel_state = thread_disable_cancel();
    size_t cores = runtime->threads.has_cores ? gears_cores_usable(&runtime->threads.cores)
                                              : gears_machine_cores();
    thread_restore_cancel(cancel_state);
    return cores;
}

/* The exchange publishes the planner to the acquire in runtime_planner. */
static task_planner *find_or_make_planner(gears_runtime *runtime) {
    if (!runtime_planner(runtime)) {
        task_planner *none = NULL;
        task_planner *made =
            gears_planner_make(runtime->worker_count, cores_of(runtime), gears_task_find_needs);
        if (!atomic_compare_exchange_strong(&runtime->planner, &none, made)) {
            gears_planner_free(made);
        }
    }
    return runtime_planner(runtime);
}

/* `finishing` is the calling worker if its task is about to complete, or else NULL. It keeps a task
 * for itself while a core is left to the engine. Otherwise the spare worker would wake for that
 * task, and the system may well run it on the engine's core.
 *
 * A ticket may be freed as soon as its task is queued. */
static void unlock_and_queue(task_planner *planner, worker *finishing) {
    ticket *started = gears_planner_take_started(planner);
    worker *keeper = planner_spares_a_worker(planner) ? finishing : NULL;
    pthread_mutex_unlock(&planner->lock);
    while (started) {
        const ticket *own = started;
        started = own->next_started;
        task_give_ticket(own->task, own->is_timed);
        gears_task_set_place(own->task, own->place);
        schedule_next(keeper, own->task);
    }
}

static ticket_rank rank_of(const task_record *task) {
    unsigned route = task->context.route & ~(unsigned)(ROUTE_EITHER | ROUTE_FASTEST);
    if (route == ROUTE_NORMAL) {
        return TICKET_NORMAL;
    }
    return route == ROUTE_LOW ? TICKET_LOW : TICKET_URGENT;
}

/* Returns false, and leaves the task to the caller, if it has no choice or there is no memory. */
static bool give_to_planner(task_record *task) {
    task_needs needs;
    gears_task_find_needs(task, &needs);
    bool has_choice = (needs.able & (needs.able - 1)) != 0;
    task_planner *planner = has_choice ? find_or_make_planner(task_runtime(task)) : NULL;
    ticket *own = planner ? malloc(sizeof *own) : NULL;
    if (!own) {
        return false;
    }
    *own = (ticket){.task = task, .needs = needs, .rank = rank_of(task)};
    pthread_mutex_lock(&planner->lock);
    bool is_added = gears_planner_add(planner, own, task->code, gears_clock_ns());
    unlock_and_queue(planner, NULL);
    if (!is_added) {
        free(own);
    }
    return is_added;
}

/* A task takes the leaves that it commutes on first, so that it cannot be parked while it takes
 * room in its place. */
void gears_device_place(task_record *task) {
    if ((task->flags & TASK_NEEDS_EXCLUSION) && !gears_exclusion_take(task)) {
        return;
    }
    if (!give_to_planner(task)) {
        gears_task_place(task);
        gears_schedule_shared(task);
    }
}

/* `run_start_ns` is when the task began to run on the CPU, or 0 if it has had several steps. Then
 * its time is from start to end, with its children's. */
static void end_ticket(task_record *task, int64_t run_start_ns) {
    task_planner *planner = runtime_planner(task_runtime(task));
    int64_t now_ns = gears_clock_ns();
    bool has_succeeded = !task->scope.cause;
    task_drop_ticket(task);
    pthread_mutex_lock(&planner->lock);
    ticket *own = gears_planner_find(planner, task);
    if (has_succeeded && own->place == THE_HOST) {
        gears_planner_note_run(own, now_ns - (run_start_ns ? run_start_ns : own->start_ns));
    }
    gears_planner_remove(planner, own, has_succeeded, now_ns);
    bool is_finishing = run_start_ns && !(task->flags & TASK_CARRIES_JOIN);
    unlock_and_queue(planner, is_finishing ? task->runner : NULL);
    free(own);
}

void gears_device_end_placed(task_record *task) {
    end_ticket(task, 0);
}

/* The task may go on to wait for one that is in the planner's queue, so it gives up its room. Its
 * time counts from its first step. */
static void make_room(task_record *task, int64_t run_start_ns) {
    task_planner *planner = runtime_planner(task_runtime(task));
    pthread_mutex_lock(&planner->lock);
    ticket *own = gears_planner_find(planner, task);
    own->start_ns = own->takes_room ? run_start_ns : own->start_ns;
    gears_planner_make_room(planner, own, gears_clock_ns());
    unlock_and_queue(planner, NULL);
}

static int take_step(task_record *task) {
    return task_is_inspected(task) ? gears_meta_step(task) : task_run_chain(task, SHORT_BUDGET);
}

int gears_device_run_placed(task_record *task) {
    if (task->context.route == ROUTE_DEVICE) {
        return take_step(task);
    }
    int64_t start_ns = gears_clock_ns();
    int step = take_step(task);
    if (step == STEP_EXIT && task->spawned == 0) {
        end_ticket(task, start_ns);
    } else {
        make_room(task, start_ns);
    }
    return step;
}
