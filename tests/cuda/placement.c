#include "gpu.h"

GEARS_CODE_WITH_CUDA(append_anywhere, append_frame, f, &append_launch) {
    runs++;
    return gears_goto(ctx, &append_digit);
}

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
