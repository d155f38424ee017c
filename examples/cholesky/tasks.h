/* The four tasks of a tiled Cholesky factorisation, A = L L^T. Each updates the tile in slot 0.
 *
 * Tiles are row-major and the libraries column-major, so to them each tile is transposed, and the
 * factor is upper. */
#ifndef EXAMPLES_CHOLESKY_TASKS_H
#define EXAMPLES_CHOLESKY_TASKS_H

#include <gears/cuda.h>

extern gears_code factor_code;   /* A = L L^T; it writes LAPACK's `info` to slot 1, an int */
extern gears_code solve_code;    /* A = A L^-T, with L in slot 1 */
extern gears_code square_code;   /* A -= B B^T, with B in slot 1 */
extern gears_code multiply_code; /* A -= B C^T, with B and C in slots 1 and 2 */

/* Why this build has no GPU implementations, or NULL. */
extern const char *const lack_of_cublas;

/* Fails unless cuBLAS and cuSOLVER can start on the GPU, which takes a driver that is new enough.
 */
int start_libraries(gears_context *ctx, const gears_cuda_call *call);

/* The tasks are the parallelism, so each call must keep to its own thread. */
void use_serial_blas(void);

#if HAS_CUBLAS
extern const gears_cuda_task factor_on_gpu;
extern const gears_cuda_task solve_on_gpu;
extern const gears_cuda_task square_on_gpu;
extern const gears_cuda_task multiply_on_gpu;
#endif

#endif
