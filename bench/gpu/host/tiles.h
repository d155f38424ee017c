/* A vector of floats in tiles, and a job on it: so many multiply-adds for each element. Each adds
 * 1, which is exact, so the result tells how many were done on any processor. */
#ifndef BENCH_GPU_HOST_TILES_H
#define BENCH_GPU_HOST_TILES_H

#include "gpu/hand.h"

enum {
    HAND_STREAMS = 4
};

typedef struct {
    gears_scope *scope;
    gears_gear *whole;
    gears_gear **tiles;
    size_t count;
    size_t tile_length; /* a multiple of 1,024 */
} tiled_vector;

/* Its elements have their first values, on the host. */
tiled_vector tiles_create(gears_scope *scope, size_t count, size_t tile_bytes, gears_place place);
void tiles_destroy(tiled_vector *vector);

/* Whether each element has had so many steps. It gets its first value again, on the host alone. */
bool tiles_check_and_reset(const tiled_vector *vector, uint32_t steps);

/* The segment, for the CPU and a GPU. A copy of it is a new segment, which nobody has measured. */
extern gears_code multiply_add_code;

/* Submits a task for one tile. */
void tiles_submit(const tiled_vector *vector, size_t tile, gears_code *code, gears_processor on,
                  uint32_t steps);

/* ---- By hand. */

/* Each stream has device memory for one tile. */
typedef struct {
    CUfunction kernel;
    CUstream streams[HAND_STREAMS];
    CUdeviceptr buffers[HAND_STREAMS];
} hand_pipeline;

hand_pipeline pipeline_create(size_t most_tile_bytes);

/* For a pinned vector that the caller has acquired: a parallel loop does its first `on_cpu` tiles,
 * while this thread sends each of the others to the GPU, through the kernel and back. */
void pipeline_run(const hand_pipeline *pipeline, const tiled_vector *vector, size_t on_cpu,
                  uint32_t steps);

#endif
