/* One GPU, and the thread that drives it.
 *
 * Workers never call the driver to launch or copy. They post a task to this thread, which owns the
 * streams, the modules and the record of every copy, so none of those needs a lock. */
#ifndef GEARS_CUDA_DEVICE_H
#define GEARS_CUDA_DEVICE_H

#include "cuda/driver.h"
#include "task/device.h"

enum {
    COMPUTE_STREAMS = 4,
    DOWNLOAD_STREAM = COMPUTE_STREAMS,
    STREAM_COUNT,
    STREAM_DEPTH = 128 /* with many more in flight, a launch would block in the driver */
};

/* Work on a stream that ends in an event: a launch with its uploads, or the downloads of a task.
 * Numbers rise across all streams, and a number modulo STREAM_COUNT is its stream. */
typedef struct {
    uint64_t number;
    CUevent event;
    task_record *launcher; /* or NULL */
    task_list fetchers;    /* tasks whose fetch goes on when this is over */
} device_operation;

typedef struct {
    CUstream handle;
    uint64_t confirmed; /* the last operation that is known to have succeeded */
    size_t oldest;      /* operations oldest to next - 1, modulo STREAM_DEPTH, are in flight */
    size_t next;
    task_list backlog; /* tasks that found it full */
    device_operation operations[STREAM_DEPTH];
} device_stream;

/* A root's memory on the device, laid out as on the host; and its page-locked host memory. */
struct device_mirror {
    device_mirror *next;
    CUdeviceptr address; /* 0 until a kernel needs it */
    void *pinned;
};

typedef struct {
    task_list placed;
    task_list launches;
    task_list fetches;
    device_mirror *discards;
    bool must_stop;
} device_mail;

typedef struct device_module device_module;

struct device {
    cuda_driver driver;
    gears_runtime *runtime;
    CUdevice handle;
    CUcontext context; /* the primary one, which a host program's CUDA runtime shares */
    char name[128];
    pthread_t thread;

    pthread_mutex_t mail_lock;
    pthread_cond_t mail_came;
    device_mail mail;
    atomic_bool has_mail; /* relaxed: it only says when to take the lock */

    device_stream streams[STREAM_COUNT];
    uint64_t operations_begun;
    unsigned next_stream;
    task_list retries; /* fetches that waited for an operation which is over */
    device_module *modules;
    _Atomic(failure *) fault; /* once set, the context is lost and nothing more is sent to it */
};

/* Calls a driver function, and turns its result into a status with a message. */
#define DRIVER_CALL(gpu, call, ...)                                                                \
    gears_driver_check(&(gpu)->driver, (gpu)->driver.call, __VA_ARGS__)

/* ---- thread.c */

void *gears_device_serve(void *argument);
void gears_device_post_launch(task_record *task);
void gears_device_post_stop(device *gpu);

/* Queues a task again, as its route says. */
void gears_device_return(task_record *task);

/* ---- launch.c */

void gears_launch_start(device *gpu, task_record *task);

/* The launch has succeeded, or `fault` is not NULL. */
void gears_launch_finish(task_record *task, failure *fault);

#endif
