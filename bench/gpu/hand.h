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
    X(cuModuleLoadData)                                                                            \
    X(cuModuleGetFunction)                                                                         \
    X(cuStreamCreate)                                                                              \
    X(cuStreamSynchronize)                                                                         \
    X(cuMemAlloc)                                                                                  \
    X(cuMemAllocHost)                                                                              \
    X(cuMemcpyDtoDAsync)                                                                           \
    X(cuStreamBeginCapture)                                                                        \
    X(cuStreamEndCapture)                                                                          \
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

/* Two ways to do one job, timed in turns. */
typedef struct {
    timings gears;
    timings by_hand;
} contest;

typedef void contest_job(void *state);

/* Times each side once. */
void contest_run(contest *runs, void *state, contest_job *on_gears, contest_job *by_hand);

/* Adds NAME: both sides' medians and ranges, each divided by `divisor`, and Gears' speed-up. */
void contest_report(json_t *result, const char *name, contest *runs, const char *unit,
                    double divisor);

/* As program_finish, with the GPU's name and the verdict added. It destroys the runtime. */
int hand_finish(const program_settings *settings, gears_runtime *runtime, json_t *result,
                bool verified);

#endif
