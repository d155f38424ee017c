/* Sweeps over four times the GPU's budget, from ordinary and from pinned memory, beside a pipeline
 * by hand from pinned memory. Gears keeps some tiles on the GPU from one sweep to the next, and the
 * pipeline none. So times are for each GiB that went up and came down. */
#include "gpu/host/tiles.h"

#include <stdio.h>

enum {
    MIB = 1 << 20,
    DEFAULT_BUDGET_MIB = 256,
    LARGE_TILE_MIB = 16,
    SWEEPS = 2
};

typedef struct {
    gears_scope *scope;
    hand_pipeline pipeline;
    size_t bytes;
    uint64_t repeats;
    json_t *result;
    bool verified;
} bench_state;

static uint64_t bytes_each_way(gears_scope *scope) {
    gears_cuda_info gpu;
    program_check(gears_cuda_describe(gears_runtime_of(scope), 0, &gpu));
    return (gpu.uploaded + gpu.downloaded) / 2;
}

static void add_time_per_gib(timings *runs, gears_time time, uint64_t bytes) {
    time.elapsed_ns = (int64_t)((double)time.elapsed_ns * 1024 * MIB / (double)bytes);
    timings_add(runs, time);
}

static void sweep(const tiled_vector *vector) {
    for (size_t tile = 0; tile < vector->count; tile++) {
        tiles_submit(vector, tile, &multiply_add_code, GEARS_CUDA, 1);
    }
    program_check(gears_wait(vector->scope, GEARS_FOREVER));
}

/* A first sweep fills the budget. */
static void run_gears(bench_state *bench, const tiled_vector *vector, timings *runs) {
    sweep(vector);
    uint64_t before = bytes_each_way(bench->scope);
    gears_time time = {0};
    gears_time_start(&time);
    for (size_t round = 0; round < SWEEPS; round++) {
        sweep(vector);
    }
    gears_time_stop(&time);
    add_time_per_gib(runs, time, bytes_each_way(bench->scope) - before);
    bench->verified &= tiles_check_and_reset(vector, 1 + SWEEPS);
}

static void run_by_hand(bench_state *bench, const tiled_vector *pinned, timings *runs) {
    program_acquire(bench->scope, gears_update(pinned->whole));
    gears_time time = {0};
    gears_time_start(&time);
    pipeline_run(&bench->pipeline, pinned, 0, 1);
    gears_time_stop(&time);
    add_time_per_gib(runs, time, bench->bytes);
    program_check(gears_release(bench->scope, pinned->whole));
    bench->verified &= tiles_check_and_reset(pinned, 1);
}

static void compare(bench_state *bench, size_t tile_mib) {
    size_t count = bench->bytes / MIB / tile_mib;
    tiled_vector ordinary = tiles_create(bench->scope, count, tile_mib * MIB, GEARS_HOST);
    tiled_vector pinned = tiles_create(bench->scope, count, tile_mib * MIB, GEARS_PINNED);
    contest from_ordinary = {0};
    contest from_pinned = {0};
    for (uint64_t repeat = 0; repeat < bench->repeats; repeat++) {
        run_gears(bench, &ordinary, &from_ordinary.gears);
        run_gears(bench, &pinned, &from_pinned.gears);
        run_by_hand(bench, &pinned, &from_pinned.by_hand);
    }
    from_ordinary.by_hand = from_pinned.by_hand;
    char name[32];
    snprintf(name, sizeof name, "malloc_%zu_mib", tile_mib);
    contest_report(bench->result, name, &from_ordinary, "ms a GiB", 1);
    snprintf(name, sizeof name, "pinned_%zu_mib", tile_mib);
    contest_report(bench->result, name, &from_pinned, "ms a GiB", 1);
    tiles_destroy(&ordinary);
    tiles_destroy(&pinned);
}

int main(int argc, char **argv) {
    bench_state bench = {.repeats = 5, .verified = true};
    const program_option options[] = {
        {"repeats", "runs of each side (default 5)", &bench.repeats, 1, .most = MAX_REPEATS}, {0}};
    const program_description program = {
        "gears-bench-out-of-core",
        "Times sweeps over four times the budget, by default 256 MiB, beside a pipeline by hand.",
        options, .has_gpu_path = true};
    program_settings settings = program_start(&program, argc, argv);
    settings.budget_mib = settings.budget_mib ? settings.budget_mib : DEFAULT_BUDGET_MIB;
    if (settings.budget_mib % LARGE_TILE_MIB != 0) {
        program_fail(EXIT_BAD_INPUT, "--budget: it must be a multiple of %d", LARGE_TILE_MIB);
    }
    gears_runtime *runtime = hand_start(&settings);
    bench.scope = gears_runtime_scope(runtime);
    bench.pipeline = pipeline_create((size_t)LARGE_TILE_MIB * MIB);
    bench.bytes = 4 * settings.budget_mib * MIB;
    bench.result = json_object();
    compare(&bench, 4);
    compare(&bench, LARGE_TILE_MIB);
    return hand_finish(&settings, runtime, bench.result, bench.verified);
}
