/* gears-cholesky: factors a seeded matrix in tiles, and checks the residual. */
#include "cholesky/graph.h"
#include "cholesky/matrix.h"
#include "cholesky/tasks.h"
#include "common/gpu.h"

#include <float.h>
#include <math.h>

enum {
    CPU_TILE = 256,
    GPU_TILE = 2048,
    MOST_TILES = 512,           /* on a side */
    MOST_PINNED_SIZE = 1 << 15, /* which is 8 GiB */
    WARM_UP_TILES = 8,
    WARM_UP_SIZE = 64 * WARM_UP_TILES
};

/* A core does about 30 GFLOP/s. The GPU's libraries take a second or two to start. */
static bool gpu_is_faster(double operations, size_t workers) {
    return operations / 30e9 / (double)workers > 2;
}

static size_t tiles_on_a_side(gears_runtime *runtime, gears_processor on, size_t size,
                              size_t tile) {
    if (tile == 0 && on != GEARS_CPU) {
        double suited = fmin(GPU_TILE, sqrt((double)program_budget(runtime) / sizeof(double) / 8));
        tile = (size_t)fmax(suited, ceil((double)size / MOST_TILES));
    }
    size_t count = (size - 1) / (tile ? tile : CPU_TILE) + 1;
    if (count > MOST_TILES) {
        program_fail(EXIT_BAD_INPUT,
                     "there would be %zu tiles on a side, and the limit is %d: give "
                     "a larger --tile",
                     count, MOST_TILES);
    }
    return count;
}

/* A task has up to three tiles. If one rank cannot use its GPU, none does. Where --device auto
 * has a GPU, each task goes where it will finish first. */
static gears_processor choose_device(const program_settings *settings, gears_runtime *runtime,
                                     size_t size, size_t tile) {
    size_t workers = gears_runtime_workers(runtime) * spread_ranks();
    gears_processor on = program_choose(settings, runtime, lack_of_cublas,
                                        gpu_is_faster(pow((double)size, 3) / 3, workers));
    size_t tiles = tiles_on_a_side(runtime, on, size, tile);
    size_t rows = (size - 1) / tiles + 1;
    gpu_needs needs = {.start_libraries = start_libraries,
                       .task_bytes =
                           (tiles < 3 ? tiles : 3) * rows * rows * sizeof(double) + sizeof(int)};
    on = program_fall_back(settings, runtime, on, needs);
    if (spread_agree(on == GEARS_CPU)) {
        return GEARS_CPU;
    }
    return settings->device == DEVICE_AUTO ? GEARS_FASTEST : GEARS_CUDA;
}

/* The GPU's libraries start at their first call, which is not to be timed. */
static void warm_up(gears_scope *scope) {
    seeded_matrix small = matrix_create(scope, WARM_UP_SIZE, WARM_UP_TILES, 0, GEARS_HOST);
    cholesky(scope, &small.tiles, GEARS_CUDA, false);
    spread_destroy(scope, &small.tiles);
}

static void leave_out_warm_up(json_t *result, json_t *before) {
    const char *const counts[] = {"uploaded_bytes", "downloaded_bytes", "evictions"};
    for (size_t index = 0; index < sizeof counts / sizeof counts[0]; index++) {
        json_t *count = json_object_get(result, counts[index]); /* Jansson ignores NULL */
        json_integer_set(count, json_integer_value(count) -
                                    json_integer_value(json_object_get(before, counts[index])));
    }
    json_decref(before);
}

static json_t *run(gears_scope *scope, gears_processor on, size_t size, size_t tiles,
                   uint64_t seed) {
    gears_runtime *runtime = gears_runtime_of(scope);
    bool has_own_gpu = on != GEARS_CPU && spread_ranks() == 1;
    bool fits = has_own_gpu && size * size * sizeof(double) < program_budget(runtime);
    gears_place place = has_own_gpu && size <= MOST_PINNED_SIZE ? GEARS_PINNED : GEARS_HOST;
    seeded_matrix matrix = matrix_create(scope, size, tiles, seed, place);
    json_t *before = program_describe(runtime, on);
    gears_time time = {0};
    gears_time_start(&time);
    cholesky(scope, &matrix.tiles, on, fits);
    gears_time_stop(&time);

    double residual = matrix_residual(scope, &matrix);
    spread_destroy(scope, &matrix.tiles);
    json_t *result = program_describe(runtime, on);
    leave_out_warm_up(result, before);
    /* clang-format off */
    json_object_update_new(result, json_pack("{sI sI sf sf sf sb}",
        "size", (json_int_t)size,
        "tiles", (json_int_t)tiles,
        "ms", milliseconds(time),
        "gflop_per_s", pow((double)size, 3) / 3 / (double)time.elapsed_ns,
        "residual", isfinite(residual) ? residual : DBL_MAX,
        "verified", residual_is_small(residual, &matrix)));
    /* clang-format on */
    return result;
}

int main(int argc, char **argv) {
    uint64_t size = 4096;
    uint64_t tile = 0;
    const program_option options[] = {
        {"size", "rows of the matrix (default 4096)", &size, 1, .most = 1 << 20},
        {"tile", "most rows of a tile (default: to suit the device)", &tile, 1, .most = 1 << 20},
        {0}};
    const program_description program = {
        PROGRAM_NAME, "Factors a seeded matrix in tiles, and checks the residual.", options,
        .has_gpu_path = true, .takes_seed = true};
    program_settings settings = program_start(&program, argc, argv);
    use_serial_blas();
    gears_scope *scope = spread_start(&settings);
    gears_runtime *runtime = gears_runtime_of(scope);
    program_need_memory((double)size * (double)size * sizeof(double) / (double)spread_ranks());
    gears_processor on = choose_device(&settings, runtime, size, tile);
    size_t tiles = spread_agree(tiles_on_a_side(runtime, on, size, tile));
    if (on != GEARS_CPU) {
        warm_up(scope);
    }
    return spread_finish(&settings, scope, run(scope, on, size, tiles, settings.seed));
}
