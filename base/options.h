/* Option structs grow at the end, so callers say how large theirs is. */
#ifndef GEARS_BASE_OPTIONS_H
#define GEARS_BASE_OPTIONS_H

#include <stddef.h>

/* Copies a caller's struct into ours. Members that it lacks read as zero, as do all if `given` is
 * NULL. Members that only it has must be zero, since we could not honour them. */
int gears_options_copy(void *ours, size_t our_size, const void *given, size_t given_size);

#endif
