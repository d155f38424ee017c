/* Nothing moves needlessly: each test says how many elements have crossed the bus. */
#include "gpu.h"

TEST(data_goes_up_once_and_comes_down_once) {
    start_runtime(2);
    gears_gear *vector = make_vector(100);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(vector)));
    REQUIRE_MOVED(100, 0);
    for (int reader = 0; reader < 10; reader++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_read(vector)));
    }
    SUBMIT(GPU_DIGIT(3, 0), GEARS_USES(gears_update(vector)));
    REQUIRE_MOVED(100, 100);
    require_appended(vector, 1000, 123);
    REQUIRE_MOVED(100, 200);
    stop_runtime();
}

TEST(a_write_copies_nothing_in_and_a_read_nothing_back) {
    start_runtime(2);
    gears_gear *from = make_vector(100);
    gears_gear *to = make_vector(100);
    for (int round = 0; round < 3; round++) {
        SUBMIT(GPU_COPY(to, from));
        SUBMIT(.code = &set_number, GEARS_USES(gears_write(to)));
    }
    SUBMIT(GPU_COPY(to, from));
    REQUIRE_OK(gears_acquire(scope, gears_write(to), GEARS_FOREVER, NULL));
    REQUIRE_OK(gears_release(scope, to));
    SUBMIT(GPU_COPY(to, from));
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(from)));
    REQUIRE_OK(gears_destroy(scope, to));
    REQUIRE_MOVED(100, 0);
    stop_runtime();
}

TEST(an_acquire_to_write_that_times_out_loses_nothing) {
    start_runtime(2);
    gears_gear *vector = make_vector(100);
    SUBMIT(GPU_DIGIT(1, 50L * SLOW), GEARS_USES(gears_update(vector)));
    REQUIRE_ERROR(gears_acquire(scope, gears_write(vector), 0, NULL), GEARS_ERROR_TIMEOUT, NULL);
    require_appended(vector, 10, 1);
    finish_runtime();
}

TEST(only_the_tiles_that_are_used_move) {
    start_runtime(2);
    gears_gear *whole = make_matrix(10, 10, GEARS_HOST);
    gears_gear *tiles[4];
    REQUIRE_OK(gears_tile(scope, whole, 2, 2, tiles));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(tiles[1])));
    REQUIRE_MOVED(25, 0);
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(whole)));
    SUBMIT(DIGIT(3), GEARS_USES(gears_update(tiles[2])));
    SUBMIT(GPU_DIGIT(4, 0), GEARS_USES(gears_update(whole)));
    REQUIRE_MOVED(125, 25);
    ck_assert_int_eq(read_number(whole, 5), 5124);
    ck_assert_int_eq(read_number(whole, 50), 50234);
    stop_runtime();
}

TEST(a_split_leaves_the_data_where_it_is) {
    start_runtime(2);
    gears_gear *whole = make_vector(100);
    gears_gear *halves[2];
    SUBMIT(GPU_DIGIT(1, SLOW), GEARS_USES(gears_update(whole)));
    REQUIRE_OK(gears_split(scope, whole, 2, halves));
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(halves[0])));
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(halves[1])));
    REQUIRE_MOVED(100, 0);
    require_appended(whole, 100, 12);
    stop_runtime();
}

/* The frame says where the second half goes. */
GEARS_CODE(append_in_halves, gears_processor, second) {
    gears_gear *halves[2];
    REQUIRE_OK(gears_split(gears_scope_of(ctx), gears_slot_gear(ctx, 0), 2, halves));
    SUBMIT_CHILD(GPU_DIGIT(1, 0), GEARS_USES(gears_update(halves[0])));
    SUBMIT_CHILD(.code = *second == GEARS_CPU ? &append_digit : &append_on_gpu, .on = *second,
                 .arguments = &(append_frame){1, 0}, GEARS_USES(gears_update(halves[1])));
    return gears_exit(ctx);
}

TEST(so_does_the_end_of_a_task_that_split_unless_its_parts_are_apart) {
    start_runtime(2);
    gears_gear *whole = make_vector(100);
    gears_access passing = gears_use(whole, GEARS_UPDATE | GEARS_ORDER_ONLY);
    for (int round = 0; round < 2; round++) {
        SUBMIT(.code = &append_in_halves, .arguments = &(gears_processor){GEARS_CUDA},
               GEARS_USES(passing));
    }
    REQUIRE_MOVED(100, 0);
    SUBMIT(.code = &append_in_halves, .arguments = &(gears_processor){GEARS_CPU},
           GEARS_USES(passing));
    REQUIRE_MOVED(100, 100);
    require_appended(whole, 1000, 111);
    stop_runtime();
}

GEARS_CODE(copy_in_halves, gears_no_frame, frame) {
    gears_gear *to[2];
    gears_gear *from[2];
    REQUIRE_OK(gears_split(gears_scope_of(ctx), gears_slot_gear(ctx, 0), 2, to));
    REQUIRE_OK(gears_split(gears_scope_of(ctx), gears_slot_gear(ctx, 1), 2, from));
    SUBMIT_CHILD(GPU_COPY(to[0], from[0]));
    SUBMIT_CHILD(GPU_COPY(to[1], from[1]));
    return gears_exit(ctx);
}

TEST(readers_split_what_is_on_the_device_with_no_copy) {
    start_runtime(2);
    gears_gear *from = make_vector(100);
    gears_gear *to[] = {make_vector(100), make_vector(100)};
    SUBMIT(GPU_DIGIT(1, SLOW), GEARS_USES(gears_update(from)));
    for (size_t index = 0; index < 2; index++) {
        SUBMIT(.code = &copy_in_halves,
               GEARS_USES(gears_use(to[index], GEARS_WRITE | GEARS_ORDER_ONLY),
                          gears_use(from, GEARS_READ | GEARS_ORDER_ONLY)));
    }
    REQUIRE_MOVED(100, 0);
    require_appended(to[0], 10, 1);
    require_appended(to[1], 10, 1);
    stop_runtime();
}

TEST(an_empty_gear_is_launched_on_and_moves_nothing) {
    start_runtime(1);
    gears_gear *empty = make_vector(0);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(empty)));
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(empty)));
    REQUIRE_MOVED(0, 0);
    ck_assert_int_eq(runs, 1);
    stop_runtime();
}

GEARS_CODE(copy_by_launch, append_frame, f) {
    return gears_cuda_launch(ctx, copy_on_gpu.cuda, &append_by_launch);
}

TEST(a_chain_uploads_nothing_that_only_its_kernels_write_and_keeps_what_they_wrote) {
    start_runtime(1);
    gears_gear *to = make_vector(100);
    SUBMIT(DIGIT(9), GEARS_USES(gears_update(to)));
    SUBMIT(.code = &copy_by_launch, .arguments = &(append_frame){1, 0},
           GEARS_USES(gears_use(to, GEARS_WRITE | GEARS_ORDER_ONLY), gears_read(make_vector(100))));
    REQUIRE_MOVED(100, 0);
    require_appended(to, 10, 1);
    stop_runtime();
}
