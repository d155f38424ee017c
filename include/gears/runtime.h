/** @file
 * The runtime and its scopes.
 *
 * A scope is a group of tasks. Outside threads open *outer* scopes, to wait for, cancel and
 * collect errors from; any thread or task may use one. Each task is also the scope of its
 * children, which only that task's own segments may use. */
#ifndef GEARS_RUNTIME_H
#define GEARS_RUNTIME_H

#include <gears/context.h>

/** Workers, GPUs, gears and the store. */
typedef struct gears_runtime gears_runtime;

/** A group of tasks. */
typedef struct gears_scope gears_scope;

enum {
    GEARS_MAX_WORKERS = 4096, /**< of one runtime */
    GEARS_MAX_DEVICES = 16,   /**< GPUs beyond these are not seen */
    GEARS_FOREVER = -1        /**< as a timeout */
};

/** The flags of a runtime. */
enum {
    /** For debugging: wait for each launch, so that a fault names the task that caused it.
     * GEARS_CUDA_SYNC=1 in the environment does the same. */
    GEARS_RUNTIME_CUDA_SYNC = 1 << 2,
    /** Print a summary of the run on standard error when it ends; or GEARS_STATS=1. */
    GEARS_RUNTIME_STATS = 1 << 0,
    /** Report changes to gears that no task declared; or GEARS_CHECK=1. Each is printed, and makes
     * the next wait, or else gears_runtime_destroy, return GEARS_ERROR_INVALID. It also reports a
     * segment that goes on to one whose frame has an unrelated type: see docs/inspect.md. */
    GEARS_RUNTIME_CHECK = 1 << 1,
    /** Block asynchronous signals in the threads that run segments, so that only the program's own
     * threads take them. A process that a segment starts then inherits that mask. Without this flag
     * they have the mask of the thread that creates the runtime. */
    GEARS_RUNTIME_BLOCK_SIGNALS = 1 << 3,
    /** A gears_wait or gears_scope_close with no timeout may run tasks of its own scope, in the
     * place of an idle worker, as the thread that starts an OpenMP loop does. That makes short jobs
     * quicker. The waiting thread must then hold no lock that those tasks take, and have the stack
     * that they need. They run with its signal mask, cores and thread-local data. It does nothing
     * while a tool is on. */
    GEARS_RUNTIME_WAITS_RUN_TASKS = 1 << 4,
    /** Keep each worker on one of the runtime's cores, in their order; or GEARS_PIN=1. It suits a
     * program that has those cores to itself: other runtimes would start from the same core. A
     * thread or a process that a segment starts inherits the one core. */
    GEARS_RUNTIME_PIN_WORKERS = 1 << 5
};

/** Zero means the default for every member. Those from `trace` to `hook_user` are the tools of
 * docs/inspect.md, whose defaults are the environment variables beside them. Their files are opened
 * at once, and written when the runtime is destroyed or the process exits. */
typedef struct gears_runtime_options {
    size_t workers; /**< default: GEARS_WORKERS, or else one for each core that it may use */
    /** The unfinished tasks of one scope at which submitters are slowed. A task counts as about one
     * more for each 4 KiB of its frame and its claims on parts. Default: 2,048 for each worker, but
     * from 4,096 to 16,384. */
    size_t max_pending;
    gears_table *table; /**< must outlive the runtime */
    /** The bytes of gears that each GPU holds at most. Default: 90% of its free memory. More than
     * it has means all of it. */
    size_t device_budget;
    uint64_t flags; /**< GEARS_RUNTIME_STATS and so on */

    const char *trace;    /**< GEARS_TRACE: the path of a Chrome trace */
    size_t trace_events;  /**< GEARS_TRACE_EVENTS: how many of the latest it keeps; else 500,000 */
    const char *dot;      /**< GEARS_DOT: the path of the graphs, for Graphviz */
    const char *schedule; /**< GEARS_SCHEDULE_SEED: a seed or a token, for a run on one worker */
    gears_hook *hook;     /**< called around each segment */
    void *hook_user;      /**< passed to it */

    /** The bytes of stack of each thread that runs segments; at least 128 KiB. Default: 8 MiB, or
     * the process's stack limit if that is more and not unlimited. */
    size_t stack_size;
    /** The cores that the runtime's threads share: a list such as "0-3,8", or "all" for every core
     * that the process may use. Default: GEARS_CORES, or else the affinity of the calling thread,
     * which OpenMP may have cut down to one core. */
    const char *cores;

    /** For a host that must look for signals, as Python must. A thread that blocks in gears_wait or
     * gears_acquire calls it about every 20 ms, with no lock held, and keeps its place meanwhile.
     * If it returns true, the call ends as at a timeout, unless it has just succeeded. It may call
     * Gears. It is not called under a schedule. */
    bool (*interrupts)(void *user);
    void *interrupts_user; /**< passed to it */
} gears_runtime_options;

/** gears_runtime_create, for callers that cannot inline. `size` is that of their struct. */
GEARS_API int gears_runtime_create_sized(const gears_runtime_options *options, size_t size,
                                         gears_runtime **runtime);

/** Starts the workers. `options` may be NULL. A process may have several runtimes. */
static inline int gears_runtime_create(const gears_runtime_options *options,
                                       gears_runtime **runtime) {
    return gears_runtime_create_sized(options, sizeof *options, runtime);
}

/** Cancels what is left, blocks until running segments and device work have ended, destroys the
 * gears and scopes, and joins every thread. Other outside threads must be done with the runtime,
 * except that they may still call gears_resume. NULL is fine. If a borrowed gear that is left
 * cannot be brought back from the GPU, or a tool has something to report, it says so, and the
 * runtime is gone all the same. */
GEARS_API int gears_runtime_destroy(gears_runtime *runtime);

/** How many workers it has. */
GEARS_API size_t gears_runtime_workers(const gears_runtime *runtime);

/** The worker that runs the calling segment, from 0 to one less than gears_runtime_workers; or -1
 * in a blocking task, or a Context that runs alone. No two segments of a runtime run with the same
 * index at once, so it can choose a buffer or a partial sum. The next segment may have another. */
GEARS_API int gears_worker_index(gears_context *ctx);

/** An outer scope that is open for as long as the runtime lives. */
GEARS_API gears_scope *gears_runtime_scope(gears_runtime *runtime);

/** The scope of a running task's children; NULL for a Context that runs alone. */
GEARS_API gears_scope *gears_scope_of(gears_context *ctx);

/** The runtime that a scope belongs to. */
GEARS_API gears_runtime *gears_runtime_of(const gears_scope *scope);

/** Opens another outer scope. Gears belong to the runtime, and are ordered across its scopes. */
GEARS_API int gears_scope_open(gears_runtime *runtime, gears_scope **scope);

/** Blocks as gears_wait with no timeout does, returns its result, and closes the scope. After
 * GEARS_ERROR_STALLED or GEARS_ERROR_IN_SEGMENT the scope is still open. */
GEARS_API int gears_scope_close(gears_scope *scope);

/** Blocks until every task of an outer scope has completed. Returns the failure that is earliest
 * in submission order, and forgets it, so that the scope can be used again. (What a running task
 * submits has no set rank against what others submit meanwhile.) Each thread that waits at that
 * moment gets this outcome, and no later wait does. So threads that want only their own failures
 * open scopes of their own.
 *
 * It brings no data back from the GPU: gears_acquire and gears_destroy do.
 *
 * With GEARS_FOREVER, a wait that nothing known to the runtime can end returns
 * GEARS_ERROR_STALLED. So give a timeout, however long, if another thread may yet keep a promise
 * or submit its writer. After a stall or a timeout the tasks are still pending, and
 * gears_last_error() says what they wait for. A wait is a stall too if the system refuses
 * a thread to the scope's blocking tasks, and none has started for two seconds of the wait; one
 * with a timeout finds that out only at its end. */
GEARS_API int gears_wait(gears_scope *scope, int64_t timeout_ms);

/** Cancels an outer scope, or the one that a task's scope lies in, until a wait has reported it.
 * Tasks that have not started never do; the others stop within a few segments. A cancelled task
 * keeps its place in the order of its gears. Any thread may call this. */
GEARS_API int gears_cancel(gears_scope *scope);

/* ---- For a host with an event loop. Any thread may make these calls. */

/** Stores a file descriptor, for poll, epoll and the like, that becomes readable when a wait for
 * the outer scope would return at once: its tasks have all completed, or are stalled. Then call
 * gears_wait with a timeout of 0, which on such a scope reports a stall too.
 *
 * That wait makes it unreadable until there is news, so an idle scope does not wake the loop. The
 * wait returns GEARS_ERROR_TIMEOUT if tasks are pending all the same: more were submitted, or the
 * news is that a non-blocking scope has room again.
 *
 * The scope owns the descriptor until it is closed. Do not read, write or close it. Each call gives
 * the same one, and makes it readable if the scope is empty. */
GEARS_API int gears_scope_descriptor(gears_scope *scope, int *descriptor);

/** While this is set, a submission, a prefetch or a replay that would slow its thread is refused
 * with GEARS_ERROR_BUSY, and leaves no failure in the outer scope. The scope's descriptor becomes
 * readable when it is time to try again: once half of max_pending is free, or in half a second.
 * Any wait clears it, so try again after each. Tasks that are stuck by then no longer count, since
 * they may need the very task that is refused. */
GEARS_API int gears_scope_set_nonblocking(gears_scope *scope, bool is_nonblocking);

/* ---- Finding out what waits. */

/** Writes which segments wait for promises, tokens, time, descriptors and acquired gears, and which
 * wait behind those or for a blocking thread, in all scopes, cut to `size` bytes. Any thread may
 * call this at any time. */
GEARS_API int gears_report(gears_runtime *runtime, char *text, size_t size);

#endif
