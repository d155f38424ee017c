/* Why a task did not succeed. A failure is reference-counted, and shared by all the scopes that it
 * is reported to and all the gears that it poisons. */
#ifndef GEARS_TASK_FAILURE_H
#define GEARS_TASK_FAILURE_H

#include <gears/status.h>

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    atomic_size_t references; /* 0 in a static failure, which is never freed */
    int status;
    const char *message;
    gears_attachment *attachment; /* or NULL; the failure owns it */
} failure;

/* Of several failures, a scope keeps the one of least *rank*. A rank is the task's sequence number,
 * plus one of these high bits if the task was skipped or cancelled. So a cause is reported before
 * its effects. */
#define RANK_SKIPPED (UINT64_C(1) << 62)
#define RANK_CANCELLED (UINT64_C(1) << 63)
#define RANK_KIND_BITS (RANK_SKIPPED | RANK_CANCELLED)

/* The rank of a task's scope also holds its *marks*, which take no part in the ranking, and stay
 * when a failure replaces another: see cancel/marks.h. */
#define MARK_CANCELS_CHILDREN (UINT64_C(1) << 61)
#define MARK_STOPS_LOOP (UINT64_C(1) << 60)
#define MARK_IS_CANCELLED (UINT64_C(1) << 59) /* the task itself is, and so its children are */
#define MARK_AWAIT_FAILED (UINT64_C(1) << 58) /* so the task fails, whatever it has cancelled */
#define COUNTED_MARKS (MARK_CANCELS_CHILDREN | MARK_STOPS_LOOP)
#define RANK_MARK_BITS (COUNTED_MARKS | MARK_IS_CANCELLED | MARK_AWAIT_FAILED)
#define RANK_MARKER (RANK_CANCELLED | (MARK_AWAIT_FAILED - 1))

/* Makes a failure from this thread's error text. With no memory it returns a static one. */
failure *gears_failure_make(int status);

/* The same, and it takes over `attachment`, which may be NULL. */
failure *gears_failure_make_with(int status, gears_attachment *attachment);

/* For the cancellation of an outer scope, and for that of a task's children. */
failure *gears_failure_cancelled(void);
failure *gears_failure_cancelled_child(void);

/* Both accept NULL. */
failure *gears_failure_retain(failure *cause);
void gears_failure_release(failure *cause);

/* Sets this thread's error text, and returns the status for a caller who waited. */
int gears_failure_report(const failure *cause, uint64_t rank);

/* The same for a wait or an acquire, which also shows its caller the attachment. */
int gears_failure_deliver(const failure *cause, uint64_t rank);

/* The same as a value, whose message lasts as long as `cause`. NULL is success. */
gears_outcome gears_failure_outcome(const failure *cause, uint64_t rank);

#endif
