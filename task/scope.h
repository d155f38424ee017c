/* Scopes: the part that tasks and outer scopes have in common, and outer scopes themselves. */
#ifndef GEARS_TASK_SCOPE_H
#define GEARS_TASK_SCOPE_H

#include <gears/runtime.h>

#include "allocator/pool.h"
#include "base/list.h"
#include "task/failure.h"

#include <stdalign.h>

typedef struct outer_scope outer_scope;
typedef struct scope_ops scope_ops;
typedef struct thread_waiter thread_waiter;

/* `cause` and `rank` change under the runtime's failure_lock. A task reads its own without the
 * lock when it has no children running. */
struct gears_scope {
    outer_scope *outer;
    failure *cause;
    uint64_t rank;
};

/* The tasks of one scope that wait for promises, or those that wait for tokens. While there are
 * any, `link` is in the runtime's list of such lists, so that a report passes over idle scopes. */
typedef struct {
    list_link members;
    list_link link;
} wait_list;

static inline void wait_list_add(list_link *all_lists, wait_list *list, list_link *member) {
    if (list_is_empty(&list->members)) {
        list_append(all_lists, &list->link);
    }
    list_append(&list->members, member);
}

static inline void wait_list_remove(wait_list *list, list_link *member) {
    list_remove(member);
    if (list_is_empty(&list->members)) {
        list_remove(&list->link);
    }
}

/* It has cache lines of their own for what every task reads, for waits, for submitters and for
 * workers. Invariant: finished <= submitted. A closed scope is reused, not freed, because a worker
 * reads `wake_below` after the count that lets the scope's waiter go. */
struct outer_scope {
    gears_scope scope;
    gears_runtime *runtime;
    atomic_bool cancelled; /* set and cleared in the lobby; relaxed for tasks, which only poll it */
    atomic_bool is_open;   /* likewise; a call only tests it to catch a user's mistake */
    const scope_ops *ops;  /* if it is a proxy: see proxy.h */

    alignas(CACHE_LINE) list_link link; /* in the runtime's open or closed scopes; in the lobby */
    list_link waiters;         /* the threads that its completions may wake; in the lobby */
    list_link outcome_waiters; /* those of them that are yet to get an outcome; in the lobby */
    wait_list parked_tokens;   /* in the lobby */
    wait_list promise_waits;   /* under the store's lock */
    size_t blocking_queued;    /* its tasks in the blocking pool's queue; under that pool's lock */
    /* These three are for throttle.c. Relaxed: they only say how long to wait. */
    _Atomic uintptr_t outside_helper;
    atomic_bool is_helped_by_tasks;
    _Atomic uint64_t excused_load;

    /* The lock guards the counts and the cache. An outside thread holds it from before its task is
     * enrolled until that is queued. */
    alignas(CACHE_PAIR) spin_lock lock;
    bool is_submitted_to;           /* it is in the runtime's list of such scopes: see lobby.c */
    outer_scope *next_submitted_to; /* under that list's lock */
    _Atomic uint64_t submitted;
    _Atomic uint64_t slow_at; /* when `submitted` gets here, see if submitters must wait; relaxed */
    /* When a rush was last looked for, and `submitted` then, plus all since that did not come from
     * outside threads. */
    int64_t paced_ns;
    uint64_t paced_count;
    pool_cache cache;

    alignas(CACHE_PAIR) _Atomic uint64_t finished;
    _Atomic uint64_t weight;         /* of its pending tasks: see throttle.h */
    _Atomic uint64_t wake_below;     /* when fewer tasks than this are pending, wake its waiters */
    _Atomic int64_t longest_path_ns; /* of its tasks that have ended, for inspect/ */
};

static inline bool scope_is_outer(const gears_scope *scope) {
    return scope == &scope->outer->scope;
}

static inline gears_runtime *scope_runtime(const gears_scope *scope) {
    return scope->outer->runtime;
}

static inline bool scope_is_cancelled(const gears_scope *scope) {
    return atomic_load_explicit(&scope->outer->cancelled, memory_order_relaxed);
}

/* Keeps `cause` if nothing of lower rank is there. It takes over the caller's reference. */
void gears_scope_record(gears_scope *scope, failure *cause, uint64_t rank);

static inline uint64_t scope_pending(outer_scope *outer) {
    uint64_t finished = atomic_load(&outer->finished); /* first, so as never to see too few */
    return atomic_load(&outer->submitted) - finished;
}

/* To *help* a scope is to resume one of its tokens, or keep a promise that it waits for. Its
 * `outside_helper` is the outside thread that has done so lately, or else one of these. */
enum {
    NO_HELPER,
    SEVERAL_HELPERS
};

void gears_scope_note_help(outer_scope *outer);

#endif
