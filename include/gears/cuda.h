/* CudaTask: a kernel launch as one step of a chain. The driver is found at run time, so neither
 * this header nor a program that uses it needs the CUDA toolkit. */
#ifndef GEARS_CUDA_H
#define GEARS_CUDA_H

#include <gears/task.h>

enum {
    GEARS_CUDA_MAX_PARAMETERS = 32
};

/* Where the value of a kernel parameter comes from. All but the last name an array or a struct by
 * its slot. Sizes count elements, and are passed as size_t. */
typedef enum gears_cuda_source {
    GEARS_CUDA_POINTER = 1, /* the address on the device; the data is moved there if need be */
    GEARS_CUDA_LENGTH,      /* rows * columns */
    GEARS_CUDA_ROWS,
    GEARS_CUDA_COLUMNS,
    GEARS_CUDA_STRIDE,
    GEARS_CUDA_FRAME /* `size` bytes at offset `index` of the frame */
} gears_cuda_source;

typedef struct gears_cuda_parameter {
    gears_cuda_source source;
    uint32_t index;
    uint32_t size;
} gears_cuda_parameter;

/* A parameter that passes a member of the frame by value. */
#define GEARS_CUDA_MEMBER(type, member)                                                            \
    { GEARS_CUDA_FRAME, offsetof(type, member), sizeof(((type *)0)->member) }

/* Zero means the default. A module is loaded at its first launch and kept, known by its path or by
 * the address of its image; so an image stays unchanged for as long as the runtime lives. */
struct gears_cuda_task {
    const char *kernel; /* the name of an extern "C" __global__ function */
    const void *image;  /* PTX text that ends in a NUL, */
    const char *file;   /* or else the path of a PTX file */

    /* Default: a pointer and a length for each slot that holds an array or a struct. A tile with
     * gaps between its rows needs its stride, and so a list. */
    const gears_cuda_parameter *parameters;
    size_t parameter_count;

    uint32_t grid[3];             /* default: enough blocks for the elements of slot 0 */
    uint32_t block[3];            /* default: 256 threads */
    uint32_t elements_per_thread; /* for the default grid; default: 1 */
    uint32_t shared_bytes;        /* dynamic shared memory */
    void *reserved[4];
};

/* Loads the driver and opens the first GPU, or returns GEARS_ERROR_NO_DEVICE with the reason, as it
 * does after a fault. The first use of the GPU does the same. Either blocks its thread once, for up
 * to a second. Stores the GPU's name, which lasts as long as the runtime, if `name` is not NULL. */
GEARS_API int gears_cuda_open(gears_runtime *runtime, const char **name);

/* Ends a segment of a task: joins its children, and enters the CudaTask segment to launch a kernel
 * on the task's slots. No worker waits. The chain goes on at `next` when the kernel has finished
 * and the gears are back on the host (those that are GEARS_ORDER_ONLY stay where they are). With a
 * NULL `next` it exits, and the data stays on the device.
 *
 * `launch` and its parameters are copied; its strings must last until the kernel has finished. */
GEARS_ENDING int gears_cuda_launch(gears_context *ctx, const gears_cuda_task *launch,
                                   gears_code *next);

#endif
