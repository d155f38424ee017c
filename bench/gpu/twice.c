/* twice on the GPU: Gears beside the same kernel driven by hand through the Driver API, in turns
 * and on the same host memory. Both are timed on the host, until the wait returns. */
#include "gpu/hand.h"
#include "twice/graph.h"

#include <stdlib.h>

enum {
    MOST_ROUNDS = 30, /* with one more to put the data on the device, each element still tells */
    BLOCK = 256,
    ELEMENTS_PER_BLOCK = 4 * BLOCK,
    STREAMS = 4
};

static uint64_t rounds = MOST_ROUNDS;

typedef struct {
    CUfunction kernel;
    CUstream streams[STREAMS];
    CUdeviceptr on_device;
    size_t length;
    size_t chunks;
} by_hand;

/* Each does its job on `values`, which it leaves there doubled, and returns the time that counts.
 */
typedef gears_time hand_job(const by_hand *hand, uint32_t *values);

static void launch(const by_hand *hand, CUdeviceptr values, size_t length, CUstream stream) {
    void *parameters[] = {&values, &length};
    unsigned blocks = (unsigned)((length + ELEMENTS_PER_BLOCK - 1) / ELEMENTS_PER_BLOCK);
    check(driver.cuLaunchKernel(hand->kernel, blocks, 1, 1, BLOCK, 1, 1, 0, stream, parameters,
                                NULL));
}

static gears_time rounds_on_device(const by_hand *hand, uint32_t *values) {
    size_t bytes = hand->length * sizeof *values;
    CUstream stream = hand->streams[0];
    check(driver.cuMemcpyHtoDAsync(hand->on_device, values, bytes, stream));
    launch(hand, hand->on_device, hand->length, stream);
    check(driver.cuStreamSynchronize(stream));
    gears_time time = {0};
    gears_time_start(&time);
    for (unsigned round = 0; round < rounds; round++) {
        launch(hand, hand->on_device, hand->length, stream);
    }
    check(driver.cuStreamSynchronize(stream));
    gears_time_stop(&time);
    check(driver.cuMemcpyDtoH(values, hand->on_device, bytes));
    return time;
}

static gears_time pipeline_chunks(const by_hand *hand, uint32_t *values) {
    gears_time time = {0};
    gears_time_start(&time);
    for (size_t chunk = 0; chunk < hand->chunks; chunk++) {
        size_t first = chunk * hand->length / hand->chunks;
        size_t length = (chunk + 1) * hand->length / hand->chunks - first;
        CUdeviceptr address = hand->on_device + first * sizeof *values;
        CUstream stream = hand->streams[chunk % STREAMS];
        check(driver.cuMemcpyHtoDAsync(address, values + first, length * sizeof *values, stream));
        launch(hand, address, length, stream);
        check(driver.cuMemcpyDtoHAsync(values + first, address, length * sizeof *values, stream));
    }
    for (size_t stream = 0; stream < STREAMS; stream++) {
        check(driver.cuStreamSynchronize(hand->streams[stream]));
    }
    gears_time_stop(&time);
    return time;
}

static gears_time copy_launch_copy(const by_hand *hand, uint32_t *values) {
    gears_time time = {0};
    gears_time_start(&time);
    check(driver.cuMemcpyHtoD(hand->on_device, values, hand->length * sizeof *values));
    launch(hand, hand->on_device, hand->length, NULL);
    check(driver.cuMemcpyDtoH(values, hand->on_device, hand->length * sizeof *values));
    gears_time_stop(&time);
    return time;
}

static gears_time run_gears(const twice_graph *graph, bool stays_on_device) {
    if (stays_on_device) {
        program_check(twice_run(graph, 1, false));
    }
    gears_time time = {0};
    gears_time_start(&time);
    program_check(twice_run(graph, stays_on_device ? rounds : 1, !stays_on_device));
    gears_time_stop(&time);
    return time;
}

static bool take_turns(const twice_graph *graph, const by_hand *hand, hand_job *job,
                       contest *runs) {
    bool stays_on_device = job == rounds_on_device;
    unsigned doublings = stays_on_device ? (unsigned)rounds + 1 : 1;
    fill_values(program_acquire(graph->scope, gears_write(graph->array)), hand->length);
    program_check(gears_release(graph->scope, graph->array));
    timings_add(&runs->gears, run_gears(graph, stays_on_device));
    uint32_t *values = program_acquire(graph->scope, gears_update(graph->array));
    bool verified = values_are_doubled(values, hand->length, doublings);
    fill_values(values, hand->length);
    timings_add(&runs->by_hand, job(hand, values));
    verified &= values_are_doubled(values, hand->length, doublings);
    program_check(gears_release(graph->scope, graph->array));
    return verified;
}

typedef struct {
    gears_scope *scope;
    by_hand hand;
    uint64_t repeats;
    json_t *result;
    bool verified;
} bench_state;

/* With no `memory`, the array is pinned. */
static void compare(bench_state *bench, const char *name, hand_job *job, size_t slices,
                    void *memory) {
    twice_graph graph = {.scope = bench->scope, .slices = slices, .on = GEARS_CUDA};
    gears_data *data = GEARS_VECTOR(uint32_t, memory, bench->hand.length);
    data->array.place = memory ? GEARS_HOST : GEARS_PINNED;
    program_check(memory ? gears_borrow(graph.scope, data, NULL, NULL, &graph.array)
                         : gears_create(graph.scope, data, &graph.array));
    program_check(twice_slice(&graph));
    contest runs = {0};
    for (uint64_t repeat = 0; repeat < bench->repeats; repeat++) {
        bench->verified &= take_turns(&graph, &bench->hand, job, &runs);
    }
    contest_report(bench->result, name, &runs, "ms", job == rounds_on_device ? (double)rounds : 1);
    for (size_t key = 0; key < slices; key++) {
        program_check(gears_unbind(graph.scope, key));
    }
    program_check(gears_destroy(graph.scope, graph.array));
    program_check(gears_wait(graph.scope, GEARS_FOREVER));
}

static void compare_all(bench_state *bench) {
    const size_t many_tasks = 2048;
    void *memory = malloc(bench->hand.length * sizeof(uint32_t));
    if (!memory) {
        program_fail(EXIT_RUN_FAILED, "no memory for the array");
    }
    compare(bench, "on_device", rounds_on_device, 1, NULL);
    compare(bench, "on_device_2048", rounds_on_device, many_tasks, NULL);
    compare(bench, "pinned", pipeline_chunks, bench->hand.chunks, NULL);
    compare(bench, "malloc", copy_launch_copy, bench->hand.chunks, memory);
    compare(bench, "malloc_one_task", copy_launch_copy, 1, memory);
    free(memory);
}

int main(int argc, char **argv) {
    uint64_t length = 1 << 27;
    uint64_t chunks = 32;
    bench_state bench = {.repeats = 11, .verified = true};
    const program_option options[] = {
        {"length", "elements (default 2^27)", &length, 2048, .most = INT32_MAX},
        {"chunks", "pieces to pipeline, on both sides (default 32)", &chunks, 1, .most = 2048},
        {"rounds", "in each run on the device (default 30)", &rounds, 1, .most = MOST_ROUNDS},
        {"repeats", "runs of each side (default 11)", &bench.repeats, 1, .most = MAX_REPEATS},
        {0}};
    const program_description program = {"gears-bench-twice-gpu",
                                         "Times twice beside hand-written Driver API code.",
                                         options, .has_gpu_path = true};
    program_settings settings = program_start(&program, argc, argv);
    program_need_memory(2.0 * (double)length * sizeof(uint32_t));
    gears_runtime *runtime = hand_start(&settings);
    bench.scope = gears_runtime_scope(runtime);
    bench.hand = (by_hand){hand_kernel(twice_ptx, "twice"), .length = length, .chunks = chunks};
    for (size_t stream = 0; stream < STREAMS; stream++) {
        bench.hand.streams[stream] = hand_stream();
    }
    check(driver.cuMemAlloc(&bench.hand.on_device, length * sizeof(uint32_t)));
    bench.result = json_object();
    compare_all(&bench);
    return hand_finish(&settings, runtime, bench.result, bench.verified);
}
