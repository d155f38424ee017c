/* What a program needs of a GPU, on jobs that are too small for --device auto to give to one. */
#include "chordal/moves.h"
#include "chordal/numbering.h"
#include "common/gpu.h"
#include "cuda/gpu.h"

enum {
    BUDGET = 1 << 20,
    LEAVES = 100
};

static const char future_ptx[] = ".version 99.9\n.target sm_75\n.address_size 64\n";

static gears_processor place_of(device_choice device, gpu_needs needs) {
    start_runtime_with_budget(1, BUDGET);
    program_settings settings = {.device = device};
    gears_processor on = program_choose(&settings, runtime, NULL, true);
    on = program_fall_back(&settings, runtime, on, needs);
    finish_runtime(); /* a trial that failed leaves no failure behind */
    return on;
}

static int fail_to_start(gears_context *ctx, const gears_cuda_call *call) {
    (void)call;
    return gears_fail(ctx, "the driver is too old");
}

TEST(auto_keeps_a_gpu_that_has_all_that_the_job_needs) {
    REQUIRE(place_of(DEVICE_AUTO, (gpu_needs){kernels_ptx, count_call, BUDGET}) == GEARS_CUDA);
}

TEST_EACH(auto_leaves_a_gpu_that_lacks_any_of_it_and_cuda_does_not, 3) {
    const gpu_needs too_much[] = {{future_ptx, count_call, BUDGET},
                                  {kernels_ptx, fail_to_start, BUDGET},
                                  {kernels_ptx, count_call, BUDGET + 1}};
    REQUIRE(place_of(DEVICE_AUTO, too_much[_i]) == GEARS_CPU);
    REQUIRE(place_of(DEVICE_CUDA, too_much[_i]) == GEARS_CUDA);
}

TEST_EACH(the_moves_of_a_star_fit_in_the_bytes_that_they_ask_for, 2) {
    bool lists = _i;
    edge spokes[LEAVES];
    for (uint32_t leaf = 0; leaf < LEAVES; leaf++) {
        spokes[leaf] = (edge){0, leaf + 1};
    }
    graph star = graph_make(LEAVES + 1, spokes, LEAVES);
    start_runtime(1);
    analysis found = analyse(scope, &star);
    move_set counted = count_moves(scope, &found.order, GEARS_CPU);
    finish_runtime();

    start_runtime_with_budget(1, moves_gpu_bytes(&found.order, lists ? &counted : NULL));
    move_set moves = count_moves(scope, &found.order, GEARS_CUDA);
    if (lists) {
        find_partners(scope, &found.order, GEARS_CUDA, &moves);
    }
    REQUIRE(moves.kinds[ADDITIONS].moves == LEAVES * (LEAVES - 1) / 2);
    finish_runtime();
    arena_free(&moves.memory);
    arena_free(&counted.memory);
    arena_free(&found.order.memory);
    graph_free(&star);
}
