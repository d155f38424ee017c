/* The waits and the tests of wait/, with the wait lock taken for mpi/. See host/distributed.h. */
#include "task/host/distributed.h"

#include "task/meta.h"
#include "task/wait/report.h"
#include "task/wait/waiter.h"

typedef struct {
    thread_waiter base;
    uint64_t allowed;
} drain_waiter;

static bool has_drained(thread_waiter *base) {
    return gears_scope_has_drained(base->outer, CONTAINER_OF(base, drain_waiter, base)->allowed);
}

bool gears_scope_await_room(outer_scope *outer, uint64_t allowed, int64_t timeout_ms) {
    drain_waiter waiter = {{.runtime = outer->runtime, .is_met = has_drained, .outer = outer},
                           allowed};
    wait_lock(outer->runtime);
    int status = gears_wait_until(&waiter.base, timeout_ms);
    wait_unlock(outer->runtime);
    return status == GEARS_OK;
}

bool gears_runtime_is_quiescent(gears_runtime *runtime) {
    wait_lock(runtime);
    bool is_quiescent = gears_is_quiescent(runtime);
    wait_unlock(runtime);
    return is_quiescent;
}

bool gears_runtime_cannot_progress(gears_runtime *runtime, size_t tokens) {
    wait_lock(runtime);
    bool is_stuck = gears_cannot_progress(runtime, tokens);
    wait_unlock(runtime);
    return is_stuck;
}

int gears_scope_refuse_stall(outer_scope *outer) {
    wait_lock(outer->runtime);
    int status = gears_report_wait(outer->runtime, (stuck_subject){.outer = outer},
                                   GEARS_ERROR_STALLED, GEARS_FOREVER);
    wait_unlock(outer->runtime);
    return outer->runtime->inspector ? gears_meta_waited(outer, status) : status;
}
