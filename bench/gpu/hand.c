#include "gpu/hand.h"

#include <dlfcn.h>

hand_driver driver;

static void *find_in_driver(const char *symbol) {
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol);
    if (!address) {
        program_fail(EXIT_RUN_FAILED, "the CUDA driver has no %s", symbol);
    }
    return address;
}

/* In two steps, so that cuda.h's macro gives the symbol its version first. */
#define TEXT_OF(symbol) #symbol
#define FIND(function)                                                                             \
    driver.function = __extension__(__typeof__(&function)) find_in_driver(TEXT_OF(function));

gears_runtime *hand_start(const program_settings *settings) {
    if (settings->device == DEVICE_CPU) {
        program_fail(EXIT_BAD_INPUT, "--device cpu: this program measures the GPU alone");
    }
    gears_runtime *runtime = program_runtime(settings);
    program_check(gears_cuda_open(runtime, 0));
    HAND_FUNCTIONS(FIND)
    CUdevice gpu = 0;
    CUcontext context = NULL;
    check(driver.cuDeviceGet(&gpu, 0));
    check(driver.cuDevicePrimaryCtxRetain(&context, gpu));
    check(driver.cuCtxSetCurrent(context));
    return runtime;
}

void check(CUresult result) {
    char text[256];
    if (result != CUDA_SUCCESS) {
        program_fail(EXIT_RUN_FAILED, "%s",
                     gears_cuda_result_format((int)result, text, sizeof text));
    }
}

CUfunction hand_kernel(const char *ptx, const char *name) {
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    check(driver.cuModuleLoadDataEx(&module, ptx, 0, NULL, NULL));
    check(driver.cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

CUstream hand_stream(void) {
    CUstream stream = NULL;
    check(driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

CUdeviceptr hand_allocate(const void *contents, size_t bytes) {
    CUdeviceptr address = 0;
    check(driver.cuMemAlloc(&address, bytes));
    if (contents) {
        hand_upload(address, contents, bytes);
    }
    return address;
}

/* A copy from pageable memory may return early, and our streams do not wait for its stream. */
void hand_upload(CUdeviceptr to, const void *from, size_t bytes) {
    check(driver.cuMemcpyHtoD(to, from, bytes));
    check(driver.cuStreamSynchronize(NULL));
}

CUgraph hand_graph_begin(void) {
    CUgraph graph = NULL;
    check(driver.cuGraphCreate(&graph, 0));
    return graph;
}

CUgraphNode hand_graph_add(CUgraph graph, const hand_launch *launch, const CUgraphNode *earlier,
                           size_t count) {
    const CUDA_KERNEL_NODE_PARAMS kernel = {launch->kernel,
                                            launch->blocks,
                                            1,
                                            1,
                                            launch->threads,
                                            1,
                                            1,
                                            .kernelParams = launch->parameters};
    CUgraphNode node = NULL;
    check(driver.cuGraphAddKernelNode(&node, graph, count > 0 ? earlier : NULL, count, &kernel));
    return node;
}

CUgraphExec hand_graph_end(CUgraph graph) {
    CUgraphExec instance = NULL;
    check(driver.cuGraphInstantiate(&instance, graph, 0));
    check(driver.cuGraphDestroy(graph));
    return instance;
}

void time_job(timings *runs, void *state, contest_job *job) {
    gears_time time = {0};
    gears_time_start(&time);
    job(state);
    gears_time_stop(&time);
    timings_add(runs, time);
}

size_t fastest_of(timings *runs, size_t count) {
    size_t fastest = 0;
    for (size_t way = 1; way < count; way++) {
        fastest = timings_median(&runs[way]) < timings_median(&runs[fastest]) ? way : fastest;
    }
    return fastest;
}

void contest_run(contest *runs, void *state, contest_job *on_gears, contest_job *by_hand) {
    time_job(&runs->gears, state, on_gears);
    time_job(&runs->by_hand, state, by_hand);
}

static json_t *range_of(const timings *runs, double divisor) {
    return json_pack("[ff]", runs->ms[0] / divisor, runs->ms[runs->count - 1] / divisor);
}

void contest_report(json_t *result, const char *name, contest *runs, const char *unit,
                    double divisor) {
    double gears = timings_median(&runs->gears) / divisor;
    double by_hand = timings_median(&runs->by_hand) / divisor;
    json_object_set_new(result, name,
                        json_pack("{ss sf so sf so sf}", "unit", unit, "gears", gears,
                                  "gears_range", range_of(&runs->gears, divisor), "by_hand",
                                  by_hand, "by_hand_range", range_of(&runs->by_hand, divisor),
                                  "speedup", by_hand / gears));
}

int hand_finish(const program_settings *settings, gears_runtime *runtime, json_t *result,
                bool verified) {
    gears_cuda_info gpu;
    program_check(gears_cuda_describe(runtime, 0, &gpu));
    json_object_update_new(result, json_pack("{ss sI sb}", "gpu", gpu.name, "workers",
                                             (json_int_t)gears_runtime_workers(runtime), "verified",
                                             verified));
    program_check(gears_runtime_destroy(runtime));
    return program_finish(settings, result);
}
