/* gears-cg: conjugate gradients on a sparse matrix. The solver is in solve.c, and for a GPU in
 * gpu_solve.c. gears-cg-mpi is the same on the cores of several ranks: see repeat_mpi.c. */
#include "cg/job.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    DEFAULT_SIDE = 48
};

typedef struct {
    program_settings settings;
    uint64_t side;
    const char *path;
    uint64_t digits;
    uint64_t iterations;
} cg_options;

static cg_options read_options(int argc, char **argv) {
    cg_options given = {.digits = 8, .iterations = 100000};
    const program_option options[] = {
        {"size", "solve Poisson's equation on N^3 points (default 48)", &given.side, 1,
         .most = 1024},
        {"matrix", "or this symmetric, positive definite matrix, in Matrix Market's format",
         .text = &given.path},
        {"digits", "stop at a residual of 10^-N (default 8)", &given.digits, 1, .most = 15},
        {"iterations", "stop after this many at most (default 100000)", &given.iterations, 1,
         .most = INT32_MAX},
        {0}};
    const program_description program = {
        PROGRAM_NAME,
        "Solves A x = 1 by conjugate gradients, and checks that against a plain loop.", options,
        .has_gpu_path = !PROGRAM_IS_SPREAD};
    given.settings = program_start(&program, argc, argv);
    if (given.side && given.path) {
        program_fail(EXIT_BAD_INPUT, "give --size or --matrix, not both");
    }
    return given;
}

/* A core does about 10^9 entries a second, memory feeds about eight cores, an iteration takes the
 * GPU about 20 microseconds, and it takes about a second to start. */
static gears_processor choose_device(const program_settings *settings, gears_runtime *runtime,
                                     const sparse_matrix *matrix, uint64_t iterations) {
    size_t entries = matrix->starts[matrix->rows];
    double on_cores = (double)entries / 1e9 / fmin((double)gears_runtime_workers(runtime), 8);
    gears_processor on = program_choose(settings, runtime, lack_of_kernels(cg_ptx),
                                        (double)iterations * (on_cores - 2e-5) > 1);
    gpu_needs needs = {cg_ptx, .task_bytes = 12 * entries + 32 * matrix->rows + 64};
    return program_fall_back(settings, runtime, on, needs);
}

static json_t *describe(const cg_job *job, const sparse_matrix *matrix) {
    double residual = sqrt(job->progress->rr / (double)job->rows);
    uint64_t bits = 0;
    memcpy(&bits, &residual, sizeof bits);
    json_t *result = program_describe(gears_runtime_of(job->scope), job->on);
    /* clang-format off */
    json_object_update_new(result, json_pack("{sI sI sI so? so sb}",
        "rows", (json_int_t)job->rows,
        "entries", (json_int_t)matrix->starts[job->rows],
        "iterations", (json_int_t)job->progress->iterations,
        "residual", json_real(residual),
        "residual_bits", json_sprintf("%016" PRIx64, bits),
        "converged", job->progress->rr <= job->progress->goal));
    /* clang-format on */
    return result;
}

int main(int argc, char **argv) {
    cg_options given = read_options(argc, argv);
    sparse_matrix matrix = given.path ? matrix_read(given.path)
                                      : matrix_of_poisson(given.side ? given.side : DEFAULT_SIDE);
    cg_progress progress = cg_start(matrix.rows, pow(10, -(double)given.digits), given.iterations);

    cg_progress plain = progress;
    cg_vectors expected = cg_vectors_allocate(matrix.rows);
    if (!cg_serially(&matrix, &expected, &plain)) {
        refuse_at((location){given.path, 0}, "the matrix is not positive definite");
    }

    cg_job job = {spread_start(&given.settings), GEARS_CPU, .progress = &progress};
    if (!PROGRAM_IS_SPREAD) {
        job.on =
            choose_device(&given.settings, gears_runtime_of(job.scope), &matrix, plain.iterations);
    }
    cg_vectors vectors = cg_vectors_allocate(matrix.rows);
    cg_borrow(&job, &matrix, &vectors);
    program_check(gears_wait(job.scope, GEARS_FOREVER));
    gears_time time = {0};
    gears_time_start(&time);
    if (job.on == GEARS_CUDA) {
        cg_solve_on_gpu(&job);
    } else {
        cg_submit(&job);
    }
    program_check(gears_wait(job.scope, GEARS_FOREVER));
    gears_time_stop(&time);
    json_t *result = describe(&job, &matrix); /* before the vectors come back */
    cg_give_back(&job);

    json_object_update_new(result, json_pack("{sf sb}", "ms", milliseconds(time), "verified",
                                             cg_agrees(&matrix, vectors.x, expected.x, &plain)));
    cg_vectors_free(&vectors);
    cg_vectors_free(&expected);
    matrix_free(&matrix);
    return spread_finish(&given.settings, job.scope, result);
}
