/* gears-server beside the same server on uv_queue_work, with as many threads. They take turns. */
#include "measure.h"
#include "server/pool.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    uint64_t window;
    uint64_t steps;
    uint64_t share; /* it has the requests over this */
} server_load;

static const server_load loads[] = {{"one_at_a_time", 1, 1000, 20},
                                    {"empty", 512, 0, 1},
                                    {"short", 512, 1000, 1},
                                    {"long", 512, 30000, 10}};

typedef struct {
    timings each_us;
    timings median_us;
    timings p99_us;
} side_runs;

static void add_figure(timings *runs, double figure) {
    runs->ms[runs->count++] = figure;
}

static bool run_side(const back_end *jobs, const server_settings *settings, side_runs *runs) {
    server_result result = server_run(jobs, settings);
    add_figure(&runs->each_us, 1e6 * result.seconds / (double)settings->requests);
    add_figure(&runs->median_us, result.median_us);
    add_figure(&runs->p99_us, result.p99_us);
    return result.verified && result.failed == 0;
}

static json_t *describe(side_runs *runs) {
    return json_pack("{sf sf sf}", "each_us", timings_median(&runs->each_us), "median_us",
                     timings_median(&runs->median_us), "p99_us", timings_median(&runs->p99_us));
}

static json_t *compare(const server_settings *settings, uint64_t repeats, bool *verified) {
    side_runs gears = {0};
    side_runs pool = {0};
    for (uint64_t repeat = 0; repeat < repeats; repeat++) {
        *verified &= run_side(&gears_back_end, settings, &gears);
        *verified &= run_side(&pool_back_end, settings, &pool);
    }
    return json_pack("{so so sf}", "gears", describe(&gears), "uv_queue_work", describe(&pool),
                     "ratio", timings_median(&pool.each_us) / timings_median(&gears.each_us));
}

/* Returns how many. */
static size_t size_pool_as_runtime(const program_settings *settings) {
    gears_runtime *runtime = program_runtime(settings);
    size_t workers = gears_runtime_workers(runtime);
    program_check(gears_runtime_destroy(runtime));
    char text[24];
    snprintf(text, sizeof text, "%zu", workers);
    setenv("UV_THREADPOOL_SIZE", text, 1);
    return workers;
}

int main(int argc, char **argv) {
    uint64_t requests = 100000;
    uint64_t repeats = 5;
    const program_option options[] = {
        {"requests", "of the largest load (default 100,000)", &requests, 20, .most = UINT32_MAX},
        {"repeats", "runs of each side (default 5)", &repeats, 1, .most = MAX_REPEATS},
        {0}};
    const program_description program = {
        "gears-bench-server", "Times gears-server beside libuv's thread pool.", .options = options};
    program_settings settings = program_start(&program, argc, argv);
    size_t workers = size_pool_as_runtime(&settings);
    bool verified = true;
    json_t *result = json_pack("{sI}", "workers", (json_int_t)workers);
    for (const server_load *load = loads; load < loads + sizeof loads / sizeof *loads; load++) {
        server_settings wanted = {.requests = requests / load->share,
                                  .window = load->window,
                                  .pending = 256,
                                  .steps = load->steps,
                                  .timeout_ms = 10000,
                                  .workers = workers};
        json_object_set_new(result, load->name, compare(&wanted, repeats, &verified));
    }
    json_object_set_new(result, "verified", json_boolean(verified));
    return program_finish(&settings, result);
}
