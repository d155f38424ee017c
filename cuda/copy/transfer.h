/* A *transfer* copies one or more adjacent directory entries between the host and a GPU.
 *
 * A transfer of pinned memory is a single chunk; other memory passes through staging chunks. A
 * download is over when the host has the data. An upload is over as soon as all of it is on its
 * stream, since the replica's batch id orders later work after it. */
#ifndef GEARS_CUDA_COPY_TRANSFER_H
#define GEARS_CUDA_COPY_TRANSFER_H

#include "cuda/copy/attempt.h"
#include "cuda/copy/staging.h"
#include "cuda/memory/directory.h"

typedef enum {
    TO_DEVICE,
    TO_HOST
} copy_direction;

/* Where an entry lies on the host, and in the replica's buffer. */
copy_area gears_replica_area(const leaf_replica *replica);

/* Copies an entry that is in no transfer, for the attempt's task. It extends the attempt's open
 * transfer if it is adjacent, or else opens another. A failure is noted in the task as a failed
 * copy. The attempt may have no task, and then a failure only leaves the entry as it was. */
void gears_transfer_add(engine_attempt *attempt, leaf_replica *replica, device_stream *stream,
                        copy_direction direction);

/* Queues the attempt's open transfer, if it has one, on its stream. */
void gears_transfer_start(engine_attempt *attempt);

/* Notes another task's transfer as a blocker. */
void gears_transfer_await(engine_attempt *attempt, device_transfer *running);

/* Starts as many chunks of the queued transfers as the stream has room and staging chunks for. */
void gears_transfers_advance(device_stream *stream);

/* Goes on with a chunk whose batch has been retired. */
void gears_chunk_retired(copy_chunk *chunk);

/* Goes on with a staging chunk that has been filled or drained. */
void gears_chunk_copied(copy_chunk *chunk);

#endif
