/* A host program that uses the driver itself, beside Gears. */
#ifndef TESTS_CUDA_HOST_H
#define TESTS_CUDA_HOST_H

#include "cuda/core/driver.h"
#include "gpu.h"

typedef struct {
    cuda_driver driver;
    int gpu;
    CUcontext context;
    CUstream stream;
    CUmodule module;
    CUfunction append;
    int64_t *pinned;    /* HOST_LENGTH elements */
    CUdeviceptr values; /* as many, which start as 0, 1, 2 and so on */
} host_program;

enum {
    HOST_LENGTH = 24
};

extern host_program host;

#define DRIVE(call) REQUIRE(host.driver.call == DRIVER_SUCCESS)

/* The GPU's primary context is current from one to the other. */
void host_start(int gpu);
void host_stop(void);

/* The same, for a GPU that may have faulted. */
void host_free(void);

void host_append(void *stream, gears_array array, append_frame frame);

/* The values as an array, and as they are after the work on the host's stream. */
gears_array host_values(void);
const int64_t *host_read(void);

#endif
