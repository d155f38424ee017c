/* Coherence. */
#ifndef GEARS_CUDA_COPY_COHERENCE_H
#define GEARS_CUDA_COPY_COHERENCE_H

#include "cuda/copy/errand.h"
#include "cuda/memory/record.h"

/* Each of these returns true if it holds now. Otherwise the errand has an obstacle or a download to
 * wait for, or has given up. */
bool gears_record_is_still(errand *step, directory_entry *record); /* in no transfer */
bool gears_replica_is_idle(errand *step, const replica *copy);
bool gears_record_is_idle(errand *step, directory_entry *record);
bool gears_record_is_home(errand *step, directory_entry *record); /* valid on the host */

/* Drops a replica, once it is idle and not the only copy. */
void gears_replica_vacate(errand *step, replica *copy);

#endif
