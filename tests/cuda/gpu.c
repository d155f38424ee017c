#include "gpu.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static const gears_cuda_parameter append_parameters[] = {
    {.source = GEARS_CUDA_POINTER},         {.source = GEARS_CUDA_LENGTH},
    {.source = GEARS_CUDA_COLUMNS},         {.source = GEARS_CUDA_STRIDE},
    GEARS_CUDA_MEMBER(append_frame, digit), GEARS_CUDA_MEMBER(append_frame, cycles)};

const gears_cuda_task append_launch = {.kernel = "append",
                                       .image = kernels_ptx,
                                       .parameters = append_parameters,
                                       .parameter_count = 6};
static const gears_cuda_task copy_launch = {.kernel = "copy", .image = kernels_ptx};
static const gears_cuda_task trap_launch = {.kernel = "trap", .image = kernels_ptx};

gears_code append_on_gpu = {
    .name = "append_on_gpu", .frame_size = sizeof(append_frame), .cuda = &append_launch};
gears_code copy_on_gpu = {.name = "copy_on_gpu", .cuda = &copy_launch};
gears_code trap_on_gpu = {.name = "trap_on_gpu", .cuda = &trap_launch};

/* It looks in a child, because a process that has started the driver cannot fork the tests. */
static bool has_gpu(void) {
    pid_t child = fork();
    if (child == 0) {
        start_runtime(1);
        int status = gears_cuda_open(runtime, NULL);
        if (status != GEARS_OK) {
            fprintf(stderr, "%s\n", gears_last_error());
        }
        stop_runtime();
        _exit(status == GEARS_ERROR_NO_DEVICE);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return !WIFEXITED(status) || WEXITSTATUS(status) != 1;
}

const char *test_skip_reason(void) {
    if (!*kernels_ptx) {
        return "the build has no nvcc";
    }
    return has_gpu() ? NULL : "there is no usable GPU";
}
