/* Starting and stopping the hub, and what other threads may ask of it. */
#include "cuda/hub.h"

#include "allocator/memory.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "cuda/image.h"
#include "cuda/segment.h"
#include "cuda/timer.h"
#include "cuda/user_module.h"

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

static void free_hub(device_hub *hub) {
    gears_user_modules_free(hub); /* a library's `close` may have made one */
    gears_launch_frames_free(hub);
    gears_pool_clear_cache(&hub->runner.cache);
    pthread_cond_destroy(&hub->mail_came);
    pthread_mutex_destroy(&hub->mail_lock);
    pthread_mutex_destroy(&hub->registry_lock);
    free(hub);
}

static int start_hub(device_hub *hub) {
    pthread_mutex_init(&hub->mail_lock, NULL);
    pthread_mutex_init(&hub->registry_lock, NULL);
    gears_condition_init(&hub->mail_came);
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < hub->device_count; index++) {
        hub->devices[index].hub = hub;
        hub->devices[index].index = index;
        status = gears_device_learn(&hub->devices[index]);
    }
    if (status != GEARS_OK) {
        return status;
    }
    return gears_service_thread_start(&hub->thread, &hub->runtime->threads, "gears-cuda",
                                      gears_hub_serve, hub);
}

static int make_hub(gears_runtime *runtime) {
    cuda_driver driver;
    int version = 0;
    size_t count = 0;
    int status = start_driver(&driver, &version, &count);
    if (status != GEARS_OK) {
        return status;
    }
    device_hub *hub = gears_memory_zeroed(1, sizeof *hub + count * sizeof(device));
    if (!hub) {
        return no_memory_for("the GPUs");
    }
    hub->driver = driver;
    hub->runtime = runtime;
    hub->driver_version = version;
    hub->device_count = count;
    hub->runner.runtime = runtime;
    hub->runner.is_blocking = true;
    hub->runner.cache.depot = &runtime->depot;
    status = start_hub(hub);
    if (status != GEARS_OK) {
        free_hub(hub);
        return status;
    }
    atomic_store_explicit(&runtime->hub, hub, memory_order_release); /* see runtime_hub */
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

int gears_hub_open(gears_runtime *runtime, device_hub **hub) {
    int status = GEARS_OK;
    if (!runtime_hub(runtime)) {
        caller_state caller = lock_devices(runtime);
        status = runtime_hub(runtime) ? GEARS_OK : as_missing_device(make_hub(runtime));
        unlock_devices(runtime, &caller);
    }
    *hub = runtime_hub(runtime);
    return status;
}

static int find_device(gears_runtime *runtime, size_t index, device **gpu) {
    device_hub *hub = NULL;
    int status = gears_hub_open(runtime, &hub);
    if (status != GEARS_OK) {
        return status;
    }
    if (index >= hub->device_count) {
        return REFUSE(GEARS_ERROR_NO_DEVICE, "there is no GPU %zu: the driver shows %zu", index,
                      hub->device_count);
    }
    *gpu = &hub->devices[index];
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

device *gears_hub_sound_device(device_hub *hub) {
    for (size_t index = 0; hub && index < hub->device_count; index++) {
        if (device_is_open(&hub->devices[index]) && !hub->devices[index].fault) {
            return &hub->devices[index];
        }
    }
    return NULL;
}

int gears_device_open_any(gears_runtime *runtime) {
    return gears_hub_sound_device(runtime_hub(runtime)) ? GEARS_OK : gears_cuda_open(runtime, 0);
}

void gears_device_close(device_hub *hub) {
    gears_hub_post_stop(hub);
    pthread_join(hub->thread, NULL);
    for (size_t index = 0; index < hub->device_count; index++) {
        gears_device_disconnect(&hub->devices[index]);
    }
    free_hub(hub);
}

bool gears_device_can_run(device_hub *hub, size_t index, const gears_cuda_task *launch,
                          uint64_t bytes) {
    if (index >= hub->device_count || !device_is_open(&hub->devices[index])) {
        return false;
    }
    const device *gpu = &hub->devices[index];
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
    const failure *fault = runtime_hub(runtime)->devices[index].fault;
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
