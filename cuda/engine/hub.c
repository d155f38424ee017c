/* Starting and stopping the hub, and what other threads may ask of it. */
#include "cuda/core/hub.h"

#include "allocator/memory.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "cuda/launch/segment.h"
#include "cuda/launch/timer.h"
#include "cuda/module/image.h"
#include "cuda/module/user_module.h"

#include <stdlib.h>

static int as_missing_device(int status) {
    return status == GEARS_ERROR_DEVICE ? REFUSE(GEARS_ERROR_NO_DEVICE, "%s", gears_last_error())
                                        : status;
}

static int start_driver(cuda_driver *driver, int *version, size_t *device_count) {
    int status = gears_driver_load(driver);
    if (status != GEARS_OK) {
        return status;
    }
    int count = 0;
    CUresult result = driver->version(version);
    if (result == DRIVER_SUCCESS) {
        result = driver->device_count(&count);
    }
    *device_count = lesser((size_t)count, GEARS_MAX_DEVICES);
    return gears_driver_check(result, "counting the driver's GPUs");
}

static void free_hub(device_engine *engine) {
    gears_user_modules_free(engine); /* a library's `close` may have made one */
    gears_launch_frames_free(engine);
    gears_pool_clear_cache(&engine->runner.cache);
    pthread_cond_destroy(&engine->mail_came);
    pthread_mutex_destroy(&engine->mail_lock);
    pthread_mutex_destroy(&engine->registry_lock);
    free(engine);
}

static int start_hub(device_engine *engine) {
    pthread_mutex_init(&engine->mail_lock, NULL);
    pthread_mutex_init(&engine->registry_lock, NULL);
    gears_condition_init(&engine->mail_came);
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < engine->device_count; index++) {
        engine->devices[index].engine = engine;
        engine->devices[index].index = index;
        status = gears_device_learn(&engine->devices[index]);
    }
    if (status != GEARS_OK) {
        return status;
    }
    return gears_service_thread_start(&engine->thread, &engine->runtime->threads, "gears-cuda",
                                      gears_hub_serve, engine);
}

static int make_hub(gears_runtime *runtime) {
    cuda_driver driver;
    int version = 0;
    size_t count = 0;
    int status = start_driver(&driver, &version, &count);
    if (status != GEARS_OK) {
        return status;
    }
    device_engine *engine = gears_memory_zeroed(1, sizeof *engine + count * sizeof(device));
    if (!engine) {
        return no_memory_for("the GPUs");
    }
    engine->driver = driver;
    engine->runtime = runtime;
    engine->driver_version = version;
    engine->device_count = count;
    engine->runner.runtime = runtime;
    engine->runner.has_no_deque = true;
    engine->runner.cache.depot = &runtime->depot;
    status = start_hub(engine);
    if (status != GEARS_OK) {
        free_hub(engine);
        return status;
    }
    atomic_store_explicit(&runtime->engine, engine, memory_order_release); /* see runtime_engine */
    return GEARS_OK;
}

/* What the calling thread had before it took the device_lock. */
typedef struct {
    sigset_t signal_mask;
    int cancel_state;
} caller_state;

/* The driver starts threads of its own meanwhile, and those inherit our signal mask. */
static caller_state lock_devices(gears_runtime *runtime) {
    caller_state caller = {gears_thread_block_signals(), thread_disable_cancel()};
    pthread_mutex_lock(&runtime->device_lock);
    return caller;
}

static void unlock_devices(gears_runtime *runtime, const caller_state *caller) {
    pthread_mutex_unlock(&runtime->device_lock);
    thread_restore_signals(&caller->signal_mask);
    thread_restore_cancel(caller->cancel_state);
}

int gears_hub_open(gears_runtime *runtime, device_engine **engine) {
    int status = GEARS_OK;
    if (!runtime_engine(runtime)) {
        caller_state caller = lock_devices(runtime);
        status = runtime_engine(runtime) ? GEARS_OK : as_missing_device(make_hub(runtime));
        unlock_devices(runtime, &caller);
    }
    *engine = runtime_engine(runtime);
    return status;
}

static int find_device(gears_runtime *runtime, size_t index, device **gpu) {
    device_engine *engine = NULL;
    int status = gears_hub_open(runtime, &engine);
    if (status != GEARS_OK) {
        return status;
    }
    if (index >= engine->device_count) {
        return REFUSE(GEARS_ERROR_NO_DEVICE, "there is no GPU %zu: the driver shows %zu", index,
                      engine->device_count);
    }
    *gpu = &engine->devices[index];
    return GEARS_OK;
}

int gears_device_open(gears_runtime *runtime, size_t index) {
    device *gpu = NULL;
    int status = find_device(runtime, index, &gpu);
    if (status != GEARS_OK || device_is_open(gpu)) {
        return status;
    }
    caller_state caller = lock_devices(runtime);
    status = device_is_open(gpu) ? GEARS_OK : as_missing_device(gears_device_connect(gpu));
    unlock_devices(runtime, &caller);
    return status;
}

device *gears_hub_sound_device(device_engine *engine) {
    for (size_t index = 0; engine && index < engine->device_count; index++) {
        if (device_is_open(&engine->devices[index]) && !engine->devices[index].fault) {
            return &engine->devices[index];
        }
    }
    return NULL;
}

int gears_device_open_any(gears_runtime *runtime) {
    return gears_hub_sound_device(runtime_engine(runtime)) ? GEARS_OK : gears_cuda_open(runtime, 0);
}

void gears_device_close(device_engine *engine) {
    gears_hub_post_stop(engine);
    pthread_join(engine->thread, NULL);
    for (size_t index = 0; index < engine->device_count; index++) {
        gears_device_disconnect(&engine->devices[index]);
    }
    free_hub(engine);
}

bool gears_device_can_run(device_engine *engine, size_t index, const gears_cuda_task *launch,
                          uint64_t bytes) {
    if (index >= engine->device_count || !device_is_open(&engine->devices[index])) {
        return false;
    }
    const device *gpu = &engine->devices[index];
    return !gpu->fault && bytes <= gpu->budget && !image_is_empty(launch) &&
           !gears_launch_is_timer(launch);
}

int gears_cuda_open(gears_runtime *runtime, size_t index) {
    int status = gears_runtime_check(runtime);
    if (status == GEARS_OK) {
        status = gears_device_open(runtime, index);
    }
    if (status != GEARS_OK) {
        return status;
    }
    const failure *fault = runtime_engine(runtime)->devices[index].fault;
    return fault ? REFUSE(GEARS_ERROR_NO_DEVICE, "%s", fault->message) : GEARS_OK;
}

static gears_cuda_info info_of(const device *gpu) {
    gears_cuda_info info = gpu->facts;
    info.budget = device_is_open(gpu) ? gpu->budget : 0;
    info.in_use = counter_read(&gpu->counters.in_use);
    info.uploaded = counter_read(&gpu->counters.uploaded);
    info.downloaded = counter_read(&gpu->counters.downloaded);
    info.launches = counter_read(&gpu->counters.launches);
    info.evictions = counter_read(&gpu->counters.evictions);
    info.graphs = counter_read(&gpu->counters.graphs);
    return info;
}

int gears_cuda_describe_sized(gears_runtime *runtime, size_t index, gears_cuda_info *info,
                              size_t size) {
    if (!info) {
        return refuse_null("the place for the description");
    }
    memset(info, 0, size);
    device *gpu = NULL;
    int status = gears_runtime_check(runtime);
    if (status == GEARS_OK) {
        status = find_device(runtime, index, &gpu);
    }
    if (status == GEARS_OK) {
        gears_cuda_info ours = info_of(gpu);
        memcpy(info, &ours, lesser(size, sizeof ours));
    }
    return status;
}
