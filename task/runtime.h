/* The insides of a runtime: the state that its threads share, grouped by the lock that guards it.
 *
 * *Workers* are the threads that run ordinary tasks (worker.h). A task is *off the workers* while
 * another thread has it: a blocking thread (sched/blocking.h), the GPU engine (device.h), or an
 * *outside thread*, which is one of the user's. The runtime is *quiescent* when no task is queued,
 * running or off the workers. A *stall* is a wait that can never end, such as a deadlock.
 *
 * Locks are taken in this order: the wait lock; a user's outer scope; the system scope; the store;
 * dependency queues, by address; then any one of the others. */
#ifndef GEARS_TASK_RUNTIME_H
#define GEARS_TASK_RUNTIME_H

#include "base/hash_table.h"
#include "base/thread.h"
#include "queue/fifo.h"
#include "queue/priority.h"
#include "queue/timers.h"
#include "task/idle/backoff.h"
#include "task/idle/loan.h"
#include "task/idle/sleep.h"
#include "task/task.h"

#include <pthread.h>

typedef struct device_engine device_engine;
typedef struct inspector inspector;
typedef struct loop_history loop_history;
typedef struct task_planner task_planner;
typedef struct timer_thread timer_thread;

/* What the tools that are on need of the runtime: see meta.h. */
typedef struct {
    bool is_serial;      /* see run/serial.c */
    bool times_device;   /* each launch and copy is put between two events */
    bool holds_launches; /* no launch releases its claims before it has finished */
    int64_t patience_ms; /* unless it is 0, a wait with no timeout is a stall after this long */
} meta_needs;

/* How a loop is cut into nodes, and those into shares: see loop/pieces.h. */
typedef struct {
    size_t grain;
    _Atomic uint16_t *homes; /* of the nodes, or NULL: see loop/history.h */
    uint32_t node_count;
    uint32_t share_count;
    bool is_even;       /* it is not cut by halving */
    bool renews_pieces; /* all its nodes are pieces, and each share is one task */
} loop_plan;

/* The last loop whose shares were dealt: see sched/deal.h. */
typedef struct {
    _Atomic uint64_t number;
    _Atomic uint32_t first; /* the worker whose share is the first */
    _Atomic uint32_t count; /* of shares */
    _Atomic(task_record *) loop;
    _Atomic int64_t dealt_ns;
    loop_plan plan;
} loop_deal;

_Static_assert(sizeof(loop_deal) <= CACHE_LINE, "a deal reaches a worker in one cache miss");

/* What the workers share to find work: see sched/ and idle/. Each member guards itself. */
typedef struct {
    sleep_state sleep;
    steal_backoff backoff;
    alignas(CACHE_LINE) loop_history *loop_histories; /* see loop/history.h */
    worker_loan loan;
    gears_queue normal;
    priority_queue ordered[ORDERED_ROUTES];
    alignas(CACHE_PAIR) spin_lock deal_lock;      /* for dealers */
    _Atomic(const task_record *) unfinished_loop; /* that of the deal, unless it has ended */
    alignas(CACHE_PAIR) loop_deal deal;
    alignas(CACHE_PAIR) _Atomic(task_record *) spilled; /* tasks for which a queue had no memory */
    spin_lock spill_lock;
} sched_state;

enum {
    MAX_BLOCKING_THREADS = 64,
    BLOCKING_STALL_MS = 2000,
    REFUSAL_SIZE = 160
};

/* The blocking threads and their queue, under `lock`: see sched/blocking.h. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    task_list queued;
    size_t unfinished; /* queued or running */
    size_t thread_count;
    worker *threads[MAX_BLOCKING_THREADS];
    bool is_stopping;
    void (*run_task)(worker *runner, task_record *task); /* what its threads do with a task */

    /* Set while a task waits for a thread that the system has refused. Outside threads that wait
     * then try to start one now and then, and report a stall if that does not help. To tell them,
     * we set this and then wake a worker, which wakes the waiters as it goes back to sleep. All of
     * that is sequentially consistent. */
    atomic_bool lacks_threads;
    int64_t last_progress_ns; /* while `lacks_threads`: when that was set, or a task last started */
    char refusal[REFUSAL_SIZE];
} blocking_pool;

/* The acquisitions, by which outside threads hold gears, indexed so that each is found in constant
 * time: see wait/holders.h. The wait lock guards it. */
typedef struct {
    list_link held;
    hash_table by_gear;   /* the held acquisitions, by gear and thread */
    hash_table by_thread; /* one held acquisition for each thread */
    hash_table abandoned; /* for each gear and mode, the latest that was given up while pending */
} acquisition_registry;

/* The outside threads that wait, and what is needed to detect a stall: see wait/. `mutex` is the
 * *wait lock*, which guards every member that does not say otherwise. */
typedef struct {
    alignas(CACHE_LINE) pthread_mutex_t mutex;
    pthread_cond_t serial_cond; /* in a serial run, every thread sleeps on this */
    list_link waiters;
    list_link untimed_waiters;    /* the waiters with no timeout, which a stall ends */
    list_link quiescence_waiters; /* those whose conditions may hold at quiescence */
    list_link open_scopes;
    list_link closed_scopes;
    list_link token_lists;      /* the scopes' parked_tokens that are not empty */
    size_t parked_count;        /* of tokens, and of joins that have a timeout, in all scopes */
    int64_t virtual_ns;         /* the time of a serial run, which only its worker changes */
    size_t descriptor_count;    /* of the scopes: see wait/descriptor.h */
    list_link used_descriptors; /* those whose scopes may have pending tasks */
    uint16_t walks; /* the number of the latest search for stuck tasks: see wait/stuck.c */
    acquisition_registry acquisitions;
    size_t blocked_holders; /* the threads that hold a gear, and sleep in a wait with no timeout */
    spin_lock submitted_to_lock;
    /* A stack of the scopes where a submission may be under way, guarded by `submitted_to_lock`:
     * see wait/waiter.c. */
    outer_scope *submitted_to;
    /* How many tasks are off the workers. It falls to 0 only under the wait lock. */
    atomic_size_t off_worker_count;
    bool is_closing;
    bool worker_has_turn; /* in a serial run: see run/serial.c */
    /* The serial worker ran with no thread waiting, so its schedule may not repeat. */
    atomic_bool has_run_unasked;
    timer_queue timers; /* see timer/timer.h */
} wait_state;

/* The store and the waits for promises, under `lock`. */
typedef struct {
    alignas(CACHE_LINE) pthread_mutex_t lock;
    gears_tree *bindings;    /* from key to gear */
    list_link promise_lists; /* the scopes' promise_waits that are not empty */
} store_state;

/* What the runtime owns and must free, under `lock`. */
typedef struct {
    alignas(CACHE_LINE) pthread_mutex_t lock;
    gears_tree *spans; /* from first address to root */
    list_link roots;
    list_link graphs;
    /* Partitions that have ended, and the threads that may still see them: see data/partition.h. */
    list_link ended_partitions;
    alignas(CACHE_LINE) atomic_size_t partition_readers;
    atomic_size_t open_reductions; /* of all outer scopes; relaxed, and read at quiescence */
} gear_state;

struct gears_runtime {
    /* Fixed once the workers run, or nearly so. */
    worker *workers;
    size_t worker_count;
    size_t max_pending;
    /* How many completions a worker may leave unflushed, and how many sequence numbers it reserves
     * at once: see worker.h. Both count as pending tasks, so all the workers' together must not
     * reach half of max_pending. */
    size_t flush_batch;
    gears_table *table;
    outer_scope *main_scope;
    outer_scope *system_scope; /* for acquisitions and splits, which no user's wait includes */
    _Atomic(device_engine *) engine;
    inspector *inspector; /* NULL unless a tool is on */
    meta_needs meta;
    size_t device_budget;
    bool launches_synchronously;
    bool pins_workers;
    bool (*interrupts)(void *user); /* or NULL */
    void *interrupts_user;
    /* With GEARS_RUNTIME_WAITS_RUN_TASKS, how a waiter runs tasks; else NULL. */
    bool (*work_while_waiting)(const scope_watch *watch);
    unsigned fork_generation;
    /* Open distributed scopes (host/distributed.h); it publishes nothing. */
    atomic_size_t distributed_count;
    atomic_bool has_had_poison; /* see runtime_must_check_gears */

    sched_state sched;

    alignas(CACHE_LINE) pool_depot depot; /* free blocks for tasks; it has locks of its own */
    blocking_pool blocking;
    spin_lock failure_lock;      /* of every scope's `cause` and `rank` */
    pthread_mutex_t device_lock; /* for starting the engine, and opening its GPUs */

    wait_state wait;
    store_state store;
    gear_state gears;

    thread_settings threads; /* fixed */

    _Atomic(task_planner *) planner; /* see runtime_planner */
    _Atomic(timer_thread *) timer_thread;
    atomic_uint absent_devices; /* a bit for each GPU that would not open; it publishes nothing */
};

static inline void wait_lock(gears_runtime *runtime) {
    pthread_mutex_lock(&runtime->wait.mutex);
}

static inline void wait_unlock(gears_runtime *runtime) {
    pthread_mutex_unlock(&runtime->wait.mutex);
}

/* off_worker_begin and gears_off_worker_end bracket the time that a task spends off the workers.
 * The runtime must not look quiescent in between. So the first is called by a thread that stall
 * detection sees as active: a worker that is awake, or the holder of a lock that the detection
 * takes. The second is called after the task's successors are queued. */
static inline void off_worker_begin(gears_runtime *runtime) {
    atomic_fetch_add(&runtime->wait.off_worker_count, 1);
}

/* NULL until the engine is started. The acquire pairs with the release store in cuda/. */
static inline device_engine *runtime_engine(gears_runtime *runtime) {
    return atomic_load_explicit(&runtime->engine, memory_order_acquire);
}

/* Whether a task may be with the engine. Relaxed: it is a hint, for how long to poll. */
static inline bool gpu_may_have_work(gears_runtime *runtime) {
    return runtime_engine(runtime) &&
           atomic_load_explicit(&runtime->wait.off_worker_count, memory_order_relaxed) > 0;
}

/* NULL until a task with GEARS_FASTEST has had a choice: see place/planner.h. The acquire pairs
 * with the exchange in cuda/api/fastest.c. */
static inline task_planner *runtime_planner(gears_runtime *runtime) {
    return atomic_load_explicit(&runtime->planner, memory_order_acquire);
}

/* NULL until it is started. Relaxed: it is stored, and followed, only under the wait lock. */
static inline timer_thread *runtime_timer_thread(gears_runtime *runtime) {
    return atomic_load_explicit(&runtime->timer_thread, memory_order_relaxed);
}

/* Relaxed: whoever poisons a gear sets this before it passes the gear on. */
static inline bool runtime_has_had_poison(gears_runtime *runtime) {
    return atomic_load_explicit(&runtime->has_had_poison, memory_order_relaxed);
}

/* Whether a gear could be poisoned, or have a copy on a GPU. Neither can be so until the first
 * poison or the start of the engine, and until then the fast path need not look. Relaxed: whoever
 * changes either does so before it passes the gear on. */
static inline bool runtime_must_check_gears(gears_runtime *runtime) {
    return runtime_has_had_poison(runtime) ||
           atomic_load_explicit(&runtime->engine, memory_order_relaxed);
}

/* Counts forks, so that an inherited runtime can be refused. It changes only in the child of a
 * fork, which has one thread. */
extern unsigned gears_fork_generation;
int gears_forks_watch(void);

static inline bool scope_is_inherited(const gears_scope *scope) {
    return scope_runtime(scope)->fork_generation != gears_fork_generation;
}

/* These refuse NULL, and what was inherited through fork. The second also refuses a closed scope
 * and a proxy scope, naming `call`; a graph's recording then fails too. */
int gears_runtime_check(const gears_runtime *runtime);
int gears_scope_check(gears_scope *scope, const char *call);

/* As gears_scope_check, and it refuses a task's scope. */
int gears_outer_check(gears_scope *scope, const char *call);

/* Calls a user's callback, inside which blocking calls are refused. */
void gears_call_back(gears_cleanup *callback, void *argument);

/* A thread may not block while it runs a task or a callback. gears_check_may_block refuses `call`
 * in that case. */
bool gears_thread_may_block(void);
int gears_check_may_block(const char *call);

#endif
