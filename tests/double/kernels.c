/* Twins of the kernels in tests/cuda/kernels.cu and examples/twice/. As those do, they leave alone
 * the elements that the grid has no thread for. */
#include "double/inside.h"

#include <string.h>

static size_t reach(const stream_work *work, size_t length) {
    return length < work->threads ? length : work->threads;
}

/* Element `index` of the array whose pointer, length, columns and stride start at `array`. */
static void *element(const stream_work *work, const uint64_t *array, size_t index, size_t size) {
    size_t offset = index / array[2] * array[3] + index % array[2];
    return device_bytes(work->context, array[0] + offset * size, size);
}

static void append(const stream_work *work) {
    const uint64_t *arguments = work->arguments;
    for (size_t index = 0; index < reach(work, arguments[1]); index++) {
        uint64_t *value = element(work, arguments, index, sizeof *value);
        *value = 10 * *value + arguments[4];
    }
}

static void copy(const stream_work *work) {
    size_t bytes = reach(work, work->arguments[1]) * sizeof(int64_t);
    memmove(device_bytes(work->context, work->arguments[0], bytes),
            device_bytes(work->context, work->arguments[2], bytes), bytes);
}

static void count_threads(const stream_work *work) {
    uint64_t *count = device_bytes(work->context, work->arguments[0], sizeof *count);
    *count += work->threads;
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
        *value = (work->arguments[9] ? 3 * *value : 0) + *added + (uint32_t)work->arguments[8];
    }
}

static void twice(const stream_work *work) {
    size_t length = work->arguments[1];
    uint32_t *values = device_bytes(work->context, work->arguments[0], length * sizeof *values);
    for (size_t index = 0; index < length && index / 4 < work->threads; index++) {
        values[index] *= 2;
    }
}

CUfunction find_kernel(const char *name) {
    static struct CUfunc_st twins[] = {
        {"append", append, "888888", 5},           {"copy", copy, "8888", 0},
        {"count_threads", count_threads, "88", 0}, {"trap", trap, "88", 0},
        {"combine", combine, "8888888844", 0},     {"twice", twice, "88", 0}};
    for (size_t index = 0; index < sizeof twins / sizeof twins[0]; index++) {
        if (strcmp(twins[index].name, name) == 0) {
            return &twins[index];
        }
    }
    return NULL;
}
