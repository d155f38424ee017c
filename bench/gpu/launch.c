/* What a launch costs: Gears beside hand-written Driver API code, in turns, with a kernel of one
 * thread that adds 1 to a counter. The counter is checked after every run. */
#include "gpu/hand.h"

extern const char bench_ptx[];

enum {
    LAUNCHES = 5000
};

typedef struct {
    gears_scope *scope;
    gears_gear *counter;
    CUfunction kernel;
    gears_graph *recorded;
    CUstream stream;
    CUgraphExec captured;
    CUdeviceptr on_device;
    uint64_t *pinned;
    bool verified;
} bench_state;

/* ---- By hand. */

static void launch(bench_state *bench) {
    void *parameters[] = {&bench->on_device, &(size_t){1}};
    check(
        driver.cuLaunchKernel(bench->kernel, 1, 1, 1, 1, 1, 1, 0, bench->stream, parameters, NULL));
}

static void chain_by_hand(void *state) {
    bench_state *bench = state;
    for (size_t index = 0; index < LAUNCHES; index++) {
        launch(bench);
    }
    check(driver.cuStreamSynchronize(bench->stream));
}

static void capture_chain(bench_state *bench) {
    CUgraph graph = NULL;
    check(driver.cuStreamBeginCapture(bench->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    for (size_t index = 0; index < LAUNCHES; index++) {
        launch(bench);
    }
    check(driver.cuStreamEndCapture(bench->stream, &graph));
    check(driver.cuGraphInstantiate(&bench->captured, graph, 0));
}

static void graph_by_hand(void *state) {
    bench_state *bench = state;
    check(driver.cuGraphLaunch(bench->captured, bench->stream));
    check(driver.cuStreamSynchronize(bench->stream));
}

static void trips_by_hand(void *state) {
    bench_state *bench = state;
    for (size_t index = 0; index < LAUNCHES; index++) {
        launch(bench);
        check(driver.cuStreamSynchronize(bench->stream));
    }
}

static void copy_trips_by_hand(void *state) {
    bench_state *bench = state;
    for (size_t index = 0; index < LAUNCHES; index++) {
        check(driver.cuMemcpyHtoDAsync(bench->on_device, bench->pinned, sizeof(uint64_t),
                                       bench->stream));
        launch(bench);
        check(driver.cuMemcpyDtoHAsync(bench->pinned, bench->on_device, sizeof(uint64_t),
                                       bench->stream));
        check(driver.cuStreamSynchronize(bench->stream));
    }
}

/* ---- On Gears. */

static const gears_cuda_task count_launch = {.kernel = "count", .image = bench_ptx, .block = {1}};
static gears_code count_code = {.name = "count", .cuda = &count_launch};

GEARS_CODE(take_trip, size_t, trips) {
    return (*trips)++ < LAUNCHES ? gears_cuda_launch(ctx, &count_launch, &take_trip)
                                 : gears_exit(ctx);
}

static void submit_count(gears_scope *scope, const bench_state *bench) {
    program_check(gears_submit(scope, &(gears_task){.code = &count_code,
                                                    .on = GEARS_CUDA,
                                                    GEARS_USES(gears_update(bench->counter))}));
}

static void chain_on_gears(void *state) {
    bench_state *bench = state;
    for (size_t index = 0; index < LAUNCHES; index++) {
        submit_count(bench->scope, bench);
    }
    program_check(gears_wait(bench->scope, GEARS_FOREVER));
}

static void record_chain(bench_state *bench) {
    gears_scope *recorder = NULL;
    program_check(gears_record_begin(gears_runtime_of(bench->scope), &recorder));
    for (size_t index = 0; index < LAUNCHES; index++) {
        submit_count(recorder, bench);
    }
    program_check(gears_record_end(recorder, &bench->recorded));
}

static void graph_on_gears(void *state) {
    bench_state *bench = state;
    program_check(gears_replay(bench->scope, bench->recorded));
    program_check(gears_wait(bench->scope, GEARS_FOREVER));
}

static void run_trips(bench_state *bench, unsigned mode) {
    program_check(
        gears_submit(bench->scope, &(gears_task){.code = &take_trip,
                                                 GEARS_USES(gears_use(bench->counter, mode))}));
    program_check(gears_wait(bench->scope, GEARS_FOREVER));
}

static void trips_on_gears(void *state) {
    bench_state *bench = state;
    run_trips(bench, GEARS_UPDATE | GEARS_ORDER_ONLY);
}

static void copy_trips_on_gears(void *state) {
    bench_state *bench = state;
    run_trips(bench, GEARS_UPDATE);
}

static void waits_on_gears(void *state) {
    bench_state *bench = state;
    for (size_t index = 0; index < LAUNCHES; index++) {
        submit_count(bench->scope, bench);
        program_check(gears_wait(bench->scope, GEARS_FOREVER));
    }
}

/* ---- Both. */

static void check_and_clear(bench_state *bench) {
    program_check(gears_acquire(bench->scope, gears_update(bench->counter), GEARS_FOREVER, NULL));
    uint64_t *counter = gears_data_of(bench->counter)->user.pointer;
    check(driver.cuMemcpyDtoH(bench->pinned, bench->on_device, sizeof(uint64_t)));
    bench->verified &= *counter == LAUNCHES && *bench->pinned == LAUNCHES;
    *counter = 0;
    *bench->pinned = 0;
    check(driver.cuMemcpyHtoD(bench->on_device, bench->pinned, sizeof(uint64_t)));
    program_check(gears_release(bench->scope, bench->counter));
}

static void prepare(bench_state *bench) {
    bench->kernel = hand_kernel(bench_ptx, "count");
    bench->stream = hand_stream();
    program_check(
        gears_create(bench->scope, GEARS_VALUE(uint64_t, &(uint64_t){0}), &bench->counter));
    check(driver.cuMemAlloc(&bench->on_device, sizeof(uint64_t)));
    check(driver.cuMemAllocHost((void **)&bench->pinned, sizeof(uint64_t)));
    *bench->pinned = 0;
    check(driver.cuMemcpyHtoD(bench->on_device, bench->pinned, sizeof(uint64_t)));
    capture_chain(bench);
    record_chain(bench);
}

int main(int argc, char **argv) {
    uint64_t repeats = 11;
    const program_option options[] = {
        {"repeats", "runs of each side (default 11)", &repeats, 1, .most = MAX_REPEATS}, {0}};
    const program_description program = {"gears-bench-launch",
                                         "Times launches beside hand-written Driver API code.",
                                         options, .has_gpu_path = true};
    program_settings settings = program_start(&program, argc, argv);
    gears_runtime *runtime = hand_start(&settings);
    bench_state bench = {.scope = gears_runtime_scope(runtime), .verified = true};
    prepare(&bench);

    const struct {
        const char *name;
        contest_job *on_gears;
        contest_job *by_hand;
    } jobs[] = {{"chain", chain_on_gears, chain_by_hand},
                {"graph", graph_on_gears, graph_by_hand},
                {"round_trip", trips_on_gears, trips_by_hand},
                {"trip_with_copies", copy_trips_on_gears, copy_trips_by_hand},
                {"submit_and_wait", waits_on_gears, trips_by_hand}};
    json_t *result = json_object();
    for (size_t index = 0; index < sizeof jobs / sizeof jobs[0]; index++) {
        contest runs = {0};
        for (uint64_t repeat = 0; repeat < repeats; repeat++) {
            contest_run(&runs, &bench, jobs[index].on_gears, jobs[index].by_hand);
            check_and_clear(&bench);
        }
        contest_report(result, jobs[index].name, &runs, "us", LAUNCHES / 1000.0);
    }
    return hand_finish(&settings, runtime, result, bench.verified);
}
