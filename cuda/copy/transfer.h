/* Transfers: copies of leaves between the host and a GPU.
 *
 * A transfer is cut into pieces. One of pinned memory is a single piece; for other memory each
 * piece passes through a staging chunk. A download is over when the host has the data. An upload is
 * over as soon as all of it is on its stream, since its batch id stands for it from then on. */
#ifndef GEARS_CUDA_COPY_TRANSFER_H
#define GEARS_CUDA_COPY_TRANSFER_H

#include "cuda/copy/attempt.h"
#include "cuda/copy/staging.h"
#include "cuda/memory/directory.h"

typedef enum {
    TO_DEVICE,
    TO_HOST
} copy_direction;

copy_area gears_replica_area(const leaf_replica *replica);

/* Copies a leaf that is still, for the attempt's task. Adjacent leaves become one transfer. A
 * failure makes the task give up. */
void gears_transfer_add(engine_attempt *attempt, leaf_replica *replica, device_stream *stream,
                        copy_direction direction);

/* Starts the transfer that the attempt has held back. */
void gears_transfer_start(engine_attempt *attempt);

void gears_transfer_await(engine_attempt *attempt, device_transfer *running);

/* Cuts as many pieces as the stream has room and chunks for. */
void gears_transfers_advance(device_stream *stream);

/* A piece's batch has been retired. */
void gears_chunk_retired(copy_chunk *chunk);

/* A piece has been copied between its chunk and the leaf's host memory. */
void gears_chunk_copied(copy_chunk *chunk);

#endif
