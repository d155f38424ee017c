/* Checking who makes a call, and on what: that the process has not forked, that the scope is open,
 * and that the thread may block. It also holds the per-thread state that those checks read. */
#include "task/runtime.h"

#include "base/error.h"
#include "task/proxy.h"
#include "task/worker.h"

unsigned gears_fork_generation;
static pthread_once_t fork_watch = PTHREAD_ONCE_INIT;
static bool watches_forks;

static void count_fork(void) {
    gears_fork_generation++;
}

static void watch_for_forks(void) {
    watches_forks = pthread_atfork(NULL, NULL, count_fork) == 0;
}

int gears_forks_watch(void) {
    pthread_once(&fork_watch, watch_for_forks);
    return watches_forks ? GEARS_OK : no_memory_for("a fork handler");
}

int gears_runtime_check(const gears_runtime *runtime) {
    if (!runtime) {
        return refuse_null("the runtime");
    }
    if (runtime->fork_generation != gears_fork_generation) {
        return REFUSE(GEARS_ERROR_FORKED, "the runtime's threads stayed in the parent process: "
                                          "create a new runtime after fork");
    }
    return GEARS_OK;
}

int gears_scope_check(gears_scope *scope, const char *call) {
    int status = scope ? gears_runtime_check(scope_runtime(scope)) : GEARS_OK;
    if (status != GEARS_OK || (scope && outer_state(scope->outer) != SCOPE_CLOSED)) {
        return status;
    }
    if (!proxy_ops_of(scope)) {
        return REFUSE(GEARS_ERROR_INVALID, "the scope is NULL or closed");
    }
    gears_error_format(GEARS_ERROR_INVALID, "%s %s", call, proxy_ops_of(scope)->refusal);
    proxy_note_refusal(scope, GEARS_ERROR_INVALID);
    return GEARS_ERROR_INVALID;
}

int gears_outer_check(gears_scope *scope, const char *call) {
    int status = gears_scope_check(scope, call);
    if (status == GEARS_OK && !scope_is_outer(scope)) {
        return REFUSE(GEARS_ERROR_INVALID, "%s needs an outer scope, not a task's", call);
    }
    return status;
}

/* A gear's release callback may run on an outside thread. It is part of a task there too, and so
 * must not block. */
static _Thread_local unsigned callbacks_in_progress;

void gears_call_back(gears_cleanup *callback, void *argument) {
    callbacks_in_progress++;
    callback(argument);
    callbacks_in_progress--;
}

bool gears_thread_may_block(void) {
    return !gears_this_worker && callbacks_in_progress == 0;
}

int gears_check_may_block(const char *call) {
    if (!gears_thread_may_block()) {
        return REFUSE(
            GEARS_ERROR_IN_SEGMENT,
            "%s blocks, and a task must not: declare what it needs, or join or await that", call);
    }
    return GEARS_OK;
}

_Thread_local worker *gears_this_worker;

void gears_worker_enter(worker *self) {
    gears_this_worker = self;
    gears_thread_take_signals(&self->runtime->threads);
}
