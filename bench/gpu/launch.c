/* What a launch costs: Gears beside hand-written Driver API code, in turns, with a kernel of one
 * thread that adds 1 to a counter. The counter is checked after every run. */
#include "gpu/hand.h"

extern const char bench_ptx[];

static uint64_t launches = 5000;

typedef struct {
    gears_scope *scope;
    gears_gear *counter;
    gears_graph *recorded;
    gears_graph *recorded_functions;
    CUstream stream;
    CUgraphExec built;
    CUdeviceptr on_device;
    uint64_t *pinned;
    bool verified;
} bench_state;

static CUfunction count_kernel;

/* ---- By hand. */

static void launch_count(CUdeviceptr counter, CUstream stream) {
    hand_send(&(hand_launch){count_kernel, 1, 1, (void *[]){&counter, &(size_t){1}}}, stream);
}

static void launch(bench_state *bench) {
    launch_count(bench->on_device, bench->stream);
}

static void chain_by_hand(void *state) {
    bench_state *bench = state;
    for (size_t index = 0; index < launches; index++) {
        launch(bench);
    }
    check(driver.cuStreamSynchronize(bench->stream));
}

static void build_chain(bench_state *bench) {
    const hand_launch launch = {count_kernel, 1, 1, (void *[]){&bench->on_device, &(size_t){1}}};
    CUgraph graph = hand_graph_begin();
    CUgraphNode last = NULL;
    for (size_t index = 0; index < launches; index++) {
        last = hand_graph_add(graph, &launch, &last, last ? 1 : 0);
    }
    bench->built = hand_graph_end(graph);
}

static void graph_by_hand(void *state) {
    bench_state *bench = state;
    check(driver.cuGraphLaunch(bench->built, bench->stream));
    check(driver.cuStreamSynchronize(bench->stream));
}

static void trips_by_hand(void *state) {
    bench_state *bench = state;
    for (size_t index = 0; index < launches; index++) {
        launch(bench);
        check(driver.cuStreamSynchronize(bench->stream));
    }
}

static void copy_trips_by_hand(void *state) {
    bench_state *bench = state;
    for (size_t index = 0; index < launches; index++) {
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

/* As a library such as cuBLAS would, it launches the kernel by itself. */
static int call_count(gears_context *ctx, const gears_cuda_call *call) {
    (void)ctx;
    launch_count((uintptr_t)call->arrays[0].pointer, call->stream);
    return GEARS_OK;
}

static const gears_cuda_task count_call = {.function = call_count, .flags = GEARS_CUDA_CAPTURABLE};
static gears_code call_code = {.name = "call_count", .cuda = &count_call};

GEARS_CODE(take_trip, size_t, trips) {
    return (*trips)++ < launches ? gears_cuda_launch(ctx, &count_launch, &take_trip)
                                 : gears_exit(ctx);
}

static void submit_count(gears_scope *scope, const bench_state *bench, gears_code *code) {
    program_check(gears_submit(
        scope,
        &(gears_task){.code = code, .on = GEARS_CUDA, GEARS_USES(gears_update(bench->counter))}));
}

static void chain_on_gears(void *state) {
    bench_state *bench = state;
    for (size_t index = 0; index < launches; index++) {
        submit_count(bench->scope, bench, &count_code);
    }
    program_check(gears_wait(bench->scope, GEARS_FOREVER));
}

static gears_graph *record_chain(const bench_state *bench, gears_code *code) {
    gears_scope *recorder = NULL;
    program_check(gears_record_begin(gears_runtime_of(bench->scope), &recorder));
    for (size_t index = 0; index < launches; index++) {
        submit_count(recorder, bench, code);
    }
    gears_graph *graph = NULL;
    program_check(gears_record_end(recorder, &graph));
    return graph;
}

static void graph_on_gears(void *state) {
    bench_state *bench = state;
    program_check(gears_replay(bench->scope, bench->recorded));
    program_check(gears_wait(bench->scope, GEARS_FOREVER));
}

static void functions_on_gears(void *state) {
    bench_state *bench = state;
    program_check(gears_replay(bench->scope, bench->recorded_functions));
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
    for (size_t index = 0; index < launches; index++) {
        submit_count(bench->scope, bench, &count_code);
        program_check(gears_wait(bench->scope, GEARS_FOREVER));
    }
}

/* ---- Both. */

static void check_and_clear(bench_state *bench) {
    program_check(gears_acquire(bench->scope, gears_update(bench->counter), GEARS_FOREVER, NULL));
    uint64_t *counter = gears_data_of(bench->counter)->user.pointer;
    check(driver.cuMemcpyDtoH(bench->pinned, bench->on_device, sizeof(uint64_t)));
    bench->verified &= *counter == launches && *bench->pinned == launches;
    *counter = 0;
    *bench->pinned = 0;
    hand_upload(bench->on_device, bench->pinned, sizeof(uint64_t));
    program_check(gears_release(bench->scope, bench->counter));
}

static void prepare(bench_state *bench) {
    count_kernel = hand_kernel(bench_ptx, "count");
    bench->stream = hand_stream();
    program_check(
        gears_create(bench->scope, GEARS_VALUE(uint64_t, &(uint64_t){0}), &bench->counter));
    bench->on_device = hand_allocate(&(uint64_t){0}, sizeof(uint64_t));
    check(driver.cuMemAllocHost((void **)&bench->pinned, sizeof(uint64_t)));
    *bench->pinned = 0;
    build_chain(bench);
    bench->recorded = record_chain(bench, &count_code);
    bench->recorded_functions = record_chain(bench, &call_code);
}

int main(int argc, char **argv) {
    uint64_t repeats = 11;
    const program_option options[] = {
        {"launches", "in each run (default 5000)", &launches, 1, .most = 1 << 20},
        {"repeats", "runs of each side (default 11)", &repeats, 1, .most = MAX_REPEATS},
        {0}};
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
                {"functions", functions_on_gears, graph_by_hand},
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
        contest_report(result, jobs[index].name, &runs, "us", (double)launches / 1000);
    }
    return hand_finish(&settings, runtime, result, bench.verified);
}
