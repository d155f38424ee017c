#include "gpu.h"

enum {
    LENGTH = 1000,
    BYTES = LENGTH * sizeof(int64_t),
    PARTS = 8
};

TEST(a_budget_of_exactly_one_tasks_data_completes) {
    start_runtime_with_budget(2, 2L * BYTES);
    gears_gear *vectors[PARTS];
    for (size_t index = 0; index < PARTS; index++) {
        vectors[index] = make_vector(LENGTH);
    }
    for (size_t index = 0; index + 1 < PARTS; index++) {
        SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vectors[index])));
        SUBMIT(GPU_COPY(vectors[index + 1], vectors[index]));
    }
    require_appended(vectors[0], 10, 1);
    require_appended(vectors[PARTS - 1], 10000000, 1111111);
    ck_assert_uint_le(gpu_info(0).in_use, 2L * BYTES);
    finish_runtime();
}

TEST(one_byte_less_fails_at_once_and_smaller_tasks_go_on) {
    start_runtime_with_budget(2, 2L * BYTES - 1);
    gears_gear *busy = make_vector(LENGTH);
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    SUBMIT(GPU_DIGIT(1, 50L * SLOW), GEARS_USES(gears_update(busy)));
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(make_vector(LENGTH))));
    gears_gear *to = make_vector(LENGTH);
    gears_gear *from = make_vector(LENGTH);
    REQUIRE_OK(gears_submit(other, &(gears_task){GPU_COPY(to, from)}));
    REQUIRE_ERROR(gears_scope_close(other), GEARS_ERROR_LIMIT,
                  "16000 bytes, and the budget of GPU 0 is 15999");
    REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT, NULL);
    require_appended(busy, 10, 1);
    finish_runtime();
}

TEST_EACH(an_array_larger_than_the_budget_completes_in_slices_or_tiles, 2) {
    start_runtime_with_budget(2, 2L * BYTES);
    gears_gear *whole = make_matrix(80, 100, GEARS_HOST);
    gears_gear *parts[PARTS];
    REQUIRE_OK(gears_tile(scope, whole, _i ? 2 : PARTS, _i ? PARTS / 2 : 1, parts));
    for (int64_t digit = 1; digit <= 3; digit++) {
        for (size_t index = 0; index < PARTS; index++) {
            SUBMIT(GPU_DIGIT(digit, 0), GEARS_USES(gears_update(parts[index])));
        }
    }
    require_appended(whole, 1000, 123);
    ck_assert_uint_ge(gpu_info(0).evictions, PARTS - 2);
    finish_runtime();
}

TEST(the_least_recently_used_goes_and_is_written_back_only_if_it_changed) {
    start_runtime_with_budget(1, 3L * BYTES);
    gears_gear *target = make_vector(LENGTH);
    gears_gear *sources[] = {make_vector(LENGTH), make_vector(LENGTH), make_vector(LENGTH)};
    const size_t turns[] = {0, 1, 0, 2, 0};
    for (size_t turn = 0; turn < 5; turn++) {
        SUBMIT(GPU_COPY(target, sources[turns[turn]]));
    }
    REQUIRE_MOVED(3L * LENGTH, 0);
    ck_assert_uint_eq(gpu_info(0).evictions, 1);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(make_vector(3L * LENGTH))));
    REQUIRE_MOVED(6L * LENGTH, LENGTH);
    require_appended(target, 1, 0);
    stop_runtime();
}

TEST(a_part_leaves_the_buffer_of_its_root_when_that_is_in_the_way) {
    start_runtime_with_budget(2, 2L * BYTES);
    gears_gear *whole = make_vector(2L * LENGTH);
    gears_gear *halves[2];
    gears_gear *other = make_vector(LENGTH);
    REQUIRE_OK(gears_split(scope, whole, 2, halves));
    SUBMIT(GPU_DIGIT(1, SLOW), GEARS_USES(gears_update(whole)));
    SUBMIT(GPU_COPY(other, halves[0]));
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(whole)));
    require_appended(other, 10, 1);
    require_appended(whole, 100, 12);
    finish_runtime();
}

TEST(a_destroyed_gear_gives_its_memory_back) {
    start_runtime_with_budget(2, BYTES);
    for (int round = 0; round < 5; round++) {
        gears_gear *vector = make_vector(LENGTH);
        SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
        REQUIRE_OK(gears_destroy(scope, vector));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    REQUIRE_MOVED(5L * LENGTH, 0);
    ck_assert_uint_eq(gpu_info(0).evictions, 0);
    stop_runtime();
}

GEARS_CODE(pause_at_gate, append_frame, f) {
    at_gate = 1;
    test_await(&gate, 1);
    return gears_goto(ctx, &append_by_launch);
}

GEARS_CODE(copy_by_launch, append_frame, f) {
    return gears_cuda_launch(ctx, copy_on_gpu.cuda, &pause_at_gate);
}

TEST(what_a_chain_wrote_comes_back_if_it_was_evicted_between_two_launches) {
    start_runtime_with_budget(2, 2L * BYTES);
    gears_gear *to = make_vector(LENGTH);
    gears_gear *rival = make_vector(2L * LENGTH);
    SUBMIT(.code = &copy_by_launch, .arguments = &(append_frame){1, 0},
           GEARS_USES(gears_use(to, GEARS_WRITE | GEARS_ORDER_ONLY),
                      gears_read(make_vector(LENGTH))));
    test_await(&at_gate, 1);
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(rival)));
    require_appended(rival, 10, 2);
    gate = 1;
    require_appended(to, 10, 1);
    finish_runtime();
}

GEARS_CODE(split_twice, gears_no_frame, frame) {
    gears_gear *halves[2];
    gears_gear *quarters[2];
    REQUIRE_OK(gears_split(gears_scope_of(ctx), gears_slot_gear(ctx, 0), 2, halves));
    REQUIRE_OK(gears_split(gears_scope_of(ctx), halves[0], 2, quarters));
    return gears_exit(ctx);
}

TEST(the_parts_that_a_reader_has_split_twice_end_with_it) {
    start_runtime_with_budget(1, BYTES);
    gears_gear *vector = make_vector(LENGTH);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
    SUBMIT(.code = &split_twice, GEARS_USES(gears_read(vector)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(make_vector(LENGTH))));
    require_appended(vector, 10, 1);
    finish_runtime();
}

TEST(an_idle_buffer_goes_before_an_older_one_that_a_kernel_is_using) {
    start_runtime_with_budget(2, 2L * BYTES);
    gears_gear *vectors[] = {make_vector(LENGTH), make_vector(LENGTH), make_vector(LENGTH)};
    SUBMIT(GPU_DIGIT(1, 100L * SLOW), GEARS_USES(gears_update(vectors[0])));
    for (size_t index = 1; index < 3; index++) {
        SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vectors[index])));
        require_appended(vectors[index], 10, 1);
    }
    REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT, NULL);
    finish_runtime();
}

/* ---- Data that is larger than the budget. */

enum {
    TILES_THAT_FIT = 32,
    TILES = TILES_THAT_FIT * 9 / 8,
    SWEEPS = 6
};

typedef struct {
    gears_gear *whole;
    gears_gear *tiles[TILES];
    gears_gear *gate; /* every task has it, so that none starts before all are submitted */
} sweep_data;

static sweep_data start_sweeps(void) {
    start_runtime_with_budget(2, (size_t)TILES_THAT_FIT * BYTES);
    sweep_data data = {.whole = make_vector((size_t)TILES * LENGTH), .gate = make_number(0)};
    REQUIRE_OK(gears_split(scope, data.whole, TILES, data.tiles));
    return data;
}

/* With GEARS_UPDATE for the gate, one task is ready at a time. */
static void sweep(const sweep_data *data, int64_t first, int64_t last, unsigned gate_mode) {
    REQUIRE_OK(gears_acquire(scope, gears_update(data->gate), GEARS_FOREVER, NULL));
    for (int64_t digit = first; digit <= last; digit++) {
        for (size_t index = 0; index < TILES; index++) {
            SUBMIT(GPU_DIGIT(digit, 0),
                   GEARS_USES(gears_update(data->tiles[index]), gears_use(data->gate, gate_mode)));
        }
    }
    REQUIRE_OK(gears_release(scope, data->gate));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
}

/* A ninth of the tiles must move at each sweep. By least recent use, all would. */
TEST_EACH(a_sweep_over_nine_eighths_of_the_budget_moves_little_more_than_the_excess, 4) {
    sweep_data data = start_sweeps();
    int64_t at_once = _i % 2 ? SWEEPS : 1;
    for (int64_t digit = 1; digit <= SWEEPS; digit += at_once) {
        sweep(&data, digit, digit + at_once - 1, _i < 2 ? GEARS_READ : GEARS_UPDATE);
    }
    uint64_t most = (uint64_t)SWEEPS * 2 * (TILES - TILES_THAT_FIT) * BYTES;
    ck_assert_uint_le(gpu_info(0).uploaded - (uint64_t)TILES * BYTES, most);
    ck_assert_uint_le(gpu_info(0).downloaded, most);
    require_appended(data.whole, 1000000, 123456);
    finish_runtime();
}

/* Each task reads the tile before its own, so one is ready at a time. */
TEST(a_recorded_sweep_moves_little_more_than_the_excess_too) {
    sweep_data data = start_sweeps();
    gears_scope *recorder = NULL;
    gears_graph *graph = NULL;
    REQUIRE_OK(gears_record_begin(runtime, &recorder));
    for (size_t index = 1; index < TILES; index++) {
        REQUIRE_OK(gears_submit(recorder,
                                &(gears_task){GPU_COPY(data.tiles[index], data.tiles[index - 1])}));
    }
    REQUIRE_OK(gears_record_end(recorder, &graph));
    for (int round = 0; round < SWEEPS; round++) {
        REQUIRE_OK(gears_replay(scope, graph));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    ck_assert_uint_le(gpu_info(0).downloaded,
                      (uint64_t)SWEEPS * 2 * (TILES - TILES_THAT_FIT) * BYTES);
    require_appended(data.tiles[TILES - 1], 1, 0);
    finish_runtime();
}

TEST(a_buffer_that_a_pending_task_has_declared_outlasts_a_newer_one) {
    start_runtime_with_budget(2, 2L * BYTES);
    gears_gear *vectors[] = {make_vector(LENGTH), make_vector(LENGTH), make_vector(LENGTH)};
    gears_gear *gate_gear = make_number(0);
    for (size_t index = 0; index < 2; index++) {
        SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vectors[index])));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    REQUIRE_OK(gears_acquire(scope, gears_update(gate_gear), GEARS_FOREVER, NULL));
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(vectors[0]), gears_read(gate_gear)));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vectors[2])));
    await_launches(3);
    REQUIRE_OK(gears_release(scope, gate_gear));
    REQUIRE_MOVED(3L * LENGTH, LENGTH);
    stop_runtime();
}

/* Notes what had been downloaded when the first of its tasks was launched. */
static int note_downloads(gears_context *ctx, const gears_cuda_call *call) {
    uint64_t *first = call->user;
    *first = *first ? *first : gpu_info(0).downloaded;
    return gears_exit(ctx);
}

TEST(victims_are_written_back_ahead_for_the_launches_that_wait_and_no_further) {
    start_runtime_with_budget(2, 16L * BYTES);
    gears_gear *gate_gear = NULL;
    REQUIRE_OK(gears_create(scope, &(gears_data){.kind = GEARS_TIME}, &gate_gear));
    for (size_t index = 0; index < 16; index++) {
        SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(make_vector(LENGTH))));
    }
    REQUIRE_MOVED(16L * LENGTH, 0);
    uint64_t first = 0;
    gears_code opener = {.cuda = &(gears_cuda_task){.function = count_call}};
    gears_code noter = {.cuda = &(gears_cuda_task){.function = note_downloads, .user = &first}};
    REQUIRE_OK(gears_acquire(scope, gears_update(gate_gear), GEARS_FOREVER, NULL));
    /* The engine itself releases the next four, and so has them all at once. */
    SUBMIT(.code = &opener, .on = GEARS_CUDA, GEARS_USES(gears_update(gate_gear)));
    for (size_t index = 0; index < 4; index++) {
        SUBMIT(.code = &noter, .on = GEARS_CUDA,
               GEARS_USES(gears_read(make_vector(LENGTH)), gears_read(gate_gear)));
    }
    REQUIRE_OK(gears_release(scope, gate_gear));
    REQUIRE_MOVED(20L * LENGTH, 4L * LENGTH);
    ck_assert_uint_eq(first, 4L * BYTES);
    stop_runtime();
}
