/* What can be told of a gears_cuda_task by itself. For any thread. */
#include <gears/cuda.h>

#include "base/error.h"
#include "task/device.h"

static bool are_null(void *const *pointers, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (pointers[index]) {
            return false;
        }
    }
    return true;
}

static int check_kernel(const gears_cuda_task *launch) {
    if (!launch->kernel || (!launch->image && !launch->file && !launch->module)) {
        return REFUSE(
            GEARS_ERROR_INVALID,
            "a CudaTask needs a function, or a kernel and an image or a file or a module");
    }
    if (launch->image && launch->module) {
        return REFUSE(GEARS_ERROR_INVALID, "kernel '%s' has both an image and a module",
                      launch->kernel);
    }
    if (launch->library) {
        return REFUSE(GEARS_ERROR_INVALID, "a library is for a function, not for a kernel");
    }
    if (launch->parameter_count > 0 && !launch->parameters) {
        return REFUSE(GEARS_ERROR_INVALID, "kernel '%s' has a parameter count and no list",
                      launch->kernel);
    }
    return GEARS_OK;
}

static int check_function(const gears_cuda_task *launch) {
    if (launch->kernel || launch->image || launch->file || launch->module || launch->parameters ||
        launch->grid[0] || launch->block[0] || launch->shared_bytes) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "a function has no kernel, module, parameters or geometry");
    }
    const gears_cuda_library *library = launch->library;
    if (library && (!library->open || !are_null(library->reserved, 2))) {
        return REFUSE(GEARS_ERROR_INVALID, "a library needs an `open`, and 0 in `reserved`");
    }
    return GEARS_OK;
}

bool gears_device_is_kernel(const gears_cuda_task *launch) {
    return launch->kernel != NULL;
}

int gears_device_check_launch(const gears_cuda_task *launch) {
    if (!launch) {
        return REFUSE(GEARS_ERROR_INVALID, "the segment has no GPU implementation");
    }
    if (!are_null(launch->reserved, sizeof launch->reserved / sizeof(void *))) {
        return REFUSE(GEARS_ERROR_INVALID, "the CudaTask sets a member that this version lacks");
    }
    return launch->function ? check_function(launch) : check_kernel(launch);
}
