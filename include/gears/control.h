/** @file
 * What a running task can do about its children, about time, and about file descriptors. None of
 * these waits holds a thread, and a cancellation ends each at once. A Context that runs alone can
 * make none of them.
 *
 * A timeout is in milliseconds, or GEARS_FOREVER. While one is pending, no wait is a stall. Under a
 * schedule time is virtual: see docs/inspect.md.
 *
 * `outcome` is filled in before `next` runs, so it lies in the frame or the heap. Its message lasts
 * until the task's next call that takes an outcome, or its last segment. */
#ifndef GEARS_CONTROL_H
#define GEARS_CONTROL_H

#include <gears/task.h>

/* ---- Children. */

/** As gears_join, but the task goes on whatever became of its children. The outcome is their
 * earliest failure, as for gears_wait. What such a child was to write stays poisoned until a later
 * task writes all of it. The task's own cancellation, or a refused child, still ends it.
 *
 * At the timeout the children are cancelled. The join ends once they have stopped, with
 * GEARS_ERROR_TIMEOUT unless one failed or all were done. */
GEARS_ENDING int gears_try_join(gears_context *ctx, int64_t timeout_ms, gears_outcome *outcome,
                                gears_code *next);

/** Cancels the children in a task's scope, and their descendants, until that task next joins. The
 * task itself may call this, and so may any of its descendants, as when a search has found its
 * answer. Other tasks run on.
 *
 * That cancellation is no failure of the task's: gears_join or an exit succeeds unless a child has
 * failed. gears_try_join gives GEARS_ERROR_CANCELLED, unless the children were all done by then.
 * What a cancelled child was to write is poisoned. If that is the task's accumulator, the task ends
 * as skipped, since it has nothing to contribute. */
GEARS_API int gears_cancel_children(gears_scope *scope);

/** For a piece of a loop: the pieces that have not started never do. The loop succeeds, poisons
 * nothing, and its reductions hold what the pieces that ran have contributed. */
GEARS_API int gears_stop_loop(gears_context *ctx);

/** For a long segment: whether its task is cancelled, or is a piece of a loop that was stopped. It
 * can then exit with its work half done, since a task that is told of its cancellation ends as
 * cancelled. It is quick enough for an inner loop. */
GEARS_API bool gears_is_cancelled(gears_context *ctx);

/* ---- Time and descriptors. One thread of the runtime's, started at first use, serves them. */

/** Ends a segment. The task goes on at `next` after at least that long, which is not negative. */
GEARS_ENDING int gears_sleep(gears_context *ctx, int64_t duration_ms, gears_code *next);

/** As gears_await, but the task goes on in any case: with GEARS_OK and the gear, or else with
 * GEARS_ERROR_TIMEOUT or the poison's GEARS_ERROR_SKIPPED. Then the gear is NULL, and the task must
 * leave it alone. Its children run on. After a timeout, later accesses still wait for those that
 * this one waited for. */
GEARS_ENDING int gears_try_await(gears_context *ctx, gears_access access, int64_t timeout_ms,
                                 gears_gear **gear, gears_outcome *outcome, gears_code *next);

/** Ends a segment. The task goes on at `next` with GEARS_ERROR_TIMEOUT, or with GEARS_OK once the
 * file descriptor is ready for GEARS_READ, for GEARS_WRITE, or for either if `mode` has both. An
 * error or a hang-up makes it ready, as for poll(2). Every task that waits for it goes on, so let
 * it be non-blocking. `outcome` may be NULL if there is no timeout.
 *
 * A descriptor that is not open fails the task. Cancel a wait before you close its descriptor: else
 * it lasts until its timeout, or fails its task when another waits for that number. */
GEARS_ENDING int gears_await_descriptor(gears_context *ctx, int descriptor, unsigned mode,
                                        int64_t timeout_ms, gears_outcome *outcome,
                                        gears_code *next);

#endif
