/* Finding a Context's scope, and recording a scope's failure and helpers: see scope.h. */
#include "task/scope.h"

#include "task/worker.h"

gears_scope *gears_scope_of(gears_context *ctx) {
    return ctx->is_task ? &task_of_context(ctx)->scope : NULL;
}

gears_runtime *gears_runtime_of(const gears_scope *scope) {
    return scope ? scope_runtime(scope) : NULL;
}

/* The new task may stall the scope without ever being ready. So a worker is woken, which looks for
 * that as it goes back to sleep. */
void gears_scope_note_submitter(outer_scope *outer) {
    gears_runtime *runtime = outer->runtime;
    outer->is_submitted_to = true;
    spin_take(&runtime->wait.submitted_to_lock);
    outer->next_submitted_to = runtime->wait.submitted_to;
    runtime->wait.submitted_to = outer;
    spin_give(&runtime->wait.submitted_to_lock);
    if (outer_has_descriptor(outer)) {
        gears_sleep_wake(&runtime->sched.sleep, 1);
    }
}

/* The stores pair with the loads in scope_marks, which takes no lock. */
uint64_t gears_scope_note_failure(gears_scope *scope, failure *cause, uint64_t rank) {
    spin_lock *lock = &scope_runtime(scope)->failure_lock;
    spin_take(lock);
    failure *earlier = scope->cause;
    uint64_t had = earlier ? scope->rank & RANK_MARK_BITS : 0;
    bool replaces = !earlier || (rank & ~RANK_MARK_BITS) < (scope->rank & ~RANK_MARK_BITS);
    uint64_t marked = replaces ? rank | had : scope->rank | (rank & RANK_MARK_BITS);
    __atomic_store_n(&scope->rank, marked, __ATOMIC_RELAXED);
    if (replaces) {
        __atomic_store_n(&scope->cause, cause, __ATOMIC_RELEASE);
    }
    spin_give(lock);
    gears_failure_release(replaces ? earlier : cause);
    return had;
}

void gears_scope_note_help(outer_scope *outer) {
    if (gears_this_worker) {
        atomic_store_explicit(&outer->is_helped_by_tasks, true, memory_order_relaxed);
        return;
    }
    uintptr_t known = atomic_load_explicit(&outer->outside_helper, memory_order_relaxed);
    uintptr_t self = (uintptr_t)pthread_self();
    atomic_store_explicit(&outer->outside_helper,
                          known == NO_HELPER || known == self ? self : SEVERAL_HELPERS,
                          memory_order_relaxed);
}
