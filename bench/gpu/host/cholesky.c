/* The tiled Cholesky factorisation beside cuSOLVER's one call, from pinned host memory and back.
 * Both factor the same matrix, and the last result of each is checked. */
#include "cholesky/graph.h"
#include "cholesky/matrix.h"
#include "cholesky/tasks.h"
#include "gpu/hand.h"

#include <cusolverDn.h>
#include <string.h>

typedef struct {
    cusolverDnHandle_t handle;
    CUstream stream;
    CUdeviceptr matrix;
    CUdeviceptr workspace;
    CUdeviceptr verdict;
    int workspace_length;
    int size;
} by_hand;

static void check_cusolver(cusolverStatus_t status) {
    if (status != CUSOLVER_STATUS_SUCCESS) {
        program_fail(EXIT_RUN_FAILED, "cuSOLVER: status %d", status);
    }
}

static void *as_pointer(CUdeviceptr address) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): only the GPU follows it. */
    return (void *)(uintptr_t)address;
}

static by_hand prepare_by_hand(size_t size) {
    by_hand hand = {.stream = hand_stream(), .size = (int)size};
    check_cusolver(cusolverDnCreate(&hand.handle));
    check_cusolver(cusolverDnSetStream(hand.handle, hand.stream));
    check(driver.cuMemAlloc(&hand.matrix, size * size * sizeof(double)));
    check_cusolver(cusolverDnDpotrf_bufferSize(hand.handle, CUBLAS_FILL_MODE_UPPER, hand.size,
                                               as_pointer(hand.matrix), hand.size,
                                               &hand.workspace_length));
    check(driver.cuMemAlloc(&hand.workspace, (size_t)(hand.workspace_length + 1) * sizeof(double)));
    check(driver.cuMemAlloc(&hand.verdict, sizeof(int)));
    return hand;
}

static gears_time run_by_hand(gears_scope *scope, const by_hand *hand, gears_gear *whole) {
    double *values = program_acquire(scope, gears_update(whole));
    size_t bytes = (size_t)hand->size * (size_t)hand->size * sizeof *values;
    gears_time time = {0};
    gears_time_start(&time);
    check(driver.cuMemcpyHtoDAsync(hand->matrix, values, bytes, hand->stream));
    check_cusolver(cusolverDnDpotrf(
        hand->handle, CUBLAS_FILL_MODE_UPPER, hand->size, as_pointer(hand->matrix), hand->size,
        as_pointer(hand->workspace), hand->workspace_length, as_pointer(hand->verdict)));
    check(driver.cuMemcpyDtoHAsync(values, hand->matrix, bytes, hand->stream));
    check(driver.cuStreamSynchronize(hand->stream));
    gears_time_stop(&time);
    program_check(gears_release(scope, whole));
    return time;
}

static gears_time run_gears(gears_scope *scope, const seeded_matrix *matrix, gears_processor on) {
    gears_time time = {0};
    gears_time_start(&time);
    cholesky(scope, &matrix->tiles, on, true);
    gears_time_stop(&time);
    return time;
}

/* One call copies the half above the diagonal too, so that needs contents. */
static seeded_matrix make_matrix(gears_scope *scope, size_t size, size_t tiles) {
    program_need_memory((double)size * (double)size * sizeof(double));
    seeded_matrix matrix = matrix_create(scope, size, tiles, 1, GEARS_PINNED);
    memset(program_acquire(scope, gears_write(matrix.tiles.whole)), 0,
           size * size * sizeof(double));
    program_check(gears_release(scope, matrix.tiles.whole));
    return matrix;
}

enum {
    SIDES = 3
};

/* The first turn starts the libraries, and does not count. Returns whether the results are right.
 */
static bool compare(gears_scope *scope, const seeded_matrix *matrix, uint64_t repeats,
                    json_t *result) {
    const gears_processor places[SIDES - 1] = {GEARS_CUDA, GEARS_FASTEST};
    by_hand hand = prepare_by_hand(matrix->size);
    timings runs[SIDES] = {0};
    bool verified = true;
    for (uint64_t turn = 0; turn <= repeats; turn++) {
        for (size_t side = 0; side < SIDES; side++) {
            matrix_fill(scope, matrix);
            gears_time time = side < SIDES - 1 ? run_gears(scope, matrix, places[side])
                                               : run_by_hand(scope, &hand, matrix->tiles.whole);
            if (turn > 0) {
                timings_add(&runs[side], time);
            }
            verified &= turn < repeats || residual_is_small(matrix_residual(scope, matrix), matrix);
        }
    }
    contest_report(result, "on_gpu", &(contest){runs[0], runs[SIDES - 1]}, "ms", 1);
    contest_report(result, "fastest", &(contest){runs[1], runs[SIDES - 1]}, "ms", 1);
    check_cusolver(cusolverDnDestroy(hand.handle));
    return verified;
}

int main(int argc, char **argv) {
    uint64_t size = 16384;
    uint64_t tiles = 8;
    uint64_t repeats = 5;
    const program_option options[] = {
        {"size", "rows of the matrix (default 16384)", &size, 512, .most = 1 << 15},
        {"tiles", "on a side (default 8)", &tiles, 1, .most = 512},
        {"repeats", "runs of each side (default 5)", &repeats, 1, .most = MAX_REPEATS},
        {0}};
    const program_description program = {
        "gears-bench-cholesky", "Times the tiled factorisation beside cuSOLVER's, host to host.",
        options, .has_gpu_path = true};
    program_settings settings = program_start(&program, argc, argv);
    use_serial_blas();
    gears_runtime *runtime = hand_start(&settings);
    gears_scope *scope = gears_runtime_scope(runtime);
    seeded_matrix matrix = make_matrix(scope, size, tiles);
    json_t *result = json_object();
    bool verified = compare(scope, &matrix, repeats, result);
    spread_destroy(scope, &matrix.tiles);
    return hand_finish(&settings, runtime, result, verified);
}
