/* What templates ask of the driver, and what happens when it refuses. */
#include "cuda/graphs/mix.h"
#include "double/double.h"
#include "support/watch.h"

enum {
    OUT_OF_MEMORY = 2,
    ILLEGAL_ADDRESS = 700,
    GRAPH_CALLS = 5
};

static const char *const graph_calls[GRAPH_CALLS] = {
    "cuGraphCreate", "cuGraphAddKernelNode", "cuGraphInstantiateWithFlags",
    "cuGraphExecKernelNodeSetParams", "cuGraphLaunch"};

TEST(templates_are_used_again_and_few_kernels_are_launched_alone) {
    start_runtime(1);
    word chained = make_word();
    run_chain(&chained, WARM_UP);
    long alone = double_calls("cuLaunchKernel");
    for (int round = 0; round < 4; round++) {
        run_chain(&chained, 3000);
    }
    ck_assert_int_lt(double_calls("cuLaunchKernel") - alone, 1200);
    ck_assert_int_le(double_calls("cuGraphInstantiateWithFlags"), 4L * 8 * 6);
    ck_assert_int_gt(double_calls("cuGraphExecKernelNodeSetParams"), 9000);
    ck_assert_uint_eq(gpu_info(0).graphs, (uint64_t)double_calls("cuGraphLaunch"));
    finish_runtime();
}

/* An accumulator starts at 0, so a task that appends a digit to it contributes that digit. */
TEST(reductions_go_in_graphs_and_use_their_accumulators_memory_again) {
    start_runtime(1);
    word chained = make_word();
    run_chain(&chained, WARM_UP);
    gears_gear *sum = make_number(0);
    gears_gear *copy = make_number(0);
    long allocations = double_calls("cuMemAllocFromPoolAsync");
    uint64_t graphs = gpu_info(0).graphs;
    for (int round = 0; round < 30; round++) {
        last_promise++;
        for (int digit = 1; digit <= 3; digit++) {
            SUBMIT(GPU_DIGIT(digit, 0),
                   GEARS_USES(gears_reduce(sum, GEARS_SUM(int64_t)), gears_needs(last_promise)));
            SUBMIT(GPU_COPY(copy, sum));
        }
        let_go();
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    ck_assert_int_eq(read_number(copy, 0), 30L * 6);
    ck_assert_int_le(double_calls("cuMemAllocFromPoolAsync") - allocations, 15);
    ck_assert_uint_ge(gpu_info(0).graphs, graphs + 5);
    finish_runtime();
}

/* Each launch has a batch of its own. */
TEST(launches_of_two_scopes_in_turn_do_not_overfill_a_stream) {
    start_runtime(1);
    word chained = make_word();
    run_chain(&chained, WARM_UP);
    gears_scope *scopes[2] = {scope};
    REQUIRE_OK(gears_scope_open(runtime, &scopes[1]));
    double_hold(true);
    hold_up(&chained);
    for (int number = 0; number < 400; number++) {
        scope = scopes[1 - number % 2];
        submit_mix(&chained, &chained, number);
    }
    let_go();
    await_launches(WARM_UP + 90);
    REQUIRE_ERROR(gears_wait(scope, 10), GEARS_ERROR_TIMEOUT, NULL);
    ck_assert_uint_lt(gpu_info(0).launches, WARM_UP + 128);
    double_hold(false);
    require_word(&chained);
    REQUIRE_OK(gears_wait(scopes[1], GEARS_FOREVER));
    REQUIRE_OK(gears_scope_close(scopes[1]));
    finish_runtime();
}

/* The last kernel must wait for a large one on another stream, and the chain before it need not. */
TEST(deferred_kernels_are_sent_before_their_stream_waits_for_a_large_launch) {
    start_runtime(1);
    word chained = make_word();
    word other = make_word();
    run_chain(&chained, WARM_UP);
    gears_cuda_task wide = mix_launch;
    wide.grid[0] = 1000;
    gears_code large = {.name = "large", .frame_size = sizeof(mix_frame), .cuda = &wide};
    double_hold(true);
    SUBMIT(.code = &large, .on = GEARS_CUDA,
           GEARS_USES(gears_update(other.gear), gears_read(other.gear)));
    await_launches(WARM_UP + 1);
    long sent = double_calls("cuLaunchKernel") + double_calls("cuGraphLaunch");
    submit_chain(&chained, 4);
    submit_mix(&chained, &other, 1);
    let_go();
    await_launches(WARM_UP + 6);
    double_hold(false);
    require_word(&chained);
    /* Without that, the last four would be one graph. */
    ck_assert_int_eq(double_calls("cuLaunchKernel") + double_calls("cuGraphLaunch"), sent + 5);
    ck_assert_int_eq(double_calls("cuStreamWaitEvent"), 1);
    finish_runtime();
}

TEST_EACH(a_graph_call_that_is_refused_once_or_always_fails_no_task, 2 * GRAPH_CALLS) {
    start_runtime(1);
    word chained = make_word();
    if (_i < GRAPH_CALLS) {
        double_fail_symbol(graph_calls[_i], 1, OUT_OF_MEMORY, false);
    } else {
        double_refuse(graph_calls[_i - GRAPH_CALLS], OUT_OF_MEMORY);
    }
    run_chain(&chained, 2000);
    ck_assert_int_gt(double_calls(graph_calls[_i % GRAPH_CALLS]), 1);
    finish_runtime();
}

TEST_EACH(a_fault_at_a_graph_call_loses_the_gpu, GRAPH_CALLS) {
    start_runtime(1);
    word chained = make_word();
    double_fail_symbol(graph_calls[_i], 1, ILLEGAL_ADDRESS, true);
    submit_chain(&chained, 2000);
    let_go();
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "GPU 0 faulted");
    require_poisoned(chained.gear, "GPU 0 faulted");
    stop_runtime();
    ck_assert_int_eq(watch_live_blocks(), 0);
}

/* The first of the three is launched at once, and the others are too few for a template. */
TEST(a_deferred_kernel_that_is_refused_is_tried_again) {
    start_runtime(1);
    word chained = make_word();
    run_chain(&chained, WARM_UP);
    double_fail_symbol("cuLaunchKernel", 1, OUT_OF_MEMORY, false);
    run_chain(&chained, 3);
    REQUIRE(double_has_failed());
    finish_runtime();
}

static int refuse_launches(gears_context *ctx, const gears_cuda_call *call) {
    (void)call;
    double_refuse("cuLaunchKernel", OUT_OF_MEMORY);
    return gears_exit(ctx);
}

TEST(a_deferred_kernel_that_is_always_refused_never_passes_for_done) {
    start_runtime(1);
    word chained = make_word();
    run_chain(&chained, WARM_UP);
    gears_cuda_task function = {.function = refuse_launches};
    gears_code refuse = {.name = "refuse", .cuda = &function};
    hold_up(&chained);
    SUBMIT(.code = &refuse, .on = GEARS_CUDA, GEARS_USES(gears_update(chained.gear)));
    submit_mix(&chained, &chained, 1);
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(chained.gear)));
    double_hold(true);
    let_go();
    await_launches(WARM_UP + 3);
    double_hold(false);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "keeps refusing a launch");
    ck_assert_int_eq(runs, 0);
    stop_runtime();
}

static int fail_allocation(gears_context *ctx, const gears_cuda_call *call) {
    watch_fail_allocations(*(const int *)call->user, 1);
    return gears_exit(ctx);
}

/* The first chain leaves spare frames for the second. So that allocates only the room for deferred
 * kernels, and then templates. */
TEST_EACH(a_lack_of_memory_for_templates_fails_no_task, 2) {
    start_runtime(1);
    word chained = make_word();
    double_hold(true);
    submit_chain(&chained, 900);
    let_go();
    await_launches(256);
    double_hold(false);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    gears_cuda_task function = {.function = fail_allocation, .user = &_i};
    gears_code fail = {.name = "fail", .cuda = &function};
    hold_up(&chained);
    SUBMIT(.code = &fail, .on = GEARS_CUDA, GEARS_USES(gears_update(chained.gear)));
    for (int number = 0; number < 220; number++) {
        submit_mix(&chained, &chained, number);
    }
    let_go();
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(watch_stop_failing());
    require_word(&chained);
    finish_runtime();
}
