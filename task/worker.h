/* What each thread that runs tasks keeps for itself. */
#ifndef GEARS_TASK_WORKER_H
#define GEARS_TASK_WORKER_H

#include "queue/deque.h"
#include "task/runtime.h"

/* A thread that runs tasks. All but the deque is for that thread alone. */
struct worker {
    work_deque deque;

    alignas(CACHE_LINE) gears_runtime *runtime;
    gears_queue *urgent; /* the runtime's tasks of high priority */
    task_record *next;   /* runs directly after the current task, and goes through no queue */
    /* The counters of the outer scope that it works for are kept off the hot path. Completions
     * gather in `unflushed_done`, which is passed on before the worker idles or serves another
     * scope. Sequence numbers for submissions are drawn in batches, each for one task; what that
     * leaves unused becomes credit at the next draw or pass. */
    outer_scope *served;
    size_t unflushed_done;
    size_t unused_sequences;
    uint64_t next_sequence;
    unsigned reserved_at_tick; /* when they were drawn */
    unsigned ticks;
    bool ended_outer_task; /* since it last gave its oldest task a turn */
    bool has_no_deque;     /* of the blocking pool, or the hub: it has no deque, and no `next` */
    bool has_thread;
    bool has_stepped; /* in a serial run: the task that was chosen has had its segment */
    uint64_t steals;
    size_t victim;
    pthread_t thread;
    pool_cache cache;
};

/* The worker, of any runtime, that this thread is; or NULL. */
extern _Thread_local worker *gears_this_worker;

/* The first call on a thread that runs segments. */
void gears_worker_enter(worker *self);

#endif
