/* Copies across a split. Parts inherit those of their whole, and when the task that made them ends
 * the whole takes back those that all of them have. So neither moves data that is in one place. */
#ifndef GEARS_CUDA_COPY_PARTS_H
#define GEARS_CUDA_COPY_PARTS_H

#include "cuda/copy/errand.h"

/* For a task that is ending: brings home the parts of a gear that no one place has whole. */
void gears_parts_gather(errand *step);

/* Once the parts are idle: gives each gear that the task has split the copies that they share. */
void gears_parts_merge(errand *step);

#endif
