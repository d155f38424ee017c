#include "gpu.h"
#include "support/capture.h"

#include <stdio.h>

#define EITHER(digit)                                                                              \
    .code = &append_anywhere, .arguments = &(append_frame){digit, 0}, .on = GEARS_EITHER

TEST(a_task_for_either_runs_where_its_data_is) {
    start_runtime(2);
    gears_gear *vector = make_vector(100);
    SUBMIT(EITHER(1), GEARS_USES(gears_update(vector)));
    SUBMIT(GPU_DIGIT(2, SLOW), GEARS_USES(gears_update(vector)));
    SUBMIT(EITHER(3), GEARS_USES(gears_update(vector)));
    SUBMIT(EITHER(4), .priority = GEARS_LOW, GEARS_USES(gears_update(vector)));
    REQUIRE_MOVED(100, 0);
    ck_assert_int_eq(runs, 1);
    SUBMIT(DIGIT(5), GEARS_USES(gears_update(vector)));
    SUBMIT(EITHER(6), GEARS_USES(gears_update(vector)));
    REQUIRE_MOVED(100, 100);
    require_appended(vector, 1000000, 123456);
    stop_runtime();
}

TEST_EACH(it_goes_to_the_larger_part_of_its_data, 2) {
    start_runtime(2);
    gears_gear *whole = make_vector(30);
    gears_gear *thirds[3];
    REQUIRE_OK(gears_split(scope, whole, 3, thirds));
    for (int index = 0; index <= _i; index++) {
        SUBMIT(GPU_DIGIT(0, 0), GEARS_USES(gears_update(thirds[index])));
    }
    SUBMIT(EITHER(1), GEARS_USES(gears_update(whole)));
    REQUIRE_MOVED(_i ? 30 : 10, _i ? 0 : 10);
    stop_runtime();
}

TEST(it_keeps_to_the_implementations_that_exist) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    SUBMIT(.code = &append_on_gpu, .arguments = &(append_frame){1, 0}, .on = GEARS_EITHER,
           GEARS_USES(gears_update(number)));
    SUBMIT(DIGIT(2), .on = GEARS_EITHER, GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 12);
    finish_runtime();
}

TEST(it_runs_on_the_cpu_if_the_gpu_has_no_room_for_it) {
    start_runtime_with_budget(2, 25 * sizeof(int64_t));
    gears_gear *whole = make_vector(30);
    gears_gear *thirds[3];
    REQUIRE_OK(gears_split(scope, whole, 3, thirds));
    SUBMIT(GPU_DIGIT(0, 0), GEARS_USES(gears_update(thirds[0])));
    SUBMIT(GPU_DIGIT(0, 0), GEARS_USES(gears_update(thirds[1])));
    SUBMIT(EITHER(1), GEARS_USES(gears_update(whole)));
    REQUIRE_MOVED(20, 20);
    ck_assert_int_eq(runs, 1);
    stop_runtime();
}

GEARS_CODE_WITH_CUDA(copy_anywhere, gears_no_frame, frame, &copy_launch) {
    memcpy(numbers_in(ctx, 0), numbers_in(ctx, 1), 100 * sizeof(int64_t));
    runs++;
    return gears_exit(ctx);
}

TEST(what_it_only_writes_does_no_more_than_break_a_tie) {
    start_runtime(2);
    gears_gear *from = make_vector(100);
    gears_gear *to = make_vector(100);
    gears_task copy = {
        .code = &copy_anywhere, .on = GEARS_EITHER, GEARS_USES(gears_write(to), gears_read(from))};
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(from)));
    REQUIRE_OK(gears_submit(scope, &copy));
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(from)));
    REQUIRE_MOVED(100, 100);
    REQUIRE_OK(gears_submit(scope, &copy));
    REQUIRE_MOVED(100, 100);
    ck_assert_int_eq(runs, 1);
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(from)));
    REQUIRE_OK(gears_submit(scope, &copy));
    require_appended(to, 100, 12);
    REQUIRE_MOVED(100, 100);
    stop_runtime();
}

TEST(it_runs_on_the_cpu_if_its_kernel_was_not_built) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_code unbuilt = append_digit;
    unbuilt.cuda = &(gears_cuda_task){.kernel = "append", .image = ""};
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(number)));
    SUBMIT(.code = &unbuilt, .arguments = &(int64_t){2}, .on = GEARS_EITHER,
           GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 12);
    finish_runtime();
}

/* ---- Hints. */

TEST(a_prefetch_moves_a_gear_once_and_launches_nothing) {
    start_runtime(2);
    gears_gear *vector = make_vector(100000);
    REQUIRE_OK(gears_prefetch(scope, vector, GEARS_CUDA, 0));
    REQUIRE_OK(gears_prefetch(scope, vector, GEARS_CUDA, 0));
    REQUIRE_MOVED(100000, 0);
    ck_assert_uint_eq(gpu_info(0).launches, 0);
    SUBMIT(GPU_DIGIT(1, SLOW), GEARS_USES(gears_update(vector)));
    REQUIRE_OK(gears_prefetch(scope, vector, GEARS_CUDA, 0));
    REQUIRE_MOVED(100000, 0);
    REQUIRE_OK(gears_prefetch(scope, vector, GEARS_CPU, 0));
    REQUIRE_MOVED(100000, 100000);
    require_appended(vector, 10, 1);
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(vector)));
    REQUIRE_MOVED(100000, 100000);
    stop_runtime();
}

TEST(a_prefetch_of_a_view_moves_its_rectangle) {
    start_runtime(2);
    gears_gear *view = NULL;
    REQUIRE_OK(
        gears_view(scope, make_matrix(8, 8, GEARS_HOST), &(gears_region){1, 1, 2, 3}, &view));
    REQUIRE_OK(gears_prefetch(scope, view, GEARS_CUDA, 0));
    REQUIRE_MOVED(6, 0);
    stop_runtime();
}

TEST(a_prefetch_is_recorded) {
    start_runtime(2);
    gears_gear *vector = make_vector(100);
    gears_scope *outer = scope;
    gears_graph *graph = NULL;
    REQUIRE_OK(gears_record_begin(runtime, &scope));
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(vector)));
    REQUIRE_OK(gears_prefetch(scope, vector, GEARS_CUDA, 0));
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(vector)));
    REQUIRE_OK(gears_prefetch(scope, vector, GEARS_CPU, 0));
    REQUIRE_OK(gears_record_end(scope, &graph));
    scope = outer;
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_MOVED(200, 200);
    require_appended(vector, 10000, 1212);
    stop_runtime();
}

TEST(a_prefetch_that_a_gpu_cannot_take_does_nothing) {
    start_runtime_with_budget(2, 25 * sizeof(int64_t));
    REQUIRE_OK(gears_prefetch(scope, make_vector(30), GEARS_CUDA, 0));
    REQUIRE_OK(gears_prefetch(scope, make_vector(10), GEARS_CUDA, GEARS_MAX_DEVICES - 1));
    REQUIRE_MOVED(0, 0);
    stop_runtime();
}

TEST(a_prefetch_is_refused_as_a_task_is) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    REQUIRE_ERROR(gears_prefetch(scope, number, GEARS_EITHER, 0), GEARS_ERROR_INVALID,
                  "GEARS_CPU or GEARS_CUDA");
    REQUIRE_ERROR(gears_prefetch(scope, number, GEARS_CUDA, GEARS_MAX_DEVICES), GEARS_ERROR_INVALID,
                  "unknown device");
    REQUIRE_ERROR(gears_prefetch(scope, NULL, GEARS_CPU, 0), GEARS_ERROR_INVALID, "gears_prefetch");
    REQUIRE_ERROR(gears_prefetch(NULL, number, GEARS_EITHER, 0), GEARS_ERROR_INVALID, "NULL");
    finish_runtime();
}
