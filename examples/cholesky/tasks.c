/* The tasks, with their implementations on the system's BLAS and LAPACK. */
#include "cholesky/tasks.h"

#include <gears/gears.h>

#include <cblas.h>
#include <lapack.h>

#if HAS_CUBLAS
#define ON_GPU(launch) (&(launch))
const char *const lack_of_cublas = NULL;
#else
#define ON_GPU(launch) NULL
const char *const lack_of_cublas = "this program was built without cuBLAS and cuSOLVER";

int start_libraries(gears_context *ctx, const gears_cuda_call *call) {
    (void)call;
    return gears_fail(ctx, "%s", lack_of_cublas);
}
#endif

void use_serial_blas(void) {
#if HAS_OPENBLAS
    openblas_set_num_threads(1);
#endif
}

static gears_array tile(gears_context *ctx, size_t slot) {
    return gears_slot(ctx, slot)->array;
}

static int factor(gears_context *ctx, void *frame) {
    (void)frame;
    gears_array a = tile(ctx, 0);
    LAPACK_dpotrf("U", &(int){(int)a.rows}, a.pointer, &(int){(int)a.stride}, tile(ctx, 1).pointer);
    return gears_exit(ctx);
}

static int solve(gears_context *ctx, void *frame) {
    (void)frame;
    gears_array a = tile(ctx, 0);
    gears_array l = tile(ctx, 1);
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, (int)a.columns,
                (int)a.rows, 1, l.pointer, (int)l.stride, a.pointer, (int)a.stride);
    return gears_exit(ctx);
}

static int square(gears_context *ctx, void *frame) {
    (void)frame;
    gears_array a = tile(ctx, 0);
    gears_array b = tile(ctx, 1);
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, (int)a.rows, (int)b.columns, -1, b.pointer,
                (int)b.stride, 1, a.pointer, (int)a.stride);
    return gears_exit(ctx);
}

static int multiply(gears_context *ctx, void *frame) {
    (void)frame;
    gears_array a = tile(ctx, 0);
    gears_array b = tile(ctx, 1);
    gears_array c = tile(ctx, 2);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)a.columns, (int)a.rows,
                (int)b.columns, -1, c.pointer, (int)c.stride, b.pointer, (int)b.stride, 1,
                a.pointer, (int)a.stride);
    return gears_exit(ctx);
}

gears_code factor_code = {.name = "factor", .run = factor, .cuda = ON_GPU(factor_on_gpu)};
gears_code solve_code = {.name = "solve", .run = solve, .cuda = ON_GPU(solve_on_gpu)};
gears_code square_code = {.name = "square", .run = square, .cuda = ON_GPU(square_on_gpu)};
gears_code multiply_code = {.name = "multiply", .run = multiply, .cuda = ON_GPU(multiply_on_gpu)};
