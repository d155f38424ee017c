/* One job that the cores and a GPU can share: tiles in pinned host memory, whose results must come
 * back. GEARS_FASTEST runs beside the best fixed split by hand, which a search finds first. */
#include "gpu/host/tiles.h"

#include <stdio.h>

enum {
    PAGE = 4096,
    SPLITS = 32,
    RUNS_OF_A_SPLIT = 3
};

typedef struct {
    tiled_vector vector;
    hand_pipeline pipeline;
    uint64_t repeats;
    json_t *result;
    bool verified;
} bench_state;

/* Returns how many tiles ran on the CPU. */
static size_t run_gears(bench_state *bench, gears_code *code, gears_processor on, uint32_t steps,
                        timings *runs) {
    const tiled_vector *vector = &bench->vector;
    gears_cuda_info before;
    gears_cuda_info after;
    program_check(gears_cuda_describe(gears_runtime_of(vector->scope), 0, &before));
    gears_time time = {0};
    gears_time_start(&time);
    for (size_t tile = 0; tile < vector->count; tile++) {
        tiles_submit(vector, tile, code, on, steps);
        program_check(gears_prefetch(vector->scope, vector->tiles[tile], GEARS_CPU, 0));
    }
    program_check(gears_wait(vector->scope, GEARS_FOREVER));
    gears_time_stop(&time);
    timings_add(runs, time);
    program_check(gears_cuda_describe(gears_runtime_of(vector->scope), 0, &after));
    bench->verified &= tiles_check_and_reset(vector, steps);
    return vector->count - (after.launches - before.launches);
}

static void run_by_hand(bench_state *bench, size_t on_cpu, uint32_t steps, timings *runs) {
    const tiled_vector *vector = &bench->vector;
    program_acquire(vector->scope, gears_update(vector->whole));
    gears_time time = {0};
    gears_time_start(&time);
    pipeline_run(&bench->pipeline, vector, on_cpu, steps);
    gears_time_stop(&time);
    timings_add(runs, time);
    program_check(gears_release(vector->scope, vector->whole));
    bench->verified &= tiles_check_and_reset(vector, steps);
}

/* Gives the CPU more and more tiles, until that is clearly too many. */
static size_t find_best_split(bench_state *bench, uint32_t steps) {
    size_t best = 0;
    double best_ms = 0;
    for (size_t split = 0; split <= SPLITS; split++) {
        size_t on_cpu = bench->vector.count * split / SPLITS;
        timings runs = {0};
        for (size_t run = 0; run < RUNS_OF_A_SPLIT; run++) {
            run_by_hand(bench, on_cpu, steps, &runs);
        }
        double ms = timings_median(&runs);
        if (split == 0 || ms < best_ms) {
            best = on_cpu;
            best_ms = ms;
        } else if (ms > 1.5 * best_ms) {
            break;
        }
    }
    return best;
}

/* Each repeat has a segment of its own, so that its first round starts with no measurements. */
static void compare(bench_state *bench, uint32_t steps, gears_code *segments) {
    size_t split = find_best_split(bench, steps);
    contest first = {0};
    contest second = {0};
    timings on_gpu = {0};
    size_t on_cpu = 0;
    for (gears_code *code = segments; code < segments + bench->repeats; code++) {
        *code = multiply_add_code;
        run_gears(bench, &multiply_add_code, GEARS_CUDA, steps, &on_gpu);
        run_gears(bench, code, GEARS_FASTEST, steps, &first.gears);
        on_cpu = run_gears(bench, code, GEARS_FASTEST, steps, &second.gears);
        run_by_hand(bench, split, steps, &second.by_hand);
    }
    first.by_hand = second.by_hand;
    char name[32];
    snprintf(name, sizeof name, "first_round_%u", steps);
    contest_report(bench->result, name, &first, "ms", 1);
    snprintf(name, sizeof name, "second_round_%u", steps);
    contest_report(bench->result, name, &second, "ms", 1);
    snprintf(name, sizeof name, "details_%u", steps);
    json_object_set_new(bench->result, name,
                        json_pack("{sI sI sf}", "tiles_on_cpu", (json_int_t)on_cpu,
                                  "tiles_on_cpu_by_hand", (json_int_t)split, "gpu_alone_ms",
                                  timings_median(&on_gpu)));
}

int main(int argc, char **argv) {
    static gears_code segments[2][MAX_REPEATS];
    uint64_t tiles = 256;
    uint64_t pages = 512;
    bench_state bench = {.repeats = 7, .verified = true};
    const program_option options[] = {
        {"tiles", "how many (default 256)", &tiles, 1, .most = 1 << 14},
        {"pages", "of 4 KiB in a tile (default 512)", &pages, 1, .most = 1 << 14},
        {"repeats", "runs of each side (default 7)", &bench.repeats, 1, .most = MAX_REPEATS},
        {0}};
    const program_description program = {
        "gears-bench-sharing", "Times GEARS_FASTEST beside the best fixed split of a job by hand.",
        options, .has_gpu_path = true};
    program_settings settings = program_start(&program, argc, argv);
    gears_runtime *runtime = hand_start(&settings);
    bench.vector = tiles_create(gears_runtime_scope(runtime), tiles, pages * PAGE, GEARS_PINNED);
    bench.pipeline = pipeline_create(pages * PAGE);
    bench.result = json_object();
    compare(&bench, 64, segments[0]);
    compare(&bench, 512, segments[1]);
    tiles_destroy(&bench.vector);
    return hand_finish(&settings, runtime, bench.result, bench.verified);
}
