/* One GPU: its context, streams, memory budget and counters. engine/open.c opens and closes it. */
#ifndef GEARS_CUDA_CORE_DEVICE_H
#define GEARS_CUDA_CORE_DEVICE_H

#include <gears/cuda.h>

#include "cuda/core/stream.h"

typedef struct device_module device_module;
typedef struct device_kernel device_kernel;

/* Only the engine's thread adds to these. Relaxed: a reader who needs them exact has waited for the
 * tasks that they count. */
typedef struct {
    _Atomic uint64_t in_use; /* bytes of the budget */
    _Atomic uint64_t uploaded;
    _Atomic uint64_t downloaded;
    _Atomic uint64_t launches;
    _Atomic uint64_t evictions;
    _Atomic uint64_t graphs;
} device_counters;

/* An event whose time on the host's clock is known: see interval.c. */
typedef struct {
    CUstream stream;
    CUevent event;
    int64_t host_ns; /* 0 until the event is over */
} device_clock;

/* A kernel that was found in an image that is known by its address: see module/module.c. */
typedef struct {
    const void *image;
    device_kernel *kernel;
} recent_kernel;

enum {
    RECENT_KERNELS = 61 /* a prime, since they are placed by the address of their names */
};

/* Device memory that an accumulator has had, and the next may take: see memory/buffer.c. */
typedef struct {
    CUdeviceptr address;
    size_t bytes; /* 0 for none */
} kept_memory;

enum {
    KEPT_ACCUMULATORS = 8
};

struct device {
    /* Set when the engine is made. */
    device_engine *engine;
    size_t index;
    CUdevice handle;
    char name[128];
    gears_cuda_info info;

    /* Set by the thread that opens the GPU. Its release store to `is_open` publishes them to the
     * acquire in device_is_open. */
    atomic_bool is_open;
    CUcontext context; /* the primary one, which a host program's CUDA runtime shares */
    CUmemoryPool pool; /* NULL where the driver has none */
    CUstream pool_stream;
    size_t budget;

    /* Once the fault is set, the GPU is *lost* and nothing more is sent to it. Plain uses are
     * sequentially consistent, so the engine's store publishes the failure to the threads that
     * choose a GPU. */
    _Atomic(failure *) fault;
    device_counters counters;
    device_stream streams[STREAM_COUNT];
    hash_table modules;        /* that are known by an address or a path */
    list_link running_timers;  /* oldest first */
    hash_table timers_by_time; /* the same, by the address of their gears_time */
    device_clock clock;
    size_t template_credit; /* see template.c */
    bool uses_templates;
    bool has_started_accumulator; /* so the driver accepts that kernel */
    kept_memory kept[KEPT_ACCUMULATORS];
    size_t kept_count; /* so far; the next takes the place of the oldest */
    recent_kernel recent_kernels[RECENT_KERNELS];
    char *audit_staging; /* page-locked; NULL until launch/audit.c needs it */

    /* Launches reserve memory one at a time and in order, so that none is starved. */
    list_link buffers;     /* that may be evicted, least recently used first */
    list_link victims;     /* buffers that are to be evicted next: see memory/victims.h */
    size_t victim_bytes;   /* of those */
    uint64_t surveys;      /* how often victims have been chosen */
    bool lacks_victims;    /* the reserver needs buffers that other launches hold */
    task_record *reserver; /* the launch that is waiting for room, or NULL */
    task_list next_reservers;
    task_list release_waiters; /* the reserver, while another launch holds a buffer that it needs */
};

static inline bool device_is_open(const device *gpu) {
    return atomic_load_explicit(&gpu->is_open, memory_order_acquire);
}

static inline uint64_t counter_read(const _Atomic uint64_t *counter) {
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static inline void counter_add(_Atomic uint64_t *counter, uint64_t amount) {
    atomic_store_explicit(counter, counter_read(counter) + amount, memory_order_relaxed);
}

/* ---- For any thread: enter and leave bracket its calls to the driver, and restore its own
 * context. gears_device_push_context enters without setting the error text. */

CUresult gears_device_push_context(device *gpu);
int gears_device_enter(device *gpu);
void gears_device_leave(device *gpu);

/* ---- For the engine's thread. */

/* Makes the GPU's context current, and returns the driver. */
const cuda_driver *gears_device_driver(device *gpu);

/* As gears_driver_check, but a fatal result also loses the GPU. */
int gears_device_check(device *gpu, CUresult result, const char *doing, ...)
    __attribute__((format(printf, 3, 4)));

#define DEVICE_CALL(gpu, call, ...)                                                                \
    gears_device_check(gpu, gears_device_driver(gpu)->call, __VA_ARGS__)

/* Sets the fault, unless there is one. `culprit` is the task that caused it, if that is known. */
void gears_device_lose(device *gpu, CUresult result, const task_record *culprit);

/* The same for a GPU that has no fault yet, and for the cause in this thread's error text. */
void gears_device_give_up(device *gpu);

#endif
