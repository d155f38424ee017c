/* The twins of the segments in steps.c and lines.c. */
#include "heat/rules.h"

#include <gears/reduce.cuh>

#include <math.h>

extern "C" __global__ void heat_step(double *to, size_t stride, size_t rows, size_t columns,
                                     const double *halo, size_t halo_stride, size_t halo_rows,
                                     size_t halo_columns, step_frame f) {
    size_t x = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    size_t y = (size_t)blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= columns || y >= rows) {
        return;
    }
    size_t row = f.top + y;
    size_t column = f.left + x;
    const double *own = &halo[row * halo_stride + column];
    to[y * stride + x] = stepped(
        *own, row > 0 ? *(own - halo_stride) : *own, row + 1 < halo_rows ? own[halo_stride] : *own,
        column > 0 ? own[-1] : *own, column + 1 < halo_columns ? own[1] : *own);
}

/* One block, with a thread for each line. */
extern "C" __global__ void heat_solve(double *strip, size_t stride, size_t rows, size_t columns,
                                      double *pivots, int32_t is_by_rows) {
    if (threadIdx.x == 0) {
        find_pivots(pivots, is_by_rows ? columns : rows);
    }
    __syncthreads();
    if (is_by_rows && threadIdx.x < rows) {
        solve_line(strip + threadIdx.x * stride, 1, columns, pivots);
    } else if (!is_by_rows && threadIdx.x < columns) {
        solve_line(strip + threadIdx.x, stride, rows, pivots);
    }
}

extern "C" __global__ void heat_survey(const double *strip, size_t stride, size_t rows,
                                       size_t columns, double *coldest, double *hottest,
                                       double *heat) {
    double least = INFINITY;
    double greatest = -INFINITY;
    double sum = 0;
    for (size_t index = (size_t)blockIdx.x * blockDim.x + threadIdx.x; index < rows * columns;
         index += (size_t)gridDim.x * blockDim.x) {
        double point = strip[index / columns * stride + index % columns];
        least = fmin(least, point);
        greatest = fmax(greatest, point);
        sum += point;
    }
    gears::contribute<gears::minimum>(coldest, least);
    gears::contribute<gears::maximum>(hottest, greatest);
    gears::contribute<gears::sum>(heat, sum);
}
