/* With the GPUs hidden, these hold on every machine. */
#include <gears/cuda.h>

#include "support/tasks.h"

static const gears_cuda_task launch = {.kernel = "any", .image = "text"};

GEARS_CODE_WITH_CUDA(launch_it, gears_no_frame, frame, &launch) {
    return gears_cuda_launch(ctx, &launch, &count_run);
}

TEST(each_use_of_a_missing_gpu_says_why_and_the_cpu_goes_on) {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    start_runtime(1);
    REQUIRE_ERROR(gears_cuda_open(runtime, 0), GEARS_ERROR_NO_DEVICE, "driver");
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){.code = &launch_it, .on = GEARS_CUDA}),
                  GEARS_ERROR_NO_DEVICE, "driver");
    REQUIRE_ERROR(gears_cuda_describe(runtime, 0, &(gears_cuda_info){0}), GEARS_ERROR_NO_DEVICE,
                  "driver");
    gears_data *pinned = GEARS_VECTOR(int, NULL, 1);
    pinned->array.place = GEARS_PINNED;
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_create(scope, pinned, &gear));
    SUBMIT(.code = &launch_it);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_NO_DEVICE, "'launch_it' failed");
    SUBMIT(.code = &count_run);
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(a_launch_needs_a_task) {
    REQUIRE_ERROR(gears_run(&launch_it, NULL), GEARS_ERROR_INVALID, "runs alone");
}

TEST_EACH(a_task_for_either_or_the_fastest_runs_on_the_cpu_at_any_priority, 2) {
    gears_processor on = _i ? GEARS_FASTEST : GEARS_EITHER;
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_code both = append_digit;
    both.cuda = &launch;
    for (int64_t digit = 1; digit <= 3; digit++) {
        SUBMIT(.code = &both, .arguments = &digit, .on = on,
               .priority = (gears_priority)(digit - 2), GEARS_USES(gears_update(number)));
    }
    SUBMIT(DIGIT(4), .on = on, GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 1234);
    gears_code gpu_only = {.cuda = &launch};
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){.code = &gpu_only, .on = on}),
                  GEARS_ERROR_NO_DEVICE, "driver");
    finish_runtime();
}

TEST(a_prefetch_does_nothing) {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    start_runtime(1);
    gears_gear *number = make_number(7);
    REQUIRE_OK(gears_prefetch(scope, number, GEARS_CUDA, 0));
    REQUIRE_OK(gears_prefetch(scope, number, GEARS_CPU, 0));
    ck_assert_int_eq(read_number(number, 0), 7);
    finish_runtime();
}

TEST(any_result_and_any_duration_has_words) {
    char text[128];
    ck_assert_str_eq(gears_cuda_result_format(-123456, text, sizeof text), "CUDA result -123456");
    REQUIRE(strstr(gears_cuda_result_format(2, text, sizeof text), "2"));
    ck_assert_str_eq(gears_cuda_result_format(-1, text, 5), "CUDA");
    const struct {
        int64_t ns;
        const char *words;
    } cases[] = {{0, "0 ns"},
                 {999, "999 ns"},
                 {1250, "1.25 us"},
                 {999999, "1 ms"},
                 {-31400000, "-31.4 ms"},
                 {59900000000, "59.9 s"},
                 {INT64_MAX, "9223372037 s"}};
    for (size_t index = 0; index < sizeof cases / sizeof cases[0]; index++) {
        gears_time time = {.elapsed_ns = cases[index].ns};
        ck_assert_str_eq(gears_time_format(time, text, sizeof text), cases[index].words);
    }
}

TEST(words_for_a_result_leave_the_last_error_alone) {
    char text[128];
    REQUIRE_ERROR(gears_resume(NULL, NULL), GEARS_ERROR_INVALID, "the token is NULL");
    gears_cuda_result_format(2, text, sizeof text);
    ck_assert_str_eq(gears_last_error(), "the token is NULL");
}

TEST(mistakes_are_named_before_a_gpu_is_looked_for) {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    start_runtime(1);
    gears_cuda_task with_library = launch;
    with_library.library = &(gears_cuda_library){0};
    gears_task task = {.code = &(gears_code){.cuda = &with_library}, .on = GEARS_CUDA};
    REQUIRE_ERROR(gears_submit(scope, &task), GEARS_ERROR_INVALID, "a library is for a function");
    task = (gears_task){.code = &launch_it, .on = GEARS_CUDA, .flags = GEARS_BLOCKING};
    REQUIRE_ERROR(gears_submit(scope, &task), GEARS_ERROR_INVALID, "neither a loop nor blocking");
    REQUIRE_ERROR(gears_cuda_describe(runtime, 0, NULL), GEARS_ERROR_INVALID,
                  "the place for the description is NULL");
    REQUIRE_ERROR(gears_cuda_return(NULL, make_number(0), NULL, 0), GEARS_ERROR_INVALID,
                  "the scope is NULL");
    finish_runtime();
}

TEST(a_stopwatch_on_a_stream_needs_a_time_and_a_call) {
    gears_time time = {0};
    gears_cuda_call call = {0};
    REQUIRE_ERROR(gears_cuda_time_start(NULL, &call), GEARS_ERROR_INVALID, "the time is NULL");
    REQUIRE_ERROR(gears_cuda_time_start(&time, NULL), GEARS_ERROR_INVALID, "the call is NULL");
    REQUIRE_ERROR(gears_cuda_time_stop(NULL, &call), GEARS_ERROR_INVALID, "the time is NULL");
    REQUIRE_ERROR(gears_cuda_time_stop(&time, NULL), GEARS_ERROR_INVALID, "the call is NULL");
}
