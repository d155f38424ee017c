/* Running a task: the entry points of the general path (run/run.c), and the steps that it shares
 * with the fast path (run/worker.c). Those steps are joining children, releasing claims, and
 * counting a completion. */
#ifndef GEARS_TASK_RUN_RUN_H
#define GEARS_TASK_RUN_RUN_H

#include "codegear/dispatch.h"
#include "task/cancel/marks.h"
#include "task/deps/queue.h"
#include "task/loop/shares.h"
#include "task/run/affinity.h"
#include "task/run/replay.h"
#include "task/sched/jobs.h"
#include "task/sched/ready.h"
#include "task/wait/waiter.h"

enum {
    TURNS_PER_YIELD = 64,
    SHORT_BUDGET = 2 /* of hops, for a chain whose segments may be slow */
};

/* The general path: runs a ready task until it ends or must wait. `runner` is NULL on a thread that
 * runs no segment of the user's. */
void gears_task_run(worker *runner, task_record *task);

/* Records this thread's error text as the task's failure, ranked after the children spawned so
 * far. */
void gears_task_note_error(task_record *task, int status);

/* Poisons what a failed task writes, and releases its claims. Returns the tasks that are now ready,
 * in a stack. */
task_record *gears_task_release(task_record *task);

void gears_task_clear_poison(task_record *task);

/* Parks a task whose segment returned STEP_SUSPEND. Returns whether it may run on at once. */
bool gears_task_suspend(task_record *task);

/* With the wait lock held, for a token's source: revokes the token, and queues its task. */
void gears_token_expire(gears_token *token);

/* Makes a task whose wait has gone wrong end, for the cause in this thread's error text. */
void gears_task_fail_waiting(task_record *task, int status);

/* With the wait lock held, for a scope that has just been cancelled: ends the waits of its tasks
 * and their descendants for tokens, promises, and loops on a GPU. */
void gears_scope_end_waits(gears_scope *scope);

/* A segment that only exits. */
int gears_do_nothing(gears_context *context, void *frame);

/* Runs on this thread a task that is counted as off the workers, and then calls
 * gears_off_worker_end. */
void gears_task_run_off_worker(worker *runner, task_record *task);

/* Continues on the general path with a task whose chain has just returned `step`. */
void gears_task_finish_step(worker *runner, task_record *task, int step);

/* In fairness.c: runs on with a chain whose first budget of hops is spent. It returns STEP_CONTINUE
 * if the task is cancelled or should give way, and else the step that the chain stopped at. */
int gears_task_run_on(task_record *task);

/* In fairness.c: whether the task should give way to another. If that is a held-up worker's, this
 * also makes a turn come next. */
bool gears_task_should_yield(task_record *task);

static inline int task_run_chain(task_record *task, uint8_t budget) {
    int step = context_run(&task->context, budget);
    return UNLIKELY(step == STEP_CONTINUE) ? gears_task_run_on(task) : step;
}

/* Adds the worker's completions, and its unused sequence numbers, to the `finished` of the scope
 * that it serves: see worker.h. */
static inline void worker_flush_done(worker *self) {
    self->unflushed_done += self->unused_sequences;
    self->unused_sequences = 0;
    if (self->unflushed_done > 0) {
        gears_scope_count_done(self->served, self->unflushed_done);
        self->unflushed_done = 0;
    }
}

/* Counts the completion of a task of an outer scope. */
static inline void worker_count_done(worker *self, outer_scope *outer) {
    if (!self || self->has_no_deque) {
        gears_scope_count_done(outer, 1);
        return;
    }
    jobs_note_end(self);
    if (++self->unflushed_done >= self->runtime->flush_batch) {
        worker_flush_done(self);
    }
}

/* In worker.c, for a ready loop that a segment on this worker has submitted: deals its shares now,
 * so that the other workers need not wait for the segment's end. Returns false if the loop is to be
 * queued as any task is. */
bool gears_loop_start_early(worker *self, task_record *loop);

/* Joins the task's children. Returns true if all have completed. Otherwise the last of them will
 * continue the task, and the caller no longer owns it. */
static inline bool task_join(task_record *task) {
    int32_t spawned = task->spawned;
    if (spawned == 0) {
        return true;
    }
    task->spawned = 0;
    /* The release publishes the task to the last child; the acquire takes in the children's work.
     * Both pair with count_down. */
    return atomic_fetch_add_explicit(&task->join_count, spawned, memory_order_acq_rel) == -spawned;
}

/* The fast path of task_join, for a task that a worker owns. Returns what the worker runs now: the
 * task, one of its children, or NULL.
 *
 * If the newest task on the worker's deque is a child, the join cannot end before that child does.
 * So the child *carries* the join: it owns the parent, and when it ends it takes itself off
 * `spawned` and joins the parent again. A share of a loop that the worker takes carries the join
 * likewise. With no such child, this falls back to task_join.
 *
 * So a join whose children all come off the deque in turn, with none stolen, never writes
 * `join_count`. */
static ALWAYS_INLINE task_record *worker_join(worker *self, task_record *task) {
    if (task->spawned == 0) {
        return task;
    }
    task_record *newest = deque_pop(&self->deque);
    if (LIKELY(newest && newest->parent == &task->scope)) {
        newest->flags |= TASK_CARRIES_JOIN;
        return newest;
    }
    if (newest) {
        schedule(self, newest);
    }
    task_record *share = task->flags & TASK_IS_LOOP ? gears_shares_await(self, task) : NULL;
    if (share) {
        share->flags |= TASK_CARRIES_JOIN;
        return share;
    }
    return task_join(task) ? task : NULL;
}

/* A child that carried its parent's join has ended. Returns as worker_join does. */
static ALWAYS_INLINE task_record *pass_join_on(worker *runner, task_record *parent) {
    parent->spawned--;
    if (LIKELY(runner)) {
        task_record *next = worker_join(runner, parent);
        /* A child is from the deque or the deal, so it may run here. */
        return next == parent ? take_or_queue(runner, parent) : next;
    }
    return task_join(parent) ? take_or_queue(NULL, parent) : NULL;
}

/* Queues the tasks that a finished task has made ready. If it carries a join, the join decides what
 * the worker runs next, so none is kept in `next`, where it could not be stolen. */
static inline void queue_released(worker *runner, const task_record *task, task_record *ready) {
    while (ready && (task->flags & TASK_CARRIES_JOIN)) {
        schedule(runner, task_pop(&ready));
    }
    schedule_successors(runner, ready);
}

static inline void release_claims(worker *runner, task_record *task) {
    task_record *ready = gears_deps_release(task_claims(task), task->claim_count, NULL);
    queue_released(runner, task, affinity_keep_own(runner, ready));
}

static ALWAYS_INLINE void task_free(worker *runner, task_record *task) {
    pool_cache *cache = runner ? &runner->cache : NULL;
    if (LIKELY(task->context.size_class == pool_class_of(SMALL_TASK))) {
        pool_give(cache, task, pool_class_of(SMALL_TASK));
    } else {
        pool_give(cache, task, task->context.size_class);
    }
}

/* The last step of every task: releases any claims that it still has, frees it, and tells its
 * scope. Returns a task of the same outer scope for the worker to run now, or NULL. A graph's node
 * is freed before its successors are made, so that one of them gets its block while that is in the
 * cache. */
static ALWAYS_INLINE task_record *task_finish(worker *runner, task_record *task) {
    GEARS_ASSERT(task->spawned == 0 && PEEK(task->join_count) == 0 &&
                 !task->context.is_in_sub_chain);
    if (task->claim_count > 0 && !(task->flags & TASK_IS_NODE)) {
        release_claims(runner, task);
    }
    gears_scope *scope = task->parent;
    unsigned flags = task->flags;
    uint32_t index = (uint32_t)task->sequence;
    task_free(runner, task);
    if (flags & TASK_CARRIES_JOIN) {
        return pass_join_on(runner, task_of_scope(scope));
    }
    if (scope_is_outer(scope)) {
        worker_count_done(runner, scope->outer);
        return NULL;
    }
    task_record *parent = task_of_scope(scope);
    if ((flags & TASK_IS_NODE) && !replay_node_is_sink(parent, index)) {
        task_record *ready = affinity_keep_own(runner, gears_replay_advance(runner, parent, index));
        return take_or_queue(runner, queue_all_but_one(runner, ready));
    }
    if (flags & TASK_IS_NODE) {
        schedule_successors(runner, gears_replay_release_sink(parent));
    }
    return count_down_shared(&parent->join_count) ? take_or_queue(runner, parent) : NULL;
}

#endif
