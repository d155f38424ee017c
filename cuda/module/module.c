/* Loading and unloading modules, finding their kernels, and checking for GEARS_CHECK that a loaded
 * image has not changed. */
#include "cuda/module/module.h"

#include "base/error.h"
#include "cuda/core/deferred.h"
#include "cuda/module/image.h"
#include "cuda/module/user_module.h"
#include "task/meta.h"

#include <stdlib.h>

enum {
    JIT_LOG_SIZE = 1024
};

struct device_module {
    hash_entry entry; /* in the GPU's modules, unless a user_module owns it */
    CUmodule handle;
    CUfunction borrowed_kernel; /* in place of a handle: the module's only kernel, by any name */
    hash_table kernels;
    uint64_t hash; /* of the bytes that were loaded, if the check compares them */
    char *bytes;   /* of a file; the driver may load its kernels from these later */
    char path[];
};

static void explain_version(const device *gpu, const char *image, int status) {
    char version[16];
    bool is_text = gears_image_ptx_version(image, version);
    size_t major = gpu->info.driver_version / 1000;
    size_t minor = gpu->info.driver_version % 1000 / 10;
    gears_error_format(
        status,
        "%s. The PTX is %s%s, and the driver is for CUDA %zu.%zu: update the driver, "
        "build with nvcc %zu.%zu or older, or give a cubin or fatbin for sm_%zu",
        gears_last_error(), is_text ? "of version " : "from a newer nvcc", is_text ? version : "",
        major, minor, major, minor, gpu->info.capability);
}

static int load_image(device *gpu, device_module *module, const char *image) {
    char log[JIT_LOG_SIZE] = "";
    CUjit_option options[] = {DRIVER_JIT_ERROR_LOG, DRIVER_JIT_ERROR_LOG_SIZE};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver wants the size in the pointer. */
    void *values[] = {log, (void *)(uintptr_t)(sizeof log - 1)};
    CUresult result = gears_device_driver(gpu)->module_load(
        &module->handle, gears_image_start(image), 2, options, values);
    int status = gears_device_check(gpu, result, "loading it on GPU %zu, an sm_%zu", gpu->index,
                                    gpu->info.capability);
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

/* Loads `image`, or if that is NULL the file at `path`. */
static int load(device *gpu, const char *image, const char *path, device_module **loaded) {
    gears_deferred_send_all(gpu->engine);
    size_t path_size = image ? 0 : strlen(path) + 1;
    device_module *module = calloc(1, sizeof *module + path_size);
    if (!module) {
        return no_memory_for("a module");
    }
    int status = GEARS_OK;
    if (image) {
        module->entry.key = (uintptr_t)image;
    } else {
        module->entry.name = memcpy(module->path, path, path_size);
        status = gears_image_read(path, &module->bytes);
    }
    if (status == GEARS_OK) {
        status = load_image(gpu, module, image ? image : module->bytes);
    }
    if (status != GEARS_OK) {
        free(module->bytes);
        free(module);
        return status;
    }
    *loaded = module;
    return GEARS_OK;
}

static int load_user_module(device *gpu, const user_module *user, device_module **loaded) {
    if (!user->borrowed_kernel) {
        return load(gpu, user->image, NULL, loaded);
    }
    *loaded = calloc(1, sizeof **loaded);
    if (!*loaded) {
        return no_memory_for("a module");
    }
    (*loaded)->borrowed_kernel = user->borrowed_kernel;
    return GEARS_OK;
}

static bool checks_images(const task_record *task) {
    return task_is_inspected(task) && gears_meta_checks_images(task_runtime(task));
}

/* A file that is gone or unreadable has not been replaced by another module. */
static bool file_has_changed(const task_record *task, const device_module *module) {
    char *bytes = NULL;
    int status = gears_image_read(module->path, &bytes);
    if (status == GEARS_ERROR_MEMORY) {
        gears_meta_missed(task_runtime(task), status);
    }
    bool has_changed = status == GEARS_OK && gears_image_hash(bytes) != module->hash;
    free(bytes);
    return has_changed;
}

static SLOW_PATH void compare_with_loaded(const task_record *task, const gears_cuda_task *launch,
                                          const device_module *module) {
    bool has_changed = launch->image ? gears_image_hash(launch->image) != module->hash
                                     : file_has_changed(task, module);
    if (has_changed) {
        gears_meta_image_changed(task, launch);
    }
}

static int find_by_address_or_path(const task_record *task, device *gpu,
                                   const gears_cuda_task *launch, device_module **found) {
    hash_entry *entry = launch->image
                            ? gears_hash_table_find(&gpu->modules, (uintptr_t)launch->image)
                            : gears_hash_table_find_name(&gpu->modules, launch->file);
    if (entry) {
        *found = CONTAINER_OF(entry, device_module, entry);
        if (checks_images(task)) {
            compare_with_loaded(task, launch, *found);
        }
        return GEARS_OK;
    }
    int status = load(gpu, launch->image, launch->file, found);
    if (status != GEARS_OK) {
        return status;
    }
    if (checks_images(task)) {
        (*found)->hash = gears_image_hash(launch->image ? launch->image : (*found)->bytes);
    }
    gears_hash_table_add(&gpu->modules, &(*found)->entry);
    return GEARS_OK;
}

static int find_by_handle(device *gpu, const gears_cuda_task *launch, user_module **held,
                          device_module **found) {
    int status = gears_user_module_hold(gpu->engine, launch->module, held);
    if (status != GEARS_OK) {
        return status;
    }
    device_module **on_gpu = &(*held)->loaded[gpu->index];
    if (!*on_gpu) {
        status = load_user_module(gpu, *held, on_gpu);
    }
    *found = *on_gpu;
    return status;
}

/* The driver does not tell a kernel's count of parameters: it refuses the first index that is too
 * high. */
static CUresult query_parameters(const cuda_driver *driver, device_kernel *kernel) {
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

static int query_kernel(device *gpu, const device_module *module, device_kernel *kernel) {
    kernel->function = module->borrowed_kernel;
    int status =
        kernel->function
            ? GEARS_OK
            : DEVICE_CALL(gpu, module_function(&kernel->function, module->handle, kernel->name),
                          "finding it (is it extern \"C\"?)");
    if (status != GEARS_OK) {
        return status;
    }
    const cuda_driver *driver = gears_device_driver(gpu);
    int threads = 0;
    CUresult result = driver->function_get(&threads, DRIVER_FUNCTION_MAX_THREADS, kernel->function);
    kernel->most_threads = (size_t)threads;
    result = result == DRIVER_SUCCESS ? query_parameters(driver, kernel) : result;
    return gears_device_check(gpu, result, "asking about it");
}

static int add_kernel(device *gpu, device_module *module, const char *name, device_kernel **added) {
    gears_deferred_send_all(gpu->engine); /* the driver may load the kernel only now */
    device_kernel *kernel = calloc(1, sizeof *kernel + strlen(name) + 1);
    if (!kernel) {
        return no_memory_for("a kernel");
    }
    kernel->entry.name = memcpy(kernel->name, name, strlen(name) + 1);
    int status = query_kernel(gpu, module, kernel);
    if (status != GEARS_OK) {
        free(kernel);
        return status;
    }
    gears_hash_table_add(&module->kernels, &kernel->entry);
    *added = kernel;
    return GEARS_OK;
}

static int look_up(const task_record *task, device *gpu, const gears_cuda_task *launch,
                   user_module **held, device_kernel **kernel) {
    device_module *module = NULL;
    int status = launch->module ? find_by_handle(gpu, launch, held, &module)
                                : find_by_address_or_path(task, gpu, launch, &module);
    if (status != GEARS_OK) {
        return status;
    }
    hash_entry *entry = gears_hash_table_find_name(&module->kernels, launch->kernel);
    if (!entry) {
        return add_kernel(gpu, module, launch->kernel, kernel);
    }
    *kernel = CONTAINER_OF(entry, device_kernel, entry);
    return GEARS_OK;
}

/* The address of a name is only a hint, since another name may have taken its place. */
int gears_kernel_find(const task_record *task, device *gpu, const gears_cuda_task *launch,
                      user_module **held, device_kernel **kernel) {
    recent_kernel *recent = &gpu->recent_kernels[(uintptr_t)launch->kernel % RECENT_KERNELS];
    if (launch->image && recent->image == launch->image &&
        strcmp(recent->kernel->name, launch->kernel) == 0) {
        *kernel = recent->kernel;
        return GEARS_OK;
    }
    int status = look_up(task, gpu, launch, held, kernel);
    if (status == GEARS_OK && launch->image && !checks_images(task)) {
        *recent = (recent_kernel){launch->image, *kernel};
    }
    return status;
}

/* The result is ignored: after a fault every call fails, and the context has lost the module. */
void gears_module_unload(const cuda_driver *driver, device_module *module) {
    hash_entry *rest = gears_hash_table_take_all(&module->kernels);
    while (rest) {
        device_kernel *kernel = CONTAINER_OF(rest, device_kernel, entry);
        rest = rest->next;
        free(kernel);
    }
    if (!module->borrowed_kernel) {
        driver->module_unload(module->handle);
    }
    free(module->bytes);
    free(module);
}

void gears_modules_unload(device *gpu) {
    hash_entry *rest = gears_hash_table_take_all(&gpu->modules);
    while (rest) {
        device_module *module = CONTAINER_OF(rest, device_module, entry);
        rest = rest->next;
        gears_module_unload(&gpu->engine->driver, module);
    }
}
