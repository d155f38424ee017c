/** @file
 * Tasks: Contexts that workers run, in an order inferred from the gears that they declare. */
#ifndef GEARS_TASK_H
#define GEARS_TASK_H

#include <gears/gear.h>

/** Where a task runs. */
typedef enum gears_processor {
    GEARS_CPU = 0, /**< on a worker */
    GEARS_CUDA,    /**< launches code->cuda in place of running the segment */
    /** Wherever most of what it reads is when it is ready, of the places that its segment can run
     * on and that have room for it. A tie goes to where most of what it writes was, and then to the
     * CPU. It opens a GPU only for a segment that has no CPU function. */
    GEARS_EITHER,
    /** Of the same places, the one where it will finish first: by the measured times of its segment
     * for gears of that size, the queues, and the bytes to move. So such tasks share a job between
     * the cores and the GPUs that are open, and where each runs differs from run to run. The first
     * such submission tries to open GPU `device`; with no GPU it is the CPU. */
    GEARS_FASTEST
} gears_processor;

/** Among tasks that are ready for a worker, higher priorities start first. None is starved. */
typedef enum gears_priority {
    GEARS_LOW = -1,   /**< after the others */
    GEARS_NORMAL = 0, /**< the default */
    GEARS_HIGH = 1    /**< before the others */
} gears_priority;

/** The flags of a task. */
enum {
    /** The task may block in a system call, so it runs on one of up to 64 threads that are not
     * workers. It still may not make a blocking call of Gears. */
    GEARS_BLOCKING = 1,
    /** The frame starts with a gears_range. The range is cut into pieces, and each runs the chain
     * with its own copy of the frame and the same slots. A piece uses those gears directly: it
     * cannot lend them, split them or launch on them. Pieces may run one after another, so they
     * must not wait for each other, and after one fails a later one may not run. Loops over the
     * same range, with no priority or precedence, offer each worker the same part of it. */
    GEARS_LOOP = 2
};

/** The indices of a loop, or of one piece of it. */
typedef struct gears_range {
    size_t begin; /**< the first index */
    size_t end;   /**< not included */
    /** The range is halved until no piece is longer than this, so the pieces are always the same.
     * With 0 they are not: a worker gets 16, or fewer once such loops have been short. But a loop
     * that reduces then gets 32 to 256 pieces, by its length and its accumulators alone. */
    size_t grain;
} gears_range;

/** Is told how a task ended. The outcome lasts until it returns. It must not make a blocking call
 * of Gears, and should be brief. */
typedef void gears_outcome_callback(const gears_outcome *outcome, void *user);

/** Zero means the default for every member but `code`. */
struct gears_task {
    gears_code *code;      /**< the first segment */
    const void *arguments; /**< copied to the start of the frame; the rest of it is zero */
    size_t argument_size;  /**< default: code->frame_size; more than that makes the frame larger */
    const gears_access *accesses; /**< access i fills slot i; repeats and overlaps are merged */
    size_t access_count;          /**< at most GEARS_MAX_SLOTS */
    gears_processor on;           /**< default: GEARS_CPU */
    gears_priority priority;      /**< children do not inherit it */
    uint64_t flags;               /**< GEARS_BLOCKING, GEARS_LOOP */
    /** The GPU for GEARS_CUDA, for gears_cuda_launch in the task's own chain, for GEARS_FASTEST to
     * open, and for GEARS_EITHER if that needs one and none has its data. Children do not inherit
     * it. */
    size_t device;
    /** Among the tasks of one priority that are ready for a worker, the highest precedence starts
     * first; none is starved. It is for a critical path: a task that has one waits in a queue that
     * all workers share, and does not follow its data. The pieces of a loop inherit it, and
     * children do not. */
    uint64_t precedence;
    /** Called exactly once if the task is accepted, whether it is done, failed, skipped or
     * cancelled; so it can free `user`. By then the task's children and cleanups have ended, and
     * its gears are released. It runs on a thread that runs segments, before any wait or join
     * counts the task as complete. A distributed scope refuses it, and so does a recorder: see
     * gears_record_defer. */
    gears_outcome_callback *on_outcome;
    void *user; /**< passed to it */
};

/** Fills `accesses` and `access_count`, in C alone: GEARS_USES(gears_read(a), gears_write(b)). */
#define GEARS_USES(...)                                                                            \
    .accesses = (const gears_access[]){__VA_ARGS__},                                               \
    .access_count = sizeof((const gears_access[]){__VA_ARGS__}) / sizeof(gears_access)

/** gears_submit, for callers that cannot inline. `size` is that of their struct. */
GEARS_API int gears_submit_sized(gears_scope *scope, const gears_task *task, size_t size);

/** Adds a task to a scope. Accesses that conflict take effect in submission order. A refused task
 * runs nothing; an accepted one completes exactly once: done, failed, skipped or cancelled.
 *
 * An outside thread that is max_pending tasks ahead, or fewer large ones, blocks while those can
 * progress, unless the scope is non-blocking. A segment never blocks here.
 *
 * In a task's scope the new task is a child. It may declare only promises and the gears that its
 * parent made or declared, and write only what the parent may. The parent leaves those alone until
 * it joins. A refusal need not be checked: later children are refused too, and the parent fails
 * at its next join, await, suspension or exit. */
static inline int gears_submit(gears_scope *scope, const gears_task *task) {
    return gears_submit_sized(scope, task, sizeof *task);
}

/** A hint: copies a gear to where it will be read next, ahead of need. `to` is GEARS_CUDA for GPU
 * number `index`, or GEARS_CPU to send it home. Other copies stay valid.
 *
 * It submits a task that reads the gear and runs nothing, so it is ordered, waited for, recorded,
 * skipped and refused as such a task is. If that GPU cannot be opened, is lost, or has too small a
 * budget, the task moves nothing. In a distributed scope it acts on the rank that owns the gear. */
GEARS_API int gears_prefetch(gears_scope *scope, gears_gear *gear, gears_processor to,
                             size_t index);

/** The quick way to submit a child that declares no gears. `frame` is as for gears_call. */
GEARS_API int gears_spawn(gears_context *ctx, gears_code *code, const void *frame);

/** Ends a segment. The task goes on at `next` when all its children have completed, and no thread
 * waits meanwhile. If one of them did not succeed, the task fails for the same cause instead:
 * see gears_try_join. */
GEARS_ENDING int gears_join(gears_context *ctx, gears_code *next);

#endif
