#include "gpu.h"

#include <sys/resource.h>

GEARS_DECLARE(launch_digit, append_frame);

GEARS_CODE(after_kernel, append_frame, f) {
    *numbers_in(ctx, 0) *= 10;
    return ++f->digit <= 3 ? gears_goto(ctx, &launch_digit) : gears_exit(ctx);
}

GEARS_DEFINE(launch_digit, append_frame, f) {
    at_gate = 1;
    return gears_cuda_launch(ctx, &append_launch, &after_kernel);
}

TEST(a_chain_goes_on_at_next_with_its_data_back) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    SUBMIT(.code = &launch_digit, .arguments = &(append_frame){1, SLOW},
           GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 102030);
    finish_runtime();
}

TEST(the_only_worker_is_free_while_a_kernel_runs_and_success_waits_for_it) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    SUBMIT(GPU_DIGIT(1, 50L * SLOW), GEARS_USES(gears_update(number)));
    test_sleep_ms(200);
    REQUIRE_OK(gears_submit(other, &(gears_task){.code = &count_run}));
    REQUIRE_OK(gears_scope_close(other));
    REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT, NULL);
    finish_runtime();
}

static int64_t cpu_time_us(void) {
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000 + used.ru_utime.tv_usec +
           used.ru_stime.tv_usec;
}

/* A thread that spins would use the whole second. */
TEST(no_core_is_kept_busy_by_a_long_kernel) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(number)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    int64_t before = cpu_time_us();
    SUBMIT(GPU_DIGIT(2, 50L * SLOW), GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 12);
    ck_assert_int_lt(cpu_time_us() - before, 300000);
    finish_runtime();
}

TEST(more_launches_than_the_streams_hold_all_complete) {
    start_runtime(4);
    gears_gear *vector = make_vector(3000);
    static gears_gear *slices[3000];
    REQUIRE_OK(gears_split(scope, vector, 3000, slices));
    SUBMIT(GPU_DIGIT(1, SLOW), GEARS_USES(gears_update(vector)));
    for (size_t index = 0; index < 3000; index++) {
        SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(slices[index])));
    }
    for (size_t index = 0; index < 3000; index++) {
        REQUIRE(read_number(slices[index], 0) == 100 * (int64_t)index + 12);
    }
    finish_runtime();
}

TEST(cancelling_stops_the_launches_that_are_not_yet_on_a_stream) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    for (int index = 0; index < 1000; index++) {
        SUBMIT(GPU_DIGIT(0, index == 0 ? 50L * SLOW : 0), GEARS_USES(gears_update(number)));
    }
    await_launches(1);
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_OK(gears_destroy(scope, number));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    ck_assert_uint_lt(gpu_info(0).launches, 1000);
    stop_runtime();
}

GEARS_CODE(call_launch, append_frame, f) {
    return gears_call(ctx, &append_by_launch, &(append_frame){1, SLOW}, &append_digit);
}

TEST(a_launch_that_ends_a_sub_chain_returns_to_its_caller) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    SUBMIT(.code = &call_launch, .arguments = &(append_frame){2, 0},
           GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 12);
    finish_runtime();
}

GEARS_CODE(launch_with_cleanup, append_frame, f) {
    REQUIRE_OK(gears_defer(ctx, count_cleanup, &runs));
    return gears_cuda_launch(ctx, &append_launch, NULL);
}

TEST(cleanups_run_before_the_gears_of_a_launch_are_released) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    SUBMIT(.code = &launch_with_cleanup, .arguments = &(append_frame){1, SLOW},
           GEARS_USES(gears_update(number)));
    REQUIRE_OK(gears_acquire(scope, gears_use(number, GEARS_READ | GEARS_ORDER_ONLY), GEARS_FOREVER,
                             NULL));
    ck_assert_int_eq(runs, 1);
    REQUIRE_OK(gears_release(scope, number));
    finish_runtime();
}
