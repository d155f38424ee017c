/* Small kernels whose results tell their order, for the tests of templates. */
#ifndef TESTS_CUDA_GRAPHS_MIX_H
#define TESTS_CUDA_GRAPHS_MIX_H

#include "cuda/gpu.h"

enum {
    WARM_UP = 1200 /* launches that queue up: after so many, a GPU uses templates */
};

typedef struct {
    int number;
    uint32_t keep;
} mix_frame;

static const gears_cuda_parameter mix_parameters[] = {
    {GEARS_CUDA_POINTER, 0, 0},           {GEARS_CUDA_LENGTH, 0, 0},
    {GEARS_CUDA_COLUMNS, 0, 0},           {GEARS_CUDA_STRIDE, 0, 0},
    {GEARS_CUDA_POINTER, 1, 0},           {GEARS_CUDA_LENGTH, 1, 0},
    {GEARS_CUDA_COLUMNS, 1, 0},           {GEARS_CUDA_STRIDE, 1, 0},
    GEARS_CUDA_MEMBER(mix_frame, number), GEARS_CUDA_MEMBER(mix_frame, keep)};

static const gears_cuda_task mix_launch = {"combine", kernels_ptx, .parameters = mix_parameters,
                                           .parameter_count = 10};

static inline uint32_t mixed(uint32_t target, uint32_t source, int number) {
    return 2 * target + source + (uint32_t)number;
}

static inline uint32_t *word_in(gears_context *ctx, size_t slot) {
    return gears_slot(ctx, slot)->array.pointer;
}

GEARS_CODE_WITH_CUDA(mix, mix_frame, f, &mix_launch) {
    *word_in(ctx, 0) = mixed(*word_in(ctx, 0), *word_in(ctx, 1), f->number);
    return gears_exit(ctx);
}

#define MIX(number) .code = &mix, .arguments = (&(mix_frame){number, 2})

/* A gear of one uint32_t, and what a serial run would leave in it. */
typedef struct {
    gears_gear *gear;
    uint32_t expected;
} word;

static inline word make_word(void) {
    word made = {0};
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(uint32_t, &made.expected, 1), &made.gear));
    return made;
}

static inline void require_word(const word *checked) {
    REQUIRE_OK(gears_acquire(scope, gears_read(checked->gear), GEARS_FOREVER, NULL));
    ck_assert_uint_eq(*(uint32_t *)gears_data_of(checked->gear)->array.pointer, checked->expected);
    REQUIRE_OK(gears_release(scope, checked->gear));
}

static inline void submit_mix(word *target, const word *source, int number) {
    SUBMIT(MIX(number), .on = GEARS_CUDA,
           GEARS_USES(gears_update(target->gear), gears_read(source->gear)));
    target->expected = mixed(target->expected, source->expected, number);
}

static uint64_t last_promise;

/* Later tasks on the word queue up until `let_go`. */
static inline void hold_up(word *held) {
    last_promise++;
    SUBMIT(MIX(1), .on = GEARS_CUDA,
           GEARS_USES(gears_update(held->gear), gears_read(held->gear), gears_needs(last_promise)));
    held->expected = mixed(held->expected, held->expected, 1);
}

static inline void let_go(void) {
    keep_number(last_promise, 0);
}

/* So many launches in all, each of which needs the one before. They start at `let_go`. */
static inline void submit_chain(word *chained, int count) {
    hold_up(chained);
    for (int number = 1; number < count; number++) {
        submit_mix(chained, chained, number);
    }
}

static inline void run_chain(word *chained, int count) {
    submit_chain(chained, count);
    let_go();
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    require_word(chained);
}

#endif
