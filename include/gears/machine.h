/** @file
 * What this process may use of the machine, and its clock. Any thread may make these calls. */
#ifndef GEARS_MACHINE_H
#define GEARS_MACHINE_H

#include <gears/status.h>

/** The lesser of the calling thread's CPU affinity and the cgroup CPU quota, rounded up. At
 * least 1. */
GEARS_API size_t gears_machine_cores(void);

/** The lesser of the physical memory and the cgroup memory limit, in bytes. */
GEARS_API uint64_t gears_machine_memory(void);

/** A stopwatch on the monotonic clock. Start from zero; each start and stop adds to elapsed_ns. */
typedef struct gears_time {
    int64_t started_ns; /**< by the clock, at the latest start */
    int64_t elapsed_ns; /**< the sum so far */
} gears_time;

/** Starts the stopwatch. */
GEARS_API void gears_time_start(gears_time *time);

/** Adds the time since the start. */
GEARS_API void gears_time_stop(gears_time *time);

/** Writes the elapsed time as in "1.25 ms", cut to `size` bytes, and returns `text`. */
GEARS_API const char *gears_time_format(gears_time time, char *text, size_t size);

#endif
