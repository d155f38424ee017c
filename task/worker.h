/* What each thread that runs tasks keeps for itself. The workers' loop is in run/worker.c. The
 * blocking threads and the engine's thread have this struct too, with `has_no_deque` set. */
#ifndef GEARS_TASK_WORKER_H
#define GEARS_TASK_WORKER_H

#include "allocator/block_cache.h"
#include "context/stack.h"
#include "queue/deque.h"
#include "task/idle/poll.h"
#include "task/runtime.h"

/* A worker's part in the deals: see sched/deal.h. */
typedef struct {
    spin_lock lock; /* for those who take its share */
    _Atomic uint64_t taken;
} share_state;

/* The tasks that were sent to one worker: see sched/inbox.h. */
typedef struct {
    spin_lock lock;     /* of the list */
    atomic_uint length; /* of the list */
    _Atomic(task_record *) first;
    task_record *last;
    _Atomic int64_t filled_ns; /* when the list last ceased to be empty */
    _Atomic int64_t grace_ns;  /* how long it is left to an idle owner */
    alignas(CACHE_PAIR) share_state share;
    /* Its owner has nothing to run. This changes often, so it is off the lines that thieves poll.
     */
    alignas(CACHE_PAIR) atomic_bool is_idle;
} task_inbox;

/* When other tasks are due a turn: see run/fairness.c. */
typedef struct {
    unsigned ticks_left; /* until `check_tick`; it counts down, since that is cheaper to test */
    unsigned check_tick; /* the tick at which to read the clock next */
    unsigned interval;   /* the ticks from the last reading to that */
    _Atomic int64_t checked_ns; /* the time of the last reading; relaxed, as a hint for others */
    int64_t checked_oldest;     /* the place of the deque's oldest task at that reading */
    int64_t busy_ns;            /* with `busy_tasks`, the time spent on recent tasks */
    unsigned busy_tasks;
    int64_t turn_ns;     /* the time of the last timed turn */
    unsigned round_tick; /* the tick of the last counted turn */
    unsigned next_timed_source;
    unsigned next_counted_source;
    unsigned urgent_count;
} turn_state;

/* The layers of a worker's deque: see sched/jobs.h. Zero is none. */
typedef struct {
    _Atomic int64_t buried_below; /* where the current job's layer starts */
    int64_t *starts;              /* of the other layers, lowest first */
    size_t count;
    size_t capacity;
    int64_t slice_end_ns; /* until when the layer that was last moved stays on top */
} job_layers;

/* The members from `deque` to `has_peers` are for other threads too, as are the atomics in `turns`
 * and `jobs`. The rest are for the thread that acts as the worker: its own, or one that has
 * borrowed it (idle/loan.h). */
struct worker {
    spare_continuations spares;
    work_deque deque;
    alignas(CACHE_PAIR) task_inbox inbox;
    alignas(CACHE_PAIR) sleeper sleeper;
    alignas(CACHE_LINE) _Atomic uint64_t bytes_written; /* see run/affinity.h */

    alignas(CACHE_LINE) gears_runtime *runtime;
    size_t index;
    _Atomic core_place place; /* where it last ran */
    bool has_peers;           /* it has a deque, and is not the only worker */

    alignas(CACHE_PAIR)
        task_record *next; /* runs directly after the current task, and goes through no queue */
    /* A worker *serves* one outer scope at a time, and keeps that scope's shared counters off the
     * fast path by batching.
     *
     * Completions gather in `unflushed_done`, which is flushed to the scope when it reaches
     * flush_batch, and before the worker idles or serves another scope. Sequence numbers for
     * submissions are reserved in batches, which count as submitted at once. A batch is good only
     * during the task that reserved it. Its unused numbers count as completions at the next
     * reservation or flush. */
    outer_scope *served;
    size_t unflushed_done;
    size_t unused_sequences;
    uint64_t next_sequence;
    unsigned reserved_at_tick; /* worker_ticks when the batch was reserved */
    turn_state turns;
    job_layers jobs;
    bool has_no_deque; /* a blocking thread or the engine's: it has no deque, and no `next` */
    bool has_thread;
    bool has_stepped;     /* in a serial run: the task that was chosen has had its segment */
    uint8_t first_budget; /* of hops, for each chain: see run/fairness.c */
    bool follows_gpu;     /* see run/search.c */
    /* These five are explained in run/affinity.h. */
    bool has_quick_tasks;
    bool follows_data;
    bool is_relieving;
    size_t least_home_bytes;
    int64_t patience_ns;
    int64_t search_ns;      /* see run/search.c */
    int64_t share_began_ns; /* 0 unless it has had a share since it was last idle */
    poller poller;
    uint64_t steals;
    size_t victim;
    pthread_t thread;
    pool_cache cache;
    block_cache temporaries; /* see reduce/temporary.h */
};

_Static_assert(offsetof(worker, spares) == 0 && offsetof(task_record, runner) == SPARES_OFFSET,
               "spares_of relies on this");

/* The worker, of any runtime, that this thread is; or NULL. */
extern _Thread_local worker *gears_this_worker;

/* Rises by 1 for each task that the worker runs. */
static inline unsigned worker_ticks(const worker *self) {
    return self->turns.check_tick - self->turns.ticks_left;
}

/* Relaxed: it is a hint. */
static inline bool worker_skips_polling(const worker *self) {
    return atomic_load_explicit(&self->runtime->sched.sleep.skips_search, memory_order_relaxed);
}

/* Frees the memory that the worker keeps at hand. */
static inline void worker_clear_caches(worker *self) {
    gears_spares_clear(&self->spares);
    gears_pool_clear_cache(&self->cache);
    gears_block_cache_clear(&self->temporaries);
}

/* The first call on a thread that runs segments. */
void gears_worker_enter(worker *self);

#endif
