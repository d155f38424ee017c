/* Host functions, and the state of their libraries. */
#include "host.h"

static atomic_int opened;
static atomic_int closed;

static int open_library(gears_context *ctx, const gears_cuda_call *call, void **state) {
    *state = call->stream;
    return opened++ == 0 && gate ? gears_fail(ctx, "no handle") : GEARS_OK;
}

static void close_library(void *state) {
    closed += state != NULL;
}

static const gears_cuda_library library = {.open = open_library, .close = close_library};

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

static int open_other(gears_context *ctx, const gears_cuda_call *call, void **state) {
    *state = call->user;
    return gears_exit(ctx);
}

/* It also leaves the thread with no context. */
static int use_other(gears_context *ctx, const gears_cuda_call *call) {
    REQUIRE(call->state == &runs);
    DRIVE(context_set(NULL));
    return gears_exit(ctx);
}

TEST(each_library_has_its_own_state_and_a_function_may_change_the_context) {
    host_start(0);
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_code other = {
        .cuda = &(gears_cuda_task){.function = use_other,
                                   .user = &runs,
                                   .library = &(gears_cuda_library){.open = open_other}}};
    SUBMIT(BY_HAND(1, 0), GEARS_USES(gears_update(number)));
    SUBMIT(.code = &other, .on = GEARS_CUDA, GEARS_USES(gears_update(number)));
    SUBMIT(BY_HAND(2, 0), GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 12);
    finish_runtime();
    host_stop();
}

static int act_as_a_segment(gears_context *ctx, const gears_cuda_call *call) {
    switch (*(int *)call->frame) {
    case 0:
        return gears_goto(ctx, &count_run);
    case 1:
        return gears_call(ctx, &count_run, NULL, &count_run);
    case 2:
        return gears_cuda_launch(ctx, &append_launch, NULL);
    case 3:
        return SUBMIT_CHILD(.code = &count_run);
    default:
        return GEARS_ERROR_TIMEOUT;
    }
}

TEST_EACH(a_function_that_acts_as_a_segment_fails_and_runs_nothing, 5) {
    start_runtime(1);
    gears_code code = {.frame_size = sizeof(int),
                       .cuda = &(gears_cuda_task){.function = act_as_a_segment}};
    SUBMIT(.code = &code, .arguments = &_i, .on = GEARS_CUDA,
           GEARS_USES(gears_update(make_number(0))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID,
                  "the host function of task");
    ck_assert_int_eq(runs, 0);
    stop_runtime();
}

TEST(a_function_has_slots_up_to_the_limit) {
    start_runtime(1);
    gears_access accesses[GEARS_CUDA_MAX_PARAMETERS + 1];
    for (size_t index = 0; index <= GEARS_CUDA_MAX_PARAMETERS; index++) {
        accesses[index] = gears_read(make_number(0));
    }
    gears_code code = {.cuda = &(gears_cuda_task){.function = count_call}};
    for (size_t more = 0; more < 2; more++) {
        SUBMIT(.code = &code, .on = GEARS_CUDA, .accesses = accesses,
               .access_count = GEARS_CUDA_MAX_PARAMETERS + more);
    }
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_LIMIT, "at most 32 slots");
    ck_assert_int_eq(runs, 1);
    stop_runtime();
}

static int enqueue_nothing(gears_context *ctx, const gears_cuda_call *call) {
    (void)ctx;
    (void)call;
    runs++;
    return GEARS_OK;
}

GEARS_CODE(end_with_launch, gears_no_frame, frame) {
    static const gears_cuda_task launch = {.function = enqueue_nothing};
    return gears_cuda_launch(ctx, &launch, NULL);
}

/* The gear that stays on the host keeps the task from being released early, so a worker ends it.
 * After each test, no block may be left. */
TEST(a_task_that_ends_with_its_launch_frees_the_launchs_frame) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_gear *timer = NULL;
    REQUIRE_OK(gears_create(scope, &(gears_data){.kind = GEARS_TIME}, &timer));
    SUBMIT(.code = &end_with_launch, GEARS_USES(gears_update(number), gears_update(timer)));
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}
