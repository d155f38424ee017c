/* What the tests of recorded CUDA graphs share. */
#ifndef TESTS_CUDA_GRAPHS_RECORDING_H
#define TESTS_CUDA_GRAPHS_RECORDING_H

#include "cuda/host.h"

static inline void replay_and_wait(gears_graph *graph, int times) {
    for (int replay = 0; replay < times; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
    }
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
}

/* ---- Counting down, with the kernel `combine`. */

typedef struct {
    int32_t added;
    uint32_t keep;
} count_frame;

#define ALL_OF_SLOT_0                                                                              \
    {.source = GEARS_CUDA_POINTER}, {.source = GEARS_CUDA_LENGTH}, {.source = GEARS_CUDA_COLUMNS}, \
    {                                                                                              \
        .source = GEARS_CUDA_STRIDE                                                                \
    }

static inline gears_code *count_down_code(void) {
    static const gears_cuda_parameter parameters[] = {ALL_OF_SLOT_0, ALL_OF_SLOT_0,
                                                      GEARS_CUDA_MEMBER(count_frame, added),
                                                      GEARS_CUDA_MEMBER(count_frame, keep)};
    static const gears_cuda_task launch = {
        .kernel = "combine", .image = kernels_ptx, .parameters = parameters, .parameter_count = 10};
    static gears_code code = {
        .name = "count_down", .frame_size = sizeof(count_frame), .cuda = &launch};
    return &code;
}

#define COUNT_DOWN(count)                                                                          \
    .code = count_down_code(), .arguments = &(count_frame){.added = -1}, .on = GEARS_CUDA,         \
    GEARS_USES(gears_update(count))

/* A round appends the digit 1 to the number, and takes 1 off the count. */
static inline gears_graph *record_round(gears_gear *number, gears_gear *count, int64_t cycles) {
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(1, cycles), GEARS_USES(gears_update(number)));
    RECORD(recorder, COUNT_DOWN(count));
    return end_recording(recorder);
}

/* ---- A host function that can be captured. It adds 1 to `runs`, and fails for a digit of -1. */

static inline int append_by_hand(gears_context *ctx, const gears_cuda_call *call) {
    const append_frame *frame = call->frame;
    runs++;
    if (frame->digit == -1) {
        return gears_fail(ctx, "no such digit");
    }
    host_append(call->stream, call->arrays[0], *frame);
    return gears_exit(ctx);
}

static inline gears_code *capturable_code(void) {
    static const gears_cuda_task launch = {.function = append_by_hand,
                                           .flags = GEARS_CUDA_CAPTURABLE};
    static gears_code code = {
        .name = "by_hand", .frame_size = sizeof(append_frame), .cuda = &launch};
    return &code;
}

#define CAPTURABLE_DIGIT(digit)                                                                    \
    .code = capturable_code(), .arguments = &(append_frame){digit, 0}, .on = GEARS_CUDA

#endif
