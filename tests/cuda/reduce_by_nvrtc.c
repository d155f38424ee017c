#include "reduce_by_nvrtc.h"

#include <nvrtc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* The build embeds these two sources. */
extern const char reduce_header[];
extern const char reduce_kernels[];

/* Returns whether there was anything to print. */
static bool print_log(nvrtcProgram program) {
    size_t size = 0;
    nvrtcGetProgramLogSize(program, &size);
    char *log = calloc(size + 1, 1);
    if (log && nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS) {
        fputs(log, stderr);
    }
    free(log);
    return size > 1;
}

static char *ptx_of(nvrtcProgram program) {
    size_t size = 0;
    char *ptx = nvrtcGetPTXSize(program, &size) == NVRTC_SUCCESS ? malloc(size) : NULL;
    if (ptx && nvrtcGetPTX(program, ptx) != NVRTC_SUCCESS) {
        free(ptx);
        return NULL;
    }
    return ptx;
}

char *compile_reduce_kernels(void) {
    const char *const headers[] = {reduce_header};
    const char *const names[] = {"gears/reduce.cuh"};
    const char *const options[] = {"--std=c++17"};
    nvrtcProgram program = NULL;
    nvrtcResult result =
        nvrtcCreateProgram(&program, reduce_kernels, "reduce.cu", 1, headers, names);
    if (result != NVRTC_SUCCESS) {
        fprintf(stderr, "%s\n", nvrtcGetErrorString(result));
        return NULL;
    }
    result = nvrtcCompileProgram(program, 1, options);
    bool has_complaints = print_log(program);
    char *ptx = result == NVRTC_SUCCESS && !has_complaints ? ptx_of(program) : NULL;
    nvrtcDestroyProgram(&program);
    return ptx;
}
