/* Making a GPU's context current, checking the driver's results, and losing the GPU after a
 * fault. */
#include "cuda/core/device.h"

#include "base/error.h"
#include "cuda/core/engine.h"

/* In the default capture mode, to allocate or to wait would break a stream capture that any thread
 * of the host program is making. So the mode is relaxed from enter to leave, which do not nest. */
static _Thread_local CUstreamCaptureMode saved_capture_mode;

CUresult gears_device_push_context(device *gpu) {
    const cuda_driver *driver = &gpu->engine->driver;
    CUresult result = driver->context_push(gpu->context);
    if (result == DRIVER_SUCCESS) {
        saved_capture_mode = DRIVER_CAPTURE_RELAXED;
        driver->capture_mode(&saved_capture_mode);
    }
    return result;
}

int gears_device_enter(device *gpu) {
    return gears_driver_check(gears_device_push_context(gpu), "entering the context of GPU %zu",
                              gpu->index);
}

void gears_device_leave(device *gpu) {
    gpu->engine->driver.capture_mode(&saved_capture_mode);
    gpu->engine->driver.context_pop(&(CUcontext){NULL});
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

/* All that is unconfirmed fails: see engine/poll.c. On a dead context the waits return at once. On
 * any other they make it safe to free the memory. */
void gears_device_give_up(device *gpu) {
    for (unsigned index = 0; index < STREAM_COUNT; index++) {
        gpu->engine->driver.stream_synchronize(gpu->streams[index].handle);
    }
    gpu->fault = gears_failure_make(GEARS_ERROR_DEVICE);
}

/* The driver cannot say whose work faulted. */
void gears_device_lose(device *gpu, CUresult result, const task_record *culprit) {
    if (gpu->fault) {
        return;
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
    gears_device_give_up(gpu);
}
