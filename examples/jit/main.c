/* Kernels that are compiled at run time. Each round has NVRTC build a factor into a kernel, makes a
 * module of the PTX, runs that, and destroys it. */
#include "common/gpu.h"

#include <inttypes.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

static const char source[] =
    "extern \"C\" __device__ const unsigned factor = FACTOR;\n"
    "extern \"C\" __global__ void multiply_by_factor(unsigned long long *values, size_t length) {\n"
    "    size_t index = (size_t)blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (index < length) {\n"
    "        values[index] *= factor;\n"
    "    }\n"
    "}\n";

/* Its module is set for each round, while no task is pending. */
static gears_cuda_task kernel = {.kernel = "multiply_by_factor"};

GEARS_CODE_WITH_CUDA(multiply, uint64_t, factor, &kernel) {
    gears_array values = gears_slot(ctx, 0)->array;
    for (size_t index = 0; index < values.columns; index++) {
        ((uint64_t *)values.pointer)[index] *= *factor;
    }
    return gears_exit(ctx);
}

static void check_nvrtc(nvrtcResult result) {
    if (result != NVRTC_SUCCESS) {
        program_fail(EXIT_RUN_FAILED, "NVRTC: %s", nvrtcGetErrorString(result));
    }
}

static void compile(nvrtcProgram program, uint64_t factor) {
    char definition[32];
    snprintf(definition, sizeof definition, "-DFACTOR=%" PRIu64, factor);
    if (nvrtcCompileProgram(program, 1, (const char *[]){definition}) == NVRTC_SUCCESS) {
        return;
    }
    size_t size = 0;
    check_nvrtc(nvrtcGetProgramLogSize(program, &size));
    char *log = program_allocate(size, 1);
    check_nvrtc(nvrtcGetProgramLog(program, log));
    program_fail(EXIT_RUN_FAILED, "NVRTC cannot compile the kernel:\n%s", log);
}

/* The next PTX may well get this one's address, so it cannot be a description's `image`. */
static gears_cuda_module *make_module(gears_runtime *runtime, uint64_t factor) {
    nvrtcProgram program = NULL;
    check_nvrtc(nvrtcCreateProgram(&program, source, "multiply.cu", 0, NULL, NULL));
    compile(program, factor);
    size_t size = 0;
    check_nvrtc(nvrtcGetPTXSize(program, &size));
    char *ptx = program_allocate(size, 1);
    check_nvrtc(nvrtcGetPTX(program, ptx));
    check_nvrtc(nvrtcDestroyProgram(&program));

    gears_cuda_module *module = NULL;
    program_check(gears_cuda_module_create(runtime, ptx, size, &module));
    free(ptx);
    return module;
}

static void run_round(gears_runtime *runtime, gears_processor on, gears_gear *values,
                      uint64_t factor) {
    gears_scope *scope = gears_runtime_scope(runtime);
    gears_task task = {
        .code = &multiply, .arguments = &factor, .on = on, GEARS_USES(gears_update(values))};
    kernel.module = on == GEARS_CUDA ? make_module(runtime, factor) : NULL;
    program_check(gears_submit(scope, &task));
    program_check(gears_wait(scope, GEARS_FOREVER));
    program_check(gears_cuda_module_destroy(runtime, kernel.module));
}

/* The factors are odd, so that their product never wraps to 0. */
static bool run_and_verify(gears_runtime *runtime, gears_processor on, size_t length,
                           uint64_t rounds) {
    gears_scope *scope = gears_runtime_scope(runtime);
    gears_gear *gear = NULL;
    program_check(
        gears_create(scope, gears_named("values", GEARS_VECTOR(uint64_t, NULL, length)), &gear));
    uint64_t *values = program_acquire(scope, gears_write(gear));
    for (size_t index = 0; index < length; index++) {
        values[index] = index + 1;
    }
    program_check(gears_release(scope, gear));

    uint64_t product = 1;
    for (uint64_t round = 1; round <= rounds; round++) {
        run_round(runtime, on, gear, 2 * round + 1);
        product *= 2 * round + 1;
    }

    values = program_acquire(scope, gears_read(gear));
    bool verified = true;
    for (size_t index = 0; index < length; index++) {
        verified &= values[index] == (index + 1) * product;
    }
    program_check(gears_release(scope, gear));
    return verified;
}

int main(int argc, char **argv) {
    uint64_t length = 1 << 16;
    uint64_t rounds = 10;
    const program_option options[] = {
        {"length", "values to multiply (default 2^16)", &length, 1, .most = INT64_MAX},
        {"rounds", "kernels to compile and run (default 10)", &rounds, 1, .most = INT32_MAX},
        {0}};
    const program_description program = {
        "gears-jit", "Compiles kernels with NVRTC while it runs; give --device cuda to see that.",
        options, .has_gpu_path = true};
    program_settings settings = program_start(&program, argc, argv);
    program_need_memory((double)length * sizeof(uint64_t));
    gears_runtime *runtime = program_runtime(&settings);
    gears_processor on = program_choose(&settings, runtime, NULL, false); /* compiling is slow */

    bool verified = run_and_verify(runtime, on, length, rounds);
    json_t *result = program_describe(runtime, on);
    json_object_update_new(result, json_pack("{sI sI sb}", "length", (json_int_t)length, "rounds",
                                             (json_int_t)rounds, "verified", verified));
    program_check(gears_runtime_destroy(runtime));
    return program_finish(&settings, result);
}
