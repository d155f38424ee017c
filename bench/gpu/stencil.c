/* The explicit steps of gears-heat on 8 by 8 tiles that are gears of their own, recorded: beside
 * the same kernel on the untiled plate, and beside the tiles by hand. Each of those is a CUDA graph
 * of as many steps. The first steps are checked against a plain loop, and the last against the
 * untiled plate. */
#include "gpu/hand.h"
#include "heat/plate.h"

#include <stdlib.h>
#include <string.h>

extern const char stencil_ptx[];

enum {
    ACROSS = 8,
    TILES = ACROSS * ACROSS,
    SOURCES = 5,      /* of a tile: itself, and those above, below, left and right */
    ROUND_STEPS = 16, /* even, so that every round starts from the same grid */
    BLOCK = 256,
    MOST_LANES = 16
};

static uint64_t timed_rounds = 16; /* of one run */

/* A *lane* is a chain of needless edges, without which the driver runs a wide graph slowly. */
static const size_t lane_counts[] = {4, 8, MOST_LANES};

enum {
    SHAPES = sizeof lane_counts / sizeof *lane_counts
};

/* ---- Tiles. */

typedef struct {
    size_t across;
    size_t side; /* of a tile */
} tiling;

static size_t source_of(tiling cut, size_t tile, size_t source) {
    size_t row = tile / cut.across;
    size_t column = tile % cut.across;
    const size_t sources[SOURCES] = {
        tile, row > 0 ? tile - cut.across : tile, row + 1 < cut.across ? tile + cut.across : tile,
        column > 0 ? tile - 1 : tile, column + 1 < cut.across ? tile + 1 : tile};
    return sources[source];
}

static size_t tile_points(tiling cut) {
    return cut.side * cut.side;
}

static size_t all_points(tiling cut) {
    return cut.across * cut.across * tile_points(cut);
}

/* Returns a copy of a plate in which the tiles lie one after another, for free(). */
static double *in_tiles(tiling cut, const double *points) {
    double *tiles = program_allocate(all_points(cut), sizeof *tiles);
    for (size_t line = 0; line < all_points(cut) / cut.side; line++) {
        size_t tile = line / cut.side;
        size_t row = tile / cut.across * cut.side + line % cut.side;
        memcpy(&tiles[line * cut.side], &points[(row * cut.across + tile % cut.across) * cut.side],
               cut.side * sizeof *tiles);
    }
    return tiles;
}

/* ---- By hand. */

typedef struct {
    tiling cut;
    CUdeviceptr grids[2];
    CUstream stream;
    CUgraphExec round;
} by_hand;

/* A graph that is being built. Its nodes are numbered by step, and then by tile. */
typedef struct {
    CUgraph graph;
    CUfunction kernel;
    size_t lanes;
    CUgraphNode nodes[ROUND_STEPS * TILES];
    CUgraphNode lane_ends[MOST_LANES];
    size_t followed[MOST_LANES]
                   [MOST_LANES]; /* [a][b]: lane a follows b's nodes below this number */
} graph_builder;

static void add_step_of_tile(graph_builder *builder, const by_hand *hand, size_t step,
                             size_t tile) {
    size_t tiles = hand->cut.across * hand->cut.across;
    size_t bytes = tile_points(hand->cut) * sizeof(double);
    size_t lane = tile * builder->lanes / tiles;
    CUgraphNode earlier[1 + SOURCES] = {builder->lane_ends[lane]};
    size_t count = earlier[0] ? 1 : 0;
    CUdeviceptr addresses[1 + SOURCES] = {hand->grids[1 - step % 2] + tile * bytes};
    void *parameters[2 + SOURCES] = {&(size_t){hand->cut.side}, &addresses[0]};
    for (size_t source = 0; source < SOURCES; source++) {
        size_t other = source_of(hand->cut, tile, source);
        addresses[1 + source] = hand->grids[step % 2] + other * bytes;
        parameters[2 + source] = &addresses[1 + source];
        size_t other_lane = other * builder->lanes / tiles;
        size_t *followed = &builder->followed[lane][other_lane];
        if (step > 0 && other_lane != lane && (step - 1) * tiles + other >= *followed) {
            *followed = (step - 1) * tiles + other + 1;
            earlier[count++] = builder->nodes[*followed - 1];
        }
    }
    unsigned blocks = (unsigned)((tile_points(hand->cut) + BLOCK - 1) / BLOCK);
    builder->lane_ends[lane] = hand_graph_add(
        builder->graph, &(hand_launch){builder->kernel, blocks, BLOCK, parameters}, earlier, count);
    builder->nodes[step * tiles + tile] = builder->lane_ends[lane];
}

static by_hand prepare_hand(tiling cut, size_t lanes, const double *points) {
    size_t bytes = all_points(cut) * sizeof *points;
    double *tiles = in_tiles(cut, points);
    by_hand hand = {
        cut, {hand_allocate(tiles, bytes), hand_allocate(NULL, bytes)}, hand_stream(), NULL};
    free(tiles);
    graph_builder builder = {hand_graph_begin(), hand_kernel(stencil_ptx, "step_tile"),
                             .lanes = lanes};
    for (size_t step = 0; step < ROUND_STEPS; step++) {
        for (size_t tile = 0; tile < cut.across * cut.across; tile++) {
            add_step_of_tile(&builder, &hand, step, tile);
        }
    }
    hand.round = hand_graph_end(builder.graph);
    return hand;
}

static void launch_rounds(const by_hand *hand, size_t rounds) {
    for (size_t round = 0; round < rounds; round++) {
        check(driver.cuGraphLaunch(hand->round, hand->stream));
    }
    check(driver.cuStreamSynchronize(hand->stream));
}

static void rounds_by_hand(void *state) {
    launch_rounds(state, timed_rounds);
}

/* For free(). */
static double *download(const by_hand *hand) {
    double *points = program_allocate(all_points(hand->cut), sizeof *points);
    check(driver.cuMemcpyDtoH(points, hand->grids[0], all_points(hand->cut) * sizeof *points));
    return points;
}

static bool hand_agrees(const by_hand *hand, const double *expected) {
    double *points = download(hand);
    bool agrees = temperatures_agree(points, expected, all_points(hand->cut));
    free(points);
    return agrees;
}

/* ---- On Gears. */

typedef struct {
    gears_scope *scope;
    tiling cut;
    gears_gear *grids[2][TILES];
    gears_graph *round;
} on_gears;

static const gears_cuda_task step_on_gpu = {.kernel = "step_tile",
                                            .image = stencil_ptx,
                                            PARAMETERS(FROM_SLOT(COLUMNS, 0), FROM_SLOT(POINTER, 0),
                                                       FROM_SLOT(POINTER, 1), FROM_SLOT(POINTER, 2),
                                                       FROM_SLOT(POINTER, 3), FROM_SLOT(POINTER, 4),
                                                       FROM_SLOT(POINTER, 5))};
static gears_code step_code = {.name = "step", .cuda = &step_on_gpu};

static void submit_step(gears_scope *scope, const on_gears *job, size_t step) {
    for (size_t tile = 0; tile < TILES; tile++) {
        gears_access accesses[1 + SOURCES] = {gears_write(job->grids[1 - step % 2][tile])};
        for (size_t source = 0; source < SOURCES; source++) {
            accesses[1 + source] =
                gears_read(job->grids[step % 2][source_of(job->cut, tile, source)]);
        }
        gears_task task = {.code = &step_code,
                           .on = GEARS_CUDA,
                           .accesses = accesses,
                           .access_count = 1 + SOURCES};
        program_check(gears_submit(scope, &task));
    }
}

static on_gears prepare_gears(gears_runtime *runtime, tiling cut, const double *points) {
    on_gears job = {gears_runtime_scope(runtime), .cut = cut};
    double *tiles = in_tiles(cut, points);
    for (size_t tile = 0; tile < TILES; tile++) {
        gears_data *data = GEARS_MATRIX(double, NULL, cut.side, cut.side);
        program_check(gears_create(job.scope, data, &job.grids[1][tile]));
        data->array.pointer = &tiles[tile * tile_points(cut)];
        program_check(gears_create(job.scope, data, &job.grids[0][tile]));
    }
    free(tiles);
    gears_scope *recorder = NULL;
    program_check(gears_record_begin(runtime, &recorder));
    for (size_t step = 0; step < ROUND_STEPS; step++) {
        submit_step(recorder, &job, step);
    }
    program_check(gears_record_end(recorder, &job.round));
    return job;
}

static void replay_rounds(const on_gears *job, size_t rounds) {
    for (size_t round = 0; round < rounds; round++) {
        program_check(gears_replay(job->scope, job->round));
    }
    program_check(gears_wait(job->scope, GEARS_FOREVER));
}

static void rounds_on_gears(void *state) {
    replay_rounds(state, timed_rounds);
}

static bool job_agrees(const on_gears *job, const double *expected) {
    bool agrees = true;
    for (size_t tile = 0; tile < TILES; tile++) {
        const double *points = program_acquire(job->scope, gears_read(job->grids[0][tile]));
        agrees &= temperatures_agree(points, &expected[tile * tile_points(job->cut)],
                                     tile_points(job->cut));
        program_check(gears_release(job->scope, job->grids[0][tile]));
    }
    return agrees;
}

/* ---- All the sides. */

typedef struct {
    on_gears job;
    by_hand untiled;
    by_hand tiled[SHAPES];
} all_sides;

static bool all_agree(const all_sides *sides, const double *points) {
    double *tiles = in_tiles(sides->job.cut, points);
    bool agree = hand_agrees(&sides->untiled, points) && job_agrees(&sides->job, tiles);
    for (size_t shape = 0; shape < SHAPES; shape++) {
        agree &= hand_agrees(&sides->tiled[shape], tiles);
    }
    free(tiles);
    return agree;
}

/* Takes one round on each side, which is not timed. Returns whether the results are right. */
static bool start(all_sides *sides, gears_runtime *runtime, size_t tile_side) {
    size_t size = ACROSS * tile_side;
    double *grids[2] = {plate_allocate(size), plate_allocate(size)};
    plate_heat_up(grids[0], size);
    sides->job = prepare_gears(runtime, (tiling){ACROSS, tile_side}, grids[0]);
    replay_rounds(&sides->job, 1);
    sides->untiled = prepare_hand((tiling){1, size}, 1, grids[0]);
    launch_rounds(&sides->untiled, 1);
    for (size_t shape = 0; shape < SHAPES; shape++) {
        sides->tiled[shape] = prepare_hand(sides->job.cut, lane_counts[shape], grids[0]);
        launch_rounds(&sides->tiled[shape], 1);
    }
    step_serially(grids, size, ROUND_STEPS);
    bool verified = all_agree(sides, grids[0]);
    free(grids[0]);
    free(grids[1]);
    return verified;
}

static json_t *take_turns(all_sides *sides, uint64_t repeats) {
    contest runs = {0};
    timings tiled[SHAPES] = {0};
    for (uint64_t repeat = 0; repeat < repeats; repeat++) {
        time_job(&runs.gears, &sides->job, rounds_on_gears);
        time_job(&runs.by_hand, &sides->untiled, rounds_by_hand);
        for (size_t shape = 0; shape < SHAPES; shape++) {
            time_job(&tiled[shape], &sides->tiled[shape], rounds_by_hand);
        }
    }
    const double divisor = (double)timed_rounds * ROUND_STEPS / 1000;
    size_t best = fastest_of(tiled, SHAPES);
    json_t *result = json_pack("{sI}", "best_lanes", (json_int_t)lane_counts[best]);
    contest_report(result, "untiled", &runs, "us", divisor);
    contest_report(result, "tiled", &(contest){runs.gears, tiled[best]}, "us", divisor);
    return result;
}

int main(int argc, char **argv) {
    uint64_t tile_side = 256;
    uint64_t repeats = 11;
    const program_option options[] = {
        {"tile", "points along each of the 8 by 8 tiles (default 256)", &tile_side, 1,
         .most = 1024},
        {"rounds", "of 16 steps in each run (default 16)", &timed_rounds, 1, .most = 1024},
        {"repeats", "runs of each side (default 11)", &repeats, 1, .most = MAX_REPEATS},
        {0}};
    const program_description program = {
        "gears-bench-stencil", "Times a recorded stencil in 64 tiles beside hand-written graphs.",
        options, .has_gpu_path = true};
    program_settings settings = program_start(&program, argc, argv);
    gears_runtime *runtime = hand_start(&settings);
    all_sides sides;
    bool verified = start(&sides, runtime, tile_side);
    json_t *result = take_turns(&sides, repeats);
    double *untiled = download(&sides.untiled);
    verified &= all_agree(&sides, untiled);
    free(untiled);
    return hand_finish(&settings, runtime, result, verified);
}
