/* The policy of backpressure. wait/throttle.h defines load and weight.
 *
 * A submitter is stopped when its scope's load reaches max_pending, and goes on when half of that
 * is left. It waits for as long as the load keeps falling. Once the load stands still, the pending
 * tasks may be waiting for the submitter itself, and to hold it back would be a deadlock. So the
 * submitter *gives way*, which is to go on in spite of some load:
 *
 *   - that of tasks which are stuck on a promise, a token or an acquired gear (wait/stuck.h). It
 *     does so within SHORTEST_PAUSE_MS, or after PATIENCE_MS if another thread has been helping
 *     such tasks on;
 *   - that of the weights, after PATIENCE_MS, if fewer than max_pending other tasks are pending;
 *   - all of it, after BLOCKING_STALL_MS, if the system refuses a thread to its blocking tasks.
 *
 * To give way, it *excuses* twice the load in question: the limit rises by that much, for every
 * submitter to the scope. So a backlog that needs its submitter costs a number of pauses that is
 * only logarithmic in its size. If another thread then helps that backlog to drain, what drains is
 * no longer excused.
 *
 * A non-blocking scope refuses a submission in place of the wait. It gives way at a stall, or when
 * it has accepted nothing from outside for PATIENCE_MS. Its descriptor tells the host to try again
 * at either.
 *
 * This file also turns the workers' steal backoff on and off (idle/backoff.h), since it sees how
 * fast a thread submits. */
#include "task/wait/throttle.h"

#include "base/clock.h"
#include "base/error.h"
#include "task/data/store.h"
#include "task/sched/blocking.h"
#include "task/timer/timer.h"
#include "task/wait/descriptor.h"
#include "task/wait/holders.h"
#include "task/wait/stuck.h"
#include "task/wait/waiter.h"

enum {
    SHORTEST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 1000,
    PATIENCE_MS = 500,
    SERIAL_PATIENCE_MS = 100
};

/* ---- Weights. */

/* The weight for a task's size is capped, so that however large the tasks are, there is room for
 * one for each thread that could run them. A serial run has no weights, since it must not depend on
 * the time that giving way takes. */
void gears_throttle_add_weight(task_record *task, size_t size, size_t least_weight) {
    outer_scope *outer = task->scope.outer;
    gears_runtime *runtime = outer->runtime;
    size_t threads =
        task->context.route == ROUTE_BLOCKING ? MAX_BLOCKING_THREADS : runtime->worker_count;
    size_t most = runtime->max_pending / (2 * threads + 2);
    size_t wanted = greater(lesser(size / BYTES_PER_WEIGHT, most), least_weight);
    wanted = lesser(wanted, MOST_WEIGHT);
    if (wanted == 0 || runtime->meta.is_serial) {
        return;
    }
    while (task_weight(task) < wanted) {
        task->context.weight_class++;
    }
    task->flags |= TASK_SKIPS_FAST_PATH;
    atomic_fetch_add(&outer->weight, task_weight(task));
    uint64_t throttle_at = atomic_load_explicit(&outer->throttle_at, memory_order_relaxed);
    atomic_store_explicit(&outer->throttle_at, throttle_at - lesser(throttle_at, task_weight(task)),
                          memory_order_relaxed);
}

/* This function stores `weight` and loads `wake_below`; gears_scope_has_room stores `wake_below`
 * and loads `weight`. All are sequentially consistent, so at least one side sees the other. A
 * `wake_below` of 1 is only a wait for the scope to be empty, which no weight concerns. */
void gears_throttle_shed(task_record *task) {
    outer_scope *outer = task->scope.outer;
    GEARS_ASSERT(PEEK(outer->weight) >= task_weight(task));
    atomic_fetch_sub(&outer->weight, task_weight(task));
    if (atomic_load(&outer->wake_below) > 1) {
        gears_scope_wake_waiters(outer);
    }
}

static uint64_t load_of(outer_scope *outer) {
    return scope_pending(outer) + atomic_load(&outer->weight);
}

/* ---- Giving way. All but the first two functions need the wait lock. */

static uint64_t excused_of(outer_scope *outer) {
    return atomic_load_explicit(&outer->excused_load, memory_order_relaxed);
}

static void set_excused(outer_scope *outer, uint64_t load) {
    atomic_store_explicit(&outer->excused_load, load, memory_order_relaxed);
}

static void excuse(outer_scope *outer, uint64_t load) {
    set_excused(outer, greater(excused_of(outer), 2 * load));
}

/* Whether a task of the scope waits for a token or a promise. */
static bool awaits_token_or_promise(outer_scope *outer) {
    return !list_is_empty(&outer->parked_tokens.members) || gears_scope_awaits_promise(outer);
}

/* Whether the scope's backlog may be waiting for a token: one of its own, or else one of another
 * scope, if no promise and no gear that this thread holds would explain the backlog. */
static bool may_wait_for_token(outer_scope *outer) {
    return !list_is_empty(&outer->parked_tokens.members) ||
           (outer->runtime->wait.parked_count > 0 && !gears_thread_holds_a_gear(outer->runtime) &&
            !gears_scope_awaits_promise(outer));
}

/* How long the load must stand still before the calling thread gives way to stuck tasks. Whoever
 * holds a token is given one pause in which to show up. */
static int64_t patience_ms(outer_scope *outer, bool is_quiescent) {
    uintptr_t helper = atomic_load_explicit(&outer->outside_helper, memory_order_relaxed);
    bool helps_itself = helper == (uintptr_t)pthread_self();
    bool has_helper =
        (helper != NO_HELPER && !helps_itself) ||
        (!is_quiescent && atomic_load_explicit(&outer->is_helped_by_tasks, memory_order_relaxed));
    bool awaits_timers = atomic_load_explicit(&outer->is_helped_by_timers, memory_order_relaxed) &&
                         !list_is_empty(&outer->parked_tokens.members) &&
                         !gears_scope_awaits_promise(outer);
    if (awaits_timers || (has_helper && awaits_token_or_promise(outer))) {
        return PATIENCE_MS;
    }
    return is_quiescent && (helps_itself || !may_wait_for_token(outer)) ? 0 : SHORTEST_PAUSE_MS;
}

static bool add_load(stuck_task stuck, const stuck_task *cause, void *load) {
    (void)cause;
    *(uint64_t *)load += 1 + task_weight(stuck.task);
    return true;
}

static uint64_t stuck_load_of(outer_scope *outer, int64_t quiet_ms) {
    uint64_t load = 0;
    size_t budget = stuck_budget_for(quiet_ms);
    gears_visit_stuck(outer->runtime, &(stuck_search){.subject = {.outer = outer},
                                                      .budget = budget,
                                                      .budget_once_found = budget,
                                                      .visit = add_load,
                                                      .user = &load});
    return lesser(load, load_of(outer));
}

/* Whether the scope has blocking tasks for which the system refuses a thread. */
static bool lacks_threads(outer_scope *outer) {
    blocking_pool *pool = &outer->runtime->blocking;
    return blocking_lacks_threads(pool) && gears_blocking_backlog(pool, outer).of_scope > 0;
}

/* The load has not fallen for `quiet_ms`: excuses the load that is stuck. Returns true if the
 * submitter has run out of patience, and goes on without another test for room. */
static bool give_way(outer_scope *outer, bool is_quiescent, int64_t quiet_ms) {
    bool is_out_of_patience = quiet_ms >= PATIENCE_MS;
    if (is_out_of_patience) {
        throttle_forget_help(outer);
    }
    bool is_all_stuck = is_quiescent || (quiet_ms >= BLOCKING_STALL_MS && lacks_threads(outer));
    uint64_t stuck = is_all_stuck ? load_of(outer) : stuck_load_of(outer, quiet_ms);
    excuse(outer, stuck);
    if (is_out_of_patience && scope_pending(outer) < outer->runtime->max_pending + stuck) {
        excuse(outer, atomic_load(&outer->weight));
        return true;
    }
    return false;
}

/* The load has fallen by so much. Only help can have drained what was excused as stuck; without it,
 * the fall is that of other tasks. */
static void take_back_excuse(outer_scope *outer, uint64_t fall) {
    if (excused_of(outer) > 0 && patience_ms(outer, false) == PATIENCE_MS) {
        set_excused(outer, excused_of(outer) - lesser(excused_of(outer), fall));
    }
}

/* ---- Waiting. */

typedef struct {
    thread_waiter base;
    bool has_had_room; /* stays set, since another submitter may fill the room first */
} room_waiter;

/* gears_scope_has_drained is called only to set `wake_below`, which must be above 1 while there is
 * weight: see gears_throttle_shed. */
bool gears_scope_has_room(outer_scope *outer) {
    uint64_t allowed = excused_of(outer) + outer->runtime->max_pending / 2;
    uint64_t weight = atomic_load(&outer->weight);
    gears_scope_has_drained(outer, allowed > weight ? allowed - weight : weight > 0);
    return load_of(outer) <= allowed;
}

static bool may_go_on(thread_waiter *base) {
    room_waiter *waiter = CONTAINER_OF(base, room_waiter, base);
    waiter->has_had_room = waiter->has_had_room || gears_scope_has_room(base->outer);
    return waiter->has_had_room ||
           (base->wakes_when_quiescent && gears_is_quiescent(base->runtime));
}

/* Waits for room for at most `duration_ms`, and returns whether there has been any. */
static bool pause_for_room(outer_scope *outer, int64_t duration_ms, bool ends_when_quiescent) {
    room_waiter waiter = {.base = {.runtime = outer->runtime,
                                   .is_met = may_go_on,
                                   .outer = outer,
                                   .wakes_when_quiescent = ends_when_quiescent}};
    gears_wait_until(&waiter.base, duration_ms);
    return waiter.has_had_room;
}

/* Waits until there is room, or the submitter gives way. Progress is a new low of the load.
 * Completions alone are not progress, since an endless chain of submissions has those too. */
static void wait_while_draining(outer_scope *outer) {
    uint64_t lowest = load_of(outer);
    int64_t progress_ns = gears_clock_ns();
    for (;;) {
        int64_t quiet_ms = (gears_clock_ns() - progress_ns) / NS_PER_MS;
        bool is_quiescent = gears_is_quiescent(outer->runtime);
        if (quiet_ms >= patience_ms(outer, is_quiescent) &&
            give_way(outer, is_quiescent, quiet_ms)) {
            return;
        }
        size_t pause_ms =
            lesser(greater((size_t)quiet_ms / 2, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
        if (pause_for_room(outer, (int64_t)pause_ms, patience_ms(outer, true) == 0)) {
            return;
        }
        uint64_t load = load_of(outer);
        if (load < lowest) {
            take_back_excuse(outer, lowest - load);
            lowest = load;
            progress_ns = gears_clock_ns();
        }
    }
}

/* A serial run counts steps in place of time. If they bring no room, it excuses enough load to make
 * room for half of max_pending. */
static void wait_for_room(outer_scope *outer) {
    gears_runtime *runtime = outer->runtime;
    wait_lock(runtime);
    if (!runtime->meta.is_serial) {
        wait_while_draining(outer);
    } else if (!pause_for_room(outer, SERIAL_PATIENCE_MS, true)) {
        set_excused(outer, load_of(outer) - runtime->max_pending / 2);
    }
    wait_unlock(runtime);
}

/* Prolongs the steal backoff if outside threads have submitted BACKOFF_TASKS within BACKOFF_NS, and
 * ends it if their backlog is long. */
static void update_backoff(outer_scope *outer, uint64_t load) {
    gears_runtime *runtime = outer->runtime;
    int64_t now = gears_clock_ns();
    spin_take(&outer->lock);
    uint64_t submitted = atomic_load(&outer->submitted);
    bool is_due = submitted - outer->paced_count >= BACKOFF_TASKS;
    bool is_fast = is_due && now - outer->paced_ns < BACKOFF_NS;
    if (is_due) {
        outer->paced_count = submitted;
        outer->paced_ns = now;
    }
    spin_give(&outer->lock);
    if (load >= lesser(BACKOFF_BACKLOG, runtime->max_pending / 4)) {
        backoff_end(&runtime->sched.backoff);
    } else if (is_fast) {
        backoff_prolong(&runtime->sched.backoff, &outer->scope, now);
    }
}

static uint64_t room_left(outer_scope *outer, uint64_t load) {
    uint64_t limit = excused_of(outer) + outer->runtime->max_pending;
    return limit - lesser(load, limit);
}

void gears_scope_throttle(outer_scope *outer) {
    if (!gears_thread_may_block()) {
        return;
    }
    uint64_t load = load_of(outer);
    update_backoff(outer, load);
    if (excused_of(outer) > 2 * load) {
        set_excused(outer, 2 * load); /* what was excused has drained */
    }
    if (room_left(outer, load) == 0 && outer_state(outer) != SCOPE_NONBLOCKING) {
        wait_for_room(outer);
        load = load_of(outer);
    }
    uint64_t leeway = lesser(room_left(outer, load), BACKOFF_TASKS);
    atomic_store_explicit(&outer->throttle_at, atomic_load(&outer->submitted) + leeway,
                          memory_order_relaxed);
}

/* ---- Refusing. */

/* With the wait lock held. */
static bool gives_way_at_once(outer_scope *outer) {
    gears_runtime *runtime = outer->runtime;
    bool is_quiescent = gears_is_quiescent(runtime);
    if (is_quiescent && runtime->wait.parked_count == 0) {
        return give_way(outer, true, 0) || room_left(outer, load_of(outer)) > 0;
    }
    int64_t now = gears_clock_ns();
    bool is_first = !atomic_exchange(&outer->refused.is_unbroken, true);
    bool is_due = !is_first && now - outer->refused.since_ns >= (int64_t)PATIENCE_MS * NS_PER_MS;
    if (is_first || is_due) {
        outer->refused.since_ns = now;
    }
    return is_due &&
           (give_way(outer, is_quiescent, PATIENCE_MS) || room_left(outer, load_of(outer)) > 0);
}

/* With no timer thread, the host is told only of real room. */
int gears_scope_refuse_if_full(outer_scope *outer) {
    if (!gears_thread_may_block()) {
        return GEARS_OK;
    }
    if (room_left(outer, load_of(outer)) > 0) {
        atomic_store_explicit(&outer->refused.is_unbroken, false, memory_order_relaxed);
        return GEARS_OK;
    }
    gears_runtime *runtime = outer->runtime;
    backoff_end(&runtime->sched.backoff);
    bool has_timers = outer_has_descriptor(outer) && !runtime->meta.is_serial &&
                      gears_timer_thread_start(runtime) == GEARS_OK;
    wait_lock(runtime);
    bool gives_way = gives_way_at_once(outer);
    if (!gives_way) {
        int64_t retry_ns = gears_deadline_after(outer->refused.since_ns, PATIENCE_MS);
        gears_descriptor_ask_for_room(outer, has_timers ? retry_ns : NO_DEADLINE);
    }
    wait_unlock(runtime);
    return gives_way ? GEARS_OK
                     : REFUSE(GEARS_ERROR_BUSY, "the scope has reached max_pending, which is %zu",
                              runtime->max_pending);
}
