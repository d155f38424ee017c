/** @file
 * CudaTask: a kernel launch as one step of a chain. The driver is found at run time, so neither
 * this header nor a program that uses it needs the CUDA toolkit. A `stream` here is a CUstream,
 * which is a cudaStream_t too. Any thread may make these calls unless they say otherwise, and each
 * leaves that thread's current CUDA context as it found it. GPUs are numbered from 0, as the driver
 * numbers them. */
#ifndef GEARS_CUDA_H
#define GEARS_CUDA_H

#include <gears/task.h>

enum {
    GEARS_CUDA_MAX_PARAMETERS = 32 /**< of a kernel, and slots of a function */
};

/* ---- Kernels. */

/** Where the value of a kernel parameter comes from. All but the last name an array or a struct by
 * its slot. Sizes count elements, and are passed as size_t. */
typedef enum gears_cuda_source {
    GEARS_CUDA_POINTER = 1, /**< the address on the device; the data is moved there if need be */
    GEARS_CUDA_LENGTH,      /**< rows * columns */
    GEARS_CUDA_ROWS,        /**< 1 for a vector or a struct */
    GEARS_CUDA_COLUMNS,     /**< 1 for a struct */
    GEARS_CUDA_STRIDE,      /**< on the device; it may differ from another slot's and the host's */
    GEARS_CUDA_FRAME        /**< `size` bytes at offset `index` of the frame */
} gears_cuda_source;

/** One parameter of a kernel. */
typedef struct gears_cuda_parameter {
    gears_cuda_source source; /**< what is passed */
    uint32_t index;           /**< of the slot, or an offset in the frame */
    uint32_t size;            /**< in bytes, for GEARS_CUDA_FRAME */
} gears_cuda_parameter;

/** A parameter that passes a member of the frame by value. */
#define GEARS_CUDA_MEMBER(type, member)                                                            \
    { GEARS_CUDA_FRAME, offsetof(type, member), sizeof(((type *)0)->member) }

/* ---- Modules that come and go, such as those that NVRTC compiles. */

/** A module of one runtime. No two in a process are equal, even after the first is destroyed. */
typedef struct gears_cuda_module gears_cuda_module;

/** Makes a module of a cubin, a fatbin, or PTX text with or without its NUL. The `size` bytes, at
 * most 1 GiB, are copied, so the caller may free them at once. Each GPU loads the module at its
 * first launch there, and an image that the driver refuses fails that task.
 *
 * It opens no GPU, and blocks only if it must start the driver. It returns GEARS_ERROR_NO_DEVICE if
 * that fails, and GEARS_ERROR_FORKED for a runtime that was inherited through fork. */
GEARS_API int gears_cuda_module_create(gears_runtime *runtime, const void *image, size_t size,
                                       gears_cuda_module **module);

/** Makes a module of one kernel that the caller has loaded, as CuPy does. `kernel` is a CUfunction
 * in the primary context of the GPU that is to launch it; the `kernel` of a gears_cuda_task then
 * only names it in messages. It stays loaded until the module is destroyed and its launches have
 * ended. Errors are as above. */
GEARS_API int gears_cuda_module_borrow(gears_runtime *runtime, void *kernel,
                                       gears_cuda_module **module);

/** Ends a module's life, without blocking; a NULL module is fine. Launches that have begun finish,
 * and then each GPU unloads it. Any other task that names it, queued or recorded, fails with
 * GEARS_ERROR_INVALID when it comes to launch. So wait for its tasks first. A recorded graph that
 * has run it in a CUDA graph keeps it loaded until that graph is destroyed.
 *
 * It returns GEARS_ERROR_INVALID for a module that is destroyed already or is of another runtime,
 * and GEARS_ERROR_FORKED as above. Destroying the runtime destroys the modules that are left. */
GEARS_API int gears_cuda_module_destroy(gears_runtime *runtime, gears_cuda_module *module);

/* ---- Host functions, for calling cuBLAS and the like. */

/** What it points to lasts until the function returns. */
typedef struct gears_cuda_call {
    void *stream;              /**< for its work */
    size_t device;             /**< the number of the GPU */
    void *state;               /**< what the library's `open` made for this stream, or NULL */
    void *user;                /**< of the gears_cuda_task */
    void *frame;               /**< of the task */
    const gears_array *arrays; /**< each slot as it lies on the device; a struct is one element */
    void *internal;            /**< for Gears alone */
} gears_cuda_call;

/** Puts work on the call's stream and, without waiting for it, returns GEARS_OK, gears_exit(ctx) or
 * gears_fail(ctx, ...). It runs on the thread that drives the GPUs, with the GPU's context current,
 * so it should be brief. `ctx` is a Context for this call alone. It is no task, and cannot go on to
 * a segment. It has the task's slots, of which those that hold no array or struct may be used, and
 * no current code. */
typedef int gears_cuda_function(gears_context *ctx, const gears_cuda_call *call);

/** State that functions share, such as a cuBLAS handle; it is known by its address. */
typedef struct gears_cuda_library {
    /** Runs as a function does, before the first one on each stream and with that one's call. */
    int (*open)(gears_context *ctx, const gears_cuda_call *call, void **state);
    void (*close)(void *state); /**< runs when the runtime is destroyed; may be NULL */
    void *reserved[2];          /**< must be 0 */
} gears_cuda_library;

/* ---- Launching. */

/** For the `flags` of a gears_cuda_task. */
enum {
    /** The function only puts work on its stream that CUDA can capture, and the same work whenever
     * its frame and its arrays are the same. A recorded graph may then call it once, and replay
     * that work in a CUDA graph. */
    GEARS_CUDA_CAPTURABLE = 1,
    /** The kernel has one more parameter, last: the task's frame, by value. */
    GEARS_CUDA_PASS_FRAME = 2,
    /** A task may leave out its last slots. A listed parameter from one of those is NULL or 0. */
    GEARS_CUDA_OPTIONAL_SLOTS = 4,
    /** The default grid covers the first array's columns along x, and its rows along y. The default
     * block is 32 threads wide, and `elements_per_thread` counts along x. */
    GEARS_CUDA_GRID_2D = 8
};

/** As the members of a gears_cuda_task. Later releases may add members at the end. */
typedef struct gears_cuda_geometry {
    size_t grid[3];      /**< blocks */
    size_t block[3];     /**< threads */
    size_t shared_bytes; /**< dynamic shared memory */
} gears_cuda_geometry;

/** A kernel or a function. Zero means the default. A segment's is read when each task launches, so
 * it stays unchanged, with its strings and parameters, while any is pending or recorded. */
struct gears_cuda_task {
    const char *kernel; /**< the name of an `extern "C" __global__` function */

    /** Its module: a cubin, a fatbin, or PTX text that ends in a NUL. Each GPU loads it once, and
     * knows it by its address or else by its path; so it stays unchanged while a runtime lives.
     * For one that does not, set `module`. */
    const void *image;
    const char *file; /**< with an image or a `module`, this only names it in messages */

    /** Default: a pointer and a length for each slot that holds an array or a struct; a promise is
     * never passed. A tile with gaps between its rows needs its stride, and so a list. */
    const gears_cuda_parameter *parameters;
    size_t parameter_count; /**< at most GEARS_CUDA_MAX_PARAMETERS */

    uint32_t grid[3];  /**< default: enough blocks for the first array among the slots, or 1 */
    uint32_t block[3]; /**< default: 256 threads, or fewer if the kernel allows no more */
    uint32_t elements_per_thread; /**< for the default grid; default: 1 */
    uint32_t shared_bytes;        /**< dynamic shared memory, up to the GPU's limit */

    /** In place of all the above. Its task has at most GEARS_CUDA_MAX_PARAMETERS slots. */
    gears_cuda_function *function;
    const gears_cuda_library *library; /**< of the function; may be NULL */
    void *user;                        /**< passed to the function, or to `geometry` */

    /** A kernel's module, in place of `image`. One of another runtime fails the task. */
    gears_cuda_module *module;
    size_t flags; /**< GEARS_CUDA_CAPTURABLE and the like */

    /** Changes a kernel's geometry for one task. It sets the sizes that it wants, and reads none;
     * the others are as above, or get their defaults. A 0 in the grid means no work: the task
     * succeeds, and no kernel runs. The call has no stream, and its arrays have no pointers or
     * strides, for at most GEARS_CUDA_MAX_PARAMETERS slots. It runs on the thread that drives the
     * GPUs, may not call Gears, and must give the same answer for the same frame and sizes.
     *
     * For a `function` it only tells the grid of the largest kernel that the function launches,
     * which lets gears::contribute (reduce.cuh) have over 4,096 blocks. */
    void (*geometry)(const gears_cuda_call *call, gears_cuda_geometry *geometry);
    void *reserved[1]; /**< must be 0 */
};

/** Ends a segment of a task: joins its children, and enters the CudaTask segment to launch on the
 * task's slots and its GPU. No worker waits. The chain goes on at `next` when the kernel has
 * finished and the gears are back on the host (those that are GEARS_ORDER_ONLY stay where they
 * are). With a NULL `next` it exits, and the data stays on the device. What the task writes is
 * uploaded too, since its segments may have written already, unless that is GEARS_ORDER_ONLY and
 * the task has made, lent or awaited no gear.
 *
 * That segment ran on the CPU, so the task's gears were first brought to the host, unless they are
 * GEARS_ORDER_ONLY. If it would only choose a grid, use a GEARS_CUDA task with `geometry` instead.
 *
 * `launch` and its parameters are copied; its strings must last until the kernel has finished. */
GEARS_ENDING int gears_cuda_launch(gears_context *ctx, const gears_cuda_task *launch,
                                   gears_code *next);

/* ---- Devices. */

/** Opens a GPU's primary context, or returns GEARS_ERROR_NO_DEVICE with the reason, as it does
 * after a fault. The first use of a GPU does the same. Either blocks its thread once, for up to a
 * second. */
GEARS_API int gears_cuda_open(gears_runtime *runtime, size_t index);

/** A GPU and its driver. The members from `budget` on are for this runtime, and 0 until it opens
 * the GPU. */
typedef struct gears_cuda_info {
    size_t device_count;    /**< the GPUs that Gears can use */
    size_t driver_version;  /**< 1000 * major + 10 * minor */
    const char *name;       /**< it lasts as long as the runtime */
    size_t capability;      /**< 10 * major + minor */
    size_t multiprocessors; /**< streaming multiprocessors */
    size_t memory;          /**< bytes */

    size_t budget;       /**< bytes */
    size_t in_use;       /**< bytes of the budget */
    uint64_t uploaded;   /**< bytes that were copied to the GPU */
    uint64_t downloaded; /**< bytes that were copied from it */
    uint64_t launches;   /**< of kernels and functions */
    uint64_t evictions;  /**< of buffers, to make room */
    uint64_t graphs;     /**< CUDA graphs, recorded or not; their kernels count as launches too */
} gears_cuda_info;

/** gears_cuda_describe, for callers that cannot inline. `size` is that of their struct. */
GEARS_API int gears_cuda_describe_sized(gears_runtime *runtime, size_t index, gears_cuda_info *info,
                                        size_t size);

/** It starts the driver, and opens no GPU. The counts include all tasks that have completed. */
static inline int gears_cuda_describe(gears_runtime *runtime, size_t index, gears_cuda_info *info) {
    return gears_cuda_describe_sized(runtime, index, info, sizeof *info);
}

/* ---- Device memory that is the caller's. */

/** As gears_borrow, in an outer scope, for an array or struct whose pointer is a device address.
 * Tasks on it follow the work that is on `stream` now; NULL is the legacy default stream, and one
 * that is being captured is refused. Kernels on its GPU use it in place, outside the budget. A task
 * that runs elsewhere gets a copy, and the gear's data points to the host's. */
GEARS_API int gears_cuda_borrow(gears_scope *scope, const gears_data *data, void *stream,
                                gears_cleanup *release, void *argument, gears_gear **gear);

/** As gears_destroy, for such a gear, but what is put on `stream` from now on follows the tasks on
 * the gear, and so may use the memory at once. `release` still comes only when they have finished.
 * It blocks an outside thread until they have released the gear, which a task that ends in a launch
 * does when that is sent. It may then take as long again, or 100 ms, to record its event.
 *
 * Errors are those of gears_acquire, and leave the gear borrowed. If it is poisoned, destroy it and
 * wait. */
GEARS_API int gears_cuda_return(gears_scope *scope, gears_gear *gear, void *stream,
                                int64_t timeout_ms);

/* ---- Tools. */

/** For a gears_cuda_function: starts a stopwatch by an event on its stream. */
GEARS_API int gears_cuda_time_start(gears_time *time, const gears_cuda_call *call);

/** The time is added when the task that calls this completes. The start was on the same GPU, in
 * this task or in one that a gear orders before it. */
GEARS_API int gears_cuda_time_stop(gears_time *time, const gears_cuda_call *call);

/** Writes words for any CUresult, cut to `size` bytes, and returns `text`. It needs no GPU. */
GEARS_API const char *gears_cuda_result_format(int result, char *text, size_t size);

#endif
