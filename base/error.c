/* Each thread's error text (error.h), the fixed words for each status, the library's version, and
 * the report of a failed assertion. */
#include "base/error.h"

#include "base/assert.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local int last_status;
static _Thread_local char last_text[ERROR_TEXT_SIZE];

void gears_error_format_list(int status, const char *format, va_list arguments) {
    char text[ERROR_TEXT_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    memcpy(last_text, text, strlen(text) + 1);
    last_status = status;
}

void gears_error_format(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gears_error_format_list(status, format, arguments);
    va_end(arguments);
}

const char *gears_error_text_for(int status) {
    return status == last_status ? last_text : gears_status_text(status);
}

int gears_refuse_for_errno(const char *what) {
    int error = errno;
    return REFUSE(error == ENOMEM ? GEARS_ERROR_MEMORY : GEARS_ERROR_SYSTEM, "%s: %s", what,
                  strerror(error));
}

const char *gears_last_error(void) {
    return last_text;
}

const char *gears_version(void) {
    return GEARS_VERSION;
}

const char *gears_status_text(int status) {
    static const char *const errors[] = {
        [GEARS_OK] = "success",
        [-GEARS_ERROR_INVALID] = "invalid use",
        [-GEARS_ERROR_MEMORY] = "out of memory",
        [-GEARS_ERROR_LIMIT] = "past a limit",
        [-GEARS_ERROR_NOT_FOUND] = "not found",
        [-GEARS_ERROR_FAILED] = "failed",
        [-GEARS_ERROR_SKIPPED] = "skipped",
        [-GEARS_ERROR_CANCELLED] = "cancelled",
        [-GEARS_ERROR_TIMEOUT] = "timed out",
        [-GEARS_ERROR_STALLED] = "stalled",
        [-GEARS_ERROR_IN_SEGMENT] = "blocking call in a segment",
        [-GEARS_ERROR_FORKED] = "runtime inherited through fork",
        [-GEARS_ERROR_SYSTEM] = "refused by the system",
        [-GEARS_ERROR_NO_DEVICE] = "no usable GPU",
        [-GEARS_ERROR_DEVICE] = "GPU error",
        [-GEARS_ERROR_BUSY] = "no room yet",
    };
    if (status == GEARS_SUSPENDED) {
        return "suspended";
    }
    if (status > 0 || status < GEARS_ERROR_BUSY) {
        return "unknown status";
    }
    return errors[-status];
}

#ifdef GEARS_ASSERTIONS
void gears_assertion_failed(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: Gears has broken its own invariant: %s\n", file, line, condition);
    abort();
}
#endif
