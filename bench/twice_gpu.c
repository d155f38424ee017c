/* twice with the data on the device: Gears beside the same kernel launched by hand through the
 * Driver API, in turns. The hand-written side makes one launch a round, whatever --tasks is. Both
 * are timed on the host, from the first launch or submission until the wait returns. */
#include "measure.h"
#include "twice/graph.h"

#include <gears/cuda.h>

#include <cuda.h>
#include <dlfcn.h>

enum {
    ROUNDS = 30, /* with one more to put the data on the device, each element still tells */
    BLOCK = 256,
    ELEMENTS_PER_BLOCK = 4 * BLOCK
};

typedef struct {
    __typeof__(&cuLaunchKernel) launch; /* found beforehand, so that the search is not timed */
    __typeof__(&cuStreamSynchronize) synchronize;
    CUfunction kernel;
    CUstream stream;
    CUdeviceptr values;
    size_t length;
} by_hand;

/* The program must start where there is no driver, so it does not link to one. */
static void *find_in_driver(const char *symbol) {
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol);
    if (!address) {
        program_fail(EXIT_RUN_FAILED, "the CUDA driver has no %s", symbol);
    }
    return address;
}

#define TEXT_OF(symbol) #symbol
#define DRIVER(function) (__extension__(__typeof__(&function)) find_in_driver(TEXT_OF(function)))

static void check(CUresult result) {
    if (result != CUDA_SUCCESS) {
        program_fail(EXIT_RUN_FAILED, "a driver call failed with error %d", (int)result);
    }
}

static by_hand open_by_hand(size_t length) {
    by_hand hand = {DRIVER(cuLaunchKernel), DRIVER(cuStreamSynchronize), .length = length};
    CUdevice gpu = 0;
    CUcontext context = NULL;
    CUmodule module = NULL;
    check(DRIVER(cuDeviceGet)(&gpu, 0));
    check(DRIVER(cuDevicePrimaryCtxRetain)(&context, gpu));
    check(DRIVER(cuCtxSetCurrent)(context));
    check(DRIVER(cuModuleLoadData)(&module, twice_ptx));
    check(DRIVER(cuModuleGetFunction)(&hand.kernel, module, "twice"));
    check(DRIVER(cuStreamCreate)(&hand.stream, CU_STREAM_NON_BLOCKING));
    check(DRIVER(cuMemAlloc)(&hand.values, length * sizeof(uint32_t)));
    return hand;
}

static void run_by_hand(by_hand *hand, unsigned rounds) {
    void *parameters[] = {&hand->values, &hand->length};
    unsigned blocks = (unsigned)((hand->length + ELEMENTS_PER_BLOCK - 1) / ELEMENTS_PER_BLOCK);
    for (unsigned round = 0; round < rounds; round++) {
        check(hand->launch(hand->kernel, blocks, 1, 1, BLOCK, 1, 1, 0, hand->stream, parameters,
                           NULL));
    }
    check(hand->synchronize(hand->stream));
}

static uint32_t *acquire(const twice_graph *graph, unsigned mode) {
    program_check(gears_acquire(graph->scope, gears_use(graph->array, mode), GEARS_FOREVER, NULL));
    return gears_data_of(graph->array)->array.pointer;
}

/* It borrows the gear's pinned memory to copy from and to. */
static bool measure_by_hand(by_hand *hand, const twice_graph *graph, timings *runs) {
    size_t bytes = hand->length * sizeof(uint32_t);
    uint32_t *values = acquire(graph, GEARS_WRITE);
    fill_values(values, hand->length);
    check(DRIVER(cuMemcpyHtoDAsync)(hand->values, values, bytes, hand->stream));
    run_by_hand(hand, 1);
    gears_time time = {0};
    gears_time_start(&time);
    run_by_hand(hand, ROUNDS);
    gears_time_stop(&time);
    timings_add(runs, time);
    check(DRIVER(cuMemcpyDtoH)(values, hand->values, bytes));
    bool verified = values_are_doubled(values, hand->length, ROUNDS + 1);
    program_check(gears_release(graph->scope, graph->array));
    return verified;
}

static bool measure_gears(const twice_graph *graph, size_t length, timings *runs) {
    fill_values(acquire(graph, GEARS_WRITE), length);
    program_check(gears_release(graph->scope, graph->array));
    program_check(twice_run(graph, 1, false));
    gears_time time = {0};
    gears_time_start(&time);
    program_check(twice_run(graph, ROUNDS, false));
    gears_time_stop(&time);
    timings_add(runs, time);
    bool verified = values_are_doubled(acquire(graph, GEARS_READ), length, ROUNDS + 1);
    program_check(gears_release(graph->scope, graph->array));
    return verified;
}

int main(int argc, char **argv) {
    uint64_t length = 1 << 27;
    uint64_t tasks = 1;
    uint64_t repeats = 11;
    const program_option options[] = {
        {"length", "elements (default 2^27)", &length, 1, .most = INT32_MAX},
        {"tasks", "Gears tasks a round (default 1)", &tasks, 1, .most = 1 << 20},
        {"repeats", "runs of each side (default 11)", &repeats, 1, .most = MAX_REPEATS},
        {0}};
    const program_description program = {"gears-bench-twice-gpu",
                                         "Times twice beside a hand-launched kernel.", options,
                                         .has_gpu_path = true};
    program_settings settings = program_start(&program, argc, argv);
    if (settings.device == DEVICE_CPU) {
        program_fail(EXIT_BAD_INPUT, "--device cpu: this program measures the GPU alone");
    }
    check_array_size(length, tasks);
    gears_runtime *runtime = program_runtime(&settings);
    const char *name = NULL;
    program_check(gears_cuda_open(runtime, &name));
    twice_graph graph = {.scope = gears_runtime_scope(runtime), .slices = tasks, .on = GEARS_CUDA};
    gears_data *data = GEARS_VECTOR(uint32_t, NULL, length);
    data->array.place = GEARS_PINNED;
    program_check(gears_create(graph.scope, data, &graph.array));
    program_check(twice_slice(&graph));
    program_check(twice_warm_up(&graph));
    by_hand hand = open_by_hand(length);

    timings gears = {0};
    timings peer = {0};
    bool verified = true;
    for (uint64_t repeat = 0; repeat < repeats; repeat++) {
        verified &= measure_gears(&graph, length, &gears);
        verified &= measure_by_hand(&hand, &graph, &peer);
    }

    json_t *result = json_pack("{ss sI sI si sb}", "gpu", name, "length", (json_int_t)length,
                               "tasks", (json_int_t)tasks, "rounds", ROUNDS, "verified", verified);
    gears_runtime_destroy(runtime);
    double bytes = 2.0 * sizeof(uint32_t) * (double)length * ROUNDS;
    double gears_ms = timings_report(result, "gears", &gears, bytes);
    double peer_ms = timings_report(result, "by_hand", &peer, bytes);
    json_object_set_new(result, "ratio", json_real(peer_ms / gears_ms));
    return program_finish(&settings, result);
}
