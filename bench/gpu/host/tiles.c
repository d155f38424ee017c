#include "gpu/host/tiles.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

extern const char tiles_ptx[];

enum {
    BLOCK = 256,
    CHAINS = 8 /* of multiply-adds side by side, which hides their latency on a core */
};

/* The compilers do not know that the last two are 1. */
typedef struct {
    uint32_t steps;
    float factor;
    float term;
} recurrence;

/* ---- On a core. */

typedef float line __attribute__((vector_size(64)));

__attribute__((always_inline)) static inline void step_by_lines(float *values, size_t length,
                                                                recurrence rule) {
    for (size_t index = 0; index < length; index += CHAINS * sizeof(line) / sizeof(float)) {
        line lines[CHAINS];
        memcpy(lines, values + index, sizeof lines);
        for (uint32_t step = 0; step < rule.steps; step++) {
            for (size_t chain = 0; chain < CHAINS; chain++) {
                lines[chain] = lines[chain] * rule.factor + rule.term;
            }
        }
        memcpy(values + index, lines, sizeof lines);
    }
}

#if defined(__x86_64__)
__attribute__((target("avx512f"))) static void step_avx512(float *values, size_t length,
                                                           recurrence rule) {
    step_by_lines(values, length, rule);
}
#endif

static void step_on_core(float *values, size_t length, recurrence rule) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f")) {
        step_avx512(values, length, rule);
        return;
    }
#endif
    step_by_lines(values, length, rule);
}

/* ---- On Gears. */

static int multiply_add(gears_context *ctx, void *rule) {
    const gears_array *tile = &gears_slot(ctx, 0)->array;
    step_on_core(tile->pointer, tile->columns, *(recurrence *)rule);
    return gears_exit(ctx);
}

static const gears_cuda_task multiply_add_on_gpu = {
    .kernel = "multiply_add",
    .image = tiles_ptx,
    .block = {BLOCK},
    PARAMETERS(FROM_SLOT(POINTER, 0), FROM_SLOT(LENGTH, 0), GEARS_CUDA_MEMBER(recurrence, steps),
               GEARS_CUDA_MEMBER(recurrence, factor), GEARS_CUDA_MEMBER(recurrence, term))};

gears_code multiply_add_code = {.name = "multiply_add",
                                .run = multiply_add,
                                .frame_size = sizeof(recurrence),
                                .cuda = &multiply_add_on_gpu};

void tiles_submit(const tiled_vector *vector, size_t tile, gears_code *code, gears_processor on,
                  uint32_t steps) {
    program_check(
        gears_submit(vector->scope, &(gears_task){.code = code,
                                                  .arguments = &(recurrence){steps, 1, 1},
                                                  .on = on,
                                                  GEARS_USES(gears_update(vector->tiles[tile]))}));
}

/* ---- The vector. */

static float first_value(size_t index) {
    return (float)(uint32_t)(index % 65521);
}

typedef struct {
    gears_range range;
    uint32_t steps;
    atomic_bool *is_wrong; /* NULL if the elements have no values yet */
} reset_frame;

GEARS_CODE(reset, reset_frame, f) {
    float *values = slot_memory(ctx, 0);
    bool is_wrong = false;
    for (size_t index = f->range.begin; index < f->range.end; index++) {
        is_wrong |= f->is_wrong && values[index] != first_value(index) + (float)f->steps;
        values[index] = first_value(index);
    }
    if (is_wrong) {
        atomic_store(f->is_wrong, true);
    }
    return gears_exit(ctx);
}

static void reset_all(const tiled_vector *vector, uint32_t steps, atomic_bool *is_wrong) {
    reset_frame all = {{0, vector->count * vector->tile_length, 0}, steps, is_wrong};
    gears_access access = gears_use(vector->whole, is_wrong ? GEARS_UPDATE : GEARS_WRITE);
    program_run(
        vector->scope,
        &(gears_task){.code = &reset, .arguments = &all, .flags = GEARS_LOOP, GEARS_USES(access)});
}

bool tiles_check_and_reset(const tiled_vector *vector, uint32_t steps) {
    atomic_bool is_wrong = false;
    reset_all(vector, steps, &is_wrong);
    return !is_wrong;
}

tiled_vector tiles_create(gears_scope *scope, size_t count, size_t tile_bytes, gears_place place) {
    program_need_memory((double)count * (double)tile_bytes);
    tiled_vector vector = {scope, NULL, program_allocate(count, sizeof(gears_gear *)), count,
                           tile_bytes / sizeof(float)};
    gears_data *data = GEARS_VECTOR(float, NULL, count *vector.tile_length);
    data->array.place = place;
    program_check(gears_create(scope, data, &vector.whole));
    program_check(gears_split(scope, vector.whole, count, vector.tiles));
    reset_all(&vector, 0, NULL);
    return vector;
}

void tiles_destroy(tiled_vector *vector) {
    program_check(gears_destroy(vector->scope, vector->whole));
    program_check(gears_wait(vector->scope, GEARS_FOREVER));
    free(vector->tiles);
}

/* ---- By hand. */

hand_pipeline pipeline_create(size_t most_tile_bytes) {
    hand_pipeline pipeline = {.kernel = hand_kernel(tiles_ptx, "multiply_add")};
    for (size_t stream = 0; stream < HAND_STREAMS; stream++) {
        pipeline.streams[stream] = hand_stream();
        check(driver.cuMemAlloc(&pipeline.buffers[stream], most_tile_bytes));
    }
    return pipeline;
}

typedef struct {
    gears_range tiles;
    float *values;
    size_t tile_length;
    recurrence rule;
} share_frame;

GEARS_CODE(step_share, share_frame, f) {
    step_on_core(f->values + f->tiles.begin * f->tile_length,
                 (f->tiles.end - f->tiles.begin) * f->tile_length, f->rule);
    return gears_exit(ctx);
}

static void send_tile(const hand_pipeline *pipeline, size_t lane, float *values, size_t length,
                      recurrence rule) {
    CUstream stream = pipeline->streams[lane];
    CUdeviceptr buffer = pipeline->buffers[lane];
    void *parameters[] = {&buffer, &length, &rule.steps, &rule.factor, &rule.term};
    check(driver.cuMemcpyHtoDAsync(buffer, values, length * sizeof *values, stream));
    check(driver.cuLaunchKernel(pipeline->kernel, (unsigned)(length / BLOCK), 1, 1, BLOCK, 1, 1, 0,
                                stream, parameters, NULL));
    check(driver.cuMemcpyDtoHAsync(values, buffer, length * sizeof *values, stream));
}

void pipeline_run(const hand_pipeline *pipeline, const tiled_vector *vector, size_t on_cpu,
                  uint32_t steps) {
    float *values = gears_data_of(vector->whole)->array.pointer;
    share_frame share = {{0, on_cpu, 1}, values, vector->tile_length, {steps, 1, 1}};
    program_check(
        gears_submit(vector->scope,
                     &(gears_task){.code = &step_share, .arguments = &share, .flags = GEARS_LOOP}));
    for (size_t tile = on_cpu; tile < vector->count; tile++) {
        send_tile(pipeline, tile % HAND_STREAMS, values + tile * vector->tile_length,
                  vector->tile_length, share.rule);
    }
    for (size_t stream = 0; stream < HAND_STREAMS; stream++) {
        check(driver.cuStreamSynchronize(pipeline->streams[stream]));
    }
    program_check(gears_wait(vector->scope, GEARS_FOREVER));
}
