/* Slowing a submitter that runs far ahead, but never so that it holds up its own tasks. */
#include "task/scope.h"

#include "base/clock.h"
#include "task/lobby.h"
#include "task/stuck.h"

enum {
    PATIENCE_MS = 100
};

typedef struct {
    const outer_scope *outer;
    uint64_t count;
} stuck_tally;

static bool count_if_ours(stuck_task stuck, void *user) {
    stuck_tally *tally = user;
    tally->count += stuck.task->scope.outer == tally->outer;
    return true;
}

/* Tasks that need a promise, a resume or a release may need it from this very thread, so they do
 * not count against it. If the runtime is at rest, that is all of them. Otherwise it takes a walk
 * to find them, which is made only when the wait drags on. */
static void wait_for_progress(outer_scope *outer) {
    gears_runtime *runtime = outer->runtime;
    stuck_tally stuck = {.outer = outer};
    int64_t deadline = gears_clock_deadline(PATIENCE_MS);
    while (!gears_scope_has_drained(outer, runtime->max_pending / 2 + stuck.count) &&
           !gears_lobby_sees_rest(runtime)) {
        if (gears_clock_ns() < deadline) {
            gears_condition_wait(&runtime->lobby_news, &runtime->lobby, deadline);
            continue;
        }
        stuck.count = 0;
        gears_visit_stuck(runtime, count_if_ours, &stuck);
        deadline = gears_clock_deadline(PATIENCE_MS);
    }
}

void gears_scope_throttle(outer_scope *outer) {
    gears_runtime *runtime = outer->runtime;
    if (!gears_thread_may_block()) {
        return;
    }
    uint64_t full_at = atomic_load(&outer->finished) + runtime->max_pending;
    if (atomic_load(&outer->submitted) >= full_at) {
        lobby_enter(runtime);
        wait_for_progress(outer);
        lobby_leave(runtime);
        full_at = atomic_load(&outer->finished) + runtime->max_pending;
    }
    uint64_t submitted = atomic_load(&outer->submitted);
    uint64_t slow_at = submitted < full_at ? full_at : submitted + runtime->max_pending / 2;
    atomic_store_explicit(&outer->slow_at, slow_at, memory_order_relaxed);
}
