/* The steps of admission that are not inline: see submit/admit.h. */
#include "task/submit/admit.h"

#include "task/data/store.h"
#include "task/deps/queue.h"
#include "task/meta.h"
#include "task/run/run.h"
#include "task/wait/waiter.h"

enum {
    NESTING_BYTES = 48 << 10 /* of stack: some hundred levels */
};

void gears_worker_reserve_sequences(worker *self) {
    self->unflushed_done += self->unused_sequences;
    self->unused_sequences = 0;
    if (self->unflushed_done >= self->runtime->flush_batch) {
        worker_flush_done(self);
    }
    self->reserved_at_tick = worker_ticks(self);
    self->unused_sequences = self->runtime->flush_batch;
    spin_take(&self->served->lock);
    self->next_sequence = count_submitted_by_worker(self->served, self->unused_sequences);
    spin_give(&self->served->lock);
}

admission gears_admission_begin(gears_scope *scope) {
    return scope_is_outer(scope) ? admission_to_outer(scope->outer)
                                 : admission_of_child(task_of_scope(scope));
}

/* For a parent that has had a child refused, or whose count of children is at its limit. */
static SLOW_PATH int allow_child(task_record *parent) {
    if (parent->flags & TASK_REFUSED) {
        return REFUSE(GEARS_ERROR_SKIPPED, "an earlier child of the task was refused");
    }
    task_forget_completed(parent);
    if (parent->spawned == INT32_MAX) {
        return REFUSE(GEARS_ERROR_LIMIT, "a task has %d children pending", INT32_MAX);
    }
    return GEARS_OK;
}

int gears_task_make(admission entry, const task_desc *desc, task_record **made) {
    if (!scope_is_outer(entry.scope) &&
        UNLIKELY(!task_takes_children(task_of_scope(entry.scope)))) {
        int status = allow_child(task_of_scope(entry.scope));
        if (status != GEARS_OK) {
            return status;
        }
    }
    *made = task_take(admission_cache(entry), entry.scope, desc);
    if (UNLIKELY(!*made)) {
        return no_memory_for("a task");
    }
    if (task_is_inspected(*made)) {
        gears_meta_made(*made);
    }
    return GEARS_OK;
}

void gears_task_accept(admission entry, task_record *task) {
    task->sequence = scope_is_outer(entry.scope) ? admission_sequence(entry)
                                                 : (uint64_t)task_of_scope(entry.scope)->spawned++;
}

bool gears_task_enqueue_claims(task_record *task) {
    claim *claims = task_claims(task);
    promise_wait *next_wait = task_promise_waits(task);
    int32_t unmet = 0;
    task->prefetch_hint = NULL;
    for (size_t index = 0; index < task->claim_count; index++) {
        claim *added = &claims[index];
        if (mode_is_for_promise(added->mode)) {
            task->flags |= TASK_SKIPS_FAST_PATH;
            unmet += !gears_promise_enqueue(added, next_wait);
            next_wait += mode_needs_promise(added->mode);
        } else {
            unmet += !dep_enqueue(added);
        }
    }
    /* Relaxed: nobody counts `unmet_claims` down before the caller unlocks the queues. */
    atomic_store_explicit(&task->unmet_claims, unmet, memory_order_relaxed);
    return unmet == 0;
}

/* A system task that runs in gears_admission_end_here may call a release callback, which may
 * destroy another gear, and so on. Beyond NESTING_BYTES of stack, such tasks are deferred to a list
 * that the innermost running call empties, so the stack stays bounded. */
static _Thread_local struct {
    uintptr_t outermost; /* the address of the first call's frame, or 0 */
    task_list deferred;
} nested;

void gears_admission_end_here(admission entry, task_record *ready) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    uintptr_t outermost = nested.outermost;
    bool is_deferred = outermost > here + NESTING_BYTES;
    /* A task that runs at once on a worker needs no count: an awake worker rules out a stall. */
    bool is_off_worker = is_deferred || !entry.runner;
    if (ready && is_off_worker) {
        off_worker_begin(scope_runtime(entry.scope));
    }
    admission_end(entry, NULL);
    if (ready && is_deferred) {
        task_list_append(&nested.deferred, ready);
    } else if (ready) {
        nested.outermost = outermost ? outermost : here;
        (is_off_worker ? gears_task_run_off_worker : gears_task_run)(NULL, ready);
        while (nested.deferred.first) {
            gears_task_run_off_worker(NULL, task_list_take(&nested.deferred));
        }
        nested.outermost = outermost;
    }
}
