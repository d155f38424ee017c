#include "jacobi/sweep.h"

#include <gears/cuda.h>

#include <math.h>
#include <string.h>

/* NULL stands for an edge. */
static double mean_at(const double *above, const double *row, const double *below, size_t column,
                      size_t columns) {
    double left = column > 0 ? row[column - 1] : 0;
    double right = column + 1 < columns ? row[column + 1] : 0;
    return (((above ? above[column] : 1) + (below ? below[column] : 0)) + (left + right)) / 4;
}

static void sweep_row(double *restrict next, const double *above, const double *row,
                      const double *below, size_t columns) {
    size_t column = 0;
    next[column++] = mean_at(above, row, below, 0, columns);
    for (; above && below && column + 1 < columns; column++) {
        next[column] = ((above[column] + below[column]) + (row[column - 1] + row[column + 1])) / 4;
    }
    for (; column < columns; column++) {
        next[column] = mean_at(above, row, below, column, columns);
    }
}

static double *row_of(const gears_array *strip, size_t row) {
    return (double *)strip->pointer + row * strip->stride;
}

static int sweep_on_cpu(gears_context *ctx, void *frame) {
    const sweep_frame *edges = frame;
    const gears_array *upper = &gears_slot(ctx, 1)->array;
    const gears_array *own = &gears_slot(ctx, 2)->array;
    const double *before = edges->is_top ? NULL : row_of(upper, upper->rows - 1);
    const double *after = edges->is_bottom ? NULL : gears_slot(ctx, 3)->array.pointer;
    for (size_t row = 0; row < own->rows; row++) {
        sweep_row(row_of(&gears_slot(ctx, 0)->array, row), row > 0 ? row_of(own, row - 1) : before,
                  row_of(own, row), row + 1 < own->rows ? row_of(own, row + 1) : after,
                  own->columns);
    }
    return gears_exit(ctx);
}

static const gears_cuda_parameter sweep_parameters[] = {{GEARS_CUDA_POINTER, 0, 0},
                                                        {GEARS_CUDA_POINTER, 1, 0},
                                                        {GEARS_CUDA_ROWS, 1, 0},
                                                        {GEARS_CUDA_POINTER, 2, 0},
                                                        {GEARS_CUDA_POINTER, 3, 0},
                                                        {GEARS_CUDA_ROWS, 2, 0},
                                                        {GEARS_CUDA_COLUMNS, 2, 0},
                                                        GEARS_CUDA_MEMBER(sweep_frame, is_top),
                                                        GEARS_CUDA_MEMBER(sweep_frame, is_bottom)};

static const gears_cuda_task sweep_on_gpu = {.kernel = "sweep",
                                             .image = jacobi_ptx,
                                             .parameters = sweep_parameters,
                                             .parameter_count = sizeof sweep_parameters /
                                                                sizeof sweep_parameters[0]};

gears_code sweep_code = {
    .name = "sweep", .run = sweep_on_cpu, .frame_size = sizeof(sweep_frame), .cuda = &sweep_on_gpu};

static int measure_on_cpu(gears_context *ctx, void *frame) {
    (void)frame;
    const gears_array *strip = &gears_slot(ctx, 1)->array;
    const double *now = strip->pointer;
    const double *before = gears_slot(ctx, 2)->array.pointer;
    double largest = 0;
    for (size_t index = 0; index < strip->rows * strip->columns; index++) {
        double change = fabs(now[index] - before[index]);
        largest = change > largest ? change : largest;
    }
    double *changes = gears_slot(ctx, 0)->array.pointer;
    memset(changes, 0, CHANGES_PER_STRIP * sizeof *changes);
    *changes = largest;
    return gears_exit(ctx);
}

static const gears_cuda_task measure_on_gpu = {
    .kernel = "measure", .image = jacobi_ptx, .grid = {CHANGES_PER_STRIP}, .block = {1024}};

gears_code measure_code = {.name = "measure", .run = measure_on_cpu, .cuda = &measure_on_gpu};
