/* Host functions, the state of their libraries, and timers. */
#include "host.h"

#include <gears/segments.h>

static atomic_int opened;
static atomic_int closed;

static int open_library(gears_context *ctx, void *stream, void **state) {
    *state = stream;
    return opened++ == 0 && gate ? gears_fail(ctx, "no handle") : GEARS_OK;
}

static void close_library(void *state) {
    closed += state != NULL;
}

static const gears_cuda_library library = {open_library, close_library};

static int append_by_hand(gears_context *ctx, const gears_cuda_call *call) {
    const append_frame *frame = call->frame;
    REQUIRE(call->state == call->stream && call->device == 0);
    REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_IN_SEGMENT, NULL);
    host_append(call->stream, call->arrays[0], *frame);
    return frame->digit < 0 ? gears_fail(ctx, "digit %d", (int)frame->digit) : GEARS_OK;
}

static gears_code by_hand = {
    .name = "by_hand",
    .frame_size = sizeof(append_frame),
    .cuda = &(const gears_cuda_task){.function = append_by_hand, .library = &library}};

#define BY_HAND(digit, cycles)                                                                     \
    .code = &by_hand, .arguments = &(append_frame){digit, cycles}, .on = GEARS_CUDA

TEST(a_function_works_in_order_with_kernels_and_has_state_for_each_stream) {
    host_start(0);
    start_runtime(2);
    gears_gear *whole = make_matrix(8, 8, GEARS_HOST);
    gears_gear *tiles[16];
    REQUIRE_OK(gears_tile(scope, whole, 4, 4, tiles));
    for (size_t index = 0; index < 16; index++) {
        SUBMIT(BY_HAND(1, SLOW / 4), GEARS_USES(gears_update(tiles[index])));
        SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(tiles[index])));
    }
    SUBMIT(BY_HAND(3, 0), GEARS_USES(gears_update(whole)));
    require_appended(whole, 1000, 123);
    REQUIRE(opened >= 1 && opened <= 4 && closed == 0);
    finish_runtime();
    ck_assert_int_eq(closed, opened);
    host_stop();
}

TEST(a_function_or_a_library_that_fails_fails_its_task_and_no_other) {
    host_start(0);
    start_runtime(2);
    gears_gear *number = make_number(0);
    gate = 1;
    SUBMIT(BY_HAND(1, 0), GEARS_USES(gears_update(make_number(0))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED,
                  "task 'by_hand' failed: no handle");
    SUBMIT(BY_HAND(-1, SLOW), GEARS_USES(gears_update(number)));
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(number)));
    REQUIRE_OK(gears_destroy(scope, number));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "digit -1");
    ck_assert_int_eq(runs, 0);
    number = make_number(1);
    SUBMIT(BY_HAND(2, 0), GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 12);
    finish_runtime();
    host_stop();
}

static void submit_timer(gears_code *code, gears_time *time, gears_processor on, gears_gear *gear) {
    SUBMIT(.code = code, .arguments = &(gears_time_frame){time}, .on = on,
           GEARS_USES(gears_update(gear)));
}

/* The kernel idles for 10 ms at least, at any clock up to 4 GHz. */
TEST(the_timer_segments_time_the_same_tasks_on_the_gpu_and_on_the_cpu) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_time on_cpu = {0};
    gears_time on_gpu = {0};
    submit_timer(&gears_time_start_code, &on_cpu, GEARS_CPU, number);
    for (int round = 0; round < 2; round++) {
        submit_timer(&gears_time_start_code, &on_gpu, GEARS_CUDA, number);
        SUBMIT(GPU_DIGIT(1, SLOW), GEARS_USES(gears_update(number)));
        submit_timer(&gears_time_stop_code, &on_gpu, GEARS_CUDA, number);
        SUBMIT(GPU_DIGIT(1, SLOW), GEARS_USES(gears_update(number)));
    }
    submit_timer(&gears_time_stop_code, &on_cpu, GEARS_CPU, number);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_int_ge(on_gpu.elapsed_ns, 20000000);
    ck_assert_int_ge(on_cpu.elapsed_ns, on_gpu.elapsed_ns + 20000000);
    submit_timer(&gears_time_start_code, &on_cpu, GEARS_CUDA, number); /* and never stopped */
    submit_timer(&gears_time_stop_code, &on_gpu, GEARS_CUDA, number);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "not started");
    stop_runtime();
}

static int time_by_hand(gears_context *ctx, const gears_cuda_call *call) {
    (void)ctx;
    gears_time *time = *(gears_time **)call->frame;
    REQUIRE_OK(gears_time_start_on(time, call));
    host_append(call->stream, call->arrays[0], (append_frame){1, SLOW});
    return gears_time_stop_on(time, call);
}

TEST(a_function_times_its_own_work) {
    host_start(0);
    start_runtime(1);
    gears_time time = {0};
    gears_code code = {.frame_size = sizeof(gears_time *),
                       .cuda = &(const gears_cuda_task){.function = time_by_hand}};
    SUBMIT(.code = &code, .arguments = &(gears_time *){&time}, .on = GEARS_CUDA,
           GEARS_USES(gears_update(make_number(0))));
    finish_runtime();
    ck_assert_int_ge(time.elapsed_ns, 10000000);
    host_stop();
}
