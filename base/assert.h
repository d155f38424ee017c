/* Assertions for the library's own invariants. A user's mistake is never one: that is an error.
 *
 * They are on where GEARS_ASSERTIONS is defined, as it is in the sanitizer builds. Elsewhere the
 * condition is compiled but not evaluated, so it must have no effect. Its atomic loads should be
 * relaxed, or they could hide a race from ThreadSanitizer. */
#ifndef GEARS_BASE_ASSERT_H
#define GEARS_BASE_ASSERT_H

#include <stdatomic.h>

#ifdef GEARS_ASSERTIONS
#define GEARS_ASSERT(condition)                                                                    \
    ((condition) ? (void)0 : gears_assertion_failed(#condition, __FILE__, __LINE__))
#else
#define GEARS_ASSERT(condition) ((void)(0 && (condition)))
#endif

/* The value of an atomic, for a condition. */
#define PEEK(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)

/* Prints the condition and aborts. */
__attribute__((noreturn)) void gears_assertion_failed(const char *condition, const char *file,
                                                      int line);

#endif
