/* Evaluations a second on a generated suite: a scan of a byte for each test and statement, and
 * gears-prioritize's own task on the cores and on the GPU. Its task also does the crossover and the
 * mutation, and the scan only scores the children that it made. All scores must agree. */
#include "common/files.h"
#include "common/gpu.h"
#include "common/random.h"
#include "measure.h"
#include "prioritize/generate.h"
#include "prioritize/search/breed.h"
#include "prioritize/search/evolve.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t tests;
    uint64_t statements;
    uint64_t population;
    uint64_t scanned;
    uint64_t repeats;
    uint64_t seed;
    uint8_t *bytes;
    problem job;
    gears_scope *scope;
} bench_state;

typedef struct {
    gears_range children;
    const bench_state *bench;
    const uint32_t *orders;
    order_score *scores;
} scan_frame;

/* The compiler turns this into vector instructions. */
static uint32_t take_row(const uint8_t *restrict row, uint8_t *restrict uncovered, size_t length) {
    uint32_t gain = 0;
    for (size_t statement = 0; statement < length; statement++) {
        uint8_t added = row[statement] & uncovered[statement];
        uncovered[statement] ^= added;
        gain += added;
    }
    return gain;
}

/* It stops at full coverage too. */
GEARS_CODE(scan, scan_frame, frame) {
    const bench_state *bench = frame->bench;
    uint8_t *uncovered = program_allocate(bench->statements, 1);
    for (size_t child = frame->children.begin; child < frame->children.end; child++) {
        const uint32_t *test = frame->orders + child * bench->tests;
        order_score score = {0};
        memset(uncovered, 1, bench->statements);
        for (size_t left = bench->statements; left > 0; test++) {
            uint32_t gain =
                take_row(bench->bytes + *test * bench->statements, uncovered, bench->statements);
            left -= gain;
            score.positions += ++score.length * gain;
            score.ticks += bench->job.ticks[*test];
        }
        frame->scores[child] = score;
    }
    free(uncovered);
    return gears_exit(ctx);
}

static problem compact(const bench_state *bench) {
    coverage suite = {.has_times = true};
    location at = {.path = "the generated suite"};
    uint64_t random = bench->seed;
    for (size_t test = 0; test < bench->tests; test++) {
        coverage_add_test(&suite, NULL, at);
        suite.tests.items[test].time = 0.001 * (double)(1 + random_next(&random) % 1000);
        for (size_t statement = 0; statement < bench->statements; statement++) {
            if (bench->bytes[test * bench->statements + statement]) {
                coverage_mark(&suite, test, statement, at);
            }
        }
    }
    problem job = problem_make(&suite);
    coverage_free(&suite);
    return job;
}

/* The parents are random orders, tidied as those of a first generation are. */
static void plant(const bench_state *bench, const nursery *place) {
    uint32_t *pool = program_acquire(bench->scope, gears_write(place->gears[POOL_SLOT]));
    birth *plans = program_acquire(bench->scope, gears_write(place->gears[PLANS_SLOT]));
    member *members = program_allocate(2 * place->size, sizeof *members);
    tidier room = tidier_make(&bench->job);
    uint64_t random = bench->seed;
    for (uint32_t row = 0; row < 2 * place->size; row++) {
        shuffle_order(room.raw, bench->tests, &random);
        members[row].score = tidy_order(&room, pool + row * bench->tests);
        members[row].row = row;
    }
    plan_births(members, place->size, (uint32_t)bench->tests, &random, plans);
    arena_free(&room.memory);
    free(members);
    program_check(gears_release(bench->scope, place->gears[POOL_SLOT]));
    program_check(gears_release(bench->scope, place->gears[PLANS_SLOT]));
}

static void breed_once(const bench_state *bench, const nursery *place, timings *runs) {
    gears_time time = {0};
    gears_time_start(&time);
    program_check(nursery_submit(bench->scope, place));
    program_acquire(bench->scope, gears_read(place->gears[SCORES_SLOT]));
    gears_time_stop(&time);
    program_check(gears_release(bench->scope, place->gears[SCORES_SLOT]));
    timings_add(runs, time);
}

/* Returns whether it finds the scores that the task gave. */
static bool scan_once(const bench_state *bench, const nursery *place, timings *runs) {
    const uint32_t *pool = program_acquire(bench->scope, gears_read(place->gears[POOL_SLOT]));
    const order_score *expected =
        program_acquire(bench->scope, gears_read(place->gears[SCORES_SLOT]));
    scan_frame frame = {{0, bench->scanned, 1},
                        bench,
                        pool + place->size * bench->tests,
                        program_allocate(bench->scanned, sizeof(order_score))};
    gears_time time = {0};
    gears_time_start(&time);
    program_run(bench->scope,
                &(gears_task){.code = &scan, .arguments = &frame, .flags = GEARS_LOOP});
    gears_time_stop(&time);
    timings_add(runs, time);
    bool agrees = memcmp(frame.scores, expected, bench->scanned * sizeof *expected) == 0;
    free(frame.scores);
    program_check(gears_release(bench->scope, place->gears[POOL_SLOT]));
    program_check(gears_release(bench->scope, place->gears[SCORES_SLOT]));
    return agrees;
}

static bool are_equal(gears_scope *scope, gears_gear *one, gears_gear *other) {
    const gears_array *shape = &gears_data_of(one)->array;
    return memcmp(program_acquire(scope, gears_read(one)),
                  program_acquire(scope, gears_read(other)),
                  shape->columns * shape->element_size) == 0;
}

static void report_rate(json_t *result, const char *key, uint64_t evaluations, timings *runs) {
    json_object_set_new(result, key, json_real(1e3 * (double)evaluations / timings_median(runs)));
}

/* The sides take turns. The GPU's first run, which uploads, is not counted. */
static json_t *compare(const bench_state *bench, gears_runtime *runtime, gears_processor on) {
    nursery places[] = {{&bench->job, bench->population, .on = GEARS_CPU},
                        {&bench->job, bench->population, .on = GEARS_CUDA}};
    size_t sides = on == GEARS_CUDA ? 2 : 1;
    for (size_t side = 0; side < sides; side++) {
        nursery_open(bench->scope, &places[side]);
        plant(bench, &places[side]);
        breed_once(bench, &places[side], &(timings){0});
    }
    timings runs[2] = {0};
    timings scans = {0};
    bool agrees = true;
    for (uint64_t repeat = 0; repeat < bench->repeats; repeat++) {
        for (size_t side = 0; side < sides; side++) {
            breed_once(bench, &places[side], &runs[side]);
        }
        agrees &= scan_once(bench, &places[0], &scans);
    }
    json_t *result = program_describe(runtime, on);
    json_object_set_new(result, "columns", json_integer((json_int_t)bench->job.coverage.columns));
    report_rate(result, "scan_per_second", bench->scanned, &scans);
    report_rate(result, "cpu_per_second", bench->population, &runs[0]);
    if (on == GEARS_CUDA) {
        report_rate(result, "gpu_per_second", bench->population, &runs[1]);
        agrees &=
            are_equal(bench->scope, places[0].gears[SCORES_SLOT], places[1].gears[SCORES_SLOT]) &&
            are_equal(bench->scope, places[0].gears[POOL_SLOT], places[1].gears[POOL_SLOT]);
    }
    json_object_set_new(result, "verified", json_boolean(agrees));
    return result;
}

static void write_lists(const bench_state *bench, const char *path) {
    FILE *stream = output_open(path);
    for (size_t test = 0; test < bench->tests; test++) {
        for (size_t statement = 0; statement < bench->statements; statement++) {
            if (bench->bytes[test * bench->statements + statement]) {
                fprintf(stream, "%zu ", statement);
            }
        }
        fputc('\n', stream);
    }
    output_commit(stream);
}

int main(int argc, char **argv) {
    bench_state bench = {10000, 100000, .population = 2048, .scanned = 64, .repeats = 5};
    const char *output = NULL;
    const program_option options[] = {
        {"tests", "tests (default 10000)", &bench.tests, 1, .most = MAX_TESTS},
        {"statements", "statements, rounded down to twenties (default 100000)", &bench.statements,
         FUNCTION_STATEMENTS, .most = MAX_STATEMENTS},
        {"population", "children in a run (default 2048)", &bench.population, 1, .most = 1 << 16},
        {"scanned", "those that the scan scores (default 64)", &bench.scanned, 1, .most = 1 << 16},
        {"repeats", "runs of each side (default 5)", &bench.repeats, 1, .most = MAX_REPEATS},
        {"output", "also write the suite, as lists of ids", .text = &output},
        {0}};
    const program_description program = {"gears-bench-prioritize", "Times the scoring of orders.",
                                         options, .has_gpu_path = true, .takes_seed = true};
    program_settings settings = program_start(&program, argc, argv);
    bench.seed = settings.seed;
    bench.statements -= bench.statements % FUNCTION_STATEMENTS;
    bench.scanned = bench.scanned < bench.population ? bench.scanned : bench.population;
    program_need_memory((double)bench.tests *
                        (1.25 * (double)bench.statements + 16 * (double)bench.population));
    gears_runtime *runtime = program_runtime(&settings);
    gears_processor on = program_choose(&settings, runtime, lack_of_kernels(prioritize_ptx), true);
    on = program_fall_back(&settings, runtime, on, (gpu_needs){.ptx = prioritize_ptx});
    bench.scope = gears_runtime_scope(runtime);
    bench.bytes = generate_suite(bench.tests, bench.statements, bench.seed);
    if (output) {
        write_lists(&bench, output);
    }
    bench.job = compact(&bench);
    json_t *result = compare(&bench, runtime, on);
    program_check(gears_runtime_destroy(runtime));
    arena_free(&bench.job.coverage.memory);
    free(bench.bytes);
    return program_finish(&settings, result);
}
