/* Fails each driver call in turn, and each allocation, over a program that uses every part of
 * cuda/. It must then give the right answer or an error, and must neither hang nor leak. */
#include "double/double.h"
#include "factor.h"
#include "graphs/recording.h"
#include "support/capture.h"
#include "support/watch.h"

#include <gears/segments.h>

enum {
    ROWS = 4,
    COLUMNS = 2200, /* half of the matrix is a copy for a worker */
    BUDGET = sizeof(int64_t[ROWS][COLUMNS]) + 8,
    STEP = THREAD_SANITIZED ? 5 : 1, /* every call, but for the sanitizer that is slowest */
    UNKNOWN_ERROR = 999,
    ILLEGAL_ADDRESS = 700
};

static int64_t values[2 * ROWS][COLUMNS];
static gears_time timer;

GEARS_CODE(after_kernel, append_frame, f) {
    return gears_exit(ctx);
}

GEARS_CODE(launch_and_go_on, append_frame, f) {
    return gears_cuda_launch(ctx, &append_launch, &after_kernel);
}

GEARS_CODE(append_in_tiles, gears_no_frame, frame) {
    gears_gear *tiles[2];
    TRY(gears_tile(gears_scope_of(ctx), gears_slot_gear(ctx, 0), 1, 2, tiles));
    SUBMIT_CHILD(GPU_DIGIT(2, 0), GEARS_USES(gears_update(tiles[0])));
    SUBMIT_CHILD(GPU_DIGIT(2, 0), .device = 1, GEARS_USES(gears_update(tiles[1])));
    return gears_exit(ctx);
}

#define TRY_TASK(...) TRY(gears_submit(scope, &(gears_task){__VA_ARGS__}))

static int use_matrix(void) {
    gears_gear *whole = NULL;
    gears_gear *halves[2];
    TRY(gears_borrow(scope, GEARS_MATRIX(int64_t, values, 2L * ROWS, COLUMNS), NULL, NULL, &whole));
    TRY(gears_split(scope, whole, 2, halves));
    for (size_t half = 0; half < 2; half++) {
        TRY_TASK(GPU_DIGIT(1, 0), GEARS_USES(gears_update(halves[half])));
        TRY_TASK(.code = &append_in_tiles,
                 GEARS_USES(gears_use(halves[half], GEARS_UPDATE | GEARS_ORDER_ONLY)));
    }
    return gears_destroy(scope, whole);
}

static int use_number(gears_gear **number) {
    gears_data *data = GEARS_VECTOR(int64_t, &(int64_t){0}, 1);
    data->array.place = GEARS_PINNED;
    TRY(gears_create(scope, data, number));
    gears_access access = gears_update(*number);
    TRY_TASK(.code = &gears_time_start_code, .arguments = &(gears_time_frame){&timer},
             .on = GEARS_CUDA, GEARS_USES(access));
    TRY_TASK(.code = &launch_and_go_on, .arguments = &(append_frame){3, 0}, GEARS_USES(access));
    TRY_TASK(.code = &gears_time_stop_code, .arguments = &(gears_time_frame){&timer},
             .on = GEARS_CUDA, GEARS_USES(access));
    return GEARS_OK;
}

static int use_loan(void) {
    gears_gear *loan = NULL;
    gears_data data = {.kind = GEARS_ARRAY, .array = host_values()};
    TRY(gears_cuda_borrow(scope, &data, host.stream, NULL, NULL, &loan));
    TRY_TASK(DIGIT(4), GEARS_USES(gears_update(loan)));
    return gears_cuda_return(scope, loan, host.stream, GEARS_FOREVER);
}

/* The data is on the GPU for the second replay, which is then a CUDA graph. */
static int use_recording(gears_gear *number) {
    gears_scope *recorder = NULL;
    gears_graph *graph = NULL;
    TRY(gears_record_begin(runtime, &recorder));
    gears_submit(recorder, &(gears_task){GPU_DIGIT(5, 0), GEARS_USES(gears_update(number))});
    gears_submit(recorder, &(gears_task){GPU_DIGIT(6, 0), GEARS_USES(gears_update(number))});
    gears_submit(recorder, &(gears_task){DIGIT(7), GEARS_USES(gears_update(number))});
    TRY(gears_record_end(recorder, &graph));
    TRY(gears_replay(scope, graph));
    return gears_replay(scope, graph);
}

/* After its first round the loop is a WHILE node, which has a reduction, scratch and lanes. */
static int use_loop(void) {
    gears_gear *total = NULL;
    gears_gear *count = NULL;
    gears_scope *recorder = NULL;
    gears_graph *graph = NULL;
    TRY(gears_create(scope, GEARS_VECTOR(int64_t, &(int64_t){0}, 1), &total));
    TRY(gears_create(scope, GEARS_VECTOR(uint32_t, &(uint32_t){3}, 1), &count));
    TRY(gears_record_begin(runtime, &recorder));
    gears_access sum = gears_reduce(total, GEARS_SUM(int64_t));
    gears_submit(recorder, &(gears_task){GPU_DIGIT(1, 0), GEARS_USES(sum, gears_scratch(8))});
    gears_submit(recorder, &(gears_task){GPU_DIGIT(2, 0), GEARS_USES(sum)});
    gears_submit(recorder, &(gears_task){GPU_DIGIT(0, 0), GEARS_USES(gears_update(total))});
    gears_submit(recorder, &(gears_task){COUNT_DOWN(count)});
    TRY(gears_record_end(recorder, &graph));
    TRY(gears_replay_while(scope, graph, count, 100));
    TRY(gears_acquire(scope, gears_read(total), GEARS_FOREVER, NULL));
    REQUIRE(*(int64_t *)gears_data_of(total)->array.pointer == 3330);
    return gears_release(scope, total);
}

/* The module doubles the number three times: by itself, and then in a CUDA graph. */
static int use_module(gears_gear *number) {
    static gears_cuda_task launch = {.kernel = "multiply_by_factor"};
    static gears_code code = {.name = "multiply", .cuda = &launch};
    factor_ptx ptx = ptx_with_factor(2);
    TRY(gears_cuda_module_create(runtime, ptx.text, strlen(ptx.text), &launch.module));
    gears_task task = {.code = &code, .on = GEARS_CUDA, GEARS_USES(gears_update(number))};
    gears_scope *recorder = NULL;
    gears_graph *graph = NULL;
    TRY(gears_submit(scope, &task));
    TRY(gears_record_begin(runtime, &recorder));
    gears_submit(recorder, &task);
    gears_submit(recorder, &task);
    TRY(gears_record_end(recorder, &graph));
    TRY(gears_replay(scope, graph));
    TRY(gears_wait(scope, GEARS_FOREVER));
    gears_graph_destroy(graph);
    return gears_cuda_module_destroy(runtime, launch.module);
}

/* The view starts on both sides, and then takes a sum from both. A sum's accumulator starts at 0,
 * so a task that appends a digit to it contributes that digit. */
static int use_view_reduction_and_scratch(void) {
    static const int64_t expected[2][4] = {{1, 18, 8, 0}, {1, 18, 8, 0}};
    gears_gear *matrix = NULL;
    gears_gear *halves[2];
    gears_gear *view = NULL;
    TRY(gears_create(scope, GEARS_MATRIX(int64_t, (int64_t[8]){0}, 2, 4), &matrix));
    TRY(gears_tile(scope, matrix, 1, 2, halves));
    TRY(gears_view(scope, matrix, &(gears_region){0, 1, 2, 2}, &view));
    TRY_TASK(GPU_DIGIT(1, 0), GEARS_USES(gears_update(halves[0])));
    TRY_TASK(GPU_DIGIT(2, 0), GEARS_USES(gears_commute(view), gears_scratch(64)));
    gears_access sum = gears_reduce(view, GEARS_SUM(int64_t));
    TRY_TASK(GPU_DIGIT(1, 0), GEARS_USES(sum));
    TRY_TASK(GPU_DIGIT(2, 0), GEARS_USES(sum));
    TRY_TASK(DIGIT(3), GEARS_USES(sum));
    TRY(gears_unsplit(scope, matrix));
    TRY(gears_acquire(scope, gears_read(matrix), GEARS_FOREVER, NULL));
    REQUIRE(memcmp(gears_data_of(matrix)->array.pointer, expected, sizeof expected) == 0);
    return gears_release(scope, matrix);
}

/* The parts have more than the budget, so some are written back ahead of need. */
static int use_hints_and_placement(void) {
    enum {
        PARTS = 12,
        LENGTH = PARTS * ROWS * COLUMNS / 8
    };
    static const int64_t zeros[LENGTH];
    gears_gear *whole = NULL;
    gears_gear *parts[PARTS];
    TRY(gears_create(scope, GEARS_VECTOR(int64_t, (void *)zeros, LENGTH), &whole));
    TRY(gears_split(scope, whole, PARTS, parts));
    TRY(gears_prefetch(scope, parts[0], GEARS_CUDA, 0));
    for (size_t part = 0; part < PARTS; part++) {
        TRY_TASK(.code = &append_anywhere, .arguments = &(append_frame){9, 0},
                 .on = part % 4 == 0 ? GEARS_FASTEST : GEARS_CUDA,
                 GEARS_USES(gears_update(parts[part])));
    }
    TRY(gears_prefetch(scope, parts[PARTS - 1], GEARS_CPU, 0));
    TRY(gears_acquire(scope, gears_read(whole), GEARS_FOREVER, NULL));
    for (size_t index = 0; index < LENGTH; index++) {
        REQUIRE(((int64_t *)gears_data_of(whole)->array.pointer)[index] == 9);
    }
    return gears_release(scope, whole);
}

static int run_graph(void) {
    gears_gear *number = NULL;
    TRY(use_matrix());
    TRY(use_number(&number));
    TRY(use_recording(number));
    TRY(use_loop());
    TRY(use_loan());
    TRY(use_module(number));
    TRY(use_view_reduction_and_scratch());
    TRY(use_hints_and_placement());
    TRY(gears_acquire(scope, gears_read(number), GEARS_FOREVER, NULL));
    REQUIRE(*(int64_t *)gears_data_of(number)->array.pointer == 8 * 3567567L);
    for (size_t index = 0; index < 2L * ROWS * COLUMNS; index++) {
        REQUIRE(values[index / COLUMNS][index % COLUMNS] == 12);
    }
    return gears_release(scope, number);
}

static int run_program(void) {
    memset(values, 0, sizeof values);
    TRY(gears_runtime_create(&(gears_runtime_options){.workers = 2, .device_budget = BUDGET},
                             &runtime));
    scope = gears_runtime_scope(runtime);
    int status = run_graph();
    REQUIRE(status == GEARS_OK || (*gears_last_error() && status != GEARS_ERROR_STALLED));
    int last_status = gears_runtime_destroy(runtime);
    REQUIRE(watch_live_blocks() == 0 && watch_live_threads() == 0);
    return status == GEARS_OK ? last_status : status;
}

/* After a fault the host's calls fail too, and free all the same. */
static void stop_host_after(int status) {
    double_fail_call(-1, 0, false);
    bool is_sound = host.driver.stream_synchronize(host.stream) == DRIVER_SUCCESS;
    REQUIRE(status != GEARS_OK || !is_sound || host_read()[5] == 54);
    host_free();
}

TEST_EACH(each_driver_call_fails_in_turn_once_or_for_good, 3) {
    const unsigned results[] = {UNKNOWN_ERROR, DRIVER_OUT_OF_MEMORY, ILLEGAL_ADDRESS};
    long errors = 0;
    bool has_failed = true;
    for (long successes = 0; has_failed; successes += STEP) {
        host_start(0);
        double_seed((uint64_t)successes);
        double_fail_call(successes, results[_i], results[_i] == ILLEGAL_ADDRESS);
        int status = run_program();
        has_failed = double_has_failed();
        REQUIRE(has_failed || status == GEARS_OK);
        errors += status != GEARS_OK;
        stop_host_after(status);
    }
    ck_assert_int_gt(errors, 50 / STEP);
}

TEST_EACH(each_allocation_fails_in_turn_once_or_for_good, 2) {
    long errors = 0;
    bool has_failed = true;
    for (long successes = 0; has_failed; successes += STEP) {
        host_start(0);
        watch_fail_allocations(successes, _i ? 1000000 : 1);
        int status = run_program();
        has_failed = watch_stop_failing();
        REQUIRE(has_failed || status == GEARS_OK);
        errors += status != GEARS_OK;
        stop_host_after(status);
    }
    ck_assert_int_gt(errors, 50 / STEP);
}

TEST(a_thread_that_cannot_start_is_an_error) {
    start_runtime(1);
    watch_fail_threads(0);
    REQUIRE_ERROR(gears_cuda_open(runtime, 0), GEARS_ERROR_SYSTEM, "gears-cuda");
    stop_runtime();
}

TEST(the_toolkits_stub_is_no_driver) {
    start_runtime(1);
    double_fail_call(0, DRIVER_STUB_LIBRARY, false);
    REQUIRE_ERROR(gears_cuda_open(runtime, 0), GEARS_ERROR_NO_DEVICE, "the toolkit's stub");
    stop_runtime();
}

static int open_nothing(gears_context *ctx, const gears_cuda_call *call, void **state) {
    *state = call->user;
    return gears_exit(ctx);
}

static int use_kernel_and_library(void) {
    static const gears_cuda_library library = {.open = open_nothing};
    static const gears_cuda_task function = {.function = count_call, .library = &library};
    static gears_code by_hand = {.name = "by_hand", .cuda = &function};
    gears_gear *number = NULL;
    TRY(gears_create(scope, GEARS_VECTOR(int64_t, &(int64_t){1}, 1), &number));
    TRY_TASK(GPU_DIGIT(2, 0), GEARS_USES(gears_update(number)));
    TRY_TASK(.code = &by_hand, .on = GEARS_CUDA, GEARS_USES(gears_read(number)));
    TRY(gears_wait(scope, GEARS_FOREVER));
    TRY(gears_acquire(scope, gears_read(number), GEARS_FOREVER, NULL));
    REQUIRE(*(int64_t *)gears_data_of(number)->array.pointer == 12);
    return gears_release(scope, number);
}

/* Where only a tool was refused, the program gets its answer, and is told at the end. */
TEST_EACH(a_tool_that_is_refused_a_driver_call_or_memory_says_what_it_missed, 2) {
    long misses = 0;
    bool has_failed = true;
    for (long successes = 0; has_failed; successes += STEP) {
        start_runtime_with((gears_runtime_options){
            .workers = 1, .flags = GEARS_RUNTIME_CHECK, .trace = "/dev/null"});
        REQUIRE_OK(gears_cuda_open(runtime, 0));
        capture_begin();
        _i ? watch_fail_allocations(successes, 1)
           : double_fail_call(successes, UNKNOWN_ERROR, false);
        int status = use_kernel_and_library();
        has_failed = _i ? watch_stop_failing() : double_has_failed();
        double_fail_call(-1, 0, false);
        int ending = gears_runtime_destroy(runtime);
        REQUIRE(!strstr(capture_end(), "gears: check") && watch_live_blocks() == 0);
        REQUIRE(has_failed || (status == GEARS_OK && ending == GEARS_OK));
        if (status == GEARS_OK && ending != GEARS_OK) {
            REQUIRE_ERROR(ending, _i ? GEARS_ERROR_MEMORY : GEARS_ERROR_DEVICE,
                          "the tools missed part of the run");
            misses++;
        }
    }
    ck_assert_int_gt(misses, 0);
}
