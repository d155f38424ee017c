/* Scopes. Every task belongs to a scope, which waits for it and collects its failure.
 *
 * There are two kinds. Each task is the scope of its children. An *outer scope* is the root of such
 * a tree, and is what an outside thread submits to, waits for and cancels. Its tasks are *pending*
 * from their submission until they are counted as finished. Opening and cancelling are in
 * host/scopes.c, and waiting in wait/outcome.c. */
#ifndef GEARS_TASK_SCOPE_H
#define GEARS_TASK_SCOPE_H

#include <gears/runtime.h>

#include "allocator/pool.h"
#include "base/hash_table.h"
#include "base/list.h"
#include "queue/timers.h"
#include "task/failure.h"

#include <stdalign.h>

typedef struct outer_scope outer_scope;
typedef struct replay_loop replay_loop;
typedef struct scope_ops scope_ops;
typedef struct thread_waiter thread_waiter;

/* What both kinds of scope have. `cause` is the failure of least rank so far (failure.h), or NULL.
 * `cause` and `rank` change under the runtime's failure_lock. A task reads its own without the lock
 * when it has no children running. */
struct gears_scope {
    outer_scope *outer;
    failure *cause;
    uint64_t rank;
};

/* The tasks of one scope that wait for promises, or those that wait for tokens. While there are
 * any, `link` is in the runtime's list of such lists, so that a stall report can skip the scopes
 * that have none. See cancel/waits.h. */
typedef struct {
    list_link members;
    list_link link;
    hash_table groups;
} wait_list;

/* See wait/descriptor.h. */
typedef struct {
    int number;
    bool is_signalled;
    bool wants_room;   /* a submission has been refused */
    uint64_t reported; /* the scope's `finished` at its last outcome */
    timer_entry retry; /* while it wants room: when to signal all the same */
    list_link link;    /* in the runtime's used_descriptors, or in no list */
} scope_descriptor;

/* For how long a non-blocking scope has refused everything: see wait/throttle.c. */
typedef struct {
    atomic_bool is_unbroken; /* an outside thread that finds room clears it, with no lock */
    int64_t since_ns;
} refusal_streak;

/* An outer scope's `state`. Only one that is SCOPE_OPEN takes the fast path of submission. */
typedef enum {
    SCOPE_CLOSED,
    SCOPE_OPEN,
    SCOPE_NONBLOCKING
} scope_state;

/* An outer scope's `cancellations` is a flag, plus a count of marks: see cancel/marks.h. */
enum {
    OUTER_CANCELLED = 1,
    ONE_MARK = 2
};

/* Its members are in four groups, on separate cache lines: for every task to read, for waits, for
 * submitters and for workers. Invariant: finished <= submitted.
 *
 * A closed scope is reused, not freed. A worker still reads `wake_below` after it adds to
 * `finished`, and by then the waiter may have closed the scope. */
struct outer_scope {
    gears_scope scope;
    gears_runtime *runtime;
    /* Its flag is changed under the wait lock. It is relaxed for tasks, which only poll it. */
    _Atomic uint32_t cancellations;
    atomic_uchar state;         /* changed under the wait lock; it publishes nothing */
    atomic_bool has_descriptor; /* likewise */
    const scope_ops *ops;       /* if it is a proxy: see proxy.h */

    /* The wait lock guards these seven. */
    alignas(CACHE_LINE) list_link link; /* in the runtime's open or closed scopes */
    list_link waiters;                  /* the threads that its completions may wake */
    list_link outcome_waiters;          /* those of them that are yet to get an outcome */
    wait_list parked_tokens;            /* the tokens that its suspended tasks wait on */
    replay_loop *device_loops; /* a list of its loops that a GPU is running: see run/replay.h */
    scope_descriptor descriptor;
    refusal_streak refused;
    wait_list promise_waits; /* under the store's lock */
    size_t blocking_queued;  /* its tasks in the blocking pool's queue; under that pool's lock */
    /* These four are for backpressure: see wait/throttle.c. Relaxed: they only say how long a
     * submitter waits. */
    _Atomic uintptr_t outside_helper;
    atomic_bool is_helped_by_tasks;
    atomic_bool is_helped_by_timers; /* or by descriptors; that does nothing for promises */
    _Atomic uint64_t excused_load;
    _Atomic uint64_t outcomes;    /* how many have been delivered; changed under the wait lock */
    _Atomic int64_t last_wait_ns; /* how long the last wait for an outcome took; relaxed */

    /* The lock guards this group's counts and its cache. An outside thread holds it from before its
     * task's claims are enqueued until the task, if it is ready, has been queued to run. */
    alignas(CACHE_PAIR) spin_lock lock;
    bool is_submitted_to; /* it is on the runtime's stack `submitted_to`: see wait/waiter.c */
    outer_scope *next_submitted_to; /* under that stack's lock */
    _Atomic uint64_t submitted;
    _Atomic uint64_t throttle_at; /* when `submitted` gets here, check for backpressure; relaxed */
    /* For the steal backoff (idle/backoff.h), which depends on how fast outside threads submit: the
     * time when that rate was last measured; and `submitted` at that time, plus all that workers
     * have added to it since. */
    int64_t paced_ns;
    uint64_t paced_count;
    pool_cache cache;

    /* Its open reductions, under their own lock, which is taken last: see reduce/reduction.h. */
    spin_lock reductions_lock;
    list_link reductions;
    atomic_size_t reduction_count;

    alignas(CACHE_PAIR) _Atomic uint64_t finished;
    _Atomic uint64_t weight;         /* of its pending tasks: see wait/throttle.h */
    _Atomic uint64_t wake_below;     /* when fewer tasks than this are pending, wake its waiters */
    _Atomic int64_t longest_path_ns; /* of its tasks that have ended, for inspect/ */
};

static inline bool scope_is_outer(const gears_scope *scope) {
    return scope == &scope->outer->scope;
}

static inline gears_runtime *scope_runtime(const gears_scope *scope) {
    return scope->outer->runtime;
}

/* Whether any of its tasks may be cancelled, or in a loop that was stopped. */
static inline bool outer_has_cancellations(const outer_scope *outer) {
    return atomic_load_explicit(&outer->cancellations, memory_order_relaxed) != 0;
}

static inline bool outer_is_cancelled(const outer_scope *outer) {
    return atomic_load_explicit(&outer->cancellations, memory_order_relaxed) & OUTER_CANCELLED;
}

static inline scope_state outer_state(const outer_scope *outer) {
    return atomic_load_explicit(&outer->state, memory_order_relaxed);
}

static inline bool outer_has_descriptor(const outer_scope *outer) {
    return atomic_load_explicit(&outer->has_descriptor, memory_order_relaxed);
}

/* Makes `cause` the scope's failure, unless the scope has one of lower or equal rank. It takes over
 * the caller's reference. It adds the marks in `rank`, and returns those that the scope had. */
uint64_t gears_scope_note_failure(gears_scope *scope, failure *cause, uint64_t rank);

/* With the scope locked: lets the test for a stall, in wait/waiter.c, know that a submission may be
 * under way. */
void gears_scope_note_submitter(outer_scope *outer);

static inline void scope_lock_to_submit(outer_scope *outer) {
    spin_take(&outer->lock);
    if (UNLIKELY(!outer->is_submitted_to)) {
        gears_scope_note_submitter(outer);
    }
}

/* With the scope locked: counts tasks as submitted, and returns the first one's sequence number.
 * Relaxed: the lock makes us the only writer, and queuing a task publishes the count to whoever
 * later counts that task as finished. */
static inline uint64_t count_submitted(outer_scope *outer, uint64_t count) {
    uint64_t first = atomic_load_explicit(&outer->submitted, memory_order_relaxed);
    atomic_store_explicit(&outer->submitted, first + count, memory_order_relaxed);
    return first;
}

/* As count_submitted, for a worker's sequence numbers and the runtime's own tasks. They are no
 * outside thread's, so they must not count towards the steal backoff. */
static inline uint64_t count_submitted_by_worker(outer_scope *outer, uint64_t count) {
    outer->paced_count += count;
    return count_submitted(outer, count);
}

static inline uint64_t scope_pending(outer_scope *outer) {
    uint64_t finished = atomic_load(&outer->finished); /* first, so as never to see too few */
    return atomic_load(&outer->submitted) - finished;
}

/* What a waiter polls while it does not hold the wait lock. */
typedef struct {
    outer_scope *outer;
    uint64_t outcomes; /* the scope's, when the wait began */
} scope_watch;

/* Whether the scope is empty, or has been. Relaxed: the waiter looks again under the lock. */
static inline bool watch_is_over(const scope_watch *watch) {
    return scope_pending(watch->outer) == 0 ||
           atomic_load_explicit(&watch->outer->outcomes, memory_order_relaxed) != watch->outcomes;
}

/* To *help* a scope is to resume one of its tokens, or keep a promise that it waits for.
 * Backpressure must not hold back the very thread that a backlog needs. So a scope's
 * `outside_helper` is the outside thread that has helped it lately, or else one of these values. */
enum {
    NO_HELPER,
    SEVERAL_HELPERS
};

void gears_scope_note_help(outer_scope *outer);

#endif
