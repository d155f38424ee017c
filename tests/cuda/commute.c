/* Commuting updates on a GPU. */
#include "gpu.h"

/* Each digit is 1, so the order does not show, and an update that is lost does. */
TEST_EACH(commuting_launches_run_one_at_a_time_also_beside_tasks_on_the_cpu, 2) {
    start_runtime(2);
    gears_gear *vector = make_vector(100);
    for (int turn = 0; turn < 9; turn++) {
        SUBMIT(.code = turn % 3 == 2 ? &append_by_launch : &append_anywhere,
               .arguments = &(append_frame){1, SLOW / 100},
               .on = turn % 3 == 0 || (turn % 3 == 1 && !_i) ? GEARS_CUDA : GEARS_CPU,
               GEARS_USES(gears_commute(vector)));
    }
    require_appended(vector, 1000000000, 111111111);
    ck_assert_int_eq(runs, _i ? 3 : 0);
    finish_runtime();
}

TEST(a_commuting_launch_passes_one_that_waits_and_the_data_stays_on_the_gpu) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_gear *late = make_number(0);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(late)));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_commute(number), gears_read(late)));
    SUBMIT(GPU_DIGIT(2, SLOW), GEARS_USES(gears_commute(number)));
    SUBMIT(GPU_DIGIT(3, 0), GEARS_USES(gears_update(number)));
    await_launches(1);
    gate = 1;
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_uint_eq(gpu_info(0).downloaded, 0);
    ck_assert_int_eq(read_number(number, 0), 213);
    finish_runtime();
}
