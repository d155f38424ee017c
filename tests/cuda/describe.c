/* The description of a launch: its geometry, its arguments, and the mistakes in it. */
#include "gpu.h"

enum {
    FACTS = 10
};

/* Its slots are a promise, a struct for the facts, and a tile of 30 by 35 in a matrix of 30 by 70.
 */
static void require_facts(gears_cuda_task launch, const int64_t *expected) {
    static const gears_cuda_parameter parameters[] = {{GEARS_CUDA_POINTER, 1, 0},
                                                      {GEARS_CUDA_ROWS, 2, 0},
                                                      {GEARS_CUDA_COLUMNS, 2, 0},
                                                      {GEARS_CUDA_STRIDE, 2, 0}};
    launch.kernel = launch.kernel ? launch.kernel : "describe_launch";
    launch.image = kernels_ptx;
    launch.parameters = parameters;
    launch.parameter_count = 4;
    int64_t facts[FACTS] = {0};
    gears_gear *result = NULL;
    gears_gear *tiles[2];
    REQUIRE_OK(gears_borrow(scope, GEARS_VALUE(int64_t[FACTS], facts), NULL, NULL, &result));
    REQUIRE_OK(gears_tile(scope, make_matrix(30, 70, GEARS_HOST), 1, 2, tiles));
    SUBMIT(.code = &launch_and_exit, .arguments = &launch,
           GEARS_USES(gears_needs(1), gears_write(result), gears_read(tiles[1])));
    REQUIRE_OK(gears_destroy(scope, result));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    for (size_t index = 0; index < 7; index++) {
        ck_assert_int_eq(facts[index], expected[index]);
    }
    REQUIRE(facts[7] == 30 && facts[8] == 35 && facts[9] == 70);
}

TEST(a_launch_has_three_dimensions_and_more_than_48_kib_of_shared_memory) {
    start_runtime(1);
    keep_number(1, 0);
    gears_cuda_task launch = {.grid = {2, 3, 4}, .block = {5, 6, 7}, .shared_bytes = 16};
    require_facts(launch, (int64_t[]){2, 3, 4, 5, 6, 7, 16});
    launch.shared_bytes = 60 << 10;
    require_facts(launch, (int64_t[]){2, 3, 4, 5, 6, 7, 60 << 10});
    stop_runtime();
}

TEST(the_default_geometry_covers_the_first_array_with_blocks_that_the_kernel_allows) {
    start_runtime(1);
    keep_number(1, 0);
    require_facts((gears_cuda_task){0}, (int64_t[]){5, 1, 1, 256, 1, 1, 0});
    require_facts((gears_cuda_task){.elements_per_thread = 4, .block = {0, 8}},
                  (int64_t[]){2, 1, 1, 32, 8, 1, 0});
    require_facts((gears_cuda_task){.grid = {0, 4}}, (int64_t[]){2, 4, 1, 256, 1, 1, 0});
    require_facts((gears_cuda_task){.kernel = "describe_narrow_launch"},
                  (int64_t[]){17, 1, 1, 64, 1, 1, 0});
    stop_runtime();
}

TEST(a_grid_of_two_dimensions_covers_the_columns_and_the_rows) {
    start_runtime(1);
    keep_number(1, 0);
    gears_cuda_task launch = {.flags = GEARS_CUDA_GRID_2D};
    require_facts(launch, (int64_t[]){2, 4, 1, 32, 8, 1, 0});
    launch.kernel = "describe_narrow_launch";
    require_facts(launch, (int64_t[]){2, 15, 1, 32, 2, 1, 0});
    require_facts(
        (gears_cuda_task){.flags = GEARS_CUDA_GRID_2D, .block = {4, 7}, .elements_per_thread = 2},
        (int64_t[]){5, 5, 1, 4, 7, 1, 0});
    stop_runtime();
}

static void size_by_tile(const gears_cuda_call *call, gears_cuda_geometry *geometry) {
    geometry->grid[1] = call->arrays[2].rows;
    geometry->block[0] = call->arrays[2].columns;
    geometry->shared_bytes = *(const size_t *)call->user;
}

TEST(a_function_may_change_the_geometry_and_what_it_leaves_gets_the_default) {
    start_runtime(1);
    keep_number(1, 0);
    size_t shared_bytes = 60 << 10;
    gears_cuda_task launch = {.block = {0, 2}, .geometry = size_by_tile, .user = &shared_bytes};
    require_facts(launch, (int64_t[]){1, 30, 1, 35, 2, 1, 60 << 10});
    stop_runtime();
}

static void size_by_digit(const gears_cuda_call *call, gears_cuda_geometry *geometry) {
    geometry->grid[0] = (size_t)((const append_frame *)call->frame)->digit;
}

/* Task d reaches the first d elements. The second replay is a CUDA graph. */
TEST_EACH(each_task_has_its_own_grid_and_moves_nothing_for_it, 2) {
    start_runtime(1);
    gears_cuda_task launch = append_launch;
    launch.block[0] = 1;
    launch.geometry = size_by_digit;
    gears_code code = {.name = "sized", .frame_size = sizeof(append_frame), .cuda = &launch};
    gears_gear *vector = make_vector(3);
    gears_scope *target = _i ? begin_recording() : scope;
    for (int index = 0; index < (_i ? 2 : 4); index++) {
        RECORD(target, .code = &code, .arguments = &(append_frame){1 + index % 2, 0},
               .on = GEARS_CUDA, GEARS_USES(gears_update(vector)));
    }
    gears_graph *graph = _i ? end_recording(target) : NULL;
    for (int replay = 0; graph && replay < 2; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
    }
    REQUIRE_MOVED(3, 0);
    REQUIRE(read_number(vector, 0) == 1212 && read_number(vector, 1) == 122 &&
            read_number(vector, 2) == 2);
    SUBMIT(.code = &code, .arguments = &(append_frame){INT64_C(1) << 32, 0}, .on = GEARS_CUDA,
           GEARS_USES(gears_update(vector)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_LIMIT, "its geometry");
    stop_runtime();
}

TEST_EACH(a_task_whose_grid_is_empty_runs_no_kernel_and_keeps_its_place, 2) {
    start_runtime(1);
    gears_cuda_task launch = append_launch;
    launch.geometry = size_by_digit;
    gears_code code = {.name = "sized", .frame_size = sizeof(append_frame), .cuda = &launch};
    gears_gear *number = make_number(0);
    gears_scope *target = _i ? begin_recording() : scope;
    const append_frame frames[] = {{1, SLOW / 10}, {0, 0}, {2, 0}};
    for (size_t index = 0; index < 3; index++) {
        RECORD(target, .code = &code, .arguments = &frames[index], .on = GEARS_CUDA,
               GEARS_USES(gears_update(number)));
    }
    gears_graph *graph = _i ? end_recording(target) : NULL;
    for (int replay = 0; graph && replay < 3; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
    }
    ck_assert_int_eq(read_number(number, 0), _i ? 121212 : 12);
    finish_runtime();
}

TEST(a_grid_that_is_too_tall_is_refused_in_words) {
    start_runtime(1);
    gears_cuda_task launch = {"trap", kernels_ptx, .block = {1, 1}, .flags = GEARS_CUDA_GRID_2D};
    REQUIRE_ERROR(outcome_of(launch, make_matrix(65536, 1, GEARS_HOST)), GEARS_ERROR_LIMIT,
                  "1 x 65536 x 1 blocks, and the most along y or z is 65535");
    stop_runtime();
}

/* The kernel stores its last three arguments. */
TEST(the_frame_is_the_last_argument_and_an_optional_slot_that_is_left_out_gives_zeros) {
    start_runtime(1);
    const gears_cuda_parameter parameters[] = {
        {GEARS_CUDA_POINTER, 0, 0}, {GEARS_CUDA_POINTER, 1, 0}, {GEARS_CUDA_LENGTH, 1, 0}};
    gears_cuda_task launch = {"describe_launch", kernels_ptx, .parameters = parameters,
                              .parameter_count = 3,
                              .flags = GEARS_CUDA_PASS_FRAME | GEARS_CUDA_OPTIONAL_SLOTS};
    gears_code code = {.name = "optional", .frame_size = sizeof(size_t), .cuda = &launch};
    gears_gear *facts = make_vector(FACTS);
    gears_task task = {.code = &code,
                       .arguments = &(size_t){77},
                       .on = GEARS_CUDA,
                       GEARS_USES(gears_write(facts), gears_read(make_vector(5)))};
    REQUIRE_OK(gears_submit(scope, &task));
    REQUIRE(read_number(facts, 7) != 0 && read_number(facts, 8) == 5);
    task.access_count = 1;
    REQUIRE_OK(gears_submit(scope, &task));
    REQUIRE(read_number(facts, 7) == 0 && read_number(facts, 8) == 0);
    ck_assert_int_eq(read_number(facts, 9), 77);
    launch.flags = GEARS_CUDA_PASS_FRAME;
    REQUIRE_OK(gears_submit(scope, &task));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "gear in slot 1");
    stop_runtime();
}

TEST(the_frame_counts_after_the_default_arguments_and_cannot_be_empty) {
    start_runtime(1);
    gears_cuda_task launch = {"copy", kernels_ptx, .flags = GEARS_CUDA_PASS_FRAME};
    gears_code code = {.name = "framed", .frame_size = sizeof(size_t), .cuda = &launch};
    SUBMIT(.code = &code, .on = GEARS_CUDA, GEARS_USES(gears_update(make_number(0))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID,
                  "it takes 4 parameters, and is given 3");
    gears_code frameless = {.name = "frameless", .cuda = &launch};
    SUBMIT(.code = &frameless, .on = GEARS_CUDA, GEARS_USES(gears_update(make_number(0))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "the frame is empty");
    stop_runtime();
}

TEST(a_launch_that_cannot_be_made_names_the_cause_and_the_gpu_goes_on) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    const gears_cuda_parameter too_small[] = {{.source = GEARS_CUDA_POINTER},
                                              {GEARS_CUDA_FRAME, 0, 4}};
    const struct {
        gears_cuda_task launch;
        int status;
        const char *words;
    } cases[] = {
        {{.kernel = "copy", .image = kernels_ptx},
         GEARS_ERROR_INVALID,
         "4 parameters, and is given 2"},
        {{.kernel = "trap", .image = kernels_ptx, .parameters = too_small, .parameter_count = 2},
         GEARS_ERROR_INVALID,
         "parameter 1 has 8 bytes"},
        {{.kernel = "trap", .image = kernels_ptx, .block = {4096}}, GEARS_ERROR_DEVICE, "4096 x 1"},
        {{.kernel = "trap", .image = kernels_ptx, .shared_bytes = 1 << 20},
         GEARS_ERROR_DEVICE,
         "1048576 bytes of shared memory"},
        {{.kernel = "trap", .image = kernels_ptx, .grid = {1U << 31}}, GEARS_ERROR_LIMIT, "blocks"},
        {{.kernel = "trap", .image = ""}, GEARS_ERROR_INVALID, "no nvcc"},
        {{.kernel = "trap"}, GEARS_ERROR_INVALID, "an image or a file"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof cases[0]; index++) {
        REQUIRE_ERROR(outcome_of(cases[index].launch, number), cases[index].status,
                      cases[index].words);
    }
    gears_task elsewhere = {GPU_DIGIT(1, 0), .device = gpu_info(0).device_count};
    REQUIRE_ERROR(gears_submit(scope, &elsewhere), GEARS_ERROR_NO_DEVICE, "there is no GPU");
    SUBMIT(.code = &set_number, .arguments = &(int64_t){4}, GEARS_USES(gears_write(number)));
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 42);
    finish_runtime();
}

static int do_nothing(gears_context *ctx, const gears_cuda_call *call) {
    (void)call;
    return gears_exit(ctx);
}

TEST(a_description_that_is_wrong_in_itself_is_refused_at_submission) {
    start_runtime(1);
    gears_gear *number = make_number(5);
    const gears_cuda_task wrong[] = {
        {.kernel = "trap"},
        {.image = kernels_ptx},
        {.kernel = "trap", .image = kernels_ptx, .parameter_count = 2},
        {.kernel = "trap", .image = kernels_ptx, .reserved[0] = &number},
        {.kernel = "trap", .image = kernels_ptx, .flags = (size_t)1 << 30},
        {.kernel = "trap", .image = kernels_ptx, .flags = GEARS_CUDA_CAPTURABLE},
        {.kernel = "trap", .image = kernels_ptx, .flags = GEARS_CUDA_OPTIONAL_SLOTS},
        {.function = do_nothing, .flags = GEARS_CUDA_PASS_FRAME},
        {.function = do_nothing, .grid = {1}},
        {.function = do_nothing, .library = &(gears_cuda_library){0}}};
    for (size_t index = 0; index < sizeof wrong / sizeof wrong[0]; index++) {
        gears_code code = {.name = "mistaken", .cuda = &wrong[index]};
        gears_task task = {.code = &code, .on = GEARS_CUDA, GEARS_USES(gears_update(number))};
        REQUIRE_ERROR(gears_submit(scope, &task), GEARS_ERROR_INVALID,
                      "task 'mistaken' was refused");
    }
    ck_assert_int_eq(read_number(number, 0), 5);
    finish_runtime();
}

TEST(parameters_past_the_frame_or_past_the_limit_are_refused) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_cuda_parameter parameters[GEARS_CUDA_MAX_PARAMETERS + 1];
    for (size_t index = 0; index <= GEARS_CUDA_MAX_PARAMETERS; index++) {
        parameters[index] =
            (gears_cuda_parameter){GEARS_CUDA_FRAME, sizeof(gears_cuda_task) - 8, 8};
    }
    gears_cuda_task launch = {"trap", kernels_ptx, .parameters = parameters,
                              .parameter_count = GEARS_CUDA_MAX_PARAMETERS + 1};
    REQUIRE_ERROR(outcome_of(launch, number), GEARS_ERROR_LIMIT, "at most 32 parameters");
    parameters[1].size = 9;
    REQUIRE_ERROR(outcome_of(launch, number), GEARS_ERROR_INVALID,
                  "parameter 1 is outside the frame");
    SUBMIT(.code = &append_on_gpu, .on = GEARS_CUDA);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "task 'append_on_gpu'");
    stop_runtime();
}

GEARS_CODE(launch_from_piece, gears_range, range) {
    return gears_cuda_launch(ctx, &append_launch, NULL);
}

TEST(launches_that_would_give_wrong_data_are_refused) {
    start_runtime(1);
    gears_gear *whole = NULL;
    gears_gear *tiles[2];
    REQUIRE_OK(gears_create(scope, GEARS_MATRIX(int64_t, (int64_t[4]){0}, 2, 2), &whole));
    REQUIRE_OK(gears_tile(scope, whole, 1, 2, tiles));
    gears_cuda_task no_stride = {.kernel = "trap", .image = kernels_ptx};
    REQUIRE_ERROR(outcome_of(no_stride, tiles[0]), GEARS_ERROR_INVALID, "GEARS_CUDA_STRIDE");
    SUBMIT(.code = &launch_from_piece, .arguments = &(gears_range){0, 1, 1}, .flags = GEARS_LOOP,
           GEARS_USES(gears_update(tiles[1])));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "pieces of a loop");
    stop_runtime();
}

TEST(default_parameters_past_the_limit_are_refused) {
    start_runtime(1);
    gears_access accesses[GEARS_CUDA_MAX_PARAMETERS / 2 + 1];
    size_t count = sizeof accesses / sizeof accesses[0];
    for (size_t index = 0; index < count; index++) {
        accesses[index] = gears_read(make_number(0));
    }
    SUBMIT(.code = &copy_on_gpu, .on = GEARS_CUDA, .accesses = accesses, .access_count = count);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_LIMIT, "at most 32 parameters");
    stop_runtime();
}
