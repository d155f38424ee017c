/* Modules of machine code, which the build makes for one architecture. */
#include "gpu.h"

#include <stdio.h>

const char *test_skip_reason(void) {
    return lack_of_gpu(ARCHITECTURE);
}

TEST_EACH(a_cubin_and_a_fatbin_load_from_a_file_and_from_memory, 4) {
    static _Alignas(8) char image[1 << 20];
    gears_cuda_task launch = append_launch;
    launch.file = _i % 2 ? "kernels.fatbin" : "kernels.cubin";
    launch.image = _i / 2 ? image : NULL;
    FILE *file = fopen(launch.file, "r");
    REQUIRE(file && fread(image, 1, sizeof image, file) > 0 && feof(file));
    fclose(file);
    start_runtime(1);
    gears_gear *vector = make_vector(1000);
    gears_code code = {.name = "binary", .frame_size = sizeof(append_frame), .cuda = &launch};
    SUBMIT(.code = &code, .arguments = &(append_frame){7, 0}, .on = GEARS_CUDA,
           GEARS_USES(gears_update(vector)));
    require_appended(vector, 10, 7);
    finish_runtime();
}
