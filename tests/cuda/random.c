#include "gpu.h"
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
    uint64_t count = SANITIZED ? 200 : 500;
    compare_random_programs(machines[_i], machines[_i].records ? count / 2 : count);
}
