#include "common/gpu.h"

#include <dlfcn.h>
#include <string.h>

gears_processor program_choose(const program_settings *settings, gears_runtime *runtime,
                               const char *lack, bool gpu_is_faster) {
    if (settings->device == DEVICE_CPU || (settings->device == DEVICE_AUTO && !gpu_is_faster)) {
        return GEARS_CPU;
    }
    if (!lack && gears_cuda_open(runtime, 0) == GEARS_OK) {
        return GEARS_CUDA;
    }
    if (settings->device == DEVICE_CUDA) {
        program_fail(EXIT_RUN_FAILED, "--device cuda: %s", lack ? lack : gears_last_error());
    }
    return GEARS_CPU;
}

size_t program_budget(gears_runtime *runtime) {
    gears_cuda_info gpu;
    program_check(gears_cuda_describe(runtime, 0, &gpu));
    return gpu.budget;
}

/* Gears loads a module only to launch one of its kernels, so this asks the driver itself. ISO C
 * has no cast from what dlsym returns to a function. */
static int load_ptx(gears_context *ctx, const gears_cuda_call *call) {
    int (*load)(void **module, const void *image, unsigned, int *options, void **values) = NULL;
    int (*unload)(void *module) = NULL;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (driver) {
        memcpy(&load, &(void *){dlsym(driver, "cuModuleLoadDataEx")}, sizeof load);
        memcpy(&unload, &(void *){dlsym(driver, "cuModuleUnload")}, sizeof unload);
        dlclose(driver); /* Gears keeps it open */
    }
    void *module = NULL;
    if (!load || !unload || load(&module, call->user, 0, NULL, NULL) != 0) {
        return gears_fail(ctx, "the driver does not load the program's PTX");
    }
    unload(module);
    return GEARS_OK;
}

GEARS_CODE(try_gpu, gears_cuda_task, trial) {
    return gears_cuda_launch(ctx, trial, NULL);
}

static bool succeeds_on_gpu(gears_runtime *runtime, gears_cuda_function *function,
                            const void *user) {
    gears_scope *scope = gears_runtime_scope(runtime);
    gears_cuda_task trial = {.function = function, .user = (void *)user};
    program_check(gears_submit(scope, &(gears_task){.code = &try_gpu, .arguments = &trial}));
    return gears_wait(scope, GEARS_FOREVER) == GEARS_OK;
}

gears_processor program_fall_back(const program_settings *settings, gears_runtime *runtime,
                                  gears_processor on, gpu_needs needs) {
    if (on == GEARS_CPU || settings->device != DEVICE_AUTO) {
        return on;
    }
    bool is_able =
        needs.task_bytes <= program_budget(runtime) &&
        (!needs.ptx || succeeds_on_gpu(runtime, load_ptx, needs.ptx)) &&
        (!needs.start_libraries || succeeds_on_gpu(runtime, needs.start_libraries, NULL));
    return is_able ? GEARS_CUDA : GEARS_CPU;
}

json_t *program_describe(gears_runtime *runtime, gears_processor on) {
    json_int_t workers = (json_int_t)gears_runtime_workers(runtime);
    if (on == GEARS_CPU) {
        return json_pack("{ss sI}", "device", "cpu", "workers", workers);
    }
    gears_cuda_info gpu;
    program_check(gears_cuda_describe(runtime, 0, &gpu));
    return json_pack("{ss ss sI sI sI sI sI}", "device", "cuda", "gpu", gpu.name, "workers",
                     workers, "uploaded_bytes", (json_int_t)gpu.uploaded, "downloaded_bytes",
                     (json_int_t)gpu.downloaded, "evictions", (json_int_t)gpu.evictions,
                     "cuda_graphs", (json_int_t)gpu.graphs);
}
