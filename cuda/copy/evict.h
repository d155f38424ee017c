/* Evicting a GPU's victims (memory/victims.h), and writing them back ahead of need. */
#ifndef GEARS_CUDA_COPY_EVICT_H
#define GEARS_CUDA_COPY_EVICT_H

#include "cuda/copy/attempt.h"
#include "cuda/memory/buffer.h"

/* Frees a buffer that no launch holds, or else starts the write-backs and notes the blockers that
 * will let a later attempt do so. */
void gears_buffer_evict(engine_attempt *attempt, device_buffer *buffer);

/* The same for so many bytes of victims, idle ones first. Returns false if there are too few. */
bool gears_victims_evict(engine_attempt *attempt, device *gpu, size_t bytes);

/* Starts to download what only the victims have, as far as their kernels have ended. No task waits
 * for that, and a failure leaves it to the eviction. */
void gears_victims_write_back(device *gpu);

#endif
