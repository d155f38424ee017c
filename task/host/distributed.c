/* The waits and the questions of a scope that is paced from outside. */
#include "task/host/distributed.h"

#include "task/meta.h"
#include "task/wait/report.h"
#include "task/wait/waiter.h"

typedef struct {
    lobby_waiter base;
    uint64_t allowed;
} drain_waiter;

static bool has_drained(lobby_waiter *base) {
    return gears_scope_has_drained(base->outer, CONTAINER_OF(base, drain_waiter, base)->allowed);
}

bool gears_scope_await_room(outer_scope *outer, uint64_t allowed, int64_t timeout_ms) {
    drain_waiter waiter = {{.runtime = outer->runtime, .holds = has_drained, .outer = outer},
                           allowed};
    rush_end(&outer->runtime->rush);
    lobby_enter(outer->runtime);
    int status = gears_lobby_wait(&waiter.base, timeout_ms);
    lobby_leave(outer->runtime);
    return status == GEARS_OK;
}

bool gears_runtime_rests(gears_runtime *runtime) {
    lobby_enter(runtime);
    bool rests = gears_lobby_sees_rest(runtime);
    lobby_leave(runtime);
    return rests;
}

bool gears_runtime_is_stuck(gears_runtime *runtime, size_t tokens) {
    lobby_enter(runtime);
    bool is_stuck = gears_lobby_sees_standstill(runtime, tokens);
    lobby_leave(runtime);
    return is_stuck;
}

int gears_scope_refuse_stall(outer_scope *outer) {
    lobby_enter(outer->runtime);
    int status = gears_report_wait(outer->runtime, (stuck_subject){.outer = outer},
                                   GEARS_ERROR_STALLED, GEARS_FOREVER);
    lobby_leave(outer->runtime);
    return outer->runtime->inspector ? gears_meta_waited(outer, status) : status;
}
