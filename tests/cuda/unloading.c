/* When the driver is told to unload a module. The double aborts if that is too early. */
#include "double/double.h"
#include "factor.h"
#include "support/watch.h"

enum {
    MANY = THREAD_SANITIZED ? 10000 : 100000,
    SPARE_BLOCKS = 2000 /* for the runtime's free lists to fill */
};

static long loaded_modules(void) {
    return double_calls("cuModuleLoadDataEx") - double_calls("cuModuleUnload");
}

static void await_loaded_modules(long count) {
    while (loaded_modules() != count) {
        test_sleep_ms(1);
    }
}

/* The engine reads its inbox in order, so it has seen whatever was sent before this. */
static void let_the_engine_read_its_inbox(void) {
    static const gears_cuda_task call = {.function = count_call};
    static gears_code code = {.name = "count_call", .cuda = &call};
    uint64_t launches = gpu_info(0).launches;
    SUBMIT(.code = &code, .on = GEARS_CUDA);
    await_launches(launches + 1);
}

TEST(each_gpu_loads_a_module_once_and_unloads_it_when_it_is_destroyed) {
    start_runtime(2);
    gears_gear *number = make_number(1);
    gears_cuda_module *module = module_with_factor(2);
    for (size_t launch = 0; launch < 4; launch++) {
        submit_multiply(module, number, launch % DOUBLE_DEVICES);
    }
    ck_assert_int_eq(read_number(number, 0), 16);
    ck_assert_int_eq(double_calls("cuModuleLoadDataEx"), DOUBLE_DEVICES);
    REQUIRE_OK(gears_cuda_module_destroy(runtime, module));
    await_loaded_modules(0);
    finish_runtime();
}

TEST(a_module_stays_loaded_while_a_launch_is_in_flight) {
    start_runtime(2);
    gears_gear *number = make_number(1);
    gears_cuda_module *module = module_with_factor(2);
    double_hold(true);
    submit_multiply(module, number, 0);
    await_launches(1);
    REQUIRE_OK(gears_cuda_module_destroy(runtime, module));
    let_the_engine_read_its_inbox();
    ck_assert_int_eq(loaded_modules(), 1);
    double_hold(false);
    ck_assert_int_eq(read_number(number, 0), 2);
    await_loaded_modules(0);
    finish_runtime();
}

TEST(a_module_stays_loaded_until_a_cuda_graph_of_it_has_finished_and_is_freed) {
    start_runtime(2);
    gears_gear *number = make_number(1);
    gears_cuda_task launch = {.kernel = "multiply_by_factor", .module = module_with_factor(2)};
    gears_code code = {.name = "multiply", .cuda = &launch};
    gears_graph *graph = record_launches(&code, number, 2);
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    double_hold(true);
    REQUIRE_OK(gears_replay(scope, graph));
    await_launches(4);
    REQUIRE_OK(gears_cuda_module_destroy(runtime, launch.module));
    gears_graph_destroy(graph);
    let_the_engine_read_its_inbox();
    REQUIRE(gpu_info(0).graphs == 1 && loaded_modules() == 1);
    double_hold(false);
    ck_assert_int_eq(read_number(number, 0), 16);
    await_loaded_modules(0);
    finish_runtime();
}

TEST(many_modules_come_and_go_in_bounded_memory) {
    start_runtime(1);
    gears_gear *number = make_number(1);
    gears_cuda_task launch = {.kernel = "multiply_by_factor"};
    gears_code code = {.name = "multiply", .cuda = &launch};
    long blocks_at_first = watch_live_blocks();
    uint64_t product = 1;
    for (unsigned round = 0; round < MANY; round++) {
        product *= 2 * round + 1;
        launch.module = module_with_factor(2 * round + 1);
        SUBMIT(.code = &code, .on = GEARS_CUDA, GEARS_USES(gears_update(number)));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
        REQUIRE(loaded_modules() == 1 && watch_live_blocks() < blocks_at_first + SPARE_BLOCKS);
        REQUIRE_OK(gears_cuda_module_destroy(runtime, launch.module));
    }
    REQUIRE((uint64_t)read_number(number, 0) == product);
    finish_runtime();
}

TEST(a_module_that_no_gpu_has_loaded_is_freed_at_once) {
    start_runtime(1);
    REQUIRE_OK(gears_cuda_module_destroy(runtime, module_with_factor(2)));
    long blocks = watch_live_blocks();
    for (unsigned round = 0; round < MANY; round++) {
        REQUIRE_OK(gears_cuda_module_destroy(runtime, module_with_factor(round)));
        REQUIRE(watch_live_blocks() == blocks);
    }
    finish_runtime();
}
