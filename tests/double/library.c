/* Twins of the library's own kernels, which it has as PTX: see cuda/launch/accumulator.c,
 * cuda/graph/loop.c and task/reduce/builtin.c. */
#include "double/inside.h"

#include <math.h>
#include <string.h>

void start_accumulator(const stream_work *work) {
    const uint64_t *arguments = work->arguments;
    uint64_t *header = device_bytes(work->context, arguments[0] - 128, 128);
    memset(header, 0, 8 * sizeof *header);
    header[8] = arguments[1];
    char *bytes = device_bytes(work->context, arguments[0], arguments[2]);
    header[9] = (uintptr_t)bytes; /* the address as a kernel's source is given it */
    for (size_t index = 0; index < arguments[2]; index++) {
        bytes[index] = ((const char *)(arguments + 4))[index % arguments[3]];
    }
}

void end_round(const stream_work *work) {
    const uint64_t *arguments = work->arguments;
    const uint32_t *goes_on = device_bytes(work->context, arguments[1], sizeof *goes_on);
    uint64_t *count = device_bytes(work->context, arguments[2], sizeof *count);
    _Atomic uint64_t *on_host = NULL;
    memcpy(&on_host, &arguments[3], sizeof on_host);
    require_pinned(on_host, 2 * sizeof *on_host);
    bool is_last = ++*count >= on_host[0] || *goes_on == 0;
    if (is_last) {
        on_host[1] = *count;
    }
    set_condition(arguments[0], !is_last);
}

/* The operation is in the module's comment, such as "min of s32". */
#define COMBINE_AS(type, wide_type, name)                                                          \
    static void name(const char *operation, void *into, const void *from) {                        \
        type a;                                                                                    \
        type b;                                                                                    \
        memcpy(&a, into, sizeof a);                                                                \
        memcpy(&b, from, sizeof b);                                                                \
        bool keeps = isnan((double)a) || (operation[1] == 'i' ? a < b : a > b);                    \
        a = *operation == 's' ? (type)((wide_type)a + (wide_type)b) : keeps ? a : b;               \
        memcpy(into, &a, sizeof a);                                                                \
    }

COMBINE_AS(int32_t, uint32_t, combine_s32)
COMBINE_AS(int64_t, uint64_t, combine_s64)
COMBINE_AS(uint32_t, uint32_t, combine_u32)
COMBINE_AS(uint64_t, uint64_t, combine_u64)
COMBINE_AS(float, float, combine_f32)
COMBINE_AS(double, double, combine_f64)

static const char *type_of(const stream_work *work) {
    return work->module->operation + strlen("sum of ");
}

static size_t size_of_value(const stream_work *work) {
    return type_of(work)[1] == '6' ? 8 : 4;
}

static void combine_value(const stream_work *work, void *into, const void *from) {
    static void (*const combiners[3][2])(const char *, void *, const void *) = {
        {combine_s32, combine_s64}, {combine_u32, combine_u64}, {combine_f32, combine_f64}};
    char kind = *type_of(work);
    combiners[kind == 'f' ? 2 : kind == 'u'][size_of_value(work) == 8](work->module->operation,
                                                                       into, from);
}

void combine_built_in(const stream_work *work) {
    size_t size = size_of_value(work);
    const uint64_t *arguments = work->arguments;
    size_t stride = arguments[1] * arguments[5];
    size_t width = arguments[4] * arguments[5];
    for (size_t index = 0; index < arguments[3] * width; index++) {
        size_t offset = index / width * stride + index % width;
        combine_value(work, device_bytes(work->context, arguments[0] + offset * size, size),
                      device_bytes(work->context, arguments[2] + index * size, size));
    }
}

/* The blocks' results lie below the counter. The threads combine within their warps, and then the
 * warps do. */
static uint64_t combine_blocks(const stream_work *work, uint64_t counter) {
    static const size_t distances[] = {16, 8, 4, 2, 1, 512, 256, 128, 64, 32};
    size_t blocks = work->arguments[3];
    size_t threads = work->arguments[4];
    require(work->geometry[3] == (threads + 31) / 32 * 32, "a finisher has the wrong block");
    uint64_t parts[MAX_BLOCK_THREADS] = {0};
    for (size_t thread = 0; thread < threads; thread++) {
        parts[thread] = work->arguments[5];
        for (size_t block = thread; block < blocks; block += threads) {
            uint64_t address = counter - (block + 1) * work->arguments[2];
            combine_value(work, &parts[thread],
                          device_bytes(work->context, address, size_of_value(work)));
        }
    }
    for (size_t step = 0; step < sizeof distances / sizeof *distances; step++) {
        for (size_t thread = 0; thread + distances[step] < threads; thread++) {
            if (!(thread & distances[step])) {
                combine_value(work, &parts[thread], &parts[thread + distances[step]]);
            }
        }
    }
    return parts[0];
}

void finish_accumulator(const stream_work *work) {
    const uint64_t *arguments = work->arguments;
    size_t size = size_of_value(work);
    for (size_t offset = 0; offset < work->geometry[0] * size; offset += size) {
        void *value = device_bytes(work->context, arguments[0] + offset, size);
        uint64_t counter = arguments[0] + offset - 128;
        uint32_t *has_results = device_bytes(work->context, counter, sizeof *has_results);
        if (*has_results) {
            combine_value(work, value, &(uint64_t){combine_blocks(work, counter)});
            *has_results = 0;
        }
        if (arguments[1]) {
            combine_value(work, device_bytes(work->context, arguments[1] + offset, size), value);
            memcpy(value, &arguments[5], size);
        }
    }
}
