/* A worker's loop, and the starting and stopping of workers. */
#include "task/worker.h"

#include "allocator/memory.h"
#include "base/thread.h"
#include "codegear/dispatch.h"
#include "task/finish.h"
#include "task/search.h"

#include <stdlib.h>

enum {
    FIRST_DEQUE_CAPACITY = 256
};

_Thread_local worker *gears_this_worker;

bool gears_worker_has_rivals(worker *self) {
    if (self->is_blocking) {
        return gears_blocking_has_queue(&self->runtime->blocking);
    }
    return !deque_is_empty(&self->deque) || !gears_shared_is_empty(self->runtime);
}

static inline task_record *pick(worker *self) {
    task_record *direct = self->next;
    self->next = NULL;
    if (UNLIKELY(++self->ticks % TICKS_PER_POLL == 0 ||
                 !fifo_is_empty(&self->runtime->shared[ROUTE_HIGH]))) {
        task_record *ahead = gears_take_ahead(self);
        if (ahead && direct) {
            schedule(self, direct);
        }
        direct = ahead ? ahead : direct;
    }
    task_record *task = direct ? direct : deque_pop(&self->deque);
    return task ? task : gears_find_work(self);
}

/* Its gears are clean, and on the host alone. Meanwhile it starts to load what waits behind it. */
static inline bool has_plain_inputs(task_record *task) {
    const claim *claims = task_claims(task);
    for (size_t index = 0; index < task->claim_count; index++) {
        gears_gear *gear = claims[index].node->gear;
        if (gear->poison || gear_whereabouts(gear) != ON_HOST) {
            return false;
        }
    }
    return true;
}

/* Whether gears_task_run would do nothing before it ran the chain. */
static inline bool starts_plainly(task_record *task) {
    return task->phase <= PHASE_JOINED && !(task->flags & ~TASK_PLAIN_FLAGS) &&
           !task->scope.cause && !task->family && !scope_is_cancelled(&task->scope) &&
           task->context.turns % TURNS_PER_YIELD != TURNS_PER_YIELD - 1 && has_plain_inputs(task);
}

/* Whether it would do nothing after an exit but task_finish. A refused child leaves a cause. */
static inline bool ends_plainly(const task_record *task) {
    return task->spawned == 0 && !task->context.extras && !task->family && !task->scope.cause;
}

/* The usual course of a task. The rest is in run.c. */
static inline void run(worker *self, task_record *task) {
    if (UNLIKELY(!starts_plainly(task))) {
        gears_task_run(self, task);
        return;
    }
    task->runner = self;
    task->phase = PHASE_RUNNING;
    task->context.turns++;
    int step = context_step(&task->context);
    if (step == STEP_EXIT && ends_plainly(task)) {
        task_finish(self, task);
    } else if (step == STEP_JOIN) {
        task->phase = PHASE_JOINED;
        self->next = task_join(task) ? task : NULL;
    } else {
        gears_task_go_on(self, task, step);
    }
}

static void *work(void *argument) {
    worker *self = argument;
    gears_this_worker = self;
    for (;;) {
        task_record *task = pick(self);
        if (UNLIKELY(!task)) {
            return NULL;
        }
        if (UNLIKELY(task->scope.outer != self->served)) {
            worker_pass_credit(self);
            self->served = task->scope.outer;
        }
        run(self, task);
        if (UNLIKELY(self->tickets > 0)) {
            self->credit += self->tickets;
            self->tickets = 0;
        }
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
        made->victim = index;
        made->cache.depot = &runtime->depot;
        if (!gears_deque_init(&made->deque, FIRST_DEQUE_CAPACITY)) {
            return no_memory_for("a worker's deque");
        }
    }
    return GEARS_OK;
}

int gears_workers_start(gears_runtime *runtime) {
    int status = make_workers(runtime);
    for (size_t index = 0; status == GEARS_OK && index < runtime->worker_count; index++) {
        worker *started = &runtime->workers[index];
        status = gears_thread_start(&started->thread, "gears-worker", work, started);
        started->has_thread = status == GEARS_OK;
    }
    return status;
}

void gears_workers_stop(gears_runtime *runtime) {
    if (!runtime->workers) {
        return;
    }
    gears_sleep_stop(&runtime->sleep, runtime->worker_count);
    for (size_t index = 0; index < runtime->worker_count; index++) {
        if (runtime->workers[index].has_thread) {
            pthread_join(runtime->workers[index].thread, NULL);
        }
    }
    for (size_t index = 0; index < runtime->worker_count; index++) {
        gears_deque_clear(&runtime->workers[index].deque);
        gears_pool_clear_cache(&runtime->workers[index].cache);
    }
    free(runtime->workers);
}
