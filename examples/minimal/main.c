#include <gears/cuda.h>
#include <gears/gears.h>

#include <stdio.h>
#include <stdlib.h>

extern const char square_ptx[]; /* square.cu, embedded by CMake */
static const gears_cuda_task square_on_gpu = {.kernel = "square", .image = square_ptx};

GEARS_CODE_WITH_CUDA(square, gears_no_frame, frame, &square_on_gpu) {
    gears_array array = gears_slot(ctx, 0)->array;
    float *values = array.pointer;
    for (size_t index = 0; index < array.columns; index++) {
        values[index] *= values[index];
    }
    return gears_exit(ctx);
}

/* A refused call runs nothing, and the wait does not report it. So each call is checked. */
static void check(int status) {
    if (status != GEARS_OK) {
        fprintf(stderr, "%s\n", gears_last_error());
        exit(1);
    }
}

int main(void) {
    float values[] = {1, 2, 3, 4};
    gears_runtime *runtime = NULL;
    gears_gear *gear = NULL;
    check(gears_runtime_create(NULL, &runtime));
    gears_scope *scope = gears_runtime_scope(runtime);
    check(gears_borrow(scope, GEARS_VECTOR(float, values, 4), NULL, NULL, &gear));

    /* Once on the GPU, if there is one, then once on a core. Order and copies are inferred. */
    gears_processor on = *square_ptx && !gears_cuda_open(runtime, 0) ? GEARS_CUDA : GEARS_CPU;
    gears_task task = {.code = &square, .on = on, GEARS_USES(gears_update(gear))};
    check(gears_submit(scope, &task));
    task.on = GEARS_CPU;
    check(gears_submit(scope, &task));
    check(gears_destroy(scope, gear)); /* in order too: it gives `values` back */

    check(gears_wait(scope, GEARS_FOREVER));
    printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
    check(gears_runtime_destroy(runtime));
    return 0;
}
