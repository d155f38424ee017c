/* Opening, closing and losing one GPU. */
#include "cuda/core/device.h"

#include "base/error.h"
#include "cuda/copy/staging.h"
#include "cuda/core/hub.h"
#include "cuda/core/span.h"
#include "cuda/launch/function.h"
#include "cuda/launch/timer.h"
#include "cuda/memory/buffer.h"
#include "cuda/module/module.h"

static int ask(const device *gpu, CUdevice_attribute attribute, size_t *answer) {
    int value = 0;
    CUresult result = gpu->engine->driver.device_attribute(&value, attribute, gpu->handle);
    *answer = (size_t)value;
    return gears_driver_check(result, "asking about GPU %zu", gpu->index);
}

static int learn_sizes(device *gpu) {
    size_t major = 0;
    size_t minor = 0;
    int status =
        gears_driver_check(gpu->engine->driver.device_memory(&gpu->facts.memory, gpu->handle),
                           "asking about GPU %zu", gpu->index);
    if (status == GEARS_OK) {
        status = ask(gpu, DRIVER_DEVICE_MULTIPROCESSORS, &gpu->facts.multiprocessors);
    }
    if (status == GEARS_OK) {
        status = ask(gpu, DRIVER_DEVICE_MAJOR, &major);
    }
    if (status == GEARS_OK) {
        status = ask(gpu, DRIVER_DEVICE_MINOR, &minor);
    }
    gpu->facts.capability = 10 * major + minor;
    return status;
}

int gears_device_learn(device *gpu) {
    const device_engine *engine = gpu->engine;
    list_init(&gpu->buffers);
    list_init(&gpu->running_timers);
    gpu->facts = (gears_cuda_info){.device_count = engine->device_count,
                                   .driver_version = (size_t)engine->driver_version,
                                   .name = gpu->name};
    CUresult result = engine->driver.device_get(&gpu->handle, (int)gpu->index);
    if (result == DRIVER_SUCCESS) {
        result = engine->driver.device_name(gpu->name, sizeof gpu->name, gpu->handle);
    }
    int status = gears_driver_check(result, "finding GPU %zu", gpu->index);
    return status == GEARS_OK ? learn_sizes(gpu) : status;
}

/* In the usual mode, to allocate or to wait would break a stream capture that any thread of the
 * host program is making. Visits do not nest. */
static _Thread_local CUstreamCaptureMode visitors_mode;

static CUresult enter(device *gpu) {
    const cuda_driver *driver = &gpu->engine->driver;
    CUresult result = driver->context_push(gpu->context);
    if (result == DRIVER_SUCCESS) {
        visitors_mode = DRIVER_CAPTURE_RELAXED;
        driver->capture_mode(&visitors_mode);
    }
    return result;
}

int gears_device_visit(device *gpu) {
    return gears_driver_check(enter(gpu), "entering the context of GPU %zu", gpu->index);
}

void gears_device_leave(device *gpu) {
    gpu->engine->driver.capture_mode(&visitors_mode);
    gpu->engine->driver.context_pop(&(CUcontext){NULL});
}

static int equip(device *gpu) {
    size_t has_pools = 0;
    int status = ask(gpu, DRIVER_DEVICE_HAS_POOLS, &has_pools);
    for (unsigned index = 0; status == GEARS_OK && index < STREAM_COUNT; index++) {
        status = gears_stream_create(gpu, index);
    }
    return status == GEARS_OK ? gears_buffers_prepare(gpu, has_pools != 0) : status;
}

int gears_device_connect(device *gpu) {
    int status = gears_driver_check(gpu->engine->driver.context_retain(&gpu->context, gpu->handle),
                                    "opening GPU %zu", gpu->index);
    if (status != GEARS_OK) {
        gpu->context = NULL;
        return status;
    }
    status = gears_device_visit(gpu);
    if (status == GEARS_OK) {
        status = equip(gpu);
        gears_device_leave(gpu);
    }
    if (status != GEARS_OK) {
        gears_device_disconnect(gpu);
        return status;
    }
    atomic_store_explicit(&gpu->is_open, true, memory_order_release); /* see device_is_open */
    return GEARS_OK;
}

/* Results are ignored: after a fault, or while the process exits, every call fails. */
void gears_device_disconnect(device *gpu) {
    if (!gpu->context) {
        return;
    }
    const cuda_driver *driver = &gpu->engine->driver;
    bool has_entered = enter(gpu) == DRIVER_SUCCESS;
    for (device_stream *stream = gpu->streams; stream < gpu->streams + STREAM_COUNT; stream++) {
        if (stream->handle) {
            driver->stream_synchronize(stream->handle);
            gears_libraries_close(stream);
            gears_staging_free(stream);
            gears_stream_destroy(stream);
        }
    }
    gears_timers_abandon(gpu);
    gears_device_clock_free(gpu);
    if (gpu->audit_chunk) {
        driver->free_pinned(gpu->audit_chunk);
    }
    gears_modules_unload(gpu);
    gears_buffers_finish(gpu);
    if (has_entered) {
        gears_device_leave(gpu);
    }
    driver->context_release(gpu->handle);
    gpu->context = NULL;
    gears_failure_release(gpu->fault);
}

const cuda_driver *gears_device_driver(device *gpu) {
    device_engine *engine = gpu->engine;
    if (UNLIKELY(engine->current != gpu)) {
        CUresult result = engine->driver.context_set(gpu->context);
        engine->current = result == DRIVER_SUCCESS ? gpu : NULL;
        if (result != DRIVER_SUCCESS) {
            engine->driver.context_set(NULL); /* or the call would go to another GPU */
            gears_device_lose(gpu, result, NULL);
        }
    }
    return &engine->driver;
}

int gears_device_check(device *gpu, CUresult result, const char *doing, ...) {
    if (result == DRIVER_SUCCESS) {
        return GEARS_OK;
    }
    if (gears_driver_is_fatal(result)) {
        gears_device_lose(gpu, result, NULL);
    }
    if (gpu->fault) {
        return gears_failure_report(gpu->fault, 0);
    }
    va_list arguments;
    va_start(arguments, doing);
    gears_error_format_list(GEARS_ERROR_DEVICE, doing, arguments);
    va_end(arguments);
    return gears_driver_explain(result);
}

/* The driver cannot say whose work it was, so all that is unconfirmed fails: see stream.c. On a
 * dead context the waits return at once. On any other they make it safe to let go of the memory. */
void gears_device_lose(device *gpu, CUresult result, const task_record *culprit) {
    if (gpu->fault) {
        return;
    }
    for (unsigned index = 0; index < STREAM_COUNT; index++) {
        gpu->engine->driver.stream_synchronize(gpu->streams[index].handle);
    }
    if (culprit) {
        gears_driver_check(result, "task '%s' made GPU %zu fault, and it is lost to this process",
                           code_name(culprit->code), gpu->index);
    } else {
        gears_driver_check(result,
                           "GPU %zu faulted, and is lost to this process (GEARS_CUDA_SYNC=1 finds "
                           "the task at fault)",
                           gpu->index);
    }
    gpu->fault = gears_failure_make(GEARS_ERROR_DEVICE);
}
