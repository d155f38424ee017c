/* Modules of machine code, which the build makes for one architecture. */
#include "gpu.h"

#include <stdio.h>

const char *test_skip_reason(void) {
    return lack_of_gpu(ARCHITECTURE);
}

static _Alignas(8) char image[1 << 20];

static size_t read_image(const char *path) {
    FILE *file = fopen(path, "r");
    REQUIRE(file);
    size_t size = fread(image, 1, sizeof image, file);
    REQUIRE(size > 0 && feof(file));
    fclose(file);
    return size;
}

/* The second launch has the check compare the bytes with those that were loaded. */
TEST_EACH(a_cubin_and_a_fatbin_load_from_a_file_from_memory_and_as_a_module, 6) {
    gears_cuda_task launch = append_launch;
    launch.file = _i % 2 ? "kernels.fatbin" : "kernels.cubin";
    launch.image = _i / 2 == 1 ? image : NULL;
    size_t size = read_image(launch.file);
    start_runtime_with((gears_runtime_options){.workers = 1, .flags = GEARS_RUNTIME_CHECK});
    if (_i / 2 == 2) {
        REQUIRE_OK(gears_cuda_module_create(runtime, image, size, &launch.module));
        memset(image, 0, size);
    }
    gears_gear *vector = make_vector(1000);
    gears_code code = {.name = "binary", .frame_size = sizeof(append_frame), .cuda = &launch};
    for (int64_t digit = 7; digit <= 8; digit++) {
        SUBMIT(.code = &code, .arguments = &(append_frame){digit, 0}, .on = GEARS_CUDA,
               GEARS_USES(gears_update(vector)));
    }
    require_appended(vector, 100, 78);
    finish_runtime();
}
