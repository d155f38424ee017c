/* Admission: the steps by which a task enters a scope. A submitter calls these, in this order:
 *   1. gears_admission_begin, which locks the scope if it must;
 *   2. gears_task_make, the last step that can fail;
 *   3. gears_task_accept;
 *   4. gears_task_enqueue_claims;
 *   5. admission_end, which queues the task if it is ready, and unlocks.
 *
 * The fast paths (submit/submit.h) take the same steps with the inline functions here. */
#ifndef GEARS_TASK_SUBMIT_ADMIT_H
#define GEARS_TASK_SUBMIT_ADMIT_H

#include "base/error.h"
#include "task/desc.h"
#include "task/run/run.h"

/* An admission that is under way. A worker admits a child, or a task of the outer scope that it is
 * serving, with no lock on the scope, and queues the task for itself. So many workers can submit at
 * once. In every other case the outer scope is locked. */
typedef struct {
    gears_scope *scope;
    worker *runner; /* NULL if the scope is locked */
} admission;

static inline admission admission_of_child(task_record *parent) {
    return (admission){&parent->scope, parent->runner};
}

/* Gives the worker a new batch of sequence numbers in the scope that it serves. A whole batch
 * counts as submitted, so the numbers left of the last batch now count as completions. */
void gears_worker_reserve_sequences(worker *self);

/* Begins an admission to an outer scope. A worker's batch of sequence numbers serves only the task
 * that drew it, so a worker that has gone on to another task draws again. */
static inline admission admission_to_outer(outer_scope *outer) {
    worker *self = gears_this_worker;
    if (!self || self->served != outer) {
        scope_lock_to_submit(outer);
        return (admission){&outer->scope, NULL};
    }
    if (UNLIKELY(self->unused_sequences == 0 || self->reserved_at_tick != worker_ticks(self))) {
        gears_worker_reserve_sequences(self);
    }
    return (admission){&outer->scope, self};
}

admission gears_admission_begin(gears_scope *scope);

static inline pool_cache *admission_cache(admission entry) {
    return entry.runner ? &entry.runner->cache : &entry.scope->outer->cache;
}

static inline bool task_takes_children(const task_record *parent) {
    return parent->spawned < INT32_MAX && !(parent->flags & TASK_REFUSED);
}

/* As task_takes_children, and no tool watches the parent. One test of the flags serves for both. */
static inline bool may_spawn_fast(const task_record *parent) {
    return parent->spawned < INT32_MAX && !(parent->flags & (TASK_REFUSED | TASK_IS_WATCHED));
}

/* Makes the task as task_take does, but also refuses a child that its parent may not have. */
int gears_task_make(admission entry, const task_desc *desc, task_record **made);

/* Counts a task in an outer scope, and returns its sequence number. */
static inline uint64_t admission_sequence(admission entry) {
    if (!entry.runner) {
        return count_submitted(entry.scope->outer, 1);
    }
    entry.runner->unused_sequences--;
    return entry.runner->next_sequence++;
}

/* Counts the task in its scope, and gives it its sequence number. From here on the task is
 * accepted, and must complete. */
void gears_task_accept(admission entry, task_record *task);

/* With every claim's dependency queue locked, or unknown to other threads: enqueues the task's
 * claims, and returns whether the task is ready. If it is not, another thread may run it and free
 * it as soon as a lock is given up. */
bool gears_task_enqueue_claims(task_record *task);

/* Ends an admission. `ready` is the new task if that is ready, and is then queued; or else NULL. */
static inline void admission_end(admission entry, task_record *ready) {
    bool may_have_home = ready && (ready->claim_count > 0 || (ready->flags & TASK_IS_LOOP));
    if (ready && !(may_have_home && gears_affinity_send_home(entry.runner, ready))) {
        schedule(entry.runner, ready);
    }
    if (!entry.runner) {
        spin_give(&entry.scope->outer->lock);
    }
}

/* As admission_end, for a task that may be a loop. */
static inline void admission_end_any(admission entry, task_record *ready) {
    bool is_loop = ready && UNLIKELY(ready->flags & TASK_IS_LOOP);
    if (!is_loop || !entry.runner || !gears_loop_start_early(entry.runner, ready)) {
        admission_end(entry, ready);
    }
}

/* As admission_end for a system task, which is brief, and so runs on this thread at once. If such
 * calls are nested too deeply, the task runs once the innermost running one has ended. */
void gears_admission_end_here(admission entry, task_record *ready);

/* For a child with no claims, this function and `schedule` stand for steps 3 to 5. */
static inline void task_count_child(task_record *parent, task_record *child) {
    child->sequence = (uint64_t)parent->spawned++;
    parent->context.has_children = true;
}

#endif
