/* gears-heat: heat spreads in a plate, by steps on tiles with halos (steps.c), and then by a pass
 * over its rows and one over its columns (lines.c). gears-heat-mpi is the same, with the tiles
 * spread over its ranks. */
#include "heat/plate.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_TILES = 1 << 16,
    WARM_STEPS = 2 /* after which each tile of both grids is where it is written */
};

typedef struct {
    program_settings settings;
    uint64_t size;
    uint64_t steps;
    uint64_t tile;
    uint64_t cpu_tiles;
} heat_options;

static heat_options read_options(int argc, char **argv) {
    heat_options given = {.size = 1000, .steps = 200};
    const program_option options[] = {
        {"size", "points on a side (default 1000)", &given.size, 1, .most = 1 << 16},
        {"steps", "explicit steps (default 200)", &given.steps, .most = INT32_MAX},
        {"tile", "points on a side of a tile (default: to suit the device)", &given.tile, 1,
         .most = 1 << 16},
        {"cpu-tiles", "on a GPU, leave so many tiles' steps to the CPU", &given.cpu_tiles,
         .most = MOST_TILES},
        {0}};
    const program_description program = {
        PROGRAM_NAME, "Lets heat spread in a plate, and checks that against a plain loop.", options,
        .has_gpu_path = true};
    given.settings = program_start(&program, argc, argv);
    if (given.tile && pow(ceil((double)given.size / (double)given.tile), 2) > MOST_TILES) {
        program_fail(EXIT_BAD_INPUT, "--tile: that makes more than %d tiles", MOST_TILES);
    }
    return given;
}

/* A core does about 10^9 points a second, memory feeds about five cores, and the GPU takes about a
 * second to start. Its tiles are a quarter of a side, or as large as suits the budget. */
static plate plan(const heat_options *given, gears_scope *scope) {
    gears_runtime *runtime = gears_runtime_of(scope);
    double size = (double)given->size;
    double on_cores = size * size / 1e9 / fmin((double)gears_runtime_workers(runtime), 5);
    gears_processor on = program_choose(&given->settings, runtime, lack_of_kernels(heat_ptx),
                                        (double)given->steps * (on_cores - 2e-4) > 1);
    on = program_fall_back(
        &given->settings, runtime, on,
        (gpu_needs){heat_ptx, .task_bytes = 2 * sizeof(double) * given->size * given->size});
    plate job = {scope, on, given->size, given->tile, given->tile, .cpu_tiles = given->cpu_tiles};
    if (!given->tile && on == GEARS_CPU) {
        plate_tile_for_cores(&job);
    } else if (!given->tile) {
        double most = sqrt((double)program_budget(runtime) / sizeof(double) / 4);
        job.tile_rows = job.tile_columns = (size_t)ceil(fmin(size / 4, most));
    }
    job.tile_rows = spread_agree(job.tile_rows);
    job.tile_columns = spread_agree(job.tile_columns);
    return job;
}

static uint64_t bytes_moved(const plate *job) {
    gears_cuda_info gpu = {0};
    program_check(gears_wait(job->scope, GEARS_FOREVER));
    if (job->on != GEARS_CPU) {
        program_check(gears_cuda_describe(gears_runtime_of(job->scope), 0, &gpu));
    }
    return gpu.uploaded + gpu.downloaded;
}

/* Returns the bytes that a step moves to and from the GPU, once it is warm. */
static uint64_t take_steps(plate *job, uint64_t count) {
    plate_step(job, count < WARM_STEPS ? count : WARM_STEPS);
    uint64_t before = bytes_moved(job);
    uint64_t left = count - job->steps;
    plate_step(job, left);
    return left > 0 ? (bytes_moved(job) - before) / left : 0;
}

/* Those around the tiles that were left to the CPU. */
static uint64_t cpu_halo_bytes(const plate *job) {
    uint64_t points = 0;
    for (size_t index = 0; index < job->cpu_tiles && index < job->tile_count; index++) {
        gears_region halo = gears_region_of(job->grids[0].halos[index]);
        gears_region tile = gears_region_of(job->grids[0].tiles[index]);
        points += halo.rows * halo.columns - tile.rows * tile.columns;
    }
    return points * sizeof(double);
}

/* The points of a tile that its neighbours on other ranks need for a step. Two neighbours on one
 * rank share a corner. */
static uint64_t points_for_others(const plate *job, size_t index) {
    gears_region tile = gears_region_of(job->grids[0].tiles[index]);
    size_t across = job->tiles_across;
    const size_t neighbours[2][2] = {
        {tile.row > 0 ? index - across : index, tile.column > 0 ? index - 1 : index},
        {tile.row + tile.rows < job->size ? index + across : index,
         tile.column + tile.columns < job->size ? index + 1 : index}};
    size_t own = spread_owner(index, job->tile_count);
    uint64_t points = 0;
    for (size_t side = 0; side < 2; side++) {
        size_t vertical = spread_owner(neighbours[side][0], job->tile_count);
        size_t horizontal = spread_owner(neighbours[side][1], job->tile_count);
        points += (vertical != own ? tile.columns : 0) + (horizontal != own ? tile.rows : 0);
        points -= vertical != own && vertical == horizontal;
    }
    return points;
}

/* The least that the ranks must send each other for so many steps. */
static uint64_t rank_halo_bytes(const plate *job, uint64_t steps) {
    uint64_t points = 0;
    for (size_t index = 0; index < job->tile_count; index++) {
        points += points_for_others(job, index);
    }
    return steps * points * sizeof(double);
}

static void describe_traffic(json_t *result, gears_scope *scope, uint64_t sent_by_steps) {
    if (PROGRAM_IS_SPREAD) {
        uint64_t others = spread_bytes_sent(scope) - sent_by_steps;
        json_object_update_new(result, json_pack("{sI sI}", "bytes_sent", (json_int_t)sent_by_steps,
                                                 "other_bytes_sent", (json_int_t)others));
    }
}

static bool is_right(const heat_options *given, const double *points, plate_summary summary) {
    double *grids[] = {plate_allocate(given->size), plate_allocate(given->size)};
    plate_heat_up(grids[0], given->size);
    step_serially(grids, given->size, given->steps);
    plate_summary expected = finish_serially(grids[given->steps % 2], given->size);
    bool agrees =
        temperatures_agree(points, grids[given->steps % 2], given->size * given->size) &&
        temperatures_agree((double[]){summary.coldest, summary.hottest, summary.heat},
                           (double[]){expected.coldest, expected.hottest, expected.heat}, 3);
    free(grids[0]);
    free(grids[1]);
    return agrees;
}

int main(int argc, char **argv) {
    heat_options given = read_options(argc, argv);
    program_need_memory(4.0 * sizeof(double) * (double)given.size * (double)given.size);
    double *grids[] = {plate_allocate(given.size), plate_allocate(given.size)};
    plate_heat_up(grids[0], given.size);
    plate job = plan(&given, spread_start(&given.settings));
    plate_borrow(&job, grids);
    uint64_t halos = PROGRAM_IS_SPREAD ? rank_halo_bytes(&job, given.steps) : cpu_halo_bytes(&job);
    uint64_t sent_before = spread_bytes_sent(job.scope);

    gears_time time = {0};
    gears_time_start(&time);
    uint64_t step_bytes = take_steps(&job, given.steps);
    uint64_t sent_by_steps = spread_bytes_sent(job.scope) - sent_before;
    plate_summary summary = plate_finish(&job);
    gears_time_stop(&time);
    /* This is before the grids come back. */
    json_t *result = program_describe(gears_runtime_of(job.scope), job.on);
    plate_give_back(&job);
    describe_traffic(result, job.scope, sent_by_steps);

    /* clang-format off */
    json_object_update_new(result, json_pack("{sI sI sI sI sI sf sf sf sf sb}",
        "size", (json_int_t)given.size,
        "steps", (json_int_t)given.steps,
        "tiles", (json_int_t)job.tile_count,
        "halo_bytes", (json_int_t)halos,
        "step_bytes", (json_int_t)step_bytes,
        "coldest", summary.coldest,
        "hottest", summary.hottest,
        "heat", summary.heat,
        "ms", milliseconds(time),
        "verified", is_right(&given, grids[given.steps % 2], summary)));
    /* clang-format on */
    free(grids[0]);
    free(grids[1]);
    return spread_finish(&given.settings, job.scope, result);
}
