/* Setting the calling thread's error text. */
#ifndef GEARS_BASE_ERROR_H
#define GEARS_BASE_ERROR_H

#include <gears/status.h>

#include <stdarg.h>

enum {
    ERROR_TEXT_SIZE = 2048
};

/* The arguments may include gears_last_error() itself. */
void gears_error_format(int status, const char *format, ...)
    __attribute__((cold, format(printf, 2, 3)));
void gears_error_format_list(int status, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Sets the text, and has the value `status`. It is a macro so that the compiler and the analyser
 * see that an error is returned. */
#define REFUSE(status, ...) (gears_error_format(status, __VA_ARGS__), (status))

static inline int no_memory_for(const char *what) {
    return REFUSE(GEARS_ERROR_MEMORY, "no memory for %s", what);
}

static inline int refuse_null(const char *what) {
    return REFUSE(GEARS_ERROR_INVALID, "%s is NULL", what);
}

/* After a system call that failed: the text is `what`, and then the system's words. */
int gears_refuse_for_errno(const char *what);

/* The first step of a call that hands out an object, so that the handle is NULL after any error. */
#define CLEAR_HANDLE(place)                                                                        \
    ((place) ? (*(place) = NULL, GEARS_OK) : refuse_null("the place for the handle"))

/* The last error's text if it was set with `status`, else the fixed words for `status`. */
const char *gears_error_text_for(int status);

#endif
