/* Making, sharing and reporting failures: see failure.h. */
#include "task/failure.h"

#include "base/error.h"
#include "context/context.h"

#include <stdlib.h>
#include <string.h>

static failure cancelled = {.status = GEARS_ERROR_CANCELLED, .message = "the scope was cancelled"};
static failure cancelled_child = {.status = GEARS_ERROR_CANCELLED,
                                  .message =
                                      "a task cancelled its children, or its join timed out"};
static failure unrecorded = {.status = GEARS_ERROR_MEMORY,
                             .message = "a task failed, and there was no memory to say why"};

failure *gears_failure_make_with(int status, gears_attachment *attachment) {
    size_t size = strlen(gears_last_error()) + 1;
    failure *cause = malloc(sizeof *cause + size);
    if (!cause) {
        attachment_release(attachment);
        return &unrecorded;
    }
    atomic_init(&cause->references, 1);
    cause->status = status;
    cause->message = memcpy(cause + 1, gears_last_error(), size);
    cause->attachment = attachment;
    return cause;
}

failure *gears_failure_make(int status) {
    return gears_failure_make_with(status, NULL);
}

failure *gears_failure_cancelled(void) {
    return &cancelled;
}

failure *gears_failure_cancelled_child(void) {
    return &cancelled_child;
}

/* False for NULL and for the static failures. Relaxed: a count that is held never reaches 0, and a
 * count of 0 never changes. */
static bool is_counted(failure *cause) {
    return cause && atomic_load_explicit(&cause->references, memory_order_relaxed) > 0;
}

failure *gears_failure_retain(failure *cause) {
    if (is_counted(cause)) {
        atomic_fetch_add_explicit(&cause->references, 1, memory_order_relaxed);
    }
    return cause;
}

void gears_failure_release(failure *cause) {
    /* The release puts our reads before the free, whose acquire it pairs with. */
    if (is_counted(cause) &&
        atomic_fetch_sub_explicit(&cause->references, 1, memory_order_acq_rel) == 1) {
        attachment_release(cause->attachment);
        free(cause);
    }
}

int gears_failure_report(const failure *cause, uint64_t rank) {
    if ((rank & RANK_KIND_BITS) == RANK_SKIPPED) {
        return REFUSE(GEARS_ERROR_SKIPPED, "an input is poisoned: %s", cause->message);
    }
    return REFUSE(cause->status, "%s", cause->message);
}

int gears_failure_deliver(const failure *cause, uint64_t rank) {
    if (cause->attachment && cause->attachment->report) {
        cause->attachment->report(cause->attachment);
    }
    return gears_failure_report(cause, rank);
}

gears_outcome gears_failure_outcome(const failure *cause, uint64_t rank) {
    if (!cause) {
        return (gears_outcome){GEARS_OK, "", NULL};
    }
    bool is_skipped = (rank & RANK_KIND_BITS) == RANK_SKIPPED;
    return (gears_outcome){is_skipped ? GEARS_ERROR_SKIPPED : cause->status, cause->message,
                           cause->attachment};
}
