/* Starting and stopping the engine, and opening, describing and closing its GPUs. For any thread;
 * the runtime's device_lock serialises the opening. */
#include "cuda/engine/open.h"

#include "allocator/memory.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "cuda/copy/staging.h"
#include "cuda/core/deferred.h"
#include "cuda/core/interval.h"
#include "cuda/engine/thread.h"
#include "cuda/launch/frame.h"
#include "cuda/launch/launch.h"
#include "cuda/memory/buffer.h"
#include "cuda/module/module.h"
#include "cuda/module/user_module.h"

#include <stdlib.h>

/* ---- One GPU. */

static int query_attribute(const device *gpu, CUdevice_attribute attribute, size_t *answer) {
    int value = 0;
    CUresult result = gpu->engine->driver.device_attribute(&value, attribute, gpu->handle);
    *answer = (size_t)value;
    return gears_driver_check(result, "asking about GPU %zu", gpu->index);
}

static int query_sizes(device *gpu) {
    size_t major = 0;
    size_t minor = 0;
    int status =
        gears_driver_check(gpu->engine->driver.device_memory(&gpu->info.memory, gpu->handle),
                           "asking about GPU %zu", gpu->index);
    if (status == GEARS_OK) {
        status = query_attribute(gpu, DRIVER_DEVICE_MULTIPROCESSORS, &gpu->info.multiprocessors);
    }
    if (status == GEARS_OK) {
        status = query_attribute(gpu, DRIVER_DEVICE_MAJOR, &major);
    }
    if (status == GEARS_OK) {
        status = query_attribute(gpu, DRIVER_DEVICE_MINOR, &minor);
    }
    gpu->info.capability = 10 * major + minor;
    return status;
}

static int query_device(device *gpu) {
    const device_engine *engine = gpu->engine;
    list_init(&gpu->buffers);
    list_init(&gpu->running_timers);
    gpu->info = (gears_cuda_info){.device_count = engine->device_count,
                                  .driver_version = (size_t)engine->driver_version,
                                  .name = gpu->name};
    CUresult result = engine->driver.device_get(&gpu->handle, (int)gpu->index);
    if (result == DRIVER_SUCCESS) {
        result = engine->driver.device_name(gpu->name, sizeof gpu->name, gpu->handle);
    }
    int status = gears_driver_check(result, "finding GPU %zu", gpu->index);
    return status == GEARS_OK ? query_sizes(gpu) : status;
}

static int create_streams_and_pool(device *gpu) {
    size_t has_pools = 0;
    int status = query_attribute(gpu, DRIVER_DEVICE_HAS_POOLS, &has_pools);
    for (unsigned index = 0; status == GEARS_OK && index < STREAM_COUNT; index++) {
        status = gears_stream_create(gpu, index);
    }
    return status == GEARS_OK ? gears_buffers_prepare(gpu, has_pools != 0) : status;
}

/* For when the engine's thread has ended, or opening has failed. Results are ignored: after a
 * fault, or while the process exits, every call fails. */
static void disconnect_device(device *gpu) {
    if (!gpu->context) {
        return;
    }
    const cuda_driver *driver = &gpu->engine->driver;
    bool has_entered = gears_device_push_context(gpu) == DRIVER_SUCCESS;
    gears_templates_free(gpu);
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
    if (gpu->audit_staging) {
        driver->free_pinned(gpu->audit_staging);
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

static int connect_device(device *gpu) {
    int status = gears_driver_check(gpu->engine->driver.context_retain(&gpu->context, gpu->handle),
                                    "opening GPU %zu", gpu->index);
    if (status != GEARS_OK) {
        gpu->context = NULL;
        return status;
    }
    status = gears_device_enter(gpu);
    if (status == GEARS_OK) {
        status = create_streams_and_pool(gpu);
        gears_device_leave(gpu);
    }
    if (status != GEARS_OK) {
        disconnect_device(gpu);
        return status;
    }
    atomic_store_explicit(&gpu->is_open, true, memory_order_release); /* see device_is_open */
    return GEARS_OK;
}

/* ---- The engine. */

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

static void free_engine(device_engine *engine) {
    gears_user_modules_free(engine); /* a library's `close` may have made one */
    gears_launch_frames_free(engine);
    worker_clear_caches(&engine->runner);
    pthread_cond_destroy(&engine->inbox_cond);
    pthread_mutex_destroy(&engine->inbox_lock);
    pthread_mutex_destroy(&engine->registry_lock);
    free(engine);
}

static int start_engine(device_engine *engine) {
    pthread_mutex_init(&engine->inbox_lock, NULL);
    pthread_mutex_init(&engine->registry_lock, NULL);
    gears_condition_init(&engine->inbox_cond);
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < engine->device_count; index++) {
        engine->devices[index].engine = engine;
        engine->devices[index].index = index;
        status = query_device(&engine->devices[index]);
    }
    if (status != GEARS_OK) {
        return status;
    }
    return gears_service_thread_start(&engine->thread, &engine->runtime->threads, "gears-cuda",
                                      gears_engine_main, engine);
}

static int make_engine(gears_runtime *runtime) {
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
    status = start_engine(engine);
    if (status != GEARS_OK) {
        free_engine(engine);
        return status;
    }
    atomic_store_explicit(&runtime->engine, engine,
                          memory_order_release); /* pairs with runtime_engine */
    return GEARS_OK;
}

/* What the calling thread had before it took the device_lock. */
typedef struct {
    sigset_t signal_mask;
    int cancel_state;
} caller_state;

/* Signals are blocked because the driver starts threads of its own under this lock, and they
 * inherit the caller's mask. */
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

int gears_engine_open(gears_runtime *runtime, device_engine **engine) {
    int status = GEARS_OK;
    if (!runtime_engine(runtime)) {
        caller_state caller = lock_devices(runtime);
        status = runtime_engine(runtime) ? GEARS_OK : as_missing_device(make_engine(runtime));
        unlock_devices(runtime, &caller);
    }
    *engine = runtime_engine(runtime);
    return status;
}

static int find_device(gears_runtime *runtime, size_t index, device **gpu) {
    device_engine *engine = NULL;
    int status = gears_engine_open(runtime, &engine);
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
    status = device_is_open(gpu) ? GEARS_OK : as_missing_device(connect_device(gpu));
    unlock_devices(runtime, &caller);
    return status;
}

int gears_device_open_any(gears_runtime *runtime) {
    return gears_engine_usable_device(runtime_engine(runtime)) ? GEARS_OK
                                                               : gears_cuda_open(runtime, 0);
}

static void post_stop(device_engine *engine) {
    lock_inbox(engine)->must_stop = true;
    signal_and_unlock_inbox(engine);
}

void gears_device_close(device_engine *engine) {
    post_stop(engine);
    pthread_join(engine->thread, NULL);
    for (size_t index = 0; index < engine->device_count; index++) {
        disconnect_device(&engine->devices[index]);
    }
    free_engine(engine);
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
    gears_cuda_info info = gpu->info;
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
