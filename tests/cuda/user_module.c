/* Modules that the user creates and destroys. unloading.c has what only the double can see. */
#include "factor.h"
#include "host.h"
#include "support/watch.h"

#include <sys/wait.h>
#include <unistd.h>

static gears_cuda_task multiply_launch = {.kernel = "multiply_by_factor"};
static gears_code multiply = {.name = "multiply", .cuda = &multiply_launch};

TEST(images_that_follow_each_other_at_one_address_each_run_their_own_kernel) {
    start_runtime(2);
    gears_gear *vector = make_vector(1000);
    static factor_ptx ptx;
    for (unsigned factor = 2; factor <= 5; factor++) {
        ptx = ptx_with_factor(factor);
        REQUIRE_OK(
            gears_cuda_module_create(runtime, ptx.text, strlen(ptx.text), &multiply_launch.module));
        memset(&ptx, '?', sizeof ptx);
        SUBMIT(.code = &multiply, .on = GEARS_CUDA, GEARS_USES(gears_update(vector)));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
        REQUIRE_OK(gears_cuda_module_destroy(runtime, multiply_launch.module));
    }
    require_appended(vector, 2L * 3 * 4 * 5, 0);
    finish_runtime();
}

TEST(a_borrowed_kernel_runs_under_any_name_and_is_left_loaded) {
    host_start(0);
    CUmodule loaded = NULL;
    CUfunction kernel = NULL;
    factor_ptx ptx = ptx_with_factor(3);
    DRIVE(module_load(&loaded, ptx.text, 0, NULL, NULL));
    DRIVE(module_function(&kernel, loaded, "multiply_by_factor"));
    start_runtime(2);
    gears_gear *number = make_number(1);
    multiply_launch.kernel = "any name";
    REQUIRE_ERROR(gears_cuda_module_borrow(runtime, NULL, &multiply_launch.module),
                  GEARS_ERROR_INVALID, "the kernel is NULL");
    for (int round = 0; round < 2; round++) {
        REQUIRE_OK(gears_cuda_module_borrow(runtime, kernel, &multiply_launch.module));
        SUBMIT(.code = &multiply, .on = GEARS_CUDA, GEARS_USES(gears_update(number)));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
        REQUIRE_OK(gears_cuda_module_destroy(runtime, multiply_launch.module));
    }
    ck_assert_int_eq(read_number(number, 0), 9);
    finish_runtime();
    DRIVE(module_unload(loaded));
    host_stop();
}

TEST(the_runtime_frees_the_modules_that_are_left_whether_loaded_or_not) {
    start_runtime(2);
    gears_gear *number = make_number(1);
    module_with_factor(2);
    submit_multiply(module_with_factor(3), number, 0);
    submit_multiply(module_with_factor(5), number, 0);
    ck_assert_int_eq(read_number(number, 0), 15);
    finish_runtime();
    ck_assert_int_eq(watch_live_blocks(), 0);
}

TEST(a_launch_that_has_begun_finishes_after_its_module_is_destroyed) {
    start_runtime(2);
    gears_gear *vector = make_vector(1000);
    gears_cuda_task launch = append_launch;
    launch.image = NULL;
    REQUIRE_OK(gears_cuda_module_create(runtime, kernels_ptx, strlen(kernels_ptx), &launch.module));
    gears_code code = {.name = "slow", .frame_size = sizeof(append_frame), .cuda = &launch};
    SUBMIT(.code = &code, .arguments = &(append_frame){7, SLOW}, .on = GEARS_CUDA,
           GEARS_USES(gears_update(vector)));
    await_launches(1);
    REQUIRE_OK(gears_cuda_module_destroy(runtime, launch.module));
    require_appended(vector, 10, 7);
    finish_runtime();
}

TEST(a_queued_task_fails_if_its_module_is_destroyed_and_never_takes_a_later_one) {
    start_runtime(2);
    gears_gear *number = make_number(1);
    multiply_launch.module = module_with_factor(2);
    REQUIRE_OK(gears_acquire(scope, gears_update(number), GEARS_FOREVER, NULL));
    SUBMIT(.code = &multiply, .on = GEARS_CUDA, GEARS_USES(gears_update(number)));
    REQUIRE_OK(gears_cuda_module_destroy(runtime, multiply_launch.module));
    REQUIRE(module_with_factor(3) != multiply_launch.module);
    REQUIRE_OK(gears_release(scope, number));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID,
                  "in task 'multiply': the module has been destroyed");
    stop_runtime();
}

TEST(a_graph_replays_until_its_module_is_destroyed_and_then_fails) {
    start_runtime(2);
    gears_gear *number = make_number(1);
    multiply_launch.module = module_with_factor(2);
    gears_graph *graph = record_launches(&multiply, number, 2);
    for (int replay = 0; replay < 3; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
    }
    ck_assert_int_eq(read_number(number, 0), 64);
    REQUIRE(gpu_info(0).graphs > 0);
    REQUIRE_OK(gears_cuda_module_destroy(runtime, multiply_launch.module));
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "has been destroyed");
    stop_runtime();
}

TEST(a_module_is_refused_by_another_runtime_and_after_it_is_destroyed) {
    start_runtime(1);
    gears_runtime *owner = runtime;
    gears_cuda_module *module = module_with_factor(2);
    start_runtime(1);
    REQUIRE_ERROR(gears_cuda_module_destroy(runtime, module), GEARS_ERROR_INVALID, "another");
    module_with_factor(3);
    REQUIRE_ERROR(gears_cuda_module_destroy(runtime, module), GEARS_ERROR_INVALID, "another");
    submit_multiply(module, make_number(1), 0);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "of another runtime");
    stop_runtime();
    REQUIRE_OK(gears_cuda_module_destroy(owner, module));
    REQUIRE_ERROR(gears_cuda_module_destroy(owner, module), GEARS_ERROR_INVALID, "destroyed");
    REQUIRE_OK(gears_cuda_module_destroy(owner, NULL));
    REQUIRE_OK(gears_runtime_destroy(owner));
}

TEST(the_child_of_a_fork_is_refused_and_the_parent_keeps_its_module) {
    start_runtime(1);
    gears_cuda_module *module = module_with_factor(2);
    pid_t child = fork();
    if (child == 0) {
        _exit(gears_cuda_module_destroy(runtime, module) != GEARS_ERROR_FORKED ||
              gears_cuda_module_create(runtime, "ptx", 3, &module) != GEARS_ERROR_FORKED);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    gears_gear *number = make_number(1);
    submit_multiply(module, number, 0);
    ck_assert_int_eq(read_number(number, 0), 2);
    finish_runtime();
}

TEST(what_cannot_be_an_image_is_refused_at_once) {
    start_runtime(1);
    gears_cuda_module *module = module_with_factor(2);
    REQUIRE_ERROR(gears_cuda_module_create(runtime, NULL, 3, &module), GEARS_ERROR_INVALID, "NULL");
    REQUIRE(!module);
    REQUIRE_ERROR(gears_cuda_module_create(runtime, "x", 0, &module), GEARS_ERROR_INVALID, "empty");
    REQUIRE_ERROR(gears_cuda_module_create(runtime, "", 1, &module), GEARS_ERROR_INVALID, "empty");
    REQUIRE_ERROR(gears_cuda_module_create(runtime, "\177ELF", 4, &module), GEARS_ERROR_INVALID,
                  "cut short");
    REQUIRE_ERROR(gears_cuda_module_create(runtime, "x", SIZE_MAX, &module), GEARS_ERROR_LIMIT,
                  "more than");
    REQUIRE_ERROR(gears_cuda_module_create(runtime, "x", 1, NULL), GEARS_ERROR_INVALID, NULL);
    REQUIRE_ERROR(gears_cuda_module_create(NULL, "x", 1, &module), GEARS_ERROR_INVALID, NULL);
    stop_runtime();
}

TEST(a_module_that_does_not_load_or_suit_its_description_fails_the_task) {
    start_runtime(1);
    gears_gear *number = make_number(1);
    const char *nonsense = ".version 7.0\n.target sm_75\nnonsense";
    gears_cuda_module *module = NULL;
    REQUIRE_OK(gears_cuda_module_create(runtime, nonsense, strlen(nonsense), &module));
    gears_cuda_task launch = {.kernel = "trap", .file = "made.cu", .module = module};
    REQUIRE_ERROR(outcome_of(launch, number), GEARS_ERROR_DEVICE, "of the module made.cu");
    REQUIRE(strstr(gears_last_error(), "nonsense"));
    launch.image = kernels_ptx;
    REQUIRE_ERROR(outcome_of(launch, number), GEARS_ERROR_INVALID, "both an image and a module");
    launch = (gears_cuda_task){.function = count_call, .module = module};
    REQUIRE_ERROR(outcome_of(launch, number), GEARS_ERROR_INVALID, "a function has no");
    REQUIRE_OK(gears_cuda_module_destroy(runtime, module));
    stop_runtime();
}

enum {
    CHAINS = 8,
    ROUNDS = 20
};

typedef struct {
    gears_cuda_module *module;
    int rounds_done;
} chain_frame;

GEARS_DECLARE(double_with_a_new_module, chain_frame);
GEARS_DEFINE(double_with_a_new_module, chain_frame, chain) {
    TRY(gears_cuda_module_destroy(runtime, chain->module));
    if (chain->rounds_done++ == ROUNDS) {
        return gears_exit(ctx);
    }
    chain->module = module_with_factor(2);
    gears_cuda_task launch = {.kernel = "multiply_by_factor", .module = chain->module};
    return gears_cuda_launch(ctx, &launch, &double_with_a_new_module);
}

TEST(segments_on_many_workers_create_and_destroy_modules) {
    start_runtime(4);
    gears_gear *numbers[CHAINS];
    for (size_t index = 0; index < CHAINS; index++) {
        numbers[index] = make_number(1);
        SUBMIT(.code = &double_with_a_new_module, GEARS_USES(gears_update(numbers[index])));
    }
    for (size_t index = 0; index < CHAINS; index++) {
        ck_assert_int_eq(read_number(numbers[index], 0), 1 << ROUNDS);
    }
    finish_runtime();
}
