/* Opening and closing the GPU. */
#include "cuda/device.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "cuda/module.h"

#include <stdlib.h>

static int create_streams(device *gpu) {
    int status = DRIVER_CALL(gpu, context_push(gpu->context), "entering the CUDA context");
    if (status != GEARS_OK) {
        return status;
    }
    for (unsigned index = 0; status == GEARS_OK && index < STREAM_COUNT; index++) {
        status =
            DRIVER_CALL(gpu, stream_create(&gpu->streams[index].handle, DRIVER_STREAM_NON_BLOCKING),
                        "creating a stream");
    }
    gpu->driver.context_pop(&(CUcontext){NULL});
    return status;
}

static int connect(device *gpu) {
    int status = gears_driver_load(&gpu->driver);
    if (status == GEARS_OK) {
        status = DRIVER_CALL(gpu, device_get(&gpu->handle, 0), "finding the first GPU");
    }
    if (status == GEARS_OK) {
        status = DRIVER_CALL(gpu, device_name(gpu->name, sizeof gpu->name, gpu->handle),
                             "naming the GPU");
    }
    if (status == GEARS_OK) {
        status = DRIVER_CALL(gpu, context_retain(&gpu->context, gpu->handle), "opening the GPU");
    }
    if (status == GEARS_OK) {
        status = create_streams(gpu);
    }
    return status == GEARS_OK ? GEARS_OK : REFUSE(GEARS_ERROR_NO_DEVICE, "%s", gears_last_error());
}

static void destroy_stream(device *gpu, device_stream *stream) {
    for (size_t index = 0; index < STREAM_DEPTH && stream->operations[index].event; index++) {
        gpu->driver.event_destroy(stream->operations[index].event);
    }
    if (stream->handle) {
        gpu->driver.stream_destroy(stream->handle);
    }
}

/* Results are ignored: after a fault, or while the process exits, every call fails. */
static void disconnect(device *gpu) {
    bool entered = gpu->driver.context_push(gpu->context) == DRIVER_SUCCESS;
    gears_modules_unload(gpu);
    for (unsigned index = 0; index < STREAM_COUNT; index++) {
        destroy_stream(gpu, &gpu->streams[index]);
    }
    if (entered) {
        gpu->driver.context_pop(&(CUcontext){NULL});
    }
    gpu->driver.context_release(gpu->handle);
}

static void free_device(device *gpu) {
    if (gpu->context) {
        disconnect(gpu);
    }
    gears_failure_release(gpu->fault);
    pthread_cond_destroy(&gpu->mail_came);
    pthread_mutex_destroy(&gpu->mail_lock);
    free(gpu);
}

static int open_first_gpu(gears_runtime *runtime) {
    device *gpu = calloc(1, sizeof *gpu);
    if (!gpu) {
        return no_memory_for("a GPU");
    }
    gpu->runtime = runtime;
    pthread_mutex_init(&gpu->mail_lock, NULL);
    gears_condition_init(&gpu->mail_came);
    int status = connect(gpu);
    if (status == GEARS_OK) {
        status = gears_thread_start(&gpu->thread, "gears-cuda", gears_device_serve, gpu);
    }
    if (status != GEARS_OK) {
        free_device(gpu);
        return status;
    }
    atomic_store_explicit(&runtime->gpu, gpu, memory_order_release); /* see runtime_device */
    return GEARS_OK;
}

int gears_device_open(gears_runtime *runtime) {
    if (runtime_device(runtime)) {
        return GEARS_OK;
    }
    pthread_mutex_lock(&runtime->device_lock);
    int status = runtime_device(runtime) ? GEARS_OK : open_first_gpu(runtime);
    pthread_mutex_unlock(&runtime->device_lock);
    return status;
}

void gears_device_close(device *gpu) {
    gears_device_post_stop(gpu);
    pthread_join(gpu->thread, NULL);
    free_device(gpu);
}

int gears_cuda_open(gears_runtime *runtime, const char **name) {
    int status = gears_runtime_check(runtime);
    if (status == GEARS_OK) {
        status = gears_device_open(runtime);
    }
    if (status != GEARS_OK) {
        return status;
    }
    device *gpu = runtime_device(runtime);
    if (name) {
        *name = gpu->name;
    }
    return gpu->fault ? REFUSE(GEARS_ERROR_NO_DEVICE, "%s", gpu->fault->message) : GEARS_OK;
}
