/* Why a task did not succeed. One record is shared by all the scopes and gears that it reaches. */
#ifndef GEARS_TASK_FAILURE_H
#define GEARS_TASK_FAILURE_H

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    atomic_size_t references; /* 0 marks a static record */
    int status;
    const char *message;
} failure;

/* A scope keeps the failure of least rank. A rank is a task's place in submission order plus one
 * of these marks, so that a cause is reported before its effects. */
#define RANK_SKIPPED (UINT64_C(1) << 62)
#define RANK_CANCELLED (UINT64_C(1) << 63)
#define RANK_MARKS (RANK_SKIPPED | RANK_CANCELLED)

/* Makes a record of this thread's error text. With no memory it returns a static one. */
failure *gears_failure_make(int status);

failure *gears_failure_cancelled(void);

/* Both take NULL. */
failure *gears_failure_retain(failure *cause);
void gears_failure_release(failure *cause);

/* Sets this thread's error text, and returns the status for a caller who waited. */
int gears_failure_report(const failure *cause, uint64_t rank);

#endif
