/* Bringing a leaf's directory entries into the state that an attempt needs. */
#ifndef GEARS_CUDA_COPY_COHERENCE_H
#define GEARS_CUDA_COPY_COHERENCE_H

#include "cuda/copy/attempt.h"
#include "cuda/memory/directory.h"

/* Each `ensure` returns true if its condition holds now. Otherwise the attempt has a blocker or a
 * download to wait for, or its task has a failed copy. */
bool gears_ensure_no_transfer(engine_attempt *attempt, directory_entry *entry);
bool gears_ensure_replica_idle(engine_attempt *attempt, const leaf_replica *replica);
bool gears_ensure_entry_idle(engine_attempt *attempt, directory_entry *entry);
bool gears_ensure_host_valid(engine_attempt *attempt, directory_entry *entry);

/* That an entry which overlaps `area` has nothing outside it. */
bool gears_ensure_cut(engine_attempt *attempt, directory_entry *entry, const gears_region *area);

/* That so much of a leaf is valid on the host. No more than that is downloaded. */
bool gears_ensure_area_on_host(engine_attempt *attempt, gears_gear *leaf, const gears_region *area);

/* Drops a replica if it is idle and not the only valid copy. Otherwise it starts the write-back or
 * notes a blocker, and a later attempt drops the replica. */
void gears_replica_evict(engine_attempt *attempt, leaf_replica *replica);

#endif
