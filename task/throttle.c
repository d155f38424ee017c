/* Slowing a submitter that runs far ahead, but never so that it holds up its own tasks. */
#include "task/scope.h"

#include "base/clock.h"
#include "task/lobby.h"
#include "task/store.h"

enum {
    PATIENCE_MS = 100
};

static bool something_waits_for_outside(gears_runtime *runtime) {
    return !list_is_empty(&runtime->parked_tokens) || !list_is_empty(&runtime->acquisitions) ||
           gears_promises_are_awaited(runtime);
}

/* The pending tasks may need a promise, a resume or a release from this very thread. That is
 * certain if the runtime is at rest. While other work keeps it busy, it is assumed if something
 * waits for the outside and the scope has completed nothing for a while. */
static void wait_for_progress(outer_scope *outer) {
    gears_runtime *runtime = outer->runtime;
    uint64_t finished = atomic_load(&outer->finished);
    int64_t deadline = gears_clock_deadline(PATIENCE_MS);
    while (!gears_scope_has_drained(outer, runtime->max_pending / 2) &&
           !gears_lobby_sees_rest(runtime)) {
        if (gears_clock_ns() >= deadline) {
            if (atomic_load(&outer->finished) == finished && something_waits_for_outside(runtime)) {
                return;
            }
            finished = atomic_load(&outer->finished);
            deadline = gears_clock_deadline(PATIENCE_MS);
        }
        gears_condition_wait(&runtime->lobby_news, &runtime->lobby, deadline);
    }
}

void gears_scope_throttle(outer_scope *outer) {
    gears_runtime *runtime = outer->runtime;
    uint64_t full_at = atomic_load(&outer->finished) + runtime->max_pending;
    if (atomic_load(&outer->submitted) >= full_at) {
        lobby_enter(runtime);
        wait_for_progress(outer);
        lobby_leave(runtime);
        full_at = atomic_load(&outer->finished) + runtime->max_pending;
    }
    uint64_t submitted = atomic_load(&outer->submitted);
    uint64_t slow_at = submitted < full_at ? full_at : submitted + runtime->max_pending / 4;
    atomic_store_explicit(&outer->slow_at, slow_at, memory_order_relaxed);
}
