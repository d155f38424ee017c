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

/* ---- GEARS_FASTEST. tests/task/planner.c tests its choices. */

#define FASTEST(digit)                                                                             \
    .code = &append_anywhere, .arguments = &(append_frame){digit, 0}, .on = GEARS_FASTEST

enum {
    PARTS = 64
};

/* Submits a task for each part and each digit, up to `last`. Its kernel is slow, so the CPU is
 * soon due a trial. */
static gears_gear *append_fastest(int64_t last, gears_priority priority) {
    gears_gear *whole = make_vector(10L * PARTS);
    gears_gear *parts[PARTS];
    REQUIRE_OK(gears_split(scope, whole, PARTS, parts));
    for (int64_t digit = 1; digit <= last; digit++) {
        for (size_t index = 0; index < PARTS; index++) {
            SUBMIT(.code = &append_anywhere, .arguments = &(append_frame){digit, SLOW / 20},
                   .on = GEARS_FASTEST, .priority = priority,
                   GEARS_USES(gears_update(parts[index])));
        }
    }
    return whole;
}

TEST_EACH(the_fastest_place_is_found_by_trying_both, 3) {
    start_runtime(2);
    require_appended(append_fastest(3, (gears_priority)(_i - 1)), 1000, 123);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_uint_gt(gpu_info(0).launches, 0);
    ck_assert_int_gt(runs, 0);
    ck_assert_uint_eq(gpu_info(0).launches + (uint64_t)runs, 3L * PARTS);
    stop_runtime();
}

TEST(the_fastest_place_is_one_that_can_run_the_task) {
    start_runtime_with_budget(2, 25 * sizeof(int64_t));
    gears_gear *large = make_vector(30);
    gears_gear *number = make_number(0);
    SUBMIT(FASTEST(1), GEARS_USES(gears_update(large)));
    SUBMIT(.code = &append_on_gpu, .arguments = &(append_frame){1, 0}, .on = GEARS_FASTEST,
           GEARS_USES(gears_update(number)));
    SUBMIT(DIGIT(2), .on = GEARS_FASTEST, GEARS_USES(gears_update(number)));
    REQUIRE_MOVED(1, 1);
    ck_assert_int_eq(read_number(number, 0), 12);
    require_appended(large, 10, 1);
    stop_runtime();
}

static const gears_cuda_task count_on_gpu = {.function = count_call};

GEARS_CODE_WITH_CUDA(count_anywhere, gears_no_frame, frame, &count_on_gpu) {
    runs++;
    return gears_exit(ctx);
}

TEST_EACH(views_that_cross_need_room_for_the_rectangle_around_them, 2) {
    start_runtime_with_budget(2, sizeof(int64_t[8][8]) - (size_t)_i);
    gears_gear *matrix = make_matrix(8, 8, GEARS_HOST);
    gears_gear *row = NULL;
    gears_gear *column = NULL;
    REQUIRE_OK(gears_view(scope, matrix, &(gears_region){3, 0, 1, 8}, &row));
    REQUIRE_OK(gears_view(scope, matrix, &(gears_region){0, 3, 8, 1}, &column));
    SUBMIT(.code = &count_anywhere, .on = GEARS_FASTEST,
           GEARS_USES(gears_read(row), gears_read(column)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_int_eq(runs, 1);
    ck_assert_uint_eq(gpu_info(0).launches, !_i);
    stop_runtime();
}

TEST(a_cancel_ends_the_tasks_that_wait_for_a_place) {
    start_runtime(2);
    for (size_t index = 0; index < PARTS; index++) {
        SUBMIT(.code = &append_anywhere, .arguments = &(append_frame){1, 5L * SLOW},
               .on = GEARS_FASTEST, GEARS_USES(gears_update(make_number(0))));
    }
    await_launches(1);
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    ck_assert_uint_lt(gpu_info(0).launches + (uint64_t)runs, PARTS);
    stop_runtime();
}

GEARS_CODE_WITH_CUDA(append_by_child, append_frame, f, &append_launch) {
    gears_submit(
        gears_scope_of(ctx),
        &(gears_task){FASTEST(f->digit), GEARS_USES(gears_update(gears_slot_gear(ctx, 0)))});
    return gears_exit(ctx);
}

TEST(a_parent_leaves_its_room_to_its_children) {
    start_runtime(1);
    gears_gear *numbers[PARTS];
    for (size_t index = 0; index < PARTS; index++) {
        numbers[index] = make_number(0);
        for (int64_t digit = 1; digit <= 4; digit++) {
            SUBMIT(.code = &append_by_child, .arguments = &(append_frame){digit, 0},
                   .on = GEARS_FASTEST, GEARS_USES(gears_commute(numbers[index])));
        }
    }
    for (size_t index = 0; index < PARTS; index++) {
        int64_t digits = read_number(numbers[index], 0);
        ck_assert_int_eq(digits / 1000 * (digits / 100 % 10) * (digits / 10 % 10) * (digits % 10),
                         24);
    }
    finish_runtime();
}

TEST(the_statistics_show_what_was_measured_and_chosen) {
    start_runtime_with((gears_runtime_options){.workers = 2, .flags = GEARS_RUNTIME_STATS});
    append_fastest(4, GEARS_NORMAL);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    char on_gpu[80];
    char on_cpu[80];
    snprintf(on_gpu, sizeof on_gpu, "GPU 0  %12d           80 ", (int)gpu_info(0).launches);
    snprintf(on_cpu, sizeof on_cpu, "CPU    %12d           80 ", (int)runs);
    capture_begin();
    stop_runtime();
    const char *table = strstr(capture_end(), "placed by cost");
    ck_assert(table && strstr(table, "append_anywhere") && strstr(table, "bus of GPU 0"));
    ck_assert_msg(table && strstr(table, on_gpu) && strstr(table, on_cpu), "%s", table);
}

TEST(a_serial_run_does_not_choose_by_time) {
    start_runtime_with((gears_runtime_options){.schedule = "1"});
    require_appended(append_fastest(2, GEARS_NORMAL), 100, 12);
    ck_assert_int_eq(runs, 2L * PARTS);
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

TEST(a_prefetch_needs_no_worker) {
    start_runtime(1);
    REQUIRE_OK(gears_cuda_open(runtime, 0));
    gears_gear *vector = make_vector(100);
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    REQUIRE_OK(gears_submit(other, &(gears_task){.code = &wait_at_gate}));
    test_await(&at_gate, 1);
    REQUIRE_OK(gears_prefetch(scope, vector, GEARS_CUDA, 0));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
    REQUIRE_OK(gears_prefetch(scope, vector, GEARS_CPU, 0));
    REQUIRE_MOVED(100, 100);
    gate = 1;
    REQUIRE_OK(gears_scope_close(other));
    stop_runtime();
}

TEST_EACH(a_prefetch_is_seen_by_the_tools, 2) {
    start_runtime_with((gears_runtime_options){.flags = GEARS_RUNTIME_CHECK | GEARS_RUNTIME_STATS,
                                               .schedule = _i ? "1" : NULL});
    gears_gear *vector = make_vector(100);
    for (int64_t digit = 1; digit <= 2; digit++) {
        REQUIRE_OK(gears_prefetch(scope, vector, GEARS_CUDA, 0));
        SUBMIT(GPU_DIGIT(digit, 0), GEARS_USES(gears_update(vector)));
        REQUIRE_OK(gears_prefetch(scope, vector, GEARS_CPU, 0));
    }
    REQUIRE_MOVED(100, 200);
    capture_begin();
    stop_runtime();
    ck_assert(strstr(capture_end(), "800 to GPUs, 1600 back"));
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
