/* The tasks on cuBLAS and cuSOLVER: host functions, with a handle for each stream. */
#include "cholesky/tasks.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

static const double one = 1;
static const double minus_one = -1;

static int from_cublas(gears_context *ctx, cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS
               ? GEARS_OK
               : gears_fail(ctx, "cuBLAS: %s", cublasGetStatusString(status));
}

static int from_cusolver(gears_context *ctx, cusolverStatus_t status) {
    return status == CUSOLVER_STATUS_SUCCESS ? GEARS_OK
                                             : gears_fail(ctx, "cuSOLVER: status %d", status);
}

static void close_cublas(void *handle) {
    cublasDestroy(handle);
}

static int open_cublas(gears_context *ctx, const gears_cuda_call *call, void **state) {
    cublasHandle_t handle = NULL;
    cublasStatus_t status = cublasCreate(&handle);
    if (status == CUBLAS_STATUS_SUCCESS && (status = cublasSetStream(handle, call->stream)) != 0) {
        close_cublas(handle);
    }
    *state = handle;
    return from_cublas(ctx, status);
}

static void close_cusolver(void *handle) {
    cusolverDnDestroy(handle);
}

static int open_cusolver(gears_context *ctx, const gears_cuda_call *call, void **state) {
    cusolverDnHandle_t handle = NULL;
    cusolverStatus_t status = cusolverDnCreate(&handle);
    if (status == CUSOLVER_STATUS_SUCCESS &&
        (status = cusolverDnSetStream(handle, call->stream)) != 0) {
        close_cusolver(handle);
    }
    *state = handle;
    return from_cusolver(ctx, status);
}

static const gears_cuda_library cublas = {.open = open_cublas, .close = close_cublas};
static const gears_cuda_library cusolver = {.open = open_cusolver, .close = close_cusolver};

static int open_and_close(gears_context *ctx, const gears_cuda_call *call,
                          const gears_cuda_library *library) {
    void *handle = NULL;
    int status = library->open(ctx, call, &handle);
    if (status == GEARS_OK) {
        library->close(handle);
    }
    return status;
}

int start_libraries(gears_context *ctx, const gears_cuda_call *call) {
    int status = open_and_close(ctx, call, &cublas);
    return status == GEARS_OK ? open_and_close(ctx, call, &cusolver) : status;
}

/* Only cuSOLVER knows how much scratch memory it needs, so that is taken in the stream's order. */
static int factor(gears_context *ctx, const gears_cuda_call *call) {
    gears_array a = call->arrays[0];
    int length = 0;
    cusolverStatus_t status = cusolverDnDpotrf_bufferSize(
        call->state, CUBLAS_FILL_MODE_UPPER, (int)a.rows, a.pointer, (int)a.stride, &length);
    if (status != CUSOLVER_STATUS_SUCCESS) {
        return from_cusolver(ctx, status);
    }
    void *scratch = NULL;
    cudaError_t error = cudaMallocAsync(&scratch, (size_t)length * sizeof(double), call->stream);
    if (error != cudaSuccess) {
        return gears_fail(ctx, "scratch memory for cuSOLVER: %s", cudaGetErrorString(error));
    }
    status = cusolverDnDpotrf(call->state, CUBLAS_FILL_MODE_UPPER, (int)a.rows, a.pointer,
                              (int)a.stride, scratch, length, call->arrays[1].pointer);
    cudaFreeAsync(scratch, call->stream);
    return from_cusolver(ctx, status);
}

static int solve(gears_context *ctx, const gears_cuda_call *call) {
    gears_array a = call->arrays[0];
    gears_array l = call->arrays[1];
    return from_cublas(ctx,
                       cublasDtrsm(call->state, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER,
                                   CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, (int)a.columns, (int)a.rows,
                                   &one, l.pointer, (int)l.stride, a.pointer, (int)a.stride));
}

static int square(gears_context *ctx, const gears_cuda_call *call) {
    gears_array a = call->arrays[0];
    gears_array b = call->arrays[1];
    return from_cublas(ctx, cublasDsyrk(call->state, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T,
                                        (int)a.rows, (int)b.columns, &minus_one, b.pointer,
                                        (int)b.stride, &one, a.pointer, (int)a.stride));
}

static int multiply(gears_context *ctx, const gears_cuda_call *call) {
    gears_array a = call->arrays[0];
    gears_array b = call->arrays[1];
    gears_array c = call->arrays[2];
    return from_cublas(ctx, cublasDgemm(call->state, CUBLAS_OP_T, CUBLAS_OP_N, (int)a.columns,
                                        (int)a.rows, (int)b.columns, &minus_one, c.pointer,
                                        (int)c.stride, b.pointer, (int)b.stride, &one, a.pointer,
                                        (int)a.stride));
}

/* In a recorded graph, the calls of cuBLAS would join its CUDA graph. */
const gears_cuda_task factor_on_gpu = {.function = factor, .library = &cusolver};
const gears_cuda_task solve_on_gpu = {
    .function = solve, .library = &cublas, .flags = GEARS_CUDA_CAPTURABLE};
const gears_cuda_task square_on_gpu = {
    .function = square, .library = &cublas, .flags = GEARS_CUDA_CAPTURABLE};
const gears_cuda_task multiply_on_gpu = {
    .function = multiply, .library = &cublas, .flags = GEARS_CUDA_CAPTURABLE};
