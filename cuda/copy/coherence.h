/* Coherence. */
#ifndef GEARS_CUDA_COPY_COHERENCE_H
#define GEARS_CUDA_COPY_COHERENCE_H

#include "cuda/copy/attempt.h"
#include "cuda/memory/directory.h"

/* Each of these returns true if it holds now. Otherwise the attempt has a blocker or a download to
 * wait for, or has given up. */
bool gears_ensure_no_transfer(engine_attempt *attempt, directory_entry *entry); /* in no transfer */
bool gears_ensure_replica_idle(engine_attempt *attempt, const leaf_replica *replica);
bool gears_ensure_entry_idle(engine_attempt *attempt, directory_entry *entry);
bool gears_ensure_host_valid(engine_attempt *attempt,
                             directory_entry *entry); /* valid on the host */

/* Drops a replica, once it is idle and not the only copy. */
void gears_replica_evict(engine_attempt *attempt, leaf_replica *replica);

#endif
