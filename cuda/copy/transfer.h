/* Transfers: copies of leaves between the host and a GPU.
 *
 * A transfer is cut into pieces. One of pinned memory is a single piece; for other memory each
 * piece passes through a staging chunk. A download is over when the host has the data. An upload is
 * over as soon as all of it is on its stream, since its ticket stands for it from then on. */
#ifndef GEARS_CUDA_COPY_TRANSFER_H
#define GEARS_CUDA_COPY_TRANSFER_H

#include "cuda/copy/errand.h"
#include "cuda/copy/staging.h"
#include "cuda/memory/record.h"

typedef enum {
    TO_DEVICE,
    TO_HOST
} copy_direction;

copy_area gears_replica_area(const replica *copy);

/* Copies a leaf that is still, for the errand's task. Adjacent leaves become one transfer. A
 * failure makes the task give up. */
void gears_transfer_add(errand *step, replica *copy, device_stream *stream,
                        copy_direction direction);

/* Starts the transfer that the errand has held back. */
void gears_transfer_release(errand *step);

void gears_transfer_await(errand *step, transfer *running);

/* Cuts as many pieces as the stream has room and chunks for. */
void gears_transfers_advance(device_stream *stream);

/* A piece's batch has been retired. */
void gears_piece_arrived(copy_piece *piece);

/* A piece has been copied between its chunk and the leaf's host memory. */
void gears_piece_copied(copy_piece *piece);

#endif
