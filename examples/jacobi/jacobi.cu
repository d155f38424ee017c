/* The twins of the segments in sweep.c and solve.c. The sums are in the same order, so the results
 * are too. */
#include <gears/reduce.cuh>

extern "C" __global__ void sweep(double *next, const double *upper, size_t upper_rows,
                                 const double *own, const double *lower, size_t rows,
                                 size_t columns, int32_t is_top, int32_t is_bottom) {
    size_t index = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= rows * columns) {
        return;
    }
    size_t row = index / columns;
    size_t column = index - row * columns;
    double above = 1;
    if (row > 0 || !is_top) {
        above = row > 0 ? own[index - columns] : upper[(upper_rows - 1) * columns + column];
    }
    double below = 0;
    if (row + 1 < rows || !is_bottom) {
        below = row + 1 < rows ? own[index + columns] : lower[column];
    }
    double left = column > 0 ? own[index - 1] : 0;
    double right = column + 1 < columns ? own[index + 1] : 0;
    next[index] = ((above + below) + (left + right)) / 4;
}

extern "C" __global__ void measure(double *changes, size_t, const double *now, size_t length,
                                   const double *before, size_t) {
    double largest = 0;
    size_t threads = (size_t)gridDim.x * blockDim.x;
    for (size_t index = blockIdx.x * blockDim.x + threadIdx.x; index < length; index += threads) {
        largest = gears::maximum::combine(largest, fabs(now[index] - before[index]));
    }
    largest = gears::block_reduce<gears::maximum>(largest);
    if (threadIdx.x == 0) {
        changes[blockIdx.x] = largest;
    }
}

struct jacobi_progress {
    uint64_t sweeps;
    double residual;
};

extern "C" __global__ void judge(const double *changes, size_t length, jacobi_progress *progress,
                                 uint32_t *goes_on, uint64_t sweeps, double tolerance) {
    double residual = gears::block_reduce<gears::maximum>(changes, length);
    if (threadIdx.x == 0) {
        *progress = {progress->sweeps + sweeps, residual};
        *goes_on = residual >= tolerance;
    }
}
