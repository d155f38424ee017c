/* The public calls that create and destroy a gears_cuda_module. See module/user_module.h. */
#include "base/error.h"
#include "cuda/engine/open.h"
#include "cuda/module/user_module.h"

#include <stdlib.h>

static int check_call(gears_runtime *runtime, gears_cuda_module **module) {
    int status = CLEAR_HANDLE(module);
    return status == GEARS_OK ? gears_runtime_check(runtime) : status;
}

/* Registers the module, or else frees it. */
static int hand_out(gears_runtime *runtime, user_module *made, gears_cuda_module **module) {
    device_engine *engine = NULL;
    int status = gears_engine_open(runtime, &engine);
    if (status != GEARS_OK) {
        free(made);
        return status;
    }
    *module = gears_user_module_register(engine, made);
    return GEARS_OK;
}

int gears_cuda_module_create(gears_runtime *runtime, const void *image, size_t size,
                             gears_cuda_module **module) {
    user_module *made = NULL;
    int status = check_call(runtime, module);
    status = status == GEARS_OK ? gears_user_module_make(image, size, &made) : status;
    return status == GEARS_OK ? hand_out(runtime, made, module) : status;
}

int gears_cuda_module_borrow(gears_runtime *runtime, void *kernel, gears_cuda_module **module) {
    user_module *made = NULL;
    int status = check_call(runtime, module);
    status = status == GEARS_OK ? gears_user_module_borrow(kernel, &made) : status;
    return status == GEARS_OK ? hand_out(runtime, made, module) : status;
}

int gears_cuda_module_destroy(gears_runtime *runtime, gears_cuda_module *module) {
    int status = gears_runtime_check(runtime);
    if (status != GEARS_OK || !module) {
        return status;
    }
    return gears_user_module_unregister(runtime_engine(runtime), module);
}
