#include "cuda/module.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    JIT_LOG_SIZE = 1024
};

struct device_module {
    device_module *next;
    CUmodule handle;
    device_kernel *kernels;
    const void *image; /* NULL for a file */
    char path[];
};

static const char *name_of(const device_module *module) {
    return module->image ? "in memory" : module->path;
}

static int explain_load_failure(device *gpu, const device_module *module, CUresult result,
                                const char *log) {
    int status = gears_driver_check(&gpu->driver, result, "loading the module %s", name_of(module));
    if (result == DRIVER_UNSUPPORTED_PTX_VERSION) {
        int version = 0;
        gpu->driver.version(&version);
        gears_error_format(status, "%s; the driver is for CUDA %d.%d: update it, or use that nvcc",
                           gears_last_error(), version / 1000, version % 1000 / 10);
    }
    return REFUSE(status, "%s%s%s", gears_last_error(), *log ? "\n" : "", log);
}

static int load(device *gpu, device_module *module) {
    char log[JIT_LOG_SIZE] = "";
    CUjit_option options[] = {DRIVER_JIT_ERROR_LOG, DRIVER_JIT_ERROR_LOG_SIZE};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver wants the size in the pointer. */
    void *values[] = {log, (void *)(uintptr_t)(sizeof log - 1)};
    CUresult result = module->image ? gpu->driver.module_load_image(&module->handle, module->image,
                                                                    2, options, values)
                                    : gpu->driver.module_load_file(&module->handle, module->path);
    return result == DRIVER_SUCCESS ? GEARS_OK : explain_load_failure(gpu, module, result, log);
}

static int find_module(device *gpu, const gears_cuda_task *launch, device_module **found) {
    const char *path = launch->image ? "" : launch->file;
    for (*found = gpu->modules; *found; *found = (*found)->next) {
        if ((*found)->image == launch->image && strcmp((*found)->path, path) == 0) {
            return GEARS_OK;
        }
    }
    device_module *module = calloc(1, sizeof *module + strlen(path) + 1);
    if (!module) {
        return no_memory_for("a module");
    }
    module->image = launch->image;
    memcpy(module->path, path, strlen(path) + 1);
    int status = load(gpu, module);
    if (status != GEARS_OK) {
        free(module);
        return status;
    }
    module->next = gpu->modules;
    gpu->modules = module;
    *found = module;
    return GEARS_OK;
}

/* The driver has no count to give: it refuses the first index that is too high. */
static void learn_parameters(device *gpu, device_kernel *kernel) {
    kernel->knows_parameters = gpu->driver.parameter_info != NULL;
    size_t offset = 0;
    size_t size = 0;
    while (kernel->knows_parameters &&
           gpu->driver.parameter_info(kernel->function, kernel->parameter_count, &offset, &size) ==
               DRIVER_SUCCESS) {
        if (kernel->parameter_count < GEARS_CUDA_MAX_PARAMETERS) {
            kernel->parameter_sizes[kernel->parameter_count] = size;
        }
        kernel->parameter_count++;
    }
}

static int add_kernel(device *gpu, device_module *module, const char *name,
                      const device_kernel **added) {
    CUfunction function = NULL;
    int status = DRIVER_CALL(gpu, module_function(&function, module->handle, name),
                             "finding it in the module %s (is it extern \"C\"?)", name_of(module));
    if (status != GEARS_OK) {
        return status;
    }
    device_kernel *kernel = calloc(1, sizeof *kernel + strlen(name) + 1);
    if (!kernel) {
        return no_memory_for("a kernel");
    }
    kernel->function = function;
    memcpy(kernel->name, name, strlen(name) + 1);
    learn_parameters(gpu, kernel);
    kernel->next = module->kernels;
    module->kernels = kernel;
    *added = kernel;
    return GEARS_OK;
}

int gears_kernel_find(device *gpu, const gears_cuda_task *launch, const device_kernel **kernel) {
    device_module *module = NULL;
    int status = find_module(gpu, launch, &module);
    if (status != GEARS_OK) {
        return status;
    }
    for (*kernel = module->kernels; *kernel; *kernel = (*kernel)->next) {
        if (strcmp((*kernel)->name, launch->kernel) == 0) {
            return GEARS_OK;
        }
    }
    return add_kernel(gpu, module, launch->kernel, kernel);
}

void gears_modules_unload(device *gpu) {
    while (gpu->modules) {
        device_module *module = gpu->modules;
        gpu->modules = module->next;
        while (module->kernels) {
            device_kernel *kernel = module->kernels;
            module->kernels = kernel->next;
            free(kernel);
        }
        gpu->driver.module_unload(module->handle);
        free(module);
    }
}
