/* cuBLAS inside a recorded CUDA graph, with the tasks of gears-cholesky. It needs a real GPU. */
#include "cuda/graphs/recording.h"

#include "cholesky/tasks.h"

enum {
    SIDE = 96,
    TILES = 6,
    REPLAYS = 4
};

/* Whole numbers keep every sum exact. */
static gears_gear *make_tile(size_t seed, bool is_identity) {
    double values[SIDE * SIDE];
    for (size_t index = 0; index < (size_t)SIDE * SIDE; index++) {
        values[index] = is_identity ? index % (SIDE + 1) == 0 : (double)((index + seed) % 7);
    }
    gears_gear *tile = NULL;
    REQUIRE_OK(gears_create(scope, GEARS_MATRIX(double, values, SIDE, SIDE), &tile));
    return tile;
}

/* There are more chains than a library has lanes. */
static void update_on(gears_processor on, gears_gear **tiles) {
    gears_gear *identity = make_tile(0, true);
    gears_gear *input = make_tile(TILES, false);
    gears_scope *recorder = begin_recording();
    for (size_t index = 0; index < TILES; index++) {
        tiles[index] = make_tile(index, false);
        gears_access own = gears_update(tiles[index]);
        RECORD(recorder, .code = &multiply_code, .on = on,
               GEARS_USES(own, gears_read(input), gears_read(input)));
        RECORD(recorder, .code = &square_code, .on = on, GEARS_USES(own, gears_read(input)));
        RECORD(recorder, .code = &solve_code, .on = on, GEARS_USES(own, gears_read(identity)));
    }
    gears_graph *graph = end_recording(recorder);
    for (int replay = 0; replay < REPLAYS; replay++) {
        replay_and_wait(graph, 1);
    }
    gears_graph_destroy(graph);
}

static const double *acquired(gears_gear *tile) {
    REQUIRE_OK(gears_acquire(scope, gears_read(tile), GEARS_FOREVER, NULL));
    return gears_data_of(tile)->array.pointer;
}

TEST(calls_of_cublas_are_captured_and_give_what_the_cpu_does) {
    start_runtime(1);
    use_serial_blas();
    gears_gear *expected[TILES];
    gears_gear *actual[TILES];
    update_on(GEARS_CPU, expected);
    update_on(GEARS_CUDA, actual);
    ck_assert_uint_ge(gpu_info(0).graphs, REPLAYS - 1);
    for (size_t tile = 0; tile < TILES; tile++) {
        const double *on_cpu = acquired(expected[tile]);
        const double *on_gpu = acquired(actual[tile]);
        for (size_t index = 0; index < (size_t)SIDE * SIDE; index++) {
            REQUIRE(on_gpu[index] == on_cpu[index]);
        }
        REQUIRE_OK(gears_release(scope, expected[tile]));
        REQUIRE_OK(gears_release(scope, actual[tile]));
    }
    finish_runtime();
}
