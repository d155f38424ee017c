#include "gpu.h"
#include "random/program.h"

/* A task has two arrays at most, so the least of the budgets is exactly enough. */
TEST_EACH(random_programs_with_mixed_placement_give_the_serial_result, 7) {
    static const gears_cuda_parameter parameters[] = {{GEARS_CUDA_POINTER, 0, 0},
                                                      {GEARS_CUDA_LENGTH, 0, 0},
                                                      {GEARS_CUDA_COLUMNS, 0, 0},
                                                      {GEARS_CUDA_STRIDE, 0, 0},
                                                      {GEARS_CUDA_POINTER, 1, 0},
                                                      {GEARS_CUDA_LENGTH, 1, 0},
                                                      {GEARS_CUDA_COLUMNS, 1, 0},
                                                      {GEARS_CUDA_STRIDE, 1, 0},
                                                      GEARS_CUDA_MEMBER(task_frame, number),
                                                      GEARS_CUDA_MEMBER(task_frame, keep)};
    gears_cuda_task combine = {
        .kernel = "combine", .image = kernels_ptx, .parameters = parameters, .parameter_count = 10};
    const size_t array = sizeof(uint32_t[SIDE][SIDE]);
    start_runtime(1);
    size_t devices = gpu_info(0).device_count;
    stop_runtime();
    const machine_spec machines[] = {
        {1, 1, 0, &combine, false},         {8, devices, 0, &combine, false},
        {8, 1, 2 * array, &combine, false}, {2, devices, 5 * array / 2, &combine, false},
        {2, 1, 0, &combine, true},          {8, devices, 0, &combine, true},
        {2, 1, 3 * array, &combine, true}};
    compare_random_programs(machines[_i], machines[_i].records ? 250 : 500);
}
