/* Kernels that queue up, and go in CUDA graphs with no recording. */
#include "cuda/factor.h"
#include "cuda/graphs/mix.h"
#include "support/capture.h"

enum {
    WORDS = 300
};

TEST(a_long_chain_goes_in_graphs_and_keeps_its_order) {
    start_runtime(1);
    word chained = make_word();
    run_chain(&chained, 3000);
    ck_assert_uint_eq(gpu_info(0).launches, 3000);
    ck_assert_uint_ge(gpu_info(0).graphs, 20);
    finish_runtime();
}

TEST(kernels_side_by_side_go_in_graphs) {
    start_runtime(1);
    word source = make_word();
    static word targets[WORDS];
    hold_up(&source);
    for (int index = 0; index < 10 * WORDS; index++) {
        targets[index % WORDS] = index < WORDS ? make_word() : targets[index % WORDS];
        submit_mix(&targets[index % WORDS], &source, index);
    }
    let_go();
    for (size_t index = 0; index < WORDS; index++) {
        require_word(&targets[index]);
    }
    ck_assert_uint_ge(gpu_info(0).graphs, 10);
    finish_runtime();
}

static void size_by_frame(const gears_cuda_call *call, gears_cuda_geometry *geometry) {
    size_t number = *(const size_t *)call->frame;
    geometry->grid[0] = 1 + number % 7;
    geometry->shared_bytes = (60 << 10) - number * 100;
}

/* The templates have had another kernel, with another block. This one stores its geometry. */
TEST(each_kernel_in_a_graph_has_its_own_grid_shared_memory_and_arguments) {
    start_runtime(1);
    word chained = make_word();
    run_chain(&chained, WARM_UP);
    uint64_t graphs = gpu_info(0).graphs;
    const gears_cuda_parameter parameters[] = {
        {GEARS_CUDA_POINTER, 0, 0}, {GEARS_CUDA_POINTER, 1, 0}, {GEARS_CUDA_LENGTH, 0, 0}};
    gears_cuda_task launch = {
        "describe_launch",        kernels_ptx,   .parameters = parameters,
        .parameter_count = 3,     .block = {32}, .flags = GEARS_CUDA_PASS_FRAME,
        .geometry = size_by_frame};
    gears_code code = {.name = "describe", .frame_size = sizeof(size_t), .cuda = &launch};
    static gears_gear *facts[WORDS];
    hold_up(&chained);
    for (size_t number = 0; number < WORDS; number++) {
        facts[number] = make_vector(10);
        SUBMIT(.code = &code, .arguments = &number, .on = GEARS_CUDA,
               GEARS_USES(gears_write(facts[number]), gears_read(chained.gear)));
    }
    let_go();
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_uint_gt(gpu_info(0).graphs, graphs);
    for (int64_t number = 0; number < WORDS; number++) {
        ck_assert_int_eq(read_number(facts[number], 0), 1 + number % 7);
        ck_assert_int_eq(read_number(facts[number], 6), (60 << 10) - number * 100);
        ck_assert_int_eq(read_number(facts[number], 9), number);
    }
    finish_runtime();
}

/* An accumulator starts at 0, so a task that appends a digit to it contributes that digit. */
TEST(accumulators_start_in_graphs_too) {
    start_runtime(1);
    word chained = make_word();
    run_chain(&chained, WARM_UP);
    uint64_t graphs = gpu_info(0).graphs;
    gears_gear *sum = make_number(0);
    last_promise++;
    for (int index = 0; index < WORDS; index++) {
        SUBMIT(GPU_DIGIT(index % 10, 0),
               GEARS_USES(gears_reduce(sum, GEARS_SUM(int64_t)), gears_needs(last_promise)));
    }
    let_go();
    ck_assert_int_eq(read_number(sum, 0), WORDS / 10 * INT64_C(45));
    ck_assert_uint_gt(gpu_info(0).graphs, graphs);
    finish_runtime();
}

TEST(a_short_program_and_lone_launches_use_no_graph) {
    start_runtime(1);
    word chained = make_word();
    for (int number = 0; number < 200; number++) {
        submit_mix(&chained, &chained, number);
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    run_chain(&chained, 1000);
    ck_assert_uint_eq(gpu_info(0).graphs, 0);
    finish_runtime();
}

TEST(a_chain_of_any_length_ends_without_more_launches_to_fill_a_graph) {
    start_runtime(1);
    word chained = make_word();
    run_chain(&chained, WARM_UP);
    for (int count = 1; count < 140; count += 3) {
        run_chain(&chained, count);
    }
    finish_runtime();
}

TEST(a_refused_launch_among_many_fails_alone) {
    start_runtime(1);
    word chained = make_word();
    word spoiled = make_word();
    run_chain(&chained, WARM_UP);
    uint64_t graphs = gpu_info(0).graphs;
    gears_cuda_task too_wide = mix_launch;
    too_wide.block[0] = 4096;
    gears_code refused = {.name = "refused", .frame_size = sizeof(mix_frame), .cuda = &too_wide};
    submit_chain(&chained, 100);
    submit_mix(&spoiled, &chained, 1);
    SUBMIT(.code = &refused, .on = GEARS_CUDA,
           GEARS_USES(gears_update(spoiled.gear), gears_read(chained.gear)));
    submit_mix(&spoiled, &chained, 2);
    for (int number = 0; number < 100; number++) {
        submit_mix(&chained, &chained, number);
    }
    let_go();
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "task 'refused'");
    require_poisoned(spoiled.gear, "4096");
    require_word(&chained);
    ck_assert_uint_ge(gpu_info(0).graphs, graphs + 2);
    ck_assert_uint_eq(gpu_info(0).launches, WARM_UP + 201);
    stop_runtime();
}

TEST(a_fault_among_many_launches_fails_those_that_follow) {
    start_runtime(1);
    word chained = make_word();
    run_chain(&chained, WARM_UP);
    submit_chain(&chained, 100);
    SUBMIT(.code = &trap_on_gpu, .on = GEARS_CUDA, GEARS_USES(gears_update(chained.gear)));
    for (int number = 0; number < 500; number++) {
        submit_mix(&chained, &chained, number);
    }
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(chained.gear)));
    let_go();
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "GPU 0 faulted");
    ck_assert_int_eq(runs, 0);
    stop_runtime();
}

/* The double aborts if a module is unloaded before a graph that has its kernel. */
TEST(modules_come_and_go_though_templates_have_had_their_kernels) {
    start_runtime(1);
    word chained = make_word();
    run_chain(&chained, WARM_UP);
    gears_cuda_task launch = {.kernel = "multiply_by_factor"};
    gears_code multiply = {.name = "multiply", .cuda = &launch};
    for (unsigned factor = 2; factor < 4; factor++) {
        uint64_t graphs = gpu_info(0).graphs;
        gears_gear *number = make_number(1);
        launch.module = module_with_factor(factor);
        int64_t expected = 1;
        last_promise++;
        for (int index = 0; index < 30; index++, expected *= factor) {
            SUBMIT(.code = &multiply, .on = GEARS_CUDA,
                   GEARS_USES(gears_update(number), gears_needs(last_promise)));
        }
        let_go();
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
        ck_assert_uint_gt(gpu_info(0).graphs, graphs);
        ck_assert_int_eq(read_number(number, 0), expected);
        REQUIRE_OK(gears_cuda_module_destroy(runtime, launch.module));
        run_chain(&chained, 200);
    }
    finish_runtime();
}

TEST_EACH(under_a_tool_or_with_waits_each_kernel_is_launched_by_itself, 2) {
    start_runtime_with((gears_runtime_options){
        .workers = 1, .flags = _i ? GEARS_RUNTIME_CUDA_SYNC : 0, .trace = _i ? NULL : "/dev/null"});
    word chained = make_word();
    run_chain(&chained, WARM_UP + 100);
    ck_assert_uint_eq(gpu_info(0).graphs, 0);
    capture_begin();
    finish_runtime();
    capture_end();
}

/* Runs of kernels are broken by CPU tasks, host functions, another scope and another GPU. */
static void submit_at_random(uint64_t *state, word *words, size_t count, gears_scope *other) {
    static const gears_cuda_task function = {.function = count_call};
    static gears_code call = {.name = "call", .cuda = &function};
    word *target = &words[test_random(state, count)];
    const word *source = test_random(state, 4) > 0 ? target : &words[test_random(state, count)];
    uint64_t kind = test_random(state, 150);
    gears_task task = {MIX((int)kind), .on = kind == 0 ? GEARS_CPU : GEARS_CUDA,
                       .device = kind == 1 ? gpu_info(0).device_count - 1 : 0,
                       GEARS_USES(gears_update(target->gear), gears_read(source->gear))};
    if (kind == 2) {
        task.code = &call;
    } else {
        target->expected = mixed(target->expected, source->expected, (int)kind);
    }
    REQUIRE_OK(gears_submit(kind == 3 ? other : scope, &task));
}

TEST_EACH(random_runs_of_kernels_give_the_serial_result, 6) {
    static word words[WORDS];
    const size_t counts[] = {2, 20, WORDS};
    size_t count = counts[_i % 3];
    start_runtime_with_budget(2, _i < 3 ? 0 : (count - count / 20) * sizeof(uint32_t));
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    for (size_t index = 0; index < count; index++) {
        words[index] = make_word();
    }
    run_chain(words, WARM_UP);
    uint64_t graphs = gpu_info(0).graphs;
    uint64_t state = (uint64_t)_i + 1;
    for (int round = 0; round < 4; round++) {
        hold_up(words);
        for (size_t index = 1; index < count; index++) {
            submit_mix(&words[index], words, round);
        }
        for (int index = 0; index < 1000; index++) {
            submit_at_random(&state, words, count, other);
        }
        let_go();
        for (size_t index = 0; index < count; index++) {
            require_word(&words[index]);
        }
    }
    ck_assert_uint_gt(gpu_info(0).graphs, graphs);
    REQUIRE_OK(gears_wait(other, GEARS_FOREVER));
    REQUIRE_OK(gears_scope_close(other));
    finish_runtime();
}
