/** @file
 * Status codes, error text and the version. Any thread may make these calls. */
#ifndef GEARS_STATUS_H
#define GEARS_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The version of these headers. */
#define GEARS_VERSION "1.1.0"

#ifdef __cplusplus
#define GEARS_API extern "C" __attribute__((visibility("default")))
#else
/** Marks what the library exports. */
#define GEARS_API extern __attribute__((visibility("default")))
#endif

/** Marks a call that ends a segment, whose result the segment must return. */
#define GEARS_ENDING GEARS_API __attribute__((warn_unused_result))

/** What calls return. Errors are negative, and later releases may add some. */
enum {
    GEARS_OK = 0,                 /**< success */
    GEARS_SUSPENDED = 1,          /**< from gears_context_run alone, and not an error */
    GEARS_ERROR_INVALID = -1,     /**< the caller broke a rule of the API */
    GEARS_ERROR_MEMORY = -2,      /**< no host or device memory */
    GEARS_ERROR_LIMIT = -3,       /**< a stated limit was passed */
    GEARS_ERROR_NOT_FOUND = -4,   /**< no such key */
    GEARS_ERROR_FAILED = -5,      /**< a segment called gears_fail */
    GEARS_ERROR_SKIPPED = -6,     /**< an input was poisoned by a failure elsewhere */
    GEARS_ERROR_CANCELLED = -7,   /**< the scope was cancelled, or the runtime destroyed */
    GEARS_ERROR_TIMEOUT = -8,     /**< the work is still pending */
    GEARS_ERROR_STALLED = -9,     /**< nothing can advance the work */
    GEARS_ERROR_IN_SEGMENT = -10, /**< a blocking call was made from a task */
    GEARS_ERROR_FORKED = -11,     /**< the runtime belongs to the parent process */
    GEARS_ERROR_SYSTEM = -12,     /**< the system refused a thread or a file */
    GEARS_ERROR_NO_DEVICE = -13,  /**< there is no usable GPU */
    GEARS_ERROR_DEVICE = -14,     /**< the GPU or its driver reported an error */
    GEARS_ERROR_BUSY = -15        /**< a non-blocking scope has no room: submit again later */
};

/** What a failure carries besides its message, such as an exception of another language: see
 * gears_fail_with. Put it first in a struct of your own. Its functions may be called on any thread
 * and under the library's locks, so they must not block or call Gears. */
typedef struct gears_attachment {
    /** Called by each wait or acquire that returns this failure, or GEARS_ERROR_SKIPPED for its
     * poison, on the thread of that call. It may be NULL. */
    void (*report)(struct gears_attachment *attachment);
    /** Called exactly once, when no scope, gear or outcome has the failure any more. */
    void (*release)(struct gears_attachment *attachment);
} gears_attachment;

/** How a task, a join or a wait ended. */
typedef struct gears_outcome {
    int status;                   /**< GEARS_OK or an error */
    const char *message;          /**< its cause; empty for GEARS_OK */
    gears_attachment *attachment; /**< of that cause, or NULL; it lasts as the message does */
} gears_outcome;

/** A few fixed words for a status. */
GEARS_API const char *gears_status_text(int status);

/** The cause of the last error that a call returned on this thread. The text lasts until this
 * thread's next call into Gears. */
GEARS_API const char *gears_last_error(void);

/** The version of the library that is linked, in the form of GEARS_VERSION. */
GEARS_API const char *gears_version(void);

#endif
