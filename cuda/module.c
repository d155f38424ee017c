#include "cuda/module.h"

#include "base/error.h"
#include "cuda/image.h"

#include <stdlib.h>

enum {
    JIT_LOG_SIZE = 1024
};

struct device_module {
    device_module *next;
    CUmodule handle;
    device_kernel *kernels;
    const void *image; /* NULL for a file */
    char *bytes;       /* of a file; the driver may load its kernels from these later */
    char path[];
};

static void explain_version(const device *gpu, const char *image, int status) {
    char version[16];
    bool is_text = gears_image_ptx_version(image, version);
    size_t major = gpu->facts.driver_version / 1000;
    size_t minor = gpu->facts.driver_version % 1000 / 10;
    gears_error_format(
        status,
        "%s. The PTX is %s%s, and the driver is for CUDA %zu.%zu: update the driver, "
        "build with nvcc %zu.%zu or older, or give a cubin or fatbin for sm_%zu",
        gears_last_error(), is_text ? "of version " : "from a newer nvcc", is_text ? version : "",
        major, minor, major, minor, gpu->facts.capability);
}

static int load_image(device *gpu, device_module *module, const char *image) {
    char log[JIT_LOG_SIZE] = "";
    CUjit_option options[] = {DRIVER_JIT_ERROR_LOG, DRIVER_JIT_ERROR_LOG_SIZE};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver wants the size in the pointer. */
    void *values[] = {log, (void *)(uintptr_t)(sizeof log - 1)};
    CUresult result = gears_device_driver(gpu)->module_load(
        &module->handle, gears_image_start(image), 2, options, values);
    int status = gears_device_check(gpu, result, "loading it on GPU %zu, an sm_%zu", gpu->index,
                                    gpu->facts.capability);
    if (result == DRIVER_UNSUPPORTED_PTX_VERSION) {
        explain_version(gpu, image, status);
    } else if (result == DRIVER_INVALID_IMAGE) {
        gears_error_format(status,
                           "%s. A module is a cubin, a fatbin, or PTX in ASCII with LF or CRLF "
                           "line ends; `nvcc --ptx` makes one of a .cu file",
                           gears_last_error());
    }
    return status == GEARS_OK || !*log ? status : REFUSE(status, "%s\n%s", gears_last_error(), log);
}

static int load(device *gpu, device_module *module) {
    if (module->image) {
        return load_image(gpu, module, module->image);
    }
    int status = gears_image_read(module->path, &module->bytes);
    return status == GEARS_OK ? load_image(gpu, module, module->bytes) : status;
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
        free(module->bytes);
        free(module);
        return status;
    }
    module->next = gpu->modules;
    gpu->modules = module;
    *found = module;
    return GEARS_OK;
}

/* The driver has no count to give: it refuses the first index that is too high. */
static CUresult learn_parameters(const cuda_driver *driver, device_kernel *kernel) {
    kernel->knows_parameters = driver->parameter_info != NULL;
    while (kernel->knows_parameters) {
        size_t offset = 0;
        size_t size = 0;
        CUresult result =
            driver->parameter_info(kernel->function, kernel->parameter_count, &offset, &size);
        if (result != DRIVER_SUCCESS) {
            return result == DRIVER_INVALID_VALUE ? DRIVER_SUCCESS : result;
        }
        if (kernel->parameter_count < GEARS_CUDA_MAX_PARAMETERS) {
            kernel->parameter_sizes[kernel->parameter_count] = size;
        }
        kernel->parameter_count++;
    }
    return DRIVER_SUCCESS;
}

static int learn_kernel(device *gpu, const device_module *module, device_kernel *kernel) {
    int status = DEVICE_CALL(gpu, module_function(&kernel->function, module->handle, kernel->name),
                             "finding it (is it extern \"C\"?)");
    if (status != GEARS_OK) {
        return status;
    }
    const cuda_driver *driver = gears_device_driver(gpu);
    int threads = 0;
    CUresult result = driver->function_get(&threads, DRIVER_FUNCTION_MAX_THREADS, kernel->function);
    kernel->most_threads = (size_t)threads;
    result = result == DRIVER_SUCCESS ? learn_parameters(driver, kernel) : result;
    return gears_device_check(gpu, result, "asking about it");
}

static int add_kernel(device *gpu, device_module *module, const char *name, device_kernel **added) {
    device_kernel *kernel = calloc(1, sizeof *kernel + strlen(name) + 1);
    if (!kernel) {
        return no_memory_for("a kernel");
    }
    memcpy(kernel->name, name, strlen(name) + 1);
    int status = learn_kernel(gpu, module, kernel);
    if (status != GEARS_OK) {
        free(kernel);
        return status;
    }
    kernel->next = module->kernels;
    module->kernels = kernel;
    *added = kernel;
    return GEARS_OK;
}

int gears_kernel_find(device *gpu, const gears_cuda_task *launch, device_kernel **kernel) {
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
        gpu->hub->driver.module_unload(module->handle);
        free(module->bytes);
        free(module);
    }
}
