/* Views, joined parts and scratch on a GPU: what a kernel sees, and which bytes move for it. */
#include "gpu.h"

extern const char views_ptx[];

enum {
    SIDE = 12,
    AREA = SIDE * SIDE,
    BYTES = AREA * sizeof(int64_t),
    LENGTH = 100
};

/* What the matrix of make_tiled should hold. */
static int64_t expected[SIDE][SIDE];

/* With `cuts` of 0 it is left whole. */
static gears_gear *make_tiled(size_t cuts, gears_gear **tiles) {
    gears_gear *matrix = make_matrix(SIDE, SIDE, GEARS_HOST);
    for (size_t index = 0; index < AREA; index++) {
        expected[index / SIDE][index % SIDE] = (int64_t)index;
    }
    if (cuts > 0) {
        REQUIRE_OK(gears_tile(scope, matrix, cuts, cuts, tiles));
    }
    return matrix;
}

static gears_gear *view_of(gears_gear *array, gears_region region) {
    gears_gear *view = NULL;
    REQUIRE_OK(gears_view(scope, array, &region, &view));
    return view;
}

static void expect_digit(gears_gear *gear, int64_t digit) {
    gears_region region = gears_region_of(gear);
    for (size_t row = region.row; row < region.row + region.rows; row++) {
        for (size_t column = region.column; column < region.column + region.columns; column++) {
            expected[row][column] = 10 * expected[row][column] + digit;
        }
    }
}

static void append_on(size_t device, gears_gear *gear, int64_t digit) {
    SUBMIT(GPU_DIGIT(digit, SLOW / 100), .device = device, GEARS_USES(gears_update(gear)));
    expect_digit(gear, digit);
}

static void append_on_cpu(gears_gear *gear, int64_t digit) {
    SUBMIT(DIGIT(digit), GEARS_USES(gears_update(gear)));
    expect_digit(gear, digit);
}

static void require_expected(gears_gear *gear) {
    REQUIRE_OK(gears_acquire(scope, gears_read(gear), GEARS_FOREVER, NULL));
    gears_region region = gears_region_of(gear);
    gears_array array = gears_data_of(gear)->array;
    for (size_t row = 0; row < region.rows; row++) {
        REQUIRE(memcmp((int64_t *)array.pointer + row * array.stride,
                       &expected[region.row + row][region.column],
                       region.columns * sizeof(int64_t)) == 0);
    }
    REQUIRE_OK(gears_release(scope, gear));
}

/* ---- One view. */

TEST_EACH(a_kernel_sees_one_rectangle_and_only_its_bytes_move, 4) {
    start_runtime(2);
    gears_gear *tiles[9];
    gears_gear *matrix = make_tiled((size_t)_i, tiles);
    gears_gear *view = view_of(matrix, (gears_region){3, 2, 5, 7});
    append_on(0, view, 1);
    append_on(0, view, 2);
    REQUIRE_MOVED(35, 0);
    require_expected(matrix);
    REQUIRE_MOVED(35, 35);
    stop_runtime();
}

TEST(a_view_on_the_cpu_brings_down_only_its_rectangle) {
    start_runtime(2);
    gears_gear *tiles[4];
    gears_gear *matrix = make_tiled(2, tiles);
    gears_gear *column = view_of(matrix, (gears_region){0, 7, SIDE, 1});
    append_on(0, matrix, 1);
    require_expected(column);
    REQUIRE_MOVED(AREA, SIDE);
    append_on_cpu(column, 2);
    append_on(0, matrix, 3);
    REQUIRE_MOVED(AREA + SIDE, SIDE);
    require_expected(matrix);
    stop_runtime();
}

TEST(a_view_that_is_written_uploads_nothing_and_keeps_the_other_bytes) {
    start_runtime(2);
    gears_gear *tiles[4];
    gears_gear *matrix = make_tiled(2, tiles);
    SUBMIT(GPU_COPY(view_of(matrix, (gears_region){5, 4, 1, 6}), make_vector(6)));
    for (int64_t index = 0; index < 6; index++) {
        expected[5][4 + index] = index;
    }
    REQUIRE_MOVED(6, 0); /* the source */
    require_expected(matrix);
    REQUIRE_MOVED(6, 6);
    stop_runtime();
}

TEST(what_a_kernel_wrote_outlives_its_view) {
    start_runtime(2);
    gears_gear *tiles[4];
    gears_gear *matrix = make_tiled(2, tiles);
    gears_gear *view = view_of(matrix, (gears_region){4, 4, 4, 4});
    append_on(0, view, 1);
    REQUIRE_OK(gears_destroy(scope, view));
    require_expected(matrix);
    finish_runtime();
}

/* ---- Views that overlap. */

TEST_EACH(overlapping_views_keep_their_order_and_share_what_is_on_the_gpu, 3) {
    start_runtime(2);
    gears_gear *tiles[4];
    gears_gear *matrix = make_tiled((size_t)_i, tiles);
    gears_gear *first = view_of(matrix, (gears_region){1, 1, 6, 6});
    gears_gear *second = view_of(matrix, (gears_region){4, 4, 6, 6});
    append_on(0, first, 1);
    append_on(0, second, 2);
    append_on(0, first, 3);
    REQUIRE_MOVED(36 + 36 - 9, 0);
    require_expected(matrix);
    REQUIRE_MOVED(36 + 36 - 9, 36 + 36 - 9);
    stop_runtime();
}

/* Rectangles of at most 6 by 6, and tiles, go to the CPU and to so many GPUs. */
static void append_at_random(size_t devices, uint64_t seed) {
    gears_gear *tiles[9];
    gears_gear *matrix = make_tiled(3, tiles);
    for (int64_t step = 0; step < 15; step++) {
        gears_region region = {.row = test_random(&seed, 7)};
        region.column = test_random(&seed, 7);
        region.rows = 1 + test_random(&seed, 6);
        region.columns = 1 + test_random(&seed, 6);
        gears_gear *gear = step % 4 == 3 ? tiles[test_random(&seed, 9)] : view_of(matrix, region);
        size_t device = test_random(&seed, devices + 1);
        if (device < devices) {
            append_on(device, gear, step % 9 + 1);
        } else {
            append_on_cpu(gear, step % 9 + 1);
        }
    }
    require_expected(matrix);
    REQUIRE_OK(gears_destroy(scope, matrix));
}

TEST_EACH(views_and_tiles_on_both_sides_agree_with_a_serial_run_under_any_budget, 3) {
    const size_t budgets[] = {0, BYTES, sizeof(int64_t[6][6])};
    start_runtime_with_budget(2, budgets[_i]);
    for (uint64_t seed = 0; seed < 20; seed++) {
        append_at_random(1, seed);
    }
    finish_runtime();
}

/* ---- Halos. */

static void add_neighbours(int64_t *tile, size_t stride, const int64_t *halo, size_t halo_stride,
                           size_t side) {
    for (size_t row = 0; row < side; row++) {
        for (size_t column = 0; column < side; column++) {
            const int64_t *above = halo + row * halo_stride + column + 1;
            const int64_t *left = above + halo_stride - 1;
            tile[row * stride + column] = above[0] + left[0] + left[2] + above[2 * halo_stride];
        }
    }
}

static int step_on_cpu(gears_context *ctx, void *frame) {
    (void)frame;
    gears_array tile = gears_slot(ctx, 0)->array;
    gears_array halo = gears_slot(ctx, 1)->array;
    add_neighbours(tile.pointer, tile.stride, halo.pointer, halo.stride, tile.rows);
    return gears_exit(ctx);
}

static const gears_cuda_parameter step_parameters[] = {
    {GEARS_CUDA_POINTER, 0, 0}, {GEARS_CUDA_LENGTH, 0, 0},  {GEARS_CUDA_COLUMNS, 0, 0},
    {GEARS_CUDA_STRIDE, 0, 0},  {GEARS_CUDA_POINTER, 1, 0}, {GEARS_CUDA_STRIDE, 1, 0}};
static const gears_cuda_task step_launch = {.kernel = "add_neighbours",
                                            .image = views_ptx,
                                            .parameters = step_parameters,
                                            .parameter_count = 6};
static gears_code step_code = {.name = "step", .run = step_on_cpu, .cuda = &step_launch};

enum {
    TILE = (SIDE - 2) / 2,
    STEPS = 6
};

/* Four tiles within a border that never changes. */
typedef struct {
    gears_gear *whole;
    gears_gear *tiles[4];
    gears_gear *halos[4];
} bordered_grid;

static bordered_grid make_grid(void) {
    const size_t cuts[] = {0, 1, 1 + TILE, SIDE - 1};
    gears_gear *parts[4 * 4];
    bordered_grid grid = {.whole = make_tiled(0, NULL)};
    REQUIRE_OK(gears_cut(scope, grid.whole, 4, cuts, 4, cuts, parts));
    for (size_t tile = 0; tile < 4; tile++) {
        grid.tiles[tile] = parts[(1 + tile / 2) * 4 + 1 + tile % 2];
        grid.halos[tile] = view_of(
            grid.whole, (gears_region){tile / 2 * TILE, tile % 2 * TILE, TILE + 2, TILE + 2});
    }
    return grid;
}

/* Tile 0 is on the CPU. */
static void take_steps(const bordered_grid *grids, size_t steps) {
    for (size_t step = 0; step < steps; step++) {
        for (size_t tile = 0; tile < 4; tile++) {
            SUBMIT(.code = &step_code, .on = tile == 0 ? GEARS_CPU : GEARS_CUDA,
                   GEARS_USES(gears_write(grids[1 - step % 2].tiles[tile]),
                              gears_read(grids[step % 2].halos[tile])));
        }
        int64_t before[SIDE][SIDE];
        memcpy(before, expected, sizeof before);
        add_neighbours((int64_t *)expected + SIDE + 1, SIDE, (int64_t *)before, SIDE, SIDE - 2);
    }
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
}

TEST(only_the_edges_of_a_tile_on_the_cpu_move_in_a_step) {
    start_runtime(2);
    bordered_grid grids[] = {make_grid(), make_grid()};
    take_steps(grids, 2);
    gears_cuda_info before = gpu_info(0);
    take_steps(grids, STEPS);
    /* The tile's two inner edges share a corner; the ring around them has one of its own. */
    REQUIRE_MOVED(before.uploaded / sizeof(int64_t) + STEPS * (2L * TILE - 1),
                  before.downloaded / sizeof(int64_t) + STEPS * (2L * TILE + 1));
    require_expected(grids[0].whole);
    stop_runtime();
}

/* ---- Budgets. */

TEST(halos_complete_in_a_budget_of_one_tile_and_its_halo) {
    const size_t budget = sizeof(int64_t[TILE][TILE]) + sizeof(int64_t[TILE + 2][TILE + 2]);
    start_runtime_with_budget(2, budget);
    bordered_grid grids[] = {make_grid(), make_grid()};
    take_steps(grids, STEPS);
    ck_assert_uint_le(gpu_info(0).in_use, budget);
    require_expected(grids[0].whole);
    finish_runtime();
}

TEST(a_view_needs_a_budget_of_its_own_bytes_and_no_more) {
    start_runtime_with_budget(2, sizeof(int64_t[SIDE]));
    gears_gear *tiles[4];
    gears_gear *matrix = make_tiled(2, tiles);
    for (size_t line = 0; line < SIDE; line++) {
        append_on(0, view_of(matrix, (gears_region){line, 0, 1, SIDE}), 1);
        append_on(0, view_of(matrix, (gears_region){0, line, SIDE, 1}), 2);
    }
    require_expected(matrix);
    SUBMIT(GPU_DIGIT(3, 0), GEARS_USES(gears_update(view_of(matrix, (gears_region){5, 3, 2, 7}))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_LIMIT, "112 bytes");
    stop_runtime();
}

/* ---- Joining parts. */

TEST(to_join_parts_and_cut_them_another_way_moves_nothing) {
    start_runtime(2);
    gears_gear *parts[4];
    gears_gear *matrix = make_tiled(2, parts);
    gears_gear *view = view_of(matrix, (gears_region){3, 2, 5, 7});
    for (size_t tile = 0; tile < 4; tile++) {
        append_on(0, parts[tile], (int64_t)tile);
    }
    REQUIRE_OK(gears_unsplit(scope, matrix));
    REQUIRE_OK(gears_cut(scope, matrix, 1, NULL, 3, (size_t[]){0, 1, 8}, parts));
    for (size_t band = 0; band < 3; band++) {
        append_on(0, parts[band], 4 + (int64_t)band);
    }
    append_on(0, view, 7);
    REQUIRE_MOVED(AREA, 0);
    require_expected(matrix);
    REQUIRE_MOVED(AREA, AREA);
    stop_runtime();
}

TEST(joined_parts_stay_each_on_its_own_side) {
    start_runtime(2);
    gears_gear *tiles[4];
    gears_gear *matrix = make_tiled(2, tiles);
    append_on(0, tiles[1], 1);
    append_on_cpu(tiles[2], 2);
    REQUIRE_OK(gears_unsplit(scope, matrix));
    REQUIRE_MOVED(AREA / 4, 0);
    require_expected(matrix);
    REQUIRE_MOVED(AREA / 4, AREA / 4);
    stop_runtime();
}

/* ---- Two GPUs. The double has them; with one, these use it twice and count no bytes. */

static size_t start_on_two_gpus(size_t budget) {
    start_runtime_with_budget(2, budget);
    return gpu_info(0).device_count > 1 ? 2 : 1;
}

TEST(only_the_overlap_of_two_views_goes_from_one_gpu_to_the_other) {
    size_t devices = start_on_two_gpus(0);
    gears_gear *tiles[4];
    gears_gear *matrix = make_tiled(2, tiles);
    append_on(0, view_of(matrix, (gears_region){1, 1, 6, 6}), 1);
    append_on(devices - 1, view_of(matrix, (gears_region){4, 4, 6, 6}), 2);
    if (devices == 2) {
        REQUIRE_MOVED(36, 9);
        ck_assert_uint_eq(gpu_info(1).uploaded, sizeof(int64_t[36]));
    }
    require_expected(matrix);
    finish_runtime();
}

TEST_EACH(views_and_tiles_on_two_gpus_agree_with_a_serial_run, 2) {
    size_t devices = start_on_two_gpus(_i ? sizeof(int64_t[6][6]) : 0);
    for (uint64_t seed = 100; seed < 120; seed++) {
        append_at_random(devices, seed);
    }
    finish_runtime();
}

/* ---- Scratch. */

static const gears_cuda_task reverse_launch = {
    .kernel = "reverse_in_scratch", .image = views_ptx, .grid = {1}, .block = {32}};
static gears_code reverse_on_gpu = {.name = "reverse_on_gpu", .cuda = &reverse_launch};

#define WITH_SCRATCH(vector)                                                                       \
    GEARS_USES(gears_update(vector), gears_scratch(sizeof(int64_t[LENGTH])))

TEST_EACH(a_kernel_has_scratch_that_is_never_copied_whether_or_not_it_is_recorded, 2) {
    start_runtime(2);
    gears_gear *vector = make_vector(LENGTH);
    gears_task task = {.code = &reverse_on_gpu, .on = GEARS_CUDA, WITH_SCRATCH(vector)};
    gears_scope *recorder = begin_recording();
    for (int turn = 0; turn < 3; turn++) {
        REQUIRE_OK(gears_submit(recorder, &task));
    }
    gears_graph *graph = end_recording(recorder);
    for (int turn = 0; turn < 3; turn++) {
        REQUIRE_OK(_i ? gears_replay(scope, graph) : gears_submit(scope, &task));
    }
    REQUIRE_MOVED(LENGTH, 0);
    require_appended(vector, -1, LENGTH - 1);
    REQUIRE_MOVED(LENGTH, LENGTH);
    stop_runtime();
}

GEARS_CODE(fill_scratch, gears_no_frame, frame) {
    memset(numbers_in(ctx, 1), 1, sizeof(int64_t[LENGTH]));
    return gears_exit(ctx);
}

GEARS_CODE(fill_scratch_and_launch, gears_no_frame, frame) {
    memset(numbers_in(ctx, 1), 2, sizeof(int64_t[LENGTH]));
    return gears_cuda_launch(ctx, &reverse_launch, &fill_scratch);
}

TEST(scratch_is_not_copied_between_a_launch_and_the_segments_around_it) {
    start_runtime(2);
    gears_gear *vector = make_vector(LENGTH);
    SUBMIT(.code = &fill_scratch_and_launch, WITH_SCRATCH(vector));
    require_appended(vector, -1, LENGTH - 1);
    REQUIRE_MOVED(LENGTH, LENGTH);
    stop_runtime();
}

TEST(scratch_counts_against_the_budget_only_while_its_kernel_runs) {
    start_runtime_with_budget(2, 2 * sizeof(int64_t[LENGTH]));
    gears_gear *vector = make_vector(LENGTH);
    for (int turn = 0; turn < 9; turn++) {
        SUBMIT(.code = &reverse_on_gpu, .on = GEARS_CUDA, WITH_SCRATCH(vector));
    }
    require_appended(vector, -1, LENGTH - 1);
    REQUIRE_MOVED(LENGTH, LENGTH);
    SUBMIT(.code = &reverse_on_gpu, .on = GEARS_CUDA, WITH_SCRATCH(make_vector(LENGTH + 1)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_LIMIT, "budget");
    stop_runtime();
}
