#include "task/admit.h"

#include "task/lobby.h"
#include "task/store.h"

/* With the scope locked: counts tasks as submitted, and returns the first one's sequence number.
 * Relaxed: the lock makes us the only writer, and queuing a task publishes the count to whoever
 * later counts that task as finished. */
static uint64_t issue_tickets(outer_scope *outer, uint64_t count) {
    uint64_t first = atomic_load_explicit(&outer->submitted, memory_order_relaxed);
    atomic_store_explicit(&outer->submitted, first + count, memory_order_relaxed);
    return first;
}

admission gears_admission_begin(gears_scope *scope) {
    if (!scope_is_outer(scope)) {
        return admission_of_child(task_of_scope(scope));
    }
    outer_scope *outer = scope->outer;
    worker *self = gears_worker_current();
    if (!self || self->served != outer) {
        spin_take(&outer->lock);
        return (admission){scope, NULL};
    }
    if (self->tickets == 0) {
        spin_take(&outer->lock);
        self->tickets = outer->runtime->credit_batch;
        self->next_ticket = issue_tickets(outer, self->tickets);
        spin_give(&outer->lock);
    }
    return (admission){scope, self};
}

int gears_task_allow_child(task_record *parent) {
    if (parent->flags & TASK_REFUSED) {
        return REFUSE(GEARS_ERROR_SKIPPED, "an earlier child of the task was refused");
    }
    /* Takes the children that have completed off both counts. The acquire takes in their work, as
     * the one in a join does. */
    parent->spawned += atomic_exchange_explicit(&parent->awaited, 0, memory_order_acq_rel);
    if (parent->spawned == INT32_MAX) {
        return REFUSE(GEARS_ERROR_LIMIT, "a task has %d children pending", INT32_MAX);
    }
    return GEARS_OK;
}

void gears_task_accept(admission entry, task_record *task) {
    if (!entry.runner) {
        task->sequence = issue_tickets(entry.scope->outer, 1);
    } else if (scope_is_outer(entry.scope)) {
        task->sequence = entry.runner->next_ticket++;
        entry.runner->tickets--;
    } else {
        task->sequence = (uint64_t)task_of_scope(entry.scope)->spawned++;
    }
}

bool gears_task_enrol(task_record *task) {
    claim *claims = task_claims(task);
    int32_t awaited = 0;
    for (size_t index = 0; index < task->claim_count; index++) {
        claim *added = &claims[index];
        if (added->mode & GEARS_PROMISE) {
            awaited += !gears_promise_enrol(added);
        } else if (gears_order_enrol(added)) {
            /* Pairs with the load in stuck.c. */
            atomic_store_explicit(&added->granted, true, memory_order_release);
        } else {
            awaited++;
        }
    }
    /* Relaxed: nobody counts it down before we unlock. */
    atomic_store_explicit(&task->awaited, awaited, memory_order_relaxed);
    return awaited == 0;
}

void gears_admission_end_here(admission entry, task_record *ready) {
    if (!ready) {
        admission_end(entry, NULL);
    } else if (entry.runner) {
        gears_task_run(NULL, ready); /* no scope is locked, and the worker is seen to be awake */
    } else {
        lobby_task_leaves(scope_runtime(entry.scope));
        admission_end(entry, NULL);
        gears_lobby_run_elsewhere(NULL, ready);
    }
}
