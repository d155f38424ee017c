/* What a worker runs next, and the starting and stopping of workers. */
#include "task/worker.h"

#include "allocator/memory.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "task/lobby.h"

#include <sched.h>
#include <stdlib.h>

enum {
    FIRST_DEQUE_CAPACITY = 256,
    LARGEST_BATCH = 32,
    TICKS_PER_POLL = 64,
    SEARCH_NS = 50000 /* about what it costs to sleep and be woken */
};

static _Thread_local worker *current_worker;

worker *gears_worker_current(void) {
    return current_worker;
}

void gears_worker_become(worker *self) {
    current_worker = self;
}

bool gears_worker_has_rivals(worker *self) {
    if (self->is_blocking) {
        return gears_blocking_has_queue(&self->runtime->blocking);
    }
    return !deque_is_empty(&self->deque) || !gears_shared_is_empty(self->runtime);
}

/* Takes up to `most` tasks, returns the oldest, and keeps the rest where they can be stolen. */
static SLOW_PATH task_record *take_shared(worker *self, task_route route, size_t most) {
    gears_queue *queue = &self->runtime->shared[route];
    if (fifo_is_empty(queue)) {
        return NULL;
    }
    void *batch[LARGEST_BATCH];
    size_t count = gears_fifo_take(queue, batch, most, self->runtime->worker_count);
    for (size_t index = count; index > 1; index--) {
        prefetch_to_write(batch[index - 1]);
        prefetch_to_write((char *)batch[index - 1] + CACHE_LINE);
        if (!deque_push(&self->deque, batch[index - 1])) {
            gears_schedule_shared(batch[index - 1]);
        }
    }
    if (count > 1) {
        sleep_notify(&self->runtime->sleep);
    }
    return count > 0 ? batch[0] : NULL;
}

static task_record *steal(worker *self) {
    gears_runtime *runtime = self->runtime;
    for (size_t attempt = 0; attempt < runtime->worker_count; attempt++) {
        task_record *task = gears_deque_steal(&runtime->workers[self->victim].deque);
        if (task) {
            return task;
        }
        self->victim = self->victim + 1 < runtime->worker_count ? self->victim + 1 : 0;
    }
    return NULL;
}

static task_record *look_everywhere(worker *self) {
    task_record *task = take_shared(self, ROUTE_HIGH, 1);
    if (!task) {
        task = take_shared(self, ROUTE_NORMAL, LARGEST_BATCH);
    }
    if (!task) {
        task = steal(self);
    }
    if (!task) {
        task = take_shared(self, ROUTE_LOW, 1);
    }
    return task ? task : gears_take_spilled(self->runtime);
}

static bool sees_work(gears_runtime *runtime) {
    for (size_t index = 0; index < runtime->worker_count; index++) {
        if (!deque_is_empty(&runtime->workers[index].deque)) {
            return true;
        }
    }
    return !gears_shared_is_empty(runtime);
}

static void go_to_sleep(gears_runtime *runtime) {
    unsigned sleepers = gears_sleep_announce(&runtime->sleep);
    if (sees_work(runtime)) {
        gears_sleep_wake(&runtime->sleep, 1);
    } else if (sleepers == runtime->worker_count) {
        gears_lobby_announce(runtime); /* a waiter may be stalled now */
    }
    gears_sleep_wait(&runtime->sleep);
}

/* It yields between rounds, in case the thread that would make work needs this core. */
static task_record *search_for_a_while(worker *self) {
    int64_t deadline = gears_clock_ns() + SEARCH_NS;
    task_record *task = look_everywhere(self);
    while (!task && gears_clock_ns() < deadline) {
        sched_yield();
        task = look_everywhere(self);
    }
    return task;
}

/* Returns NULL when the runtime stops. */
static SLOW_PATH task_record *find_work(worker *self) {
    sleep_state *sleep = &self->runtime->sleep;
    task_record *task = look_everywhere(self);
    if (task) {
        return task;
    }
    worker_pass_credit(self);
    self->ticks = 0;
    gears_sleep_begin_search(sleep);
    while (!atomic_load(&sleep->is_stopping)) {
        task = search_for_a_while(self);
        if (task) {
            gears_sleep_end_search(sleep, gears_worker_has_rivals(self));
            return task;
        }
        go_to_sleep(self->runtime);
    }
    return NULL;
}

/* Work that only ever comes from the newest end could bury an old task. A tree of spawns is left
 * to run depth first, which bounds its memory, and it always ends. */
static task_record *take_buried(worker *self) {
    if (!self->ended_outer_task) {
        return NULL;
    }
    self->ended_outer_task = false;
    return gears_deque_steal(&self->deque);
}

/* Every source of work gets a turn at the front, so that none is starved. */
static SLOW_PATH task_record *take_in_turn(worker *self) {
    switch (self->ticks / TICKS_PER_POLL % 4) {
    case 0:
        return take_buried(self);
    case 2: {
        task_record *task = gears_take_spilled(self->runtime);
        return task ? task : take_shared(self, ROUTE_LOW, 1);
    }
    default:
        return take_shared(self, ROUTE_NORMAL, 1);
    }
}

static task_record *pick(worker *self) {
    task_record *direct = self->next;
    self->next = NULL;
    task_record *ahead = NULL;
    if (UNLIKELY(++self->ticks % TICKS_PER_POLL == 0)) {
        ahead = take_in_turn(self);
    } else if (UNLIKELY(!fifo_is_empty(&self->runtime->shared[ROUTE_HIGH]))) {
        ahead = take_shared(self, ROUTE_HIGH, 1);
    }
    if (UNLIKELY(ahead)) {
        if (direct) {
            schedule(self, direct);
        }
        return ahead;
    }
    task_record *task = direct ? direct : deque_pop(&self->deque);
    return task ? task : find_work(self);
}

static void *work(void *argument) {
    worker *self = argument;
    gears_worker_become(self);
    for (task_record *task = pick(self); task; task = pick(self)) {
        if (UNLIKELY(task->scope.outer != self->served)) {
            worker_pass_credit(self);
            self->served = task->scope.outer;
        }
        gears_task_run(self, task);
        if (UNLIKELY(self->tickets > 0)) {
            self->credit += self->tickets;
            self->tickets = 0;
        }
    }
    return NULL;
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
