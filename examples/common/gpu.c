#include "common/gpu.h"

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
