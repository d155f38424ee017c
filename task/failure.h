/* Why a task did not succeed. A failure is reference-counted, and shared by all the scopes that it
 * is reported to and all the gears that it poisons. */
#ifndef GEARS_TASK_FAILURE_H
#define GEARS_TASK_FAILURE_H

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    atomic_size_t references; /* 0 in a static failure, which is never freed */
    int status;
    const char *message;
} failure;

/* Of several failures, a scope keeps the one of least *rank*. A rank is the task's sequence number,
 * plus one of these high bits if the task was skipped or cancelled. So a cause is reported before
 * its effects. */
#define RANK_SKIPPED (UINT64_C(1) << 62)
#define RANK_CANCELLED (UINT64_C(1) << 63)
#define RANK_KIND_BITS (RANK_SKIPPED | RANK_CANCELLED)

/* Makes a failure from this thread's error text. With no memory it returns a static one. */
failure *gears_failure_make(int status);

failure *gears_failure_cancelled(void);

/* Both accept NULL. */
failure *gears_failure_retain(failure *cause);
void gears_failure_release(failure *cause);

/* Sets this thread's error text, and returns the status for a caller who waited. */
int gears_failure_report(const failure *cause, uint64_t rank);

#endif
