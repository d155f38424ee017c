#include "host.h"
#include "random/program.h"

/* A kernel has two arrays at most, and so has a fold. So the least of the budgets is exactly
 * enough. */
TEST_EACH(random_programs_with_mixed_placement_give_the_serial_result, 7) {
    gears_cuda_task combine = combine_launch(kernels_ptx);
    const size_t array = sizeof(uint32_t[SIDE][SIDE]);
    start_runtime(1);
    size_t devices = gpu_info(0).device_count;
    stop_runtime();
    const machine_spec machines[] = {{1, 1, 0, &combine, .records = false},
                                     {8, devices, 0, &combine, .records = false},
                                     {8, 1, 2 * array, &combine, .records = false},
                                     {2, devices, 5 * array / 2, &combine, .records = false},
                                     {2, 1, 0, &combine, .records = true},
                                     {8, devices, 0, &combine, .records = true},
                                     {2, 1, 3 * array, &combine, .records = true}};
    uint64_t count = SANITIZED ? 100 : 500;
    compare_random_programs(machines[_i], machines[_i].records ? count / 2 : count);
}

typedef struct {
    CUmodule module;
    CUfunction combine;
} loaded_kernel;

static int load_kernel(gears_context *ctx, const gears_cuda_call *call, void **state) {
    (void)call;
    loaded_kernel *loaded = malloc(sizeof *loaded);
    REQUIRE(loaded);
    DRIVE(module_load(&loaded->module, kernels_ptx, 0, NULL, NULL));
    DRIVE(module_function(&loaded->combine, loaded->module, "combine"));
    *state = loaded;
    return gears_exit(ctx);
}

static void unload_kernel(void *state) {
    DRIVE(module_unload(((loaded_kernel *)state)->module));
    free(state);
}

static int launch_combine(gears_context *ctx, const gears_cuda_call *call) {
    task_frame *frame = call->frame;
    gears_array to = call->arrays[0];
    gears_array from = call->arrays[1];
    size_t lengths[] = {to.rows * to.columns, from.rows * from.columns};
    void *arguments[] = {&to.pointer, &lengths[0],   &to.columns,  &to.stride,     &from.pointer,
                         &lengths[1], &from.columns, &from.stride, &frame->number, &frame->keep};
    DRIVE(launch(((loaded_kernel *)call->state)->combine, 1, 1, 1, SIDE * SIDE, 1, 1, 0,
                 call->stream, arguments, NULL));
    return gears_exit(ctx);
}

TEST(so_do_those_whose_recordings_capture_host_functions) {
    static const gears_cuda_library library = {.open = load_kernel, .close = unload_kernel};
    static const gears_cuda_task function = {
        .function = launch_combine, .library = &library, .flags = GEARS_CUDA_CAPTURABLE};
    gears_cuda_task combine = combine_launch(kernels_ptx);
    REQUIRE_OK(gears_driver_load(&host.driver));
    combine_by_function.cuda = &function;
    compare_random_programs((machine_spec){2, 1, 0, &combine, .records = true},
                            SANITIZED ? 50 : 250);
    combine_by_function.cuda = NULL;
}
