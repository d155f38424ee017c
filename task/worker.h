/* What each thread that runs tasks keeps for itself. The workers' loop is in run/worker.c. The
 * blocking threads and the engine's thread have this struct too, with `has_no_deque` set. */
#ifndef GEARS_TASK_WORKER_H
#define GEARS_TASK_WORKER_H

#include "queue/deque.h"
#include "task/runtime.h"

/* Other threads steal from the deque. Everything else is for the owning thread alone. */
struct worker {
    work_deque deque;

    alignas(CACHE_LINE) gears_runtime *runtime;
    gears_queue *urgent; /* the runtime's tasks of high priority */
    task_record *next;   /* runs directly after the current task, and goes through no queue */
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
    unsigned reserved_at_tick; /* `ticks` when the batch was reserved */
    /* Rises by 1 for each task that the worker runs. */
    unsigned ticks;
    /* It has flushed completions since it last gave its oldest task a turn. */
    bool ended_outer_task;
    bool has_no_deque; /* a blocking thread or the engine's: it has no deque, and no `next` */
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
