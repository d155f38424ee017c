/* For the hand-written side of the GPU benchmarks: the Driver API, as cuda.h declares it. */
#ifndef BENCH_GPU_HAND_H
#define BENCH_GPU_HAND_H

#include "common/gpu.h"
#include "measure.h"

#include <cuda.h>

#define HAND_FUNCTIONS(X)                                                                          \
    X(cuDeviceGet)                                                                                 \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuCtxSetCurrent)                                                                             \
    X(cuModuleLoadDataEx)                                                                          \
    X(cuModuleGetFunction)                                                                         \
    X(cuStreamCreate)                                                                              \
    X(cuStreamSynchronize)                                                                         \
    X(cuMemAlloc)                                                                                  \
    X(cuMemAllocHost)                                                                              \
    X(cuMemcpyDtoDAsync)                                                                           \
    X(cuGraphCreate)                                                                               \
    X(cuGraphAddKernelNode)                                                                        \
    X(cuGraphDestroy)                                                                              \
    X(cuGraphInstantiate)                                                                          \
    X(cuGraphLaunch)                                                                               \
    X(cuMemcpyHtoD) X(cuMemcpyDtoH) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuLaunchKernel)

#define HAND_MEMBER(function) __typeof__(&function) function;

/* The programs must start where there is no driver, so they do not link to one. */
typedef struct {
    HAND_FUNCTIONS(HAND_MEMBER)
} hand_driver;

extern hand_driver driver;

/* Makes a runtime with the first GPU open, and that GPU's context current; or else exits. */
gears_runtime *hand_start(const program_settings *settings);

/* Exits unless the result is success. */
void check(CUresult result);

CUfunction hand_kernel(const char *ptx, const char *name);
CUstream hand_stream(void);

/* Device memory, with a copy of `contents` unless that is NULL. It lasts as long as the program. */
CUdeviceptr hand_allocate(const void *contents, size_t bytes);

/* Copies to the device, and waits until the bytes are there. */
void hand_upload(CUdeviceptr to, const void *from, size_t bytes);

/* A kernel with its geometry and arguments. */
typedef struct {
    CUfunction kernel;
    unsigned blocks;
    unsigned threads;
    void **parameters;
} hand_launch;

static inline void hand_send(const hand_launch *launch, CUstream stream) {
    check(driver.cuLaunchKernel(launch->kernel, launch->blocks, 1, 1, launch->threads, 1, 1, 0,
                                stream, launch->parameters, NULL));
}

CUgraph hand_graph_begin(void);

/* Adds a node that follows `count` others. */
CUgraphNode hand_graph_add(CUgraph graph, const hand_launch *launch, const CUgraphNode *earlier,
                           size_t count);

/* Instantiates the graph, and destroys it. */
CUgraphExec hand_graph_end(CUgraph graph);

/* Two ways to do one job, timed in turns. */
typedef struct {
    timings gears;
    timings by_hand;
} contest;

typedef void contest_job(void *state);

/* Times one way once. */
void time_job(timings *runs, void *state, contest_job *job);

/* Of several ways by hand, the one with the least median. */
size_t fastest_of(timings *runs, size_t count);

/* Times each side once. */
void contest_run(contest *runs, void *state, contest_job *on_gears, contest_job *by_hand);

/* Adds NAME: both sides' medians and ranges, each divided by `divisor`, and Gears' speed-up. */
void contest_report(json_t *result, const char *name, contest *runs, const char *unit,
                    double divisor);

/* As program_finish, with the GPU's name and the verdict added. It destroys the runtime. */
int hand_finish(const program_settings *settings, gears_runtime *runtime, json_t *result,
                bool verified);

#endif
