/* The kernels that the double knows. Those in tests/cuda/kernels.cu, which ask the hardware, and
 * jacobi's, whose many threads would be slow, have twins here. As the originals do, they leave
 * alone the elements that the grid has no thread for. */
#include "double/inside.h"

#include <math.h>
#include <string.h>

enum {
    MAX_KERNELS = 128
};

static size_t reach(const stream_work *work, size_t length) {
    return length < work->threads ? length : work->threads;
}

/* Element `index` of the array whose pointer, length, columns and stride start at `array`. */
static void *element(const stream_work *work, const uint64_t *array, size_t index, size_t size) {
    require(array[2] > 0, "an array with no columns has an element");
    size_t offset = index / array[2] * array[3] + index % array[2];
    return device_bytes(work->context, array[0] + offset * size, size);
}

static void append(const stream_work *work) {
    const uint64_t *arguments = work->arguments;
    size_t length = reach(work, arguments[1]);
    size_t columns = arguments[2];
    for (size_t first = 0; first < length; first += columns) {
        uint64_t *row = element(work, arguments, first, sizeof *row);
        element(work, arguments, first + columns - 1, sizeof *row); /* it checks the row's end */
        for (size_t column = 0; column < columns && first + column < length; column++) {
            row[column] = 10 * row[column] + arguments[4];
        }
    }
}

static void copy(const stream_work *work) {
    size_t bytes = reach(work, work->arguments[1]) * sizeof(int64_t);
    memmove(device_bytes(work->context, work->arguments[0], bytes),
            device_bytes(work->context, work->arguments[2], bytes), bytes);
}

/* The kernel of examples/jit/ and of tests/cuda/factor.c, whose factor is part of its module. */
static void multiply_by_factor(const stream_work *work) {
    size_t length = reach(work, work->arguments[1]);
    uint64_t *values = device_bytes(work->context, work->arguments[0], length * sizeof *values);
    for (size_t index = 0; index < length; index++) {
        values[index] *= work->module->factor;
    }
}

static void describe_launch(const stream_work *work) {
    int64_t *facts = device_bytes(work->context, work->arguments[0], 10 * sizeof *facts);
    for (size_t index = 0; index < 10; index++) {
        facts[index] = index < 7 ? work->geometry[index] : (int64_t)work->arguments[index - 6];
    }
}

static void trap(const stream_work *work) {
    work->context->fault = LAUNCH_FAILED;
}

static void combine(const stream_work *work) {
    const uint64_t *target = work->arguments;
    const uint64_t *source = work->arguments + 4;
    for (size_t index = 0; index < reach(work, target[1]); index++) {
        uint32_t *value = element(work, target, index, sizeof *value);
        const uint32_t *added = element(work, source, index % source[1], sizeof *added);
        *value = (uint32_t)work->arguments[9] * *value + *added + (uint32_t)work->arguments[8];
    }
}

static double *doubles(const stream_work *work, size_t argument, size_t length) {
    return device_bytes(work->context, work->arguments[argument], length * sizeof(double));
}

static void sweep(const stream_work *work) {
    size_t columns = work->arguments[6];
    require(columns > 0, "a strip has no columns");
    size_t length = work->arguments[5] * columns;
    size_t upper_length = work->arguments[2] * columns;
    double *next = doubles(work, 0, length);
    const double *upper = doubles(work, 1, upper_length) + upper_length - columns;
    const double *own = doubles(work, 3, length);
    const double *lower = doubles(work, 4, columns);
    for (size_t index = 0; index < reach(work, length); index++) {
        size_t column = index % columns;
        double top = work->arguments[7] ? 1 : upper[column];
        double bottom = work->arguments[8] ? 0 : lower[column];
        double above = index >= columns ? own[index - columns] : top;
        double below = index + columns < length ? own[index + columns] : bottom;
        double beside =
            (column > 0 ? own[index - 1] : 0) + (column + 1 < columns ? own[index + 1] : 0);
        next[index] = ((above + below) + beside) / 4;
    }
}

static void measure(const stream_work *work) {
    size_t blocks = work->geometry[0];
    size_t length = work->arguments[3];
    require(blocks > 0, "a grid has no blocks");
    double *changes = memset(doubles(work, 0, blocks), 0, blocks * sizeof(double));
    const double *now = doubles(work, 2, length);
    const double *before = doubles(work, 4, length);
    for (size_t index = 0; index < length; index++) {
        changes[index % blocks] = fmax(changes[index % blocks], fabs(now[index] - before[index]));
    }
}

static void judge(const stream_work *work) {
    const double *changes = doubles(work, 0, work->arguments[1]);
    double residual = 0;
    for (size_t index = 0; index < work->arguments[1]; index++) {
        residual = fmax(residual, changes[index]);
    }
    uint64_t *progress = device_bytes(work->context, work->arguments[2], 2 * sizeof *progress);
    progress[0] += work->arguments[4];
    memcpy(&progress[1], &residual, sizeof residual);
    double tolerance = 0;
    memcpy(&tolerance, &work->arguments[5], sizeof tolerance);
    uint32_t *goes_on = device_bytes(work->context, work->arguments[3], sizeof *goes_on);
    *goes_on = residual >= tolerance;
}

/* The twins, and after them the sources. The last has no name. */
static struct CUfunc_st kernels[MAX_KERNELS + 1] = {
    {"append", append, {8, 8, 8, 8, 8, 8}, MAX_BLOCK_THREADS, .cycles_argument = 5},
    {"copy", copy, {8, 8, 8, 8}, .most_threads = MAX_BLOCK_THREADS},
    {"multiply_by_factor", multiply_by_factor, {8, 8}, .most_threads = MAX_BLOCK_THREADS},
    {"describe_launch", describe_launch, {8, 8, 8, 8}, .most_threads = MAX_BLOCK_THREADS},
    {"describe_narrow_launch", describe_launch, {8, 8, 8, 8}, .most_threads = 64},
    {"trap", trap, {8, 8}, .most_threads = MAX_BLOCK_THREADS},
    {"combine", combine, {8, 8, 8, 8, 8, 8, 8, 8, 4, 4}, .most_threads = MAX_BLOCK_THREADS},
    {"gears_start_accumulator",
     start_accumulator,
     {8, 8, 8, 8, 256},
     .most_threads = MAX_BLOCK_THREADS},
    {"gears_combine", combine_built_in, {8, 8, 8, 8, 8, 8}, .most_threads = MAX_BLOCK_THREADS},
    {"gears_finish", finish_accumulator, {8, 8, 8, 8, 8, 8}, .most_threads = MAX_BLOCK_THREADS},
    {"gears_end_round", end_round, {8, 8, 8, 8}, .most_threads = MAX_BLOCK_THREADS},
    {"sweep", sweep, {8, 8, 8, 8, 8, 8, 8, 4, 4}, .most_threads = MAX_BLOCK_THREADS},
    {"judge", judge, {8, 8, 8, 8, 8, 8}, .most_threads = MAX_BLOCK_THREADS},
    {"measure", measure, {8, 8, 8, 8, 8, 8}, .most_threads = MAX_BLOCK_THREADS}};

static CUfunction place_of(const char *name) {
    CUfunction kernel = kernels;
    while (kernel->name && strcmp(kernel->name, name) != 0) {
        kernel++;
    }
    return kernel;
}

CUfunction find_kernel(const char *name) {
    CUfunction kernel = place_of(name);
    return kernel->name ? kernel : NULL;
}

void register_source(const kernel_source *source) {
    CUfunction kernel = place_of(source->name);
    require(!kernel->name, "two kernels have one name");
    require(kernel < kernels + MAX_KERNELS, "there are too many kernels");
    *kernel = (struct CUfunc_st){source->name, run_source, .most_threads = MAX_BLOCK_THREADS,
                                 .source = source};
    memcpy(kernel->sizes, source->sizes, sizeof kernel->sizes);
}
