/* A launch that takes the fast path of submission must behave as it does on the general path. */
#include "gpu.h"

#define BY_KEY(digit, key) GPU_DIGIT(digit, 0), GEARS_USES(gears_use_key(key, GEARS_UPDATE))

TEST(launches_by_key_and_by_handle_keep_their_order) {
    start_runtime(2);
    gears_gear *whole = make_vector(4);
    gears_gear *halves[2];
    REQUIRE_OK(gears_split(scope, whole, 2, halves));
    REQUIRE_OK(gears_bind(scope, 0, halves[0]));
    REQUIRE_OK(gears_bind(scope, 1, halves[1]));
    REQUIRE_OK(gears_bind(scope, 2, whole));
    SUBMIT(BY_KEY(1, 0));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(halves[1])));
    SUBMIT(BY_KEY(2, 2));
    SUBMIT(GPU_DIGIT(3, 0), GEARS_USES(gears_update(halves[0]), gears_use_key(0, GEARS_READ)));
    SUBMIT(BY_KEY(3, 1));
    require_appended(whole, 1000, 123);
    finish_runtime();
}

TEST(a_launch_on_a_key_that_cannot_be_used_is_refused_with_the_cause) {
    start_runtime(2);
    gears_gear *blank = NULL;
    gears_gear *destroyed = make_number(0);
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(int64_t, NULL, 1), &blank));
    REQUIRE_OK(gears_bind(scope, 1, blank));
    REQUIRE_OK(gears_bind(scope, 2, destroyed));
    REQUIRE_OK(gears_destroy(scope, destroyed));
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){BY_KEY(1, 0)}), GEARS_ERROR_NOT_FOUND,
                  "key 0 is not bound");
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){BY_KEY(1, 1)}), GEARS_ERROR_INVALID,
                  "no contents");
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){BY_KEY(1, 2)}), GEARS_ERROR_INVALID,
                  "has been destroyed");
    ck_assert_uint_eq(gpu_info(0).launches, 0);
    finish_runtime();
}

TEST(a_null_handle_is_not_taken_for_key_0) {
    start_runtime(2);
    REQUIRE_OK(gears_bind(scope, 0, make_number(0)));
    gears_task task = {GPU_DIGIT(1, 0), GEARS_USES(gears_update(NULL))};
    REQUIRE_ERROR(gears_submit(scope, &task), GEARS_ERROR_INVALID, "NULL gear");
    finish_runtime();
}
