/* The public calls that create and destroy a gears_cuda_module. See module/user_module.h. */
#include "base/error.h"
#include "cuda/engine/open.h"
#include "cuda/module/user_module.h"

#include <stdlib.h>

int gears_cuda_module_create(gears_runtime *runtime, const void *image, size_t size,
                             gears_cuda_module **module) {
    if (CLEAR_HANDLE(module) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    user_module *made = NULL;
    device_engine *engine = NULL;
    int status = gears_runtime_check(runtime);
    if (status == GEARS_OK) {
        status = gears_user_module_make(image, size, &made);
    }
    if (status == GEARS_OK) {
        status = gears_engine_open(runtime, &engine);
    }
    if (status != GEARS_OK) {
        free(made);
        return status;
    }
    *module = gears_user_module_register(engine, made);
    return GEARS_OK;
}

int gears_cuda_module_destroy(gears_runtime *runtime, gears_cuda_module *module) {
    int status = gears_runtime_check(runtime);
    if (status != GEARS_OK || !module) {
        return status;
    }
    return gears_user_module_unregister(runtime_engine(runtime), module);
}
