#include "task/runtime.h"

#include "support/tasks.h"

#include <poll.h>

gears_runtime *runtime;
gears_scope *scope;
atomic_int runs;
atomic_int at_gate;
atomic_int gate;

void start_runtime_with(gears_runtime_options options) {
    REQUIRE_OK(gears_runtime_create(&options, &runtime));
    scope = gears_runtime_scope(runtime);
}

void start_runtime(size_t workers) {
    start_runtime_with((gears_runtime_options){.workers = workers});
}

void stop_runtime(void) {
    REQUIRE_OK(gears_runtime_destroy(runtime));
}

void finish_runtime(void) {
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    stop_runtime();
}

gears_gear *make_count(uint32_t start) {
    gears_gear *count = NULL;
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(uint32_t, &start, 1), &count));
    return count;
}

gears_gear *make_number(int64_t value) {
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(int64_t, &value, 1), &gear));
    return gear;
}

gears_gear *make_vector(size_t length) {
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(int64_t, NULL, length), &gear));
    REQUIRE_OK(gears_acquire(scope, gears_write(gear), GEARS_FOREVER, NULL));
    int64_t *values = gears_data_of(gear)->array.pointer;
    for (size_t index = 0; index < length; index++) {
        values[index] = (int64_t)index;
    }
    REQUIRE_OK(gears_release(scope, gear));
    return gear;
}

int64_t read_number(gears_gear *gear, size_t index) {
    REQUIRE_OK(gears_acquire(scope, gears_read(gear), GEARS_FOREVER, NULL));
    int64_t value = ((int64_t *)gears_data_of(gear)->array.pointer)[index];
    REQUIRE_OK(gears_release(scope, gear));
    return value;
}

void keep_number(uint64_t key, int64_t value) {
    REQUIRE_OK(gears_keep(scope, key, &value, sizeof value));
}

void count_cleanup(void *counter) {
    atomic_fetch_add((atomic_int *)counter, 1);
}

static int append(gears_context *ctx, void *digit) {
    gears_array array = gears_slot(ctx, 0)->array;
    for (size_t row = 0; row < array.rows; row++) {
        int64_t *values = numbers_in(ctx, 0) + row * array.stride;
        for (size_t column = 0; column < array.columns; column++) {
            values[column] = 10 * values[column] + *(int64_t *)digit;
        }
    }
    return gears_exit(ctx);
}

static int set(gears_context *ctx, void *value) {
    *numbers_in(ctx, 0) = *(int64_t *)value;
    return gears_exit(ctx);
}

static int count(gears_context *ctx, void *frame) {
    (void)frame;
    atomic_fetch_add(&runs, 1);
    return gears_exit(ctx);
}

static int fail_now(gears_context *ctx, void *number) {
    return gears_fail(ctx, "error %d", *(int *)number);
}

static int block(gears_context *ctx, void *frame) {
    (void)frame;
    atomic_fetch_add(&at_gate, 1);
    test_await(&gate, 1);
    return gears_exit(ctx);
}

gears_code append_digit = {.name = "append_digit", .run = append, .frame_size = sizeof(int64_t)};
gears_code set_number = {.name = "set_number", .run = set, .frame_size = sizeof(int64_t)};
gears_code count_run = {.name = "count_run", .run = count};
gears_code fail_with = {.name = "fail_with", .run = fail_now, .frame_size = sizeof(int)};
gears_code wait_at_gate = {.name = "wait_at_gate", .run = block};

gears_scope *begin_recording(void) {
    gears_scope *recorder = NULL;
    REQUIRE_OK(gears_record_begin(runtime, &recorder));
    return recorder;
}

gears_graph *end_recording(gears_scope *recorder) {
    gears_graph *graph = NULL;
    REQUIRE_OK(gears_record_end(recorder, &graph));
    return graph;
}

static int sleep_and_count(gears_context *ctx, void *milliseconds) {
    return gears_sleep(ctx, *(int64_t *)milliseconds, &count_run);
}

gears_code nap = {.name = "nap", .run = sleep_and_count, .frame_size = sizeof(int64_t)};

void await_parked(size_t count) {
    for (size_t parked = 0; parked < count;) {
        test_sleep_ms(1);
        wait_lock(runtime);
        parked = runtime->wait.parked_count;
        wait_unlock(runtime);
    }
}

bool is_readable(int descriptor, int timeout_ms) {
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, timeout_ms) == 1;
}
