/* Device memory beside a loop on the device, and on a GPU that would not open at first. */
#include "cuda/graphs/recording.h"
#include "double/double.h"

enum {
    LENGTH = 1024,
    BYTES = LENGTH * sizeof(int64_t),
    FITTING = 8,
    VECTORS = 12,
    DEVICE_UNAVAILABLE = 46
};

/* The loop runs until the scope that is returned is cancelled. */
static gears_scope *start_endless_loop(gears_gear *data) {
    gears_gear *count = make_count(UINT32_MAX);
    gears_graph *round = record_round(data, count, SLOW / 100);
    gears_scope *own = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &own));
    REQUIRE_OK(gears_replay_while(own, round, count, UINT64_MAX));
    await_launches(4);
    return own;
}

static void end_loop(gears_scope *own) {
    REQUIRE_OK(gears_cancel(own));
    REQUIRE_ERROR(gears_scope_close(own), GEARS_ERROR_CANCELLED, NULL);
}

TEST(sweeps_beyond_the_budget_do_not_wait_for_a_loop) {
    start_runtime_with_budget(1, (size_t)FITTING * BYTES + 100);
    gears_scope *looping = start_endless_loop(make_number(0));
    gears_gear *vectors[VECTORS];
    for (size_t index = 0; index < VECTORS; index++) {
        vectors[index] = make_vector(LENGTH);
    }
    for (int64_t digit = 1; digit <= 3; digit++) {
        for (size_t index = 0; index < VECTORS; index++) {
            SUBMIT(GPU_DIGIT(digit, 0), GEARS_USES(gears_update(vectors[index])));
        }
    }
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    require_appended(vectors[0], 1000, 123);
    end_loop(looping);
    stop_runtime();
}

TEST(a_launch_that_needs_the_room_of_a_loop_gets_it_afterwards) {
    start_runtime_with_budget(1, BYTES + 100);
    gears_scope *looping = start_endless_loop(make_vector(100));
    gears_gear *vector = make_vector(LENGTH);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
    REQUIRE_ERROR(gears_wait(scope, 20), GEARS_ERROR_TIMEOUT, NULL);
    end_loop(looping);
    require_appended(vector, 10, 1);
    finish_runtime();
}

TEST(a_prefetch_uses_a_gpu_that_has_opened_after_a_refusal) {
    start_runtime(1);
    gears_gear *vector = make_vector(10);
    double_refuse("cuDevicePrimaryCtxRetain", DEVICE_UNAVAILABLE);
    REQUIRE_OK(gears_prefetch(scope, vector, GEARS_CUDA, 0));
    REQUIRE_MOVED(0, 0);
    double_refuse("cuDevicePrimaryCtxRetain", 0);
    REQUIRE_OK(gears_cuda_open(runtime, 0));
    REQUIRE_OK(gears_prefetch(scope, vector, GEARS_CUDA, 0));
    REQUIRE_MOVED(10, 0);
    stop_runtime();
}
