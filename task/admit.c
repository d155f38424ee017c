#include "task/admit.h"

#include "task/lobby.h"
#include "task/store.h"

bool gears_task_enrol(task_record *task) {
    claim *claims = task_claims(task);
    int32_t awaited = 0;
    for (size_t index = 0; index < task->claim_count; index++) {
        claim *added = &claims[index];
        if (added->mode & GEARS_PROMISE) {
            awaited += !gears_promise_enrol(added);
        } else if (gears_order_enrol(added)) {
            /* Pairs with the acquire in a report. */
            atomic_store_explicit(&added->granted, true, memory_order_release);
        } else {
            awaited++;
        }
    }
    /* Relaxed: nobody counts it down before we unlock. */
    atomic_store_explicit(&task->awaited, awaited, memory_order_relaxed);
    return awaited == 0;
}

void gears_admission_end_here(gears_scope *scope, task_record *ready) {
    gears_runtime *runtime = scope_runtime(scope);
    bool must_be_seen = ready && scope_is_outer(scope);
    if (must_be_seen) {
        lobby_task_leaves(runtime);
    }
    admission_end(scope, NULL);
    if (ready) {
        gears_task_run(NULL, ready);
    }
    if (must_be_seen) {
        gears_lobby_task_returned(runtime);
    }
}
