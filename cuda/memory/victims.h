/* Choosing the buffers to evict, by what the pending tasks will use.
 *
 * A *victim* is a buffer that has been chosen, and is on its GPU's list of those. It is chosen
 * ahead of need, so that it can be written back meanwhile, and a launch that uses it takes it back.
 * A *survey* chooses victims in this order, which approximates Belady's rule of the furthest use:
 *
 *   1. buffers that no pending task has declared: the least recently used first, and idle ones
 *      before those that a kernel is using;
 *   2. those that a task has declared, but none of the next launches: the most recently used first,
 *      since a sweep comes back to those last;
 *   3. those that the next launches want: the one that is wanted last, first;
 *   4. those that a loop on the device uses, which may run for any time. Buffers that launches hold
 *      come free sooner, so those are waited for instead. */
#ifndef GEARS_CUDA_MEMORY_VICTIMS_H
#define GEARS_CUDA_MEMORY_VICTIMS_H

#include "cuda/memory/buffer.h"

typedef struct {
    device *gpu;
    device_buffer *wanted; /* a stack, with the one that is wanted last on top */
} victim_survey;

victim_survey gears_survey_begin(device *gpu);

/* For a buffer of the launch that needs the room: it is not chosen. */
void gears_survey_protect(victim_survey *survey, device_buffer *buffer);

/* For the buffers of the launches that wait, in their order. */
void gears_survey_want(victim_survey *survey, device_buffer *buffer);

/* Chooses victims until they have `needed` bytes, if there are so many. Of the first two kinds it
 * goes on to `desired` bytes. */
void gears_survey_choose(victim_survey *survey, size_t needed, size_t desired);

/* Whether a batch that is in flight may use it. */
bool gears_buffer_is_busy(const device_buffer *buffer);

#endif
