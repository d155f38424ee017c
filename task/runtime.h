/* The insides of a runtime.
 *
 * Locks are taken in this order: the lobby; an outer scope; the store; order nodes, by address;
 * then any one of the rest. */
#ifndef GEARS_TASK_RUNTIME_H
#define GEARS_TASK_RUNTIME_H

#include "base/thread.h"
#include "queue/fifo.h"
#include "task/idle/backoff.h"
#include "task/idle/sleep.h"
#include "task/sched/blocking.h"
#include "task/system/acquire.h"
#include "task/task.h"

#include <pthread.h>

typedef struct device_engine device_engine;
typedef struct inspector inspector;

/* What the tools that are on need of the runtime: see meta.h. */
typedef struct {
    bool is_serial;      /* see serial.h */
    bool times_device;   /* each launch and copy is put between two events */
    bool holds_launches; /* none gives up its gears before it has finished */
    int64_t patience_ms; /* unless it is 0, a wait with no timeout is a stall after this long */
} meta_needs;

struct gears_runtime {
    /* Fixed once the workers run, or nearly so. */
    worker *workers;
    size_t worker_count;
    size_t max_pending;
    /* The completions, and the sequence numbers, that a worker may keep to itself. Both count as
     * pending, so all the workers' together must not reach half of max_pending. */
    size_t flush_batch;
    gears_table *table;
    outer_scope *main_scope;
    outer_scope *system_scope; /* for acquisitions and splits, which no user's wait includes */
    _Atomic(device_engine *) engine;
    inspector *inspector; /* NULL unless a tool is on */
    meta_needs meta;
    size_t device_budget;
    bool launches_synchronously;
    unsigned fork_generation;
    atomic_size_t distributed_count; /* see relay.h; it publishes nothing */
    atomic_bool has_had_poison;      /* see runtime_must_check_gears */

    sleep_state sleep;
    steal_backoff backoff;
    gears_queue shared[SHARED_ROUTES];
    alignas(CACHE_LINE) _Atomic(task_record *) spilled; /* found no memory for a place in a queue */
    spin_lock spill_lock;

    alignas(CACHE_LINE) pool_depot depot;
    blocking_pool blocking;
    spin_lock failure_lock;
    pthread_mutex_t device_lock; /* for opening the hub and its GPUs */

    /* The lobby is where outside threads wait, and what they need to know to tell a stall. */
    alignas(CACHE_LINE) pthread_mutex_t wait_mutex;
    pthread_cond_t serial_cond; /* in a serial run, every thread sleeps on this */
    list_link waiters;
    list_link untimed_waiters;    /* those of them that a stall ends */
    list_link quiescence_waiters; /* those whose conditions may hold once the runtime is at rest */
    list_link open_scopes;
    list_link closed_scopes;
    list_link token_lists; /* the scopes' parked_tokens that are not empty */
    size_t parked_count;   /* of tokens, in all scopes */
    uint16_t walks;
    acquisition_registry acquisitions;
    size_t blocked_holders; /* the threads that hold a gear, and sleep in a wait with no timeout */
    spin_lock submitted_to_lock;
    outer_scope *submitted_to; /* a stack, under that lock: see lobby.c */
    /* The tasks that threads other than workers have. It falls to 0 only in the lobby. */
    atomic_size_t off_worker_count;
    bool is_closing;
    bool worker_has_turn;        /* these two are for a serial run */
    atomic_bool has_run_unasked; /* so its schedule may not repeat */

    alignas(CACHE_LINE) pthread_mutex_t store_lock;
    gears_tree *store;
    list_link promise_lists; /* the scopes' promise_waits that are not empty */

    alignas(CACHE_LINE) pthread_mutex_t gear_lock;
    gears_tree *spans; /* from first address to root */
    list_link gears;
    list_link graphs;

    thread_settings threads; /* fixed */
};

static inline void wait_lock(gears_runtime *runtime) {
    pthread_mutex_lock(&runtime->wait_mutex);
}

static inline void wait_unlock(gears_runtime *runtime) {
    pthread_mutex_unlock(&runtime->wait_mutex);
}

/* NULL until the driver is started. The acquire pairs with the store in cuda/hub.c. */
static inline device_engine *runtime_engine(gears_runtime *runtime) {
    return atomic_load_explicit(&runtime->engine, memory_order_acquire);
}

/* Until a gear has been poisoned or a driver started, every gear is clean and on the host. Relaxed:
 * whoever changes that does so before it passes the gear on. */
static inline bool runtime_must_check_gears(gears_runtime *runtime) {
    return atomic_load_explicit(&runtime->has_had_poison, memory_order_relaxed) ||
           atomic_load_explicit(&runtime->engine, memory_order_relaxed);
}

/* It changes only in the child of a fork, which has one thread. */
extern unsigned gears_fork_generation;
int gears_forks_watch(void);

static inline bool scope_is_usable(const gears_scope *scope) {
    return atomic_load_explicit(&scope->outer->is_open, memory_order_relaxed) &&
           scope_runtime(scope)->fork_generation == gears_fork_generation;
}

/* gears_runtime_create, for options of our own size. The environment may be left unread. */
int gears_runtime_make(const gears_runtime_options *options, bool reads_environment,
                       gears_runtime **runtime);

/* These refuse NULL, what was inherited through fork, a closed scope, and a recorder, whose
 * recording then fails for `call`. */
int gears_runtime_check(const gears_runtime *runtime);
int gears_scope_check(gears_scope *scope, const char *call);

void gears_call_back(gears_cleanup *callback, void *argument);

/* A thread may not block while it runs a task or a callback. The second refuses a call if so. */
bool gears_thread_may_block(void);
int gears_check_may_block(const char *call);

#endif
