/* The steps by which a task enters a scope. They are made between gears_admission_begin and
 * admission_end, in the order in which they stand here. */
#ifndef GEARS_TASK_SUBMIT_ADMIT_H
#define GEARS_TASK_SUBMIT_ADMIT_H

#include "base/error.h"
#include "task/desc.h"
#include "task/sched/ready.h"

/* A worker admits a child, or a task of the outer scope that it is working for, with no lock on
 * the scope, and queues it for itself. So many workers can submit at once. Any other thread locks
 * the outer scope. */
typedef struct {
    gears_scope *scope;
    worker *runner; /* NULL if the scope is locked */
} admission;

static inline admission admission_of_child(task_record *parent) {
    return (admission){&parent->scope, parent->runner};
}

/* With the scope locked: counts tasks as submitted, and returns the first one's sequence number.
 * Relaxed: the lock makes us the only writer, and queuing a task publishes the count to whoever
 * later counts that task as finished. */
static inline uint64_t count_submitted(outer_scope *outer, uint64_t count) {
    uint64_t first = atomic_load_explicit(&outer->submitted, memory_order_relaxed);
    atomic_store_explicit(&outer->submitted, first + count, memory_order_relaxed);
    return first;
}

/* The same, for those that are not an outside thread's tasks, and so make no rush. */
static inline uint64_t count_submitted_by_worker(outer_scope *outer, uint64_t count) {
    outer->paced_count += count;
    return count_submitted(outer, count);
}

void gears_worker_reserve_sequences(worker *self);

/* With the scope locked: lets a search for a stall know that a submission may be under way. */
void gears_scope_note_submitter(outer_scope *outer);

static inline admission admission_to_outer(outer_scope *outer) {
    worker *self = gears_this_worker;
    if (!self || self->served != outer) {
        spin_take(&outer->lock);
        if (UNLIKELY(!outer->is_submitted_to)) {
            gears_scope_note_submitter(outer);
        }
        return (admission){&outer->scope, NULL};
    }
    if (UNLIKELY(self->unused_sequences == 0 || self->reserved_at_tick != self->ticks)) {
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

/* As task_take, but it also refuses a child that its parent may not have. */
int gears_task_make(admission entry, const task_desc *desc, task_record **made);

/* Counts a task in an outer scope, and returns its sequence number. */
static inline uint64_t admission_sequence(admission entry) {
    if (!entry.runner) {
        return count_submitted(entry.scope->outer, 1);
    }
    entry.runner->unused_sequences--;
    return entry.runner->next_sequence++;
}

/* Counts the task in its scope. From here on it is accepted. */
void gears_task_accept(admission entry, task_record *task);

/* With every claim's node locked, or unknown to other threads: enrols the task, and returns
 * whether it is ready. If it is not, it may run and be freed as soon as a lock is given up. */
bool gears_task_enqueue_claims(task_record *task);

/* Queues a user's task if it is ready (or else `ready` is NULL). */
static inline void admission_end(admission entry, task_record *ready) {
    if (ready) {
        schedule(entry.runner, ready);
    }
    if (!entry.runner) {
        spin_give(&entry.scope->outer->lock);
    }
}

/* The same for a task of the runtime's own, which is brief, and so runs here and now. Deep within
 * others that do, it runs once the innermost of them has ended. */
void gears_admission_end_here(admission entry, task_record *ready);

/* For a child with no claims, this and `schedule` stand for all the steps after it is made. */
static inline void task_count_child(task_record *parent, task_record *child, uint64_t sequence) {
    child->sequence = sequence;
    parent->spawned++;
    parent->context.has_children = true;
}

#endif
