/* Short loops, one after another: the histogram of a stream of frames, with a loop for each.
 *
 * Each worker counts in a row of its own, which it finds by its index. The main thread has nothing
 * else to do while it waits, so it may run pieces too. */
#include "common/program.h"
#include "common/random.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEVELS = 256
};

typedef struct {
    uint64_t counts[LEVELS];
} histogram;

typedef struct {
    gears_range range;
    const uint8_t *pixels;
    histogram *by_worker;
} count_frame;

static void count(histogram *into, const uint8_t *pixels, size_t begin, size_t end) {
    for (size_t index = begin; index < end; index++) {
        into->counts[pixels[index]]++;
    }
}

GEARS_CODE(count_piece, count_frame, f) {
    count(&f->by_worker[gears_worker_index(ctx)], f->pixels, f->range.begin, f->range.end);
    return gears_exit(ctx);
}

static histogram add_up(const histogram *by_worker, size_t workers) {
    histogram total = {0};
    for (size_t worker = 0; worker < workers; worker++) {
        for (size_t level = 0; level < LEVELS; level++) {
            total.counts[level] += by_worker[worker].counts[level];
        }
    }
    return total;
}

/* Frame i is the `length` pixels from pixel i on. */
static histogram count_in_loops(gears_runtime *runtime, const uint8_t *pixels, size_t length,
                                size_t frames) {
    size_t workers = gears_runtime_workers(runtime);
    histogram *by_worker = program_allocate(workers, sizeof *by_worker);
    for (size_t frame = 0; frame < frames; frame++) {
        count_frame all = {{.end = length}, pixels + frame, by_worker};
        program_run(gears_runtime_scope(runtime),
                    &(gears_task){.code = &count_piece, .arguments = &all, .flags = GEARS_LOOP});
    }
    histogram total = add_up(by_worker, workers);
    free(by_worker);
    return total;
}

static bool is_right(const histogram *total, const uint8_t *pixels, size_t length, size_t frames) {
    histogram expected = {0};
    for (size_t frame = 0; frame < frames; frame++) {
        count(&expected, pixels + frame, 0, length);
    }
    return memcmp(total, &expected, sizeof expected) == 0;
}

static gears_runtime *create_runtime(const program_settings *settings, bool pins) {
    gears_runtime_options options = {.workers = settings->workers,
                                     .flags = GEARS_RUNTIME_WAITS_RUN_TASKS |
                                              (pins ? GEARS_RUNTIME_PIN_WORKERS : 0)};
    gears_runtime *runtime = NULL;
    program_check(gears_runtime_create(&options, &runtime));
    return runtime;
}

int main(int argc, char **argv) {
    uint64_t length = 1 << 16;
    uint64_t frames = 1000;
    bool pins = false;
    const program_option options[] = {
        {"length", "pixels in a frame (default 2^16)", &length, 1, .most = INT32_MAX},
        {"frames", "how many (default 1,000)", &frames, 1, .most = INT32_MAX},
        {"pin", "keep each worker on one core", .flag = &pins},
        {0}};
    const program_description program = {
        "gears-histogram", "Counts the levels of random frames, in a parallel loop for each.",
        options, .takes_seed = true};
    program_settings settings = program_start(&program, argc, argv);
    program_need_memory((double)(length + frames));
    uint8_t *pixels = program_allocate(length + frames, 1);
    for (size_t index = 0; index < length + frames; index++) {
        pixels[index] = (uint8_t)random_next(&settings.seed);
    }

    gears_runtime *runtime = create_runtime(&settings, pins);
    json_int_t workers = (json_int_t)gears_runtime_workers(runtime);
    gears_time time = {0};
    gears_time_start(&time);
    histogram total = count_in_loops(runtime, pixels, length, frames);
    gears_time_stop(&time);
    program_check(gears_runtime_destroy(runtime));

    bool verified = is_right(&total, pixels, length, frames);
    free(pixels);
    return program_finish(&settings,
                          json_pack("{ss sI sI sI sf sb}", "device", "cpu", "workers", workers,
                                    "length", (json_int_t)length, "frames", (json_int_t)frames,
                                    "ms", milliseconds(time), "verified", verified));
}
