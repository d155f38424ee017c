/* Reading options. Their structs grow at the end, so callers say how large theirs is. */
#ifndef GEARS_BASE_OPTIONS_H
#define GEARS_BASE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

/* Copies a caller's struct into ours. Members that it lacks read as zero, as do all if `given` is
 * NULL. Members that only it has must be zero, since we could not honour them. */
int gears_options_copy(void *ours, size_t our_size, const void *given, size_t given_size);

/* An environment variable's value, or NULL if it is unset or empty. */
const char *gears_environment_text(const char *name);

/* Whether it is set to anything but 0. */
bool gears_environment_flag(const char *name);

/* Reads a decimal number with any white space around it; one that is too large reads as SIZE_MAX.
 * Returns the text after that, or NULL if there is no number. */
const char *gears_read_count(const char *text, size_t *count);

#endif
