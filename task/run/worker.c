/* A worker's loop, with the fast path of running a task; and the starting and stopping of workers.
 *
 * A worker runs its `next` task, or else the newest on its deque, or else searches (run/search.c).
 * The fast path is for a task that only needs its chain run and its claims released. At each step
 * it tests first, and falls back to the general path in run/run.c. */
#include "task/run/workers.h"

#include "allocator/memory.h"
#include "base/thread.h"
#include "codegear/dispatch.h"
#include "task/data/gear.h"
#include "task/loop/history.h"
#include "task/loop/loop.h"
#include "task/meta.h"

#include <stdlib.h>

enum {
    FIRST_DEQUE_CAPACITY = 256
};

static SLOW_PATH void serve_scope(worker *self, outer_scope *outer) {
    worker_flush_done(self);
    self->served = outer;
}

/* Counts a tick. Returns whether other queues are due a turn, or a task of high priority waits. */
static inline bool must_poll_shared(worker *self) {
    return --self->turns.ticks_left == 0 || urgent_task_waits(self->runtime);
}

static SLOW_PATH task_record *take_preempting_or_own(worker *self) {
    task_record *ahead = gears_take_preempting(self);
    return ahead ? ahead : worker_take_own(self);
}

/* Chooses the worker's next task, unless it has to look for one. */
static ALWAYS_INLINE task_record *pick(worker *self, bool polls_shared) {
    return UNLIKELY(polls_shared) ? take_preempting_or_own(self) : worker_take_own(self);
}

/* Whether none of the task's gears is poisoned or has a copy on a GPU. */
static inline bool has_inputs_on_host(const task_record *task) {
    if (!runtime_must_check_gears(task_runtime(task))) {
        return true;
    }
    const claim *held = task_claims(task);
    const claim *end = held + task->claim_count;
    while (held < end && !held->queue->gear->poison &&
           gear_residency(held->queue->gear) == ON_HOST) {
        held++;
    }
    return held == end;
}

/* What both can_start_fast and can_resume_fast need: the task has no special flag, nothing in its
 * outer scope is cancelled, and its inputs are on the host. When either holds, gears_task_run would
 * do nothing before it ran the chain, so the fast path may skip it. */
static inline bool has_no_special_case(const task_record *task) {
    return !(task->flags & ~(uint32_t)TASK_FAST_PATH_FLAGS) &&
           !outer_has_cancellations(task->scope.outer) &&
           (LIKELY(task->claim_count == 0) || has_inputs_on_host(task));
}

static inline bool can_start_fast(const task_record *task) {
    return task->context.phase == PHASE_NEW && has_no_special_case(task);
}

static inline bool can_resume_fast(const task_record *task) {
    return task->context.phase == PHASE_JOINED && has_no_special_case(task) &&
           join_ends_simply(task);
}

/* A task that has ended with a launch is still in the launch's sub-chain. */
static inline bool can_end_fast(const task_record *task) {
    return task->context.phase == PHASE_ENDING && !task->context.is_in_sub_chain &&
           !(task->flags & ~(uint32_t)TASK_FAST_PATH_FLAGS);
}

/* The fast path: runs the task's chain, and then finishes or joins the task. Anything else goes to
 * run/run.c. Returns the task to run now, or NULL. */
static ALWAYS_INLINE task_record *run(worker *self, task_record *task) {
    int step = STEP_EXIT;
    if (LIKELY(can_start_fast(task))) {
        step = worker_run_chain(self, task);
    } else if (LIKELY(can_resume_fast(task))) {
        step = worker_resume_chain(self, task);
    } else if (!can_end_fast(task)) {
        gears_task_run(self, task);
        return NULL;
    }
    if (LIKELY(step == STEP_EXIT && can_finish_fast(task))) {
        if (task->claim_count > 0) {
            affinity_note_writes(self, task);
        }
        return task_finish(self, task);
    }
    if (begin_join(task, step)) {
        return gears_run_forks(self, task);
    }
    gears_task_finish_step(self, task, step);
    return NULL;
}

/* The worker's own share carries the loop's join, and goes on the deque, where it may be stolen if
 * the segment is long. If the loop has nothing left to wait for, it is queued itself, so it never
 * completes within the segment. */
bool gears_loop_start_early(worker *self, task_record *loop) {
    const uint32_t usual_flags = TASK_FAST_PATH_FLAGS | TASK_HAS_TEMPORARIES;
    if (!self->has_peers || !deque_is_empty(&self->deque) || self->runtime->inspector ||
        loop->context.route != ROUTE_NORMAL || (loop->flags & ~usual_flags) ||
        outer_has_cancellations(loop->scope.outer) || !has_inputs_on_host(loop)) {
        return false;
    }
    int step = worker_run_chain(self, loop);
    if (step < 0) {
        gears_task_note_error(loop, gears_explain_failure(gears_loop_code(), step));
    }
    loop->context.phase = step == STEP_JOIN ? PHASE_JOINED : PHASE_ENDING;
    task_record *next = worker_join(self, loop);
    if (next) {
        schedule(self, next);
    }
    return true;
}

/* Runs `task`, and those that follow from it directly. Returns the next task, or NULL if the worker
 * has none of its own. */
static ALWAYS_INLINE task_record *run_and_pick(worker *self, task_record *task) {
    if (UNLIKELY(task->scope.outer != self->served)) {
        serve_scope(self, task->scope.outer);
    }
    bool polls_shared = false;
    do {
        task = run(self, task);
        polls_shared = must_poll_shared(self);
    } while (task && !UNLIKELY(polls_shared));
    if (task) {
        schedule_next(self, task);
    }
    return pick(self, polls_shared);
}

task_record *gears_work_for_scope(worker *self, task_record *task, const outer_scope *outer) {
    while (task && task->scope.outer == outer) {
        task = run_and_pick(self, task);
    }
    return task;
}

static void *work(void *argument) {
    worker *self = argument;
    gears_worker_enter(self);
    task_record *task = gears_find_work(self);
    while (task) {
        task = gears_work_for_scope(self, task, task->scope.outer);
        task = task ? task : gears_find_work(self);
    }
    return NULL;
}

/* With a tool on, every task takes the general path. */
static void *work_inspected(void *argument) {
    worker *self = argument;
    gears_worker_enter(self);
    for (;;) {
        bool must_search = !self->next && deque_is_empty(&self->deque);
        if (must_search) {
            gears_meta_idle(self, true);
        }
        task_record *task = pick(self, must_poll_shared(self));
        task = task ? task : gears_find_work(self);
        if (!task) {
            return NULL;
        }
        gears_meta_idle(self, false);
        if (task->scope.outer != self->served) {
            serve_scope(self, task->scope.outer);
        }
        gears_task_run(self, task);
    }
}

static int make_workers(gears_runtime *runtime) {
    runtime->workers = gears_memory_zeroed(runtime->worker_count, sizeof(worker));
    if (!runtime->workers) {
        return no_memory_for("the workers");
    }
    for (size_t index = 0; index < runtime->worker_count; index++) {
        worker *made = &runtime->workers[index];
        made->runtime = runtime;
        made->index = index;
        worker_restart_turns(made);
        gears_restart_checks(made);
        made->has_peers = runtime->worker_count > 1;
        made->follows_data = made->has_peers;
        sem_init(&made->sleeper.wake_up, 0, 0);
        made->victim = index;
        made->cache.depot = &runtime->depot;
    }
    for (size_t index = 0; index < runtime->worker_count; index++) {
        if (!gears_deque_init(&runtime->workers[index].deque, FIRST_DEQUE_CAPACITY)) {
            return no_memory_for("a worker's deque");
        }
    }
    runtime->sched.loop_histories = gears_loop_histories_make(runtime->worker_count);
    return runtime->sched.loop_histories ? GEARS_OK : no_memory_for("the loops' histories");
}

int gears_workers_start(gears_runtime *runtime) {
    void *(*loop)(void *) = runtime->inspector ? work_inspected : work;
    loop = runtime->meta.is_serial ? gears_serial_work : loop;
    int status = make_workers(runtime);
    for (size_t index = 0; status == GEARS_OK && index < runtime->worker_count; index++) {
        worker *started = &runtime->workers[index];
        status =
            gears_thread_start(&started->thread, &runtime->threads, "gears-worker", loop, started);
        started->has_thread = status == GEARS_OK;
        if (started->has_thread && runtime->pins_workers) {
            gears_thread_pin(started->thread, index);
        }
    }
    return status;
}

void gears_workers_stop(gears_runtime *runtime) {
    if (!runtime->workers) {
        return;
    }
    atomic_store(&runtime->sched.sleep.is_stopping, true);
    for (size_t index = 0; index < runtime->worker_count; index++) {
        sem_post(&runtime->workers[index].sleeper.wake_up);
    }
    for (size_t index = 0; index < runtime->worker_count; index++) {
        if (runtime->workers[index].has_thread) {
            pthread_join(runtime->workers[index].thread, NULL);
        }
    }
    for (size_t index = 0; index < runtime->worker_count; index++) {
        sem_destroy(&runtime->workers[index].sleeper.wake_up);
        gears_deque_clear(&runtime->workers[index].deque);
        free(runtime->workers[index].jobs.starts);
        worker_clear_caches(&runtime->workers[index]);
    }
    free(runtime->workers);
    free(runtime->sched.loop_histories);
}

/* A serial run has its worker run blocking tasks too. */
int gears_worker_index(gears_context *ctx) {
    const worker *runner = ctx->is_task ? task_of_context(ctx)->runner : NULL;
    bool is_on_worker = runner && !runner->has_no_deque && ctx->route != ROUTE_BLOCKING;
    return is_on_worker ? (int)runner->index : -1;
}
