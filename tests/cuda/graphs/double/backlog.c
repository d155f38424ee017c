/* Launches that wait for room on a stream. */
#include "cuda/graphs/recording.h"
#include "double/double.h"

enum {
    LAUNCHES = 2000,
    IN_FLIGHT = 1024 /* when every stream is full */
};

static void append_to_each(gears_gear *const *numbers, size_t begin, size_t end) {
    for (size_t index = begin; index < end; index++) {
        SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(numbers[index])));
    }
}

/* The seed decides which stream the loop gets. */
TEST_EACH(launches_do_not_wait_for_a_loop_that_has_taken_their_stream, 6) {
    double_seed((uint64_t)_i + 1);
    start_runtime(1);
    gears_gear *count = make_count(UINT32_MAX);
    gears_graph *round = record_round(make_number(0), count, SLOW / 100);
    replay_and_wait(round, 2);
    static gears_gear *numbers[LAUNCHES];
    gears_gear *whole = make_vector(LAUNCHES);
    REQUIRE_OK(gears_split(scope, whole, LAUNCHES, numbers));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(whole)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    uint64_t before = gpu_info(0).launches;
    double_hold(true);
    append_to_each(numbers, 0, IN_FLIGHT + 100);
    REQUIRE_OK(gears_replay_while(other, round, count, UINT64_MAX));
    await_launches(before + IN_FLIGHT);
    test_sleep_ms(5);
    append_to_each(numbers, IN_FLIGHT + 100, LAUNCHES);
    test_sleep_ms(5);
    double_hold(false);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE_OK(gears_cancel(other));
    REQUIRE_ERROR(gears_wait(other, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    stop_runtime();
}
